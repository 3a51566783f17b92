"""The timeline's columns. Each begins at a midnight in the user's zone, so a clock change moves no row."""

from __future__ import annotations

from datetime import date, timedelta
from itertools import pairwise

from memflow.errors import InputError
from memflow.records import checks, times
from memflow.records.rows import KINDS
from memflow.store.reports import audit
from memflow.ui.call import Call, Document, route

_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COMFORTABLE, _MOST_COLUMNS = 92, 190
_LEAST_DAYS = 14
_FIRST_DAY, _LAST_DAY = date(200, 1, 1), date(9997, 1, 1)  # with room for the columns on either side


@route("GET", "timeline")
def columns(call: Call) -> Document:
    """If the range has too many, the latest are given, and `cut` says so."""
    zone = call.zone
    with call.view() as view:
        if not (extent := audit.extent(view)):
            return {"columns": []}
        oldest, newest = (times.local(at, zone).date() for at in extent)
        first, last = _day(call, "first"), _day(call, "last")
        last = last or min(_LAST_DAY, max(newest, first or _FIRST_DAY))
        first = first or max(_FIRST_DAY, min(oldest, last - timedelta(_LEAST_DAYS - 1)))
        if first > last:
            raise InputError("The range ends before it starts. Swap its two dates.")
        fitting = (unit for unit, days in _UNIT_DAYS.items() if (last - first).days / days < _COMFORTABLE)
        unit = checks.choice("unit", call.given.get("unit") or next(fitting, "year"), tuple(_UNIT_DAYS))
        starts = [last + timedelta(1)]
        while starts[0] > first and len(starts) <= _MOST_COLUMNS:
            starts.insert(0, max(first, _start_of(unit, starts[0] - timedelta(1))))
        edges = [times.midnight(day, zone) for day in starts]
        counts = audit.by_period(view, edges)
    drawn = [
        {"since": start, "until": end - 1e-6, "values": {kind: counts[number, kind] for kind in KINDS}}
        for number, (start, end) in enumerate(pairwise(edges))
    ]
    return {"unit": unit, "columns": drawn, "cut": starts[0] > first}


def _day(call: Call, name: str) -> date | None:
    seconds = times.optional(name, call.given.get(name))
    return None if seconds is None else min(_LAST_DAY, max(_FIRST_DAY, times.moment(seconds).date()))


def _start_of(unit: str, day: date) -> date:
    if unit == "week":
        return day - timedelta(day.weekday())
    return {"day": day, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}[unit]
