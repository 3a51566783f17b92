"""The page's lists, one memory in full, the last replay and health."""

from __future__ import annotations

from collections import Counter
from functools import cache

from memflow.client.rejected import waiting
from memflow.client.workspaces import whereabouts
from memflow.errors import InputError
from memflow.home.zone import zone_name
from memflow.recall import plans
from memflow.recall.options import checked_query
from memflow.records import checks, times
from memflow.records.checks import CATEGORIES
from memflow.records.rows import LIVE, SHELVED, Memory, Source
from memflow.records.scope import EVERYWHERE, Scope
from memflow.store.memory import generations, listing, people
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.reports import audit
from memflow.ui import cards
from memflow.ui.call import PAGE, Call, Document, route
from memflow.ui.cards import Card, card
from memflow.ui.editing import crowded_out

_RELATED = 20  # sources or dead jobs that are drawn; the rest are counted
_WHOLE_CHARS = 50_000
_FILTERS = ("kind", "category", "since", "until", "history")


@route("GET", "scopes")
def _scopes(call: Call) -> Document:
    with call.handle.reader.stores() as stores:
        scopes = people.with_rows(stores.db, stores.outbox) | {call.caller[:2]}
        users = sorted({user for user, _ in scopes}) if call.by_owner else [call.caller.user]
        choices = []
        for user in users:
            identities = View(stores.db, Scope(user), stores.outbox).identities
            names = {name for who, name in scopes if who in identities and name != EVERYWHERE}
            choices.append({"user": user, "workspaces": sorted(names or [call.caller.workspace])})
        progress = log.head(stores.outbox), state.position(stores.db).seq
    zone = zone_name(call.handle.home, call.handle.settings())
    frame = {"users": choices, "categories": CATEGORIES, "zone": zone, "progress": progress}
    return call.caller._asdict() | frame


@route("GET", "elsewhere")
def _elsewhere(call: Call) -> Document:
    """For a view with nothing to show."""
    where = whereabouts(call.handle, call.scope)
    places = [scope for scope in where.elsewhere if call.by_owner or scope.user == call.caller.user]
    return {"empty": where.is_empty, "places": [scope._asdict() for scope in places]}


@route("GET", "list")
def _list(call: Call) -> Document:
    filters = call.some(_FILTERS)
    for end in filters.keys() & {"since", "until"}:  # the timeline's, in seconds
        filters[end] = checks.number(end, filters[end], -1e12, 1e12)
    query = checked_query(call.handle.home, call.handle.settings(), "", PAGE + 1, **filters)
    pinned = call.flag("pinned")
    cursor = _parse_cursor(call.view, call.given.get("cursor"))
    found = listing.page(call.view, query, cursor, pinned=pinned)
    newer = listing.page(call.view, query, cursor, pinned=pinned, back=True) if cursor else []
    return {
        "rows": call.cards(found[:PAGE]),
        "previous": _cursor(newer[PAGE]) if newer[PAGE:] else "" if cursor else None,
        "next": _cursor(found[PAGE - 1]) if found[PAGE:] else None,
    }


def _cursor(row: Memory) -> str:
    return "{!r}_{}_{}".format(*listing.cursor_of(row), row.id)


def _parse_cursor(view: View, cursor: str | None) -> listing.Cursor | None:
    if not cursor:
        return None
    at, _, rest = cursor.partition("_")
    rank, _, id = rest.partition("_")
    if not (rank.isascii() and rank.isdigit() and len(rank) < 20 and int(rank) < 2**63):
        raise InputError("cursor is not one that a page gave. Go back to the first page.")
    # A pending row gets a new number when the worker stores it, so the id comes first.
    if rows := view.by_ids({id}):
        return listing.cursor_of(rows[0])
    return listing.Cursor(checks.number("cursor", at, -1e12, 1e12), int(rank))


@route("GET", "search")
def _search(call: Call) -> Document:
    rows = call.memory.recall(call.given.get("q", ""), PAGE, explain=True, **call.some(_FILTERS))
    return {"rows": list(map(card, rows))}


@route("GET", "memory")
def _memory(call: Call) -> Document:
    if not call.view.named([call.id]):
        call.view.shelves = (LIVE, SHELVED)  # the last replay may have dropped it
    memory = call.view.get(call.id)
    (row,) = plans.rows(call.view, [memory], call.now, call.zone)
    quotes = call.view.sources_in([memory.id]) if memory.kind == "turn" else call.view.sources_of([memory.id])
    quotes = [quote for quote in quotes if quote.is_provenance]
    derived = call.view.by_ids({quote.memory for quote in quotes} - {memory.id})
    visible = {memory.id, *(fact.id for fact in derived)}
    quotes = [quote for quote in quotes if quote.memory in visible]
    turns = {turn.id: turn for turn in call.view.by_ids(row.provenance_turn_ids[:_RELATED])}
    sources = call.view.rows([turns[id] for id in row.provenance_turn_ids[:_RELATED]])
    versions = call.view.versions(memory) if memory.kind == "fact" else []
    whole = {
        "origin": memory.origin,
        "dropped": memory.shelf == SHELVED,
        "crowded_out": bool(memory.pinned) and memory.id in crowded_out(call, memory.project),
        "pieces": _quoted(memory, quotes, _WHOLE_CHARS),
    }
    return {
        "memory": card(row, _WHOLE_CHARS) | whole,
        "sources": [card(turn) | {"pieces": _quoted(turns[turn.id], quotes, 700)} for turn in sources],
        "derived": [card(fact) for fact in call.view.rows(derived[:PAGE])],
        "history": [card(fact) for fact in call.view.rows(versions[-PAGE:] if versions[1:] else [])],
    }


def _quoted(turn: Memory, quotes: list[Source], context: int) -> list[cards.Piece]:
    spans = [(quote.start, quote.stop) for quote in quotes if quote.turn == turn.id]
    return cards.marked(turn.content, spans, context)


@route("GET", "replay")
def _replay(call: Call) -> Document:
    call.view.shelves = (LIVE, SHELVED)
    pairs = audit.differences(call.view)
    shown, paging = call.page(pairs)
    ids = {id for pair in shown for id in pair if id}
    rows = {row.id: row for row in call.view.rows(call.view.by_ids(ids))}
    last, phase = state.get(call.view.db, "replay"), generations.phase(call.view.db)
    drawn: list[dict[str, Card]] = []
    for old_id, new_id in shown:
        old, new = rows.get(old_id or ""), rows.get(new_id or "")
        if old and new:
            drawn.append(dict(zip(("old", "new"), cards.compared(old, new), strict=True)))
        elif row := old or new:
            drawn.append({"old" if old else "new": card(row)})
    counts = Counter("dropped" if not pair.new else "changed" if pair.old else "added" for pair in pairs)
    return {
        "phase": phase,
        "at": last and times.iso(last["at"]),
        "counts": counts,
        "changes": drawn,
        **paging,
    }


@route("GET", "health")
def _health(call: Call) -> Document:
    status = call.memory.status()
    for private in ("identities", "links", "dead_jobs"):  # these name other users and their rows
        del status[private]
    if not call.by_owner:
        status["sync"] = None  # it names other users too, and so does the advice on linking them
        status["notes"] = [note for note in status["notes"] if "identity link" not in note]
    if not status["embedder"]:
        status["backlog"].pop("embed", None)  # kept for an embedder that may never be set
    hour = int(call.now // 3600)
    dead = []
    with call.handle.reader.stores() as stores:
        view_of = cache(lambda scope: View(stores.db, scope, stores.outbox))
        users = None if call.by_owner else view_of(call.caller).identities
        for job in audit.dead_jobs(stores.db, users, _RELATED):
            view = view_of(job.scope)
            rows = view.rows(view.by_ids({job.id}))
            dead += [{"task": job.task, "error": job.error, "row": card(row, 200)} for row in rows]
        claimants = map(view_of, audit.with_rejections(stores.db))
        status["rejected"] = len({claims[0].id for view in claimants for claims in waiting(view)})
        counts = audit.hourly(stores.db, hour - 31 * 24)
        outages = [
            {"part": failure.part, "next_try": times.iso(failure.until), "asked": bool(failure.asked)}
            for failure in state.failures(stores.db).values()
        ]
    live = {"outages": outages, "can_start": call.handle.settings().worker_autostart}
    return {"status": status, "dead": dead, "hour": hour, "counts": counts, **live}


@route("POST", "retry")
def _retry(call: Call) -> Document:
    call.memory.retry()
    return {"status": "queued"}


@route("POST", "wake")
def _wake(call: Call) -> Document:
    call.handle.wake()
    return {"status": "queued"}
