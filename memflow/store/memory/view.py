"""Memory as one scope sees it at one moment: memory.db, with the pending events laid over it."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from memflow.errors import NotFound, OutOfTime
from memflow.records import scope as scoping
from memflow.records.bodies import Amend, Boundary, Note, Remember, Reopen, Replace, Turn, Untrash
from memflow.records.checks import OVERLAID
from memflow.records.events import AnyEvent, Event, fact_hash, note_id
from memflow.records.removals import Removal
from memflow.records.rows import LIVE, Memory, Replacement, Source
from memflow.records.scope import Scope
from memflow.records.times import Zone
from memflow.store.memory import aside, history, memories, people, rejections, trash
from memflow.store.memory.overlay import Overlay
from memflow.store.memory.rejections import Rejection
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.sqlite import Connection

if TYPE_CHECKING:
    from memflow.records.public import Row

T = TypeVar("T")
Overlays = dict[object, Overlay]
_KEPT_OVERLAYS = 3


class _EveryWorkspace(frozenset[str]):
    def __contains__(self, workspace: object) -> bool:
        return True


class View:
    """Every row that a caller gets passes through `admit`, which is where scope and forgets are enforced."""

    def __init__(
        self,
        db: Connection,
        scope: Scope,
        outbox: Connection | None = None,
        *,
        depth: int | None = 0,
        turns: bool = True,
        deadline: float | None = None,
        shelves: Collection[int] = (LIVE,),
        overlays: Overlays | None = None,
        every_workspace: bool = False,
        with_trash: bool = False,
    ) -> None:
        """`depth` is how many pending facts, and with `turns` as many turns, are overlaid; None is all.

        Forgets always are. `overlays` keeps an overlay for the next view, which then reads only what is new.
        `every_workspace` is for a forget, which follows a fact that holds in all of them.
        `with_trash` shows what is in the trash as if it were not.
        """
        self.db, self.outbox, self.scope, self.deadline, self.shelves = db, outbox, scope, deadline, shelves
        self.position = state.position(db).seq
        self.head = log.head(outbox) if outbox else 0
        behind = outbox if self.head > self.position else None
        self.links = people.links(db, behind)
        self.identities = scoping.identities(scope.user, self.links)
        self.repositories = people.repositories(db, self.identities, behind)
        self.workspaces = scoping.checkouts_of(scope.workspace, self.repositories)
        self._seen = _EveryWorkspace() if every_workspace else self.workspaces
        stored = {
            num: other for num, other in memories.scopes(db, self.identities).items() if self.sees(other)
        }
        self.scope_nums = list(stored)
        self.overlay = Overlay(scope, self.identities, self._seen, stored, self.position, with_trash)
        self._with_trash = with_trash
        if behind and (depth is None or self.head - self.position <= OVERLAID <= depth):
            self._overlay_all(behind, turns, {} if overlays is None else overlays)
        else:
            self._overlay_stored()
            if behind:
                self._overlay_newest(behind, depth or 0, turns)
        self.scopes = self.overlay.scopes

    def _overlay_stored(self) -> None:
        """A removal holds even if ingest set it aside. A view for a forget also shows the rows of such events."""
        if self._with_trash and (names := trash.names(self.db)):
            self.overlay.restore(self.db, names)
        for event in aside.events(self.db, self.outbox):
            if isinstance(event.body, Removal) or (self._with_trash and _holds_text(event)):
                self.overlay.add(self.db, [event])

    def _overlay_all(self, outbox: Connection, turns: bool, kept: Overlays) -> None:
        shows = turns, self._with_trash, self._seen, type(self._seen)
        key = self.scope, self.position, frozenset(self.identities), shows
        if key in kept:
            self.overlay = kept.pop(key)  # popped, so that an error below leaves no half-built overlay
        else:
            self._overlay_stored()
        users = self.identities if turns else ()
        self.overlay.add(self.db, log.between(outbox, self.overlay.head, self.head, users))
        self.overlay.head = self.head
        for old in list(kept)[:-_KEPT_OVERLAYS]:
            del kept[old]
        kept[key] = self.overlay

    def _overlay_newest(self, outbox: Connection, depth: int, turns: bool) -> None:
        newest = max(self.position, self.head - 50 * depth)
        pending: list[AnyEvent] = [
            *log.turns(outbox, self.identities, newest, depth if turns else 0, depth * 5_000),
            *log.of_kind(outbox, Remember, self.position, depth),
            *log.of_kind(outbox, Replace, self.position, depth),
            *log.removals(outbox, self.position),
        ]
        for kind in (Untrash, Amend, Reopen):
            pending += log.of_kind(outbox, kind, self.position)
        self.overlay.add(self.db, sorted(pending, key=lambda event: event.seq))

    @cached_property
    def pending(self) -> list[Memory]:
        return self.admit(self.overlay.rows.values())

    def sees(self, other: Scope) -> bool:
        return self.scope.sees(other, self.identities, self._seen)

    def is_here(self, row: Memory) -> bool:
        """Whether a row is seen from the view's own workspace."""
        return self.scope.sees(self.scopes[row.scope], self.identities, self.workspaces)

    def is_reached(self, row: Memory, subjects: Iterable[Memory]) -> bool:
        """A forget reaches other workspaces only through a fact that holds in all of them."""
        return self.is_here(row) or any(
            self.scopes[subject.scope].workspace == scoping.EVERYWHERE for subject in subjects
        )

    def check_deadline(self) -> None:
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTime("Recall took longer than its deadline.")

    def admit(self, rows: Iterable[Memory]) -> list[Memory]:
        """A row with no text was erased, and a rebuild has yet to reach its forget."""
        visible = (row for row in rows if row.scope in self.scopes and row.content)
        return [row for row in map(self.overlay.apply, visible) if row and row.shelf in self.shelves]

    def select(self, where: str, *values: object) -> list[Memory]:
        """The stored rows that match an SQL condition. For the store's own functions."""
        return self.admit(memories.fetch(self.db, f"{memories.SELECT} WHERE {where}", *values))

    def stored(self, nums: Collection[int]) -> list[Memory]:
        return self.admit(memories.by_nums(self.db, nums))

    def by_nums(self, nums: Collection[int]) -> list[Memory]:
        return self.stored(nums) + [row for row in self.pending if row.num in nums]

    def by_ids(self, ids: Collection[str]) -> list[Memory]:
        unstored = sorted(filter(None, map(self.overlay.rows.get, set(ids))))
        return self.admit([*memories.by_ids(self.db, ids), *unstored])

    def named(self, ids: Iterable[str]) -> list[Memory]:
        """The rows that have these ids or answer to them, in that order."""
        found = self.admit(
            filter(None, (memories.get(self.db, id) or self.overlay.rows.get(id) for id in ids))
        )
        return list({row.id: row for row in found}.values())

    def get(self, id: str) -> Memory:
        if found := self.named([id]):
            return found[0]
        raise self.missing(id)

    def missing(self, id: str) -> NotFound:
        """The same answer for another user's id as for one that never was."""
        return NotFound(
            f"No memory has the id {id!r:.40}. Use an id that recall, list or a preview returned."
        )

    def sources_of(self, ids: Collection[str]) -> list[Source]:
        return memories.sources_of(self.db, ids) + _under(self.overlay.sources_of, ids)

    def sources_in(self, turns: Collection[str]) -> list[Source]:
        return memories.sources_in(self.db, turns) + _under(self.overlay.sources_in, turns)

    def replacements(self, ids: Collection[str]) -> list[Replacement]:
        return history.replacements(self.db, ids) + _under(self.overlay.replacements, ids)

    def versions(self, fact: Memory) -> list[Memory]:
        """A fact's history, oldest first."""
        found: dict[str, Memory] = {}
        seen, frontier = {fact.id}, {fact.id}
        while frontier:
            stored = {row.id for id in frontier for row in history.members(self.db, id)}
            reached = frontier | stored
            found |= {row.id: row for row in self.by_ids(reached)}
            joins = [join for join in _under(self.overlay.replacements, reached) if join.how != "close"]
            frontier = {end for join in joins for end in (join.fact, join.target)} - seen - reached
            seen |= frontier | reached
        return sorted(found.values(), key=history.order)

    def rejections(self) -> list[Rejection]:
        """Newest first. One is hidden once any message that its model read has lost text."""
        overlay = self.overlay
        if not (stored := rejections.in_scopes(self.db, self.scope_nums)):
            return []
        if not overlay.changed and trash.is_empty(self.db):
            return stored
        ids = [claim.id for claim in stored]
        read = self.sources_of(ids)
        trashed = trash.hidden(self.db, {*ids, *(source.turn for source in read)}, overlay.untrashed)
        cut = {*trashed.touched, *overlay.forgotten, *overlay.spans}
        gone = cut | {source.memory for source in read if source.turn in cut}
        return [claim for claim in stored if claim.id not in gone]

    def claims(self) -> list[Memory]:
        """The rejected claims as rows, for a forget to read."""
        return [
            Memory(
                0, claim.id, "claim", claim.scope, claim.session, claim.at, claim.seq,
                f"{claim.content}\n{claim.quote}", "",
            )
            for claim in self.rejections()
        ]  # fmt: skip

    def notes(self, session: str | None = None) -> list[Memory]:
        """Scratchpad notes as rows, for a forget to read."""
        notes = [
            note for note in (log.notes(self.outbox, session) if self.outbox else ()) if self.sees(note.scope)
        ]
        return [
            _note_row(note)._replace(scope=self.overlay.scope_num(note.scope), content=text)
            for note, text in zip(notes, self.note_texts(notes), strict=True)
            if text
        ]

    def note_texts(self, notes: Sequence[Event[Note]]) -> list[str]:
        """Less what is in the trash or is being erased. The log alone holds notes, so ingest hides nothing."""
        trashed = trash.hidden(self.db, map(note_id, notes), self.overlay.untrashed)
        rows = (self.overlay.apply(trashed.cut(_note_row(note))) for note in notes)
        return [row.content if row else "" for row in rows]

    def with_unindexed(self, ids: Collection[str]) -> list[Memory]:
        """The rows, notes and rejected claims that have these ids, in that order."""
        found = {row.id: row for row in self.by_ids(ids)}
        if len(found) < len(ids):
            found |= {row.id: row for row in (*self.notes(), *self.claims())}
        return [found[id] for id in ids if id in found]

    def logged_at(self) -> dict[str, int]:
        """The seq of the event that each row came from, by the row's id."""
        stored = memories.seqs(self.db, self.scope_nums)
        pending = {row.id: row.seq for row in self.pending}
        return {id: seq for id, seq in stored.items() if id not in self.overlay.forgotten} | pending

    def was_restored(self, name: str) -> bool:
        """Whether an entry has left the trash."""
        return name in self.overlay.untrashed or trash.is_closed(self.db, name)

    def twins(self, content: str, scope: Scope) -> list[Memory]:
        """Facts with this text that a fact written in `scope` would repeat, oldest first."""
        hashes = self.hashes(content, scope)
        rows = self.admit(memories.by_hashes(self.db, hashes)) + self.by_ids(
            _under(self.overlay.by_hash, hashes)
        )
        return sorted({row.id: row for row in rows if row.kind == "fact"}.values(), key=history.order)

    def hashes(self, content: str, scope: Scope) -> set[str]:
        workspaces = {scoping.EVERYWHERE, *scoping.checkouts_of(scope.workspace, self.repositories)}
        scopes = (Scope(user, workspace, scope.chat) for user in self.identities for workspace in workspaces)
        return {fact_hash(seen, content) for seen in scopes}

    def forgotten_at(self, keys: Collection[str]) -> int:
        """The seq of the last event that erased or trashed any of these ids or hashes, or 0."""
        pending = (self.overlay.forgotten.get(key, 0) for key in keys)
        hidden = trash.hidden(self.db, keys, self.overlay.untrashed).ids
        trashed = trash.trashed_at(self.db, hidden) if hidden else 0
        return max([memories.forgotten_at(self.db, keys), trashed, *pending])

    def forgot_since(self, position: int) -> bool:
        """Whether this person has forgotten anything after a position in the log."""
        removals = log.removals(self.outbox, position) if self.outbox else []
        return any(event.scope.user in self.identities for event in removals)

    def session(self, session: str) -> list[Memory]:
        """A session's messages in the order they were said."""
        rows = self.admit(memories.in_session(self.db, session, self.scope_nums))
        return rows + [row for row in self.pending if row.kind == "turn" and row.session == session]

    def context(self, session: str) -> tuple[float, set[str]]:
        """Since when a chat's turns are still in its context, and the ids that prefetch put there."""
        since, stored = memories.context(self.db, session)
        ids = set(stored)
        boundaries = log.of_kind(self.outbox, Boundary, self.position, 50) if self.outbox else []
        for event in sorted([*boundaries, *self.overlay.turns], key=lambda event: event.seq):
            match event.body:
                case Turn(shown=shown) if event.session == session:
                    ids.update(shown)
                case Boundary(clears_context=True) if event.session == session:
                    since, ids = event.at, set()
        return since, ids

    def rows(
        self, found: Sequence[Memory], as_of: float | None = None, now: float | None = None, zone: Zone = None
    ) -> list[Row]:
        from memflow.store.memory import public  # a briefing needs none, and dataclasses are slow to import

        return public.rows(self, found, public.Moment(time.time() if now is None else now, as_of, zone))


def _holds_text(event: AnyEvent) -> bool:
    """Whether an event on which ingest raised can still be read as rows."""
    if isinstance(event.body, Turn):
        return all(isinstance(message.text, str) for message in event.body.messages)
    return isinstance(event.body, Remember) and isinstance(event.body.content, str)


def _note_row(note: Event[Note]) -> Memory:
    return Memory(0, note_id(note), "note", 0, note.session, note.at, note.seq, note.body.text, "")


def _under(index: Mapping[str, list[T]], keys: Iterable[str]) -> list[T]:
    return [item for key in dict.fromkeys(keys) for item in index.get(key, ())] if index else []
