"""One persona of Memora, in the data set's own layout, and its score."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.recall.datasets import BenchmarkError

_ROLES = {"user_agent": "user", "ai_agent": "assistant"}


class Check(NamedTuple):
    text: str
    expects_yes: bool
    is_forgetting: bool


class Question(NamedTuple):
    task: str
    text: str
    now: datetime
    checks: list[Check]


def history(folder: Path) -> list[dict[str, Any]]:
    """Transcript lines, from dates, speakers and messages alone: the other fields give answers away."""
    lines = []
    earlier: Counter[str] = Counter()
    for number, path in enumerate(sorted(folder.glob("conversations/*.json"))):
        session = json.loads(path.read_text("utf-8"))
        day = session["date"]
        # Sessions have no time of day, and their order matters.
        start = datetime.combine(date.fromisoformat(day), time(8), UTC) + timedelta(minutes=10 * earlier[day])
        earlier[day] += 1
        lines += [
            {
                "session_id": f"s{number}",
                "role": _ROLES[turn["speaker"]],
                "content": turn["message"],
                "timestamp": (start + timedelta(seconds=place)).isoformat(),
            }
            for place, turn in enumerate(session["conversation"])
        ]
    return lines


def questions(folder: Path) -> list[Question]:
    if not (path := next(folder.glob("evaluation_questions_*.json"), None)):
        raise BenchmarkError(f"{folder} has no questions. Name a persona's folder, as in data/weekly/NAME.")
    return [
        Question(
            task,
            question["question"],
            datetime.combine(date.fromisoformat(question["question_date"]), time(23, 59), UTC),
            [_check(fields) for fields in question["evaluation"]["evaluation_questions"]],
        )
        for task, asked in json.loads(path.read_text("utf-8"))["questions"].items()
        for question in asked
    ]


def _check(fields: dict[str, str]) -> Check:
    is_forgetting = fields["evaluation_type"] == "forgetting_absence"
    return Check(fields["evaluation_question"], fields["expected_answer"] == "yes", is_forgetting)


def fama(checks: Sequence[Check], right: Sequence[bool]) -> float:
    """The share of presence checks that are right, less the share of all that fail on something outdated."""
    marked = list(zip(checks, right, strict=True))
    present = [is_right for check, is_right in marked if not check.is_forgetting]
    outdated = sum(check.is_forgetting and not is_right for check, is_right in marked)
    return max(0.0, fmean(present or [True]) - outdated / len(checks))
