"""The page's lists of what memory knows: instructions, plans, rejected claims and the timeline."""

from __future__ import annotations

from datetime import date, timedelta
from functools import cache
from itertools import pairwise

from memflow.client.briefing import briefing
from memflow.errors import InputError
from memflow.recall import plans
from memflow.recall.briefing import coming_up, open_work
from memflow.records import checks, times
from memflow.records.rows import KINDS, LAST_DAY
from memflow.store.memory import dated, facets
from memflow.store.reports import audit
from memflow.ui.call import Call, Document, route

_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COMFORTABLE, _MOST_COLUMNS = 92, 190
_LEAST_DAYS = 14
_FIRST_DAY, _LAST_DAY = date(200, 1, 1), date(9997, 1, 1)  # with room for the columns on either side


@route("GET", "instructions")
def instructions(call: Call) -> Document:
    """Those that hold in every chat come first, then each project's."""
    rows = {row.id: row for row in (*facets.all_instructions(call.view), *dated.with_gaps(call.view))}
    current = [
        row for row in rows.values() if row.category == "instruction" and row.is_current(call.now, call.zone)
    ]
    found = [row for row in current if not plans.is_past(row, call.now, call.zone)]
    always = {row.id for row in facets.instructions(call.view)}
    page = call.page_of_cards(
        sorted(found, key=lambda row: (row.id not in always, row.project or "", -row.at))
    )
    briefed = cache(lambda project: briefing(call.handle, call.scope, project=project).ids)
    for drawn in page["rows"]:
        drawn.update(always=drawn["id"] in always, briefed=drawn["id"] in briefed(drawn["project_id"]))
    return page


@route("GET", "upcoming")
def upcoming(call: Call) -> Document:
    shown, paging = call.page(coming_up(call.view, call.now, call.zone, LAST_DAY))
    cards = call.cards([fact for _, fact in shown])
    return {
        "today": times.day(call.now, call.zone),
        "rows": [drawn | {"day": day} for drawn, (day, _) in zip(cards, shown, strict=True)],
        "open": call.cards(open_work(call.view, call.now)),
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
    if not (extent := audit.extent(call.view)):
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
    counts = audit.by_period(call.view, edges)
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
