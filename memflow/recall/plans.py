"""What a fact's dates mean. Days are ISO dates in the user's time zone. docs/memory.md has the four kinds."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from memflow.records import times
from memflow.records.rows import LAST_DAY, Memory
from memflow.records.times import Zone
from memflow.records.validity import next_day

if TYPE_CHECKING:
    from memflow.records.public import Row
    from memflow.store.memory.view import View

_LASTING = ("preference", "entity", "pattern", "procedure", "instruction")


def is_plan(fact: Memory, zone: Zone) -> bool:
    """Unless the fact says, its days are a plan's if they were all still to come when it was said."""
    said = times.day(fact.at, zone)
    return _was_ahead(fact, said) and (fact.planned is not None or (fact.event_date or said) >= said)


def is_past(fact: Memory, now: float, zone: Zone) -> bool:
    """Whether its days are over, though they were not when it was said. What had happened by then is never past."""
    today = times.day(now, zone)
    if fact.recurs:
        return fact.is_current(now, zone) and next_day(fact, today, zone) is None
    return "" < _last_event_day(fact) < today and _was_ahead(fact, times.day(fact.at, zone))


def _was_ahead(fact: Memory, said: str) -> bool:
    if fact.kind != "fact" or fact.recurs or not _last_event_day(fact):
        return False
    if fact.planned is not None:
        return bool(fact.planned)
    return not (fact.valid_from or _is_state(fact)) and _last_event_day(fact) > said


def _is_state(fact: Memory) -> bool:
    """One day on something that lasts says since when it holds, as in "has had diabetes since March"."""
    return fact.category in _LASTING and fact.event_end in (None, fact.event_date)


def _last_event_day(fact: Memory) -> str:
    return fact.event_end or fact.event_date or ""


def coming(fact: Memory, today: str, zone: Zone) -> str | None:
    """The day under which a fact is coming up, if it is."""
    if fact.recurs:
        return next_day(fact, today, zone)
    if is_plan(fact, zone):
        # A plan that is under way counts by its end, or a long one would lead the list for weeks.
        return min((day for day in (fact.event_date, fact.event_end) if day and day >= today), default=None)
    start = first_day(fact)
    return start if start and start > max(today, times.day(fact.at, zone)) else None


def first_day(fact: Memory) -> str | None:
    """On which a state holds."""
    return fact.valid_from or (fact.event_date if _is_state(fact) and not fact.planned else None)


def last_day(fact: Memory, today: str) -> str | None:
    """On which a state holds, before it ends or another takes its place for good."""
    eves = [_eve_of(gap.first) for gap in fact.gap_list if gap.first > today and gap.last == LAST_DAY]
    return min([*eves, *filter(None, [fact.valid_until])], default=None)


def except_days(fact: Memory, today: str) -> list[str]:
    """Each day or span that interrupts it, and is not yet over."""
    spans = {(gap.first, gap.last) for gap in fact.gap_list if max(today, gap.first) <= gap.last < LAST_DAY}
    return [" to ".join(dict.fromkeys(span)) for span in sorted(spans)]


def _eve_of(day: str) -> str:
    return date.fromordinal(date.fromisoformat(day).toordinal() - 1).isoformat()


def days(fact: Memory | Row) -> str:
    """When a fact happens, as a prompt shows it."""
    return " to ".join(dict.fromkeys(day for day in (fact.event_date, fact.event_end) if day))


def days_from(fact: Memory, first: date, last: date) -> int:
    """How far a dated fact lies from a span of days. 0 if they overlap."""
    given = [day for day in (fact.event_date, fact.event_end) if day]
    if fact.recurs:
        given = [next_day(fact, first.isoformat()) or LAST_DAY]
    start, end = date.fromisoformat(given[0]), date.fromisoformat(given[-1])
    return max(0, (start - last).days, (first - end).days)


def rows(
    view: View, found: Sequence[Memory], now: float, zone: Zone, as_of: float | None = None
) -> list[Row]:
    """The public form, with what each fact's dates mean today."""
    shown = view.rows(found, as_of, now, zone)
    return [_dated(row, fact, now, zone) for row, fact in zip(shown, found, strict=True)]


def _dated(row: Row, fact: Memory, now: float, zone: Zone) -> Row:
    if fact.kind != "fact":
        return row
    today = times.day(now, zone)
    return row._replace(
        past=is_past(fact, now, zone),
        first_day=None if is_plan(fact, zone) else first_day(fact),
        last_day=last_day(fact, today),
        except_days=except_days(fact, today),
        next_day=next_day(fact, today, zone) if fact.recurs else None,
    )
