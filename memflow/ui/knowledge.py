"""The page's lists of what memory knows: instructions, plans, entities and rejected claims."""

from __future__ import annotations

import time

from memflow.client import briefing
from memflow.errors import NotFound
from memflow.recall import plans
from memflow.recall.briefing import OPEN_WORK, pressing
from memflow.records import checks, times
from memflow.store.memory import facets
from memflow.text.terms import fold
from memflow.ui.call import Call, Document, route
from memflow.ui.cards import card


@route("GET", "instructions")
def instructions(call: Call) -> Document:
    """Those that always hold come first."""
    briefed, now, zone = set(briefing.briefing(call.handle, call.scope).ids), time.time(), call.zone
    with call.view() as view:
        found = [
            row
            for row in facets.all_instructions(view)
            if row.is_current(now) and not plans.is_past(row, now, zone)
        ]
        always = {row.id for row in facets.instructions(view)}
        found.sort(key=lambda row: (row.id not in always, -row.at))
        shown, paging = call.page(found)
        rows = [
            card(row) | {"always": row.id in always, "briefed": row.id in briefed} for row in view.rows(shown)
        ]
    return {"rows": rows, **paging}


@route("GET", "upcoming")
def upcoming(call: Call) -> Document:
    now = time.time()
    today = times.day(now, call.zone)
    with call.view() as view:
        dated = [row for row in facets.happening(view, today, "9999-12-31") if row.is_current(now)]
        # As in the briefing, a lone date of today on a lasting fact only says since when it holds.
        dated = [row for row in dated if plans.last_day(row) or row.event_date != today]
        shown, paging = call.page(sorted(dated, key=plans.days))
        rows = view.rows(shown)
        unfinished = [line.row for line in pressing(view, now, call.zone) if line.heading == OPEN_WORK]
        return {
            "today": today,
            "rows": list(map(card, rows)),
            "open": list(map(card, view.rows(unfinished))),
            **paging,
        }


@route("GET", "entities")
def entities(call: Call) -> Document:
    sought = fold(checks.text("q", call.given.get("q", ""), checks.QUERY_CHARS, blank=True))
    found = [
        entity
        for entity in call.memory.entities()
        if sought in fold(" ".join([entity["name"], *entity["aliases"]]))
    ]
    shown, paging = call.page(found)
    return {"entities": shown, **paging}


@route("GET", "entity")
def entity(call: Call) -> Document:
    try:
        known = call.memory.entity(call.given.get("name", ""))
    except NotFound:  # its last fact has just been forgotten or edited
        known = {"name": call.given["name"], "aliases": [], "facts": [], "related": []}
    shown, paging = call.page(known["facts"])
    return {**known, "facts": list(map(card, shown)), **paging}


@route("GET", "rejected")
def rejected(call: Call) -> Document:
    shown, paging = call.page(call.memory.rejected())
    return {"claims": shown, **paging}
