"""A caller's side of forgetting: the preview, and the append that puts a forget in force."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from memflow import events
from memflow.errors import NotFound
from memflow.events import Event
from memflow.forgetting import Plan, session_roots
from memflow.handle import Handle
from memflow.rows import Memory, Row
from memflow.scope import Scope
from memflow.scratchpad import scrub_notes
from memflow.store import totals
from memflow.store.view import View
from memflow.text import erase


class Effect(TypedDict):
    """What forgetting one candidate takes with it."""

    erased: list[Row]
    trimmed: list[Row]  # turns that lose a span, as they will read
    spared: list[Row]  # facts from the same words that stay


class Preview(TypedDict):
    candidates: list[Row]
    effects: dict[str, Effect]


class Forgotten(TypedDict):
    deleted: list[str]


def preview(view: View, candidates: Sequence[Row]) -> Preview:
    found = {row.id: row for row in view.by_ids({row.id for row in candidates})}
    effects = {id: _effect(view, row) for id, row in found.items()}
    return {"candidates": [row for row in candidates if row.id in found], "effects": effects}


def preview_session(view: View, session: str) -> Preview:
    return {"candidates": view.rows(list(_session_plan(view, session).gone.values())), "effects": {}}


def _session_plan(view: View, session: str) -> Plan:
    if not (roots := session_roots(view, session)):
        raise NotFound(
            f"Nothing is stored of the session {session!r:.60}. `memflow list --json` shows session ids."
        )
    return Plan(view, roots)


def _effect(view: View, root: Memory) -> Effect:
    plan = Plan(view, [root])
    gone = set(plan.body()["ids"]) - {root.id}
    return {
        "erased": view.rows(view.by_ids(gone)),
        "trimmed": view.rows([turn for turn in plan.partly_erased() if turn.id not in gone]),
        "spared": view.rows(list(plan.spared.values())),
    }


def forget_id(handle: Handle, scope: Scope, id: str) -> Forgotten:
    with handle.reader.view(scope) as view:
        plan = Plan(view, [view.get(id)])
        added = [*plan.safeguards(), events.make("forget", scope, plan.body())]

    def rest(note: Event) -> str:
        text: str = note.body["text"]
        found = (span for traces in plan.traces for span in (*traces.verbatim(text), *traces.restated(text)))
        return erase(text, found) if view.sees(note.scope) else text

    scrub_notes(handle, rest)
    return _commit(handle, added, added[-1].body["ids"])


def forget_session(handle: Handle, scope: Scope, session: str) -> Forgotten:
    with handle.reader.view(scope) as view:
        plan = _session_plan(view, session)
        added = [*plan.safeguards(), events.make("forget", scope, plan.body() | {"wipe": "session"}, session)]
    scrub_notes(
        handle, lambda note: "" if note.session == session and view.sees(note.scope) else note.body["text"]
    )
    return _commit(handle, added, added[-1].body["ids"])


def forget_user(handle: Handle, scope: Scope) -> Forgotten:
    """Every workspace, chat and linked identity."""
    with handle.reader.view(scope) as view:
        ids = totals.ids_of(view.db, view.identities) + [row.id for row in view.pending]
    scrub_notes(handle, lambda note: "" if note.scope.user in view.identities else note.body["text"])
    return _commit(handle, [events.make("forget", scope, {"wipe": "user"})], ids)


def _commit(handle: Handle, added: Sequence[Event], ids: list[str]) -> Forgotten:
    handle.outbox.append(added)
    handle.wake()
    return {"deleted": ids}
