"""How far into the log each recent preview of a forget saw, so that another process can be held to it."""

from __future__ import annotations

import json
import os
import time

from memflow.home.files import read_hint, write_whole
from memflow.home.paths import Home
from memflow.records.events import digest

_LASTS_S = 3_600


def note(home: Home, what: object, seen: int) -> None:
    if os.access(home.runtime, os.W_OK):  # a home that cannot be written cannot forget either
        recent = _recent(home) | {digest(what): [seen, time.time()]}
        write_whole(home.runtime / "previews.json", json.dumps(recent), durable=False)


def take(home: Home, what: object) -> int | None:
    """A preview holds for one forget."""
    recent = _recent(home)
    if found := recent.pop(digest(what), None):
        write_whole(home.runtime / "previews.json", json.dumps(recent), durable=False)
    return int(found[0]) if found else None


def _recent(home: Home) -> dict[str, list[float]]:
    noted = read_hint(home.runtime / "previews.json")
    return {key: value for key, value in noted.items() if time.time() - value[1] < _LASTS_S}
