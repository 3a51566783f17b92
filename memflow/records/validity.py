"""The days on which a fact holds: what a successor leaves of them, and when a recurring one falls."""

from __future__ import annotations

import json
from collections.abc import Container, Sequence
from datetime import date
from functools import lru_cache

from memflow.records import times
from memflow.records.rows import FIRST_DAY, LAST_DAY, Gap, Memory
from memflow.records.times import Zone

_RECURRENCE_DAYS = 8 * 366  # how far ahead a rule is followed: 29 February can take eight years
_ANY_ZONE_S = times.DAY / 2  # ingest knows no zone, so that every machine and every rebuild agree


def replaced(fact: Memory, successor: Memory, *, is_edit: bool = False) -> Memory:
    """A successor ends a fact at once, ends it on a later day, or interrupts it. Apply the earliest first."""
    if is_edit:
        return fact.closed_by(successor.id, successor.at)._replace(gaps="")
    if not (days := _days_in_place_of(fact, successor)):
        return fact
    first, last = days
    after = fact.closed_by(successor.id, successor.at) if last == LAST_DAY else fact
    if fact.is_closed or (days == (FIRST_DAY, LAST_DAY) and not fact.gaps):
        return after
    first = max(first, times.day(successor.at - _ANY_ZONE_S))
    return _with_gaps(after, [*fact.gap_list, Gap(successor.id, first, last)])


def without(fact: Memory, gone: Container[str]) -> Memory:
    """The fact once these successors are forgotten."""
    left = [gap for gap in fact.gap_list if gap.by not in gone]
    fact = fact.unclosed() if fact.replaced_by in gone else fact
    return _with_gaps(fact, left) if left or fact.gaps else fact


def _with_gaps(fact: Memory, gaps: Sequence[Gap]) -> Memory:
    return fact._replace(gaps=json.dumps(gaps) if gaps else "")


def _days_in_place_of(fact: Memory, successor: Memory) -> tuple[str, str] | None:
    """The first and last day on which a successor displaces a fact. None if it never came to hold."""
    is_plan = fact.planned or (fact.category == "event" and not fact.recurs)
    # Some days off leave a series standing, even one that is planned, has an end or has yet to begin.
    is_break = fact.recurs and not successor.recurs and successor.valid_from and successor.valid_until
    # "Not from January after all, but from February." Said in one message, the two would be a schedule.
    is_called_off = successor.at > fact.at and _starts_after(fact, successor.at + _ANY_ZONE_S)
    if (is_plan or is_called_off) and not is_break:
        return FIRST_DAY, LAST_DAY
    is_later = _starts_after(successor, successor.at - _ANY_ZONE_S)
    first = successor.valid_from if is_later and successor.valid_from else FIRST_DAY
    # A new end takes the place of an old one, and is no interruption.
    last = successor.valid_until if successor.valid_until and (is_break or not fact.valid_until) else LAST_DAY
    if (first, last) == (FIRST_DAY, LAST_DAY) or not successor.is_closed or successor.valid_to is None:
        return first, last
    if successor.valid_to == successor.at or _starts_after(successor, successor.valid_to + _ANY_ZONE_S):
        return None  # it was corrected, or called off in its turn
    return first, last if last == LAST_DAY else min(last, times.day(successor.valid_to - 3 * _ANY_ZONE_S))


def _starts_after(fact: Memory, moment: float) -> bool:
    return bool(fact.valid_from and fact.valid_from > times.day(moment))


def next_day(fact: Memory, first: str, zone: Zone = None) -> str | None:
    """The first day from `first` on which a recurring fact falls."""
    start = fact.event_date or fact.valid_from or times.day(fact.at, zone)
    day = _occurrence(fact.recurs or "", start, max(first, fact.valid_from or first))
    while day and (gap := fact.gap_on(day)):
        day = None if gap.last == LAST_DAY else _occurrence(fact.recurs or "", start, gap.last, after=True)
    last = fact.valid_until or LAST_DAY
    # An `event_end` ends the series if that has come round by then. Otherwise it ends the first occasion.
    if (
        fact.event_end
        and (_occurrence(fact.recurs or "", start, start, after=True) or LAST_DAY) <= fact.event_end
    ):
        last = min(last, fact.event_end)
    return day if day and day <= last else None


@lru_cache(maxsize=1024)
def _occurrence(rule: str, start: str, first: str, *, after: bool = False) -> str | None:
    from memflow.records.recurrence import Rule  # most briefings need none

    ordinal, latest = date.fromisoformat(max(first, start)).toordinal(), date.max.toordinal()
    ordinal = min(ordinal + (after and first >= start), latest)
    span = date.fromordinal(ordinal), date.fromordinal(min(ordinal + _RECURRENCE_DAYS, latest))
    found = next(Rule(rule, date.fromisoformat(start)).between(*span), None)
    return found.isoformat() if found else None
