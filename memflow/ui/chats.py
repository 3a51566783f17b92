"""Past chats, and what memory had put before the model in each exchange."""

from __future__ import annotations

from itertools import groupby

from memflow.records import checks, times
from memflow.records.bodies import Turn
from memflow.records.rows import LIVE, SHELVED, Memory
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.store.reports import audit
from memflow.ui.call import PAGE, Call, Document, route
from memflow.ui.cards import card

_OPENING_CHARS = 200


@route("GET", "chats")
def chats(call: Call) -> Document:
    shown, paging = call.page(audit.sessions(call.view))
    listed = []
    for session in shown:
        if opening := audit.opening(call.view, session.id):
            row = card(call.view.rows([opening])[0], _OPENING_CHARS)
            listed.append(
                {
                    "session": session.id,
                    "messages": session.messages,
                    "at": times.iso(session.at),
                    "opening": row,
                }
            )
    return {"chats": listed, **paging}


@route("GET", "chat")
def chat(call: Call) -> Document:
    """With no cursor, the page that holds the message `around`."""
    messages = call.view.session(checks.name("session", call.given.get("session")))
    exchanges = [list(said) for _, said in groupby(messages, key=lambda message: message.seq)]
    told = _first_shown(call.view, exchanges)
    around = call.given.get("around")
    index = next((n for n, said in enumerate(exchanges) if around in [row.id for row in said]), 0)
    shown, paging = call.page(list(zip(exchanges, told, strict=True)), index // PAGE * PAGE)
    call.view.shelves = (LIVE, SHELVED)  # the last replay may have dropped what was told
    drawn = [_exchange(call, said, ids) for said, ids in shown]
    return {"exchanges": drawn, "recorded": any(told), **paging}


def _first_shown(view: View, exchanges: list[list[Memory]]) -> list[list[str]]:
    """A memory stays in the model's context, so it is listed where it first came."""
    logged = log.get(view.outbox, [said[0].seq for said in exchanges]) if view.outbox else []
    shown = {event.seq: event.body.shown for event in log.only(Turn, logged)}
    seen: set[str] = set()
    told = []
    for said in exchanges:
        told.append([id for id in dict.fromkeys(shown.get(said[0].seq, ())) if id not in seen])
        seen.update(told[-1])
    return told


def _exchange(call: Call, said: list[Memory], ids: list[str]) -> Document:
    """The log holds only ids, so what has been forgotten since is counted and no more."""
    known = call.view.named(ids)
    return {
        "messages": call.cards(said),
        "told": [
            drawn | {"dropped": row.shelf == SHELVED}
            for row, drawn in zip(known, call.cards(known), strict=True)
        ],
        "gone": sum(not call.view.named([id]) for id in ids),
    }
