"""The wording of what was just forgotten, on its way to the worker's judge.

It is a file, not an event, so no backup and no other machine gets it. The worker deletes it once the judge
has answered, has failed or is slow, and from then on holds the wording in memory alone.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from memflow.home.files import read_hint, write_whole
from memflow.home.paths import Home


class JudgeJob(NamedTuple):
    name: str
    scope: Sequence[str]
    subjects: Sequence[Sequence[Any]]  # as `forgetting.mentions.Subject`
    roots: Sequence[str]  # what the forget named. If they are back, it was restored
    until: int  # the forget's seq. It does not cover later messages
    only: Sequence[str] = ()  # messages to read whole, in place of a search


def new_name() -> str:
    return os.urandom(8).hex()


def write(home: Home, job: JudgeJob) -> None:
    (folder := home.runtime / "judge").mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(folder / f"{job.name}.json", json.dumps(job._asdict(), ensure_ascii=False))


def names(home: Home) -> list[str]:
    return sorted(path.stem for path in (home.runtime / "judge").glob("*.json"))


def read(home: Home, name: str) -> JudgeJob | None:
    fields = read_hint(home.runtime / "judge" / f"{name}.json")
    return JudgeJob(**fields) if fields else None


def remove(home: Home, name: str) -> None:
    (home.runtime / "judge" / f"{name}.json").unlink(missing_ok=True)
