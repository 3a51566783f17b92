"""The page's lists of what memory knows: instructions, plans, rejected claims and the timeline."""

from __future__ import annotations

import time
from datetime import date, timedelta
from itertools import pairwise

from memflow.client import briefing
from memflow.errors import InputError
from memflow.recall import plans
from memflow.recall.briefing import coming_up, open_work
from memflow.records import checks, times
from memflow.records.rows import KINDS, LAST_DAY
from memflow.store.memory import dated, facets
from memflow.store.reports import audit
from memflow.ui.call import Call, Document, route
from memflow.ui.cards import card

_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COMFORTABLE, _MOST_COLUMNS = 92, 190
_LEAST_DAYS = 14
_FIRST_DAY, _LAST_DAY = date(200, 1, 1), date(9997, 1, 1)  # with room for the columns on either side


@route("GET", "instructions")
def instructions(call: Call) -> Document:
    """Those that hold in every chat come first, then each project's."""
    now, zone = time.time(), call.zone
    with call.view() as view:
        found = [
            row
            for row in {
                row.id: row for row in (*facets.all_instructions(view), *dated.with_gaps(view))
            }.values()
            if row.category == "instruction"
            and row.is_current(now, zone)
            and not plans.is_past(row, now, zone)
        ]
        always = {row.id for row in facets.instructions(view)}
        found.sort(key=lambda row: (row.id not in always, row.project or "", -row.at))
        shown, paging = call.page(found)
        drawn = plans.rows(view, shown, now, zone)
    briefed = {
        project: set(briefing.briefing(call.handle, call.scope, project=project).ids)
        for project in {row.project_id for row in drawn}
    }
    rows = [
        card(row) | {"always": row.id in always, "briefed": row.id in briefed[row.project_id]}
        for row in drawn
    ]
    return {"rows": rows, **paging}


@route("GET", "upcoming")
def upcoming(call: Call) -> Document:
    now = time.time()
    today = times.day(now, call.zone)
    with call.view() as view:
        shown, paging = call.page(coming_up(view, now, call.zone, LAST_DAY))
        rows = plans.rows(view, [fact for _, fact in shown], now, call.zone)
        unfinished = open_work(view, now)
        return {
            "today": today,
            "rows": [card(row) | {"day": day} for row, (day, _) in zip(rows, shown, strict=True)],
            "open": list(map(card, view.rows(unfinished))),
            **paging,
        }


@route("GET", "rejected")
def rejected(call: Call) -> Document:
    shown, paging = call.page(call.memory.rejected())
    return {"claims": shown, **paging}


@route("GET", "timeline")
def timeline(call: Call) -> Document:
    """Columns start at the user's midnights. If there are too many, the latest are given, and `cut` says so."""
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
