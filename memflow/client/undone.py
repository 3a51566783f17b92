"""Following what Hermes took back: undone, retried and edited turns, deleted sessions, and a reset of its notes."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from memflow.client.handle import Handle
from memflow.home.files import read_hint, write_whole
from memflow.home.paths import default_profile, identity
from memflow.records.rows import MIRRORED, Memory
from memflow.records.scope import Scope
from memflow.store.imports import hermes_deletions, hermes_undone
from memflow.store.imports.hermes_deletions import Watermark
from memflow.store.imports.hermes_undone import HermesRow

_CLIENT_HOLDS_HISTORY = ("acp", "api_server")  # a shorter transcript from these may be a new conversation


def databases(profile: Path) -> list[Path]:
    """A gateway that serves several profiles keeps their sessions in the default profile's file."""
    folders = dict.fromkeys((profile, default_profile(profile)))
    return [path for folder in folders if (path := folder / "state.db").is_file()]


def take_back_all(handle: Handle, taken: dict[tuple[Path, str], int]) -> None:
    """For every session. `taken` keeps how many undone rows each had, so that it is not read twice."""
    if not (profile := handle.home.profile):
        return
    follow_reset(handle, profile / "memories")
    for path in databases(profile):
        follow_deletions(handle, path)
        for session, count in hermes_undone.sessions(path).items():
            if taken.get((path, session)) != count:
                take_back(handle, path, session)
                taken[path, session] = count


def take_back(handle: Handle, state_db: Path, session: str, dropped: Collection[int] = ()) -> None:
    """The turns that are flagged as undone, and those whose rows are `dropped`: Hermes left them unflagged."""
    from memflow.hermes.undone import undone_among  # most chats never need it

    hermes_rows = hermes_undone.messages(state_db, session)
    hermes_rows = [row._replace(undone=True) if row.id in dropped else row for row in hermes_rows]
    captured = _Captured(handle, session)
    captured.undo(undone_among(captured.rows, hermes_rows))


def follow_deletions(handle: Handle, state_db: Path, only: str | None = None) -> None:
    """An edit and a gateway's /retry delete a session's latest rows, and `hermes sessions delete` all of them."""
    marks, rewritten, deleted = hermes_deletions.changes(handle.home, state_db, only)
    if deleted and only is not None:  # its branches must be looked at too
        marks, rewritten, deleted = hermes_deletions.changes(handle.home, state_db)
    for session, mark in rewritten.items():
        _follow_rewrite(handle, state_db, session, mark)
    known = hermes_deletions.load(handle.home, state_db) if deleted else {}
    for session, mark in deleted.items():
        for origin in (session, *mark.holds):
            marks |= _follow_deletion(handle, state_db, origin, _branches(known | marks, session, origin))
    hermes_deletions.save(handle.home, state_db, marks)


def _follow_rewrite(handle: Handle, state_db: Path, session: str, mark: Watermark) -> None:
    from memflow.hermes.undone import cut_off

    if mark.source not in _CLIENT_HOLDS_HISTORY:
        captured = _Captured(handle, session)
        rows = [row for row in captured.rows if mark.since < row.at <= mark.seen]
        captured.undo(cut_off(rows, hermes_undone.messages(state_db, session)))


def _branches(marks: Mapping[str, Watermark | None], deleted: str, origin: str) -> dict[str, Watermark]:
    return {
        id: mark for id, mark in marks.items() if mark and (mark.parent == deleted or origin in mark.holds)
    }


def _follow_deletion(
    handle: Handle, state_db: Path, session: str, branches: dict[str, Watermark]
) -> dict[str, Watermark]:
    """What a branch has copied stays until that is deleted too. Gives the branches' marks, which record that."""
    from memflow.hermes.undone import without_copies

    copies: list[HermesRow] = [row for branch in branches for row in hermes_undone.messages(state_db, branch)]
    captured = _Captured(handle, session)
    captured.undo(without_copies(captured.rows, copies))
    return {branch: mark._replace(holds=tuple({*mark.holds, session})) for branch, mark in branches.items()}


def follow_reset(handle: Handle, folder: Path) -> None:
    """`hermes memory reset` deletes the files and leaves their folder. One that was never seen there was not reset."""
    hint, folder_id = handle.home.runtime / "hermes-notes.json", identity(folder)
    seen, present = read_hint(hint), {name: folder_id for name in MIRRORED if (folder / name).exists()}
    for name in seen.keys() - present.keys():
        if seen[name] == folder_id:
            _take_back_notes(handle, folder / name)
    if present != seen:
        handle.home.create()
        write_whole(hint, json.dumps(present), durable=False)


def _take_back_notes(handle: Handle, path: Path) -> None:
    """With their earlier wordings, which would otherwise hold again. What the user pinned stays."""
    from memflow.store.memory import listing, memories

    with handle.reader.stores() as stores:
        scopes = hermes_undone.scopes_with_notes(stores.db, stores.outbox, path.name)
    for scope in scopes:
        with handle.reader.view(scope, turns=False, depth=None) as view:
            facts = [*view.admit(memories.mirrored(view.db)), *view.pending]
            facts = [fact for fact in facts if fact.origin == path.name and view.scopes[fact.scope] == scope]
            ids = [fact.id for fact in listing.written_here(view, facts) if not fact.pinned]
        if ids and not path.exists():  # an editor may take a file away for a moment as it saves
            undo(handle, scope, ids)


def undo(handle: Handle, scope: Scope, ids: Sequence[str]) -> None:
    """Trash what the host took back, and what rests on it alone. What a person has restored stays."""
    from memflow.forgetting import plan as plans
    from memflow.forgetting.preview import trashing

    with handle.reader.whole_view(scope) as view:
        turns: dict[int, list[Memory]] = {}
        for row in view.named(ids):
            turns.setdefault(row.seq, []).append(row)
        # An import logs each message apart, and a fact may rest on several of them.
        together = plans.undoing(view, [row for rows in turns.values() for row in rows])
        parts = [plans.undoing(view, rows) for rows in turns.values()]
        if sum(len(part.facts()) for part in parts) < len(together.facts()):
            parts = [together]
        added = []
        for part in parts:
            added += trashing(part, "undone", ["undone", part.roots[0].id])
    handle.append(added)


class _Captured:
    """A session's messages, oldest first. In a shared thread they lie in several scopes."""

    def __init__(self, handle: Handle, session: str) -> None:
        self._handle = handle
        with handle.reader.stores() as stores:
            scopes = hermes_undone.scopes_in(stores.db, stores.outbox, session)
        rows: dict[str, Memory] = {}
        self._scopes: dict[str, Scope] = {}
        for scope in scopes:
            with handle.reader.view(scope, depth=None) as view:
                for row in view.session(session):
                    rows[row.id], self._scopes[row.id] = row, view.scopes[row.scope]
        self.rows = sorted(rows.values(), key=lambda row: (row.at, row.num < 0, row.num))

    def undo(self, ids: Sequence[str]) -> None:
        for scope in {self._scopes[id] for id in ids}:
            undo(self._handle, scope, [id for id in ids if self._scopes[id] == scope])
