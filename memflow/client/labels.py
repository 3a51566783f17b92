"""What a person is told beside a row: where and when it holds. Lists and the Markdown export share it."""

from __future__ import annotations

from memflow.records import times
from memflow.records.public import Row
from memflow.records.times import Zone


def labels(row: Row, zone: Zone) -> list[str]:
    marks = {"pinned": row.pinned, "past": row.past, "outdated": row.outdated and not row.valid_to}
    marks |= {"agent's note": row.agent_note, f"in {row.project}": bool(row.project)}
    marks |= {f"from {row.valid_from}": bool(row.valid_from), f"next on {row.next_day}": bool(row.next_day)}
    marks |= {f"except {days}": True for days in row.except_days}
    ended = row.valid_to or row.expires_at
    if row.revoked and ended:
        marks |= {"outdated": False, f"revoked {day(ended, zone)}": True}
    elif row.valid_to and not row.except_days:
        marks[f"until {day(row.valid_to, zone)}"] = True
    elif row.last_day:
        marks[f"until {row.last_day}"] = True
    elif row.expires_at:
        marks[f"expires {day(row.expires_at, zone)}"] = True
    return [mark for mark, applies in marks.items() if applies]


def day(iso: str, zone: Zone) -> str:
    return times.day(times.parse("time", iso), zone)
