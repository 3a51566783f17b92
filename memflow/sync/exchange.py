"""Pushing this log's events and pulling the others'.

A push records nothing here. Its events come back with the next pull, which gives them their numbers,
so a kill at any point only repeats some work.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from memflow.errors import SyncError
from memflow.home.paths import Home
from memflow.records import events, sharing
from memflow.records.events import VERSION, AnyEvent
from memflow.records.removals import Removal
from memflow.records.sharing import BARRIER, COMMON, FACT, LIGHT
from memflow.store import sqlite
from memflow.store.outbox import arrivals, log, shared
from memflow.store.outbox.arrivals import Arrival
from memflow.store.outbox.shared import Envelope, Membership
from memflow.store.outbox.write import Outbox
from memflow.store.sqlite import Connection
from memflow.sync import members
from memflow.sync.members import Pushed
from memflow.sync.postgres import EventRow, State
from memflow.sync.space import Space, tampered

_LIVE_S = 60  # from when a thing is said until it is logged
_PAGE = 1_000
_CHARS = 4_000_000


class Exchange:
    """Another process may pull for the same home: a page counts only if the cursor is still where it began."""

    def __init__(self, home: Home, outbox: Outbox, space: Space) -> None:
        self._home, self._outbox, self.space = home, outbox, space
        self.machine = members.machine_id(home)
        self._reader = sqlite.open_reader(home.outbox)
        self._skew = 0.0
        self.head = 0
        self.has_revisions = False  # that are yet to be pulled
        self._revisions = 0  # how many the shared log had when it was last pulled to its end

    def close(self) -> None:
        self.space.close()
        self._reader.close()

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Membership]]:
        with sqlite.translated(self._home.outbox):
            self._reader.execute("BEGIN")
            try:
                yield self._reader, self._checked(shared.membership(self._reader))
            finally:
                self._reader.rollback()

    def _checked(self, member: Membership | None) -> Membership:
        if not member or member.space != self.space.name:
            raise SyncError(
                f"This home has left the space {self.space.name!r}. `memflow sync join` joins one."
            )
        return member

    def member(self) -> Membership:
        with self._reading() as (_, member):
            return member

    def _change(
        self, seen: Membership, work: Callable[[Connection, Membership], Membership], *, durable: bool = True
    ) -> None:
        def change(db: Connection) -> None:
            member = self._checked(shared.membership(db))
            if member._replace(enlisted=0) == seen._replace(enlisted=0):
                shared.save(db, work(db, arrivals.enlist(db, member, self.machine)))

        self._outbox.change(change, durable=durable)

    def _streams(self, member: Membership) -> list[bytes] | None:
        return list(map(self.space.stream, [COMMON, *member.reach])) if member.users else None

    def pull(self) -> bool:
        """One page. True once this log has every event of the shared one."""
        member, space = self.member(), self.space
        state = space.log.state(member.cursor)
        self.head, self._skew = state.head, round(state.now - time.time(), 3)
        if _database_was_restored(member, state):
            self._change(
                member, lambda db, member: members.start_over(db, member, state.head, state.revisions)
            )
            return False
        if state.head > member.cursor and not self._pull_page(member, state):
            return False
        if state.head == member.cursor and member.behind:
            self._change(member, lambda _, member: member._replace(behind=False))
        self._revisions, self.has_revisions = state.revisions, state.revisions > member.revisions
        return not (member.users and self._widen())

    def _pull_page(self, member: Membership, state: State) -> bool:
        space = self.space
        rows = space.log.page(member.cursor, state.head, self._streams(member), _PAGE, revised=False)
        found = list(map(space.open, rows))
        for expected, number in enumerate([row.number for row in rows] or [0], member.cursor + 1):
            if number != expected and not member.users:
                raise tampered(expected)
        cursor = rows[-1].number if rows else state.head
        anchor = rows[-1].name if rows else space.log.state(cursor).anchor or b""

        def take(db: Connection, member: Membership) -> Membership:
            member = arrivals.take(db, member, found, self._skew)
            return member._replace(cursor=cursor, anchor=anchor.hex(), behind=cursor < state.head)

        # What is lost to a power cut is pulled again, and memory.db is rebuilt if it was ahead.
        self._change(member, take, durable=False)
        return cursor == state.head

    def _widen(self) -> bool:
        """An identity that was linked to one of this machine's people is fetched from the start."""
        with self._reading() as (db, member):
            reach = members.reach(db, member.users)
        if reach == list(member.reach):
            return False

        def widen(db: Connection, member: Membership) -> Membership:
            member = member._replace(reach=reach, joined_seq=log.head(db), joined_number=member.cursor)
            return members.start_over(db, member, member.cursor, member.revisions)

        self._change(member, widen)
        return True

    def pull_revisions(self) -> None:
        """After the events are ingested, so that their forgets have erased the same text here."""
        space = self.space
        while (member := self.member()).revisions < self._revisions:
            span = member.revisions, self._revisions
            self._take_revisions(member, space.log.page(*span, self._streams(member), _PAGE, revised=True))

    def _take_revisions(self, member: Membership, rows: Sequence[EventRow]) -> None:
        found = list(map(self.space.open, rows))

        def take(db: Connection, member: Membership) -> Membership:
            arrivals.take_revisions(db, found)
            return member._replace(revisions=rows[-1].position if rows else self._revisions)

        self._change(member, take)

    def push(self, position: int, decided: Sequence[AnyEvent] = (), lease: str | None = None) -> Pushed:
        """Send what has been ingested, up to `position`, and after it what was decided there.

        Nothing goes while the shared log has an event that clashes with it and has not been ingested here.
        """
        with self._reading() as (db, member):
            is_enlisted = member.enlisted >= log.head(db)
        if not is_enlisted:
            self._change(member, lambda _, member: member, durable=False)
        with self._reading() as (db, member):
            if member.behind or log.removals(db, position) or shared.has_pulled_after(db, position):
                return Pushed.NOT_ALL
            unsent = shared.unsent(db, position, _PAGE + 1)
            new = list(self._packed(db, unsent[:_PAGE], _CHARS))
            is_all = len(new) == len(unsent)
            # Erased bodies go with the last of the events, so that a forget and its effect commit together.
            revised = list(self._packed(db, shared.dirty(db), None)) if is_all else []
            guards = [(sent.stream, BARRIER - sent.weight) for sent in new if sent.stream != COMMON]
            if is_all:
                for event in decided:
                    if not (event.key and log.has_key(db, event.key)):
                        name = sharing.content_key(event) or os.urandom(16).hex()
                        new.append(self._arrival(Envelope.of(event, name, self.machine), event))
                guards += ((sharing.stream(event), FACT) for event in decided)
            linked = shared.linked_identities(db) if guards else {}
        if not new and not revised:
            return Pushed.NOTHING
        guards += [(other, least) for stream, least in set(guards) for other in linked.get(stream, ())]
        sent = self._send(member, new, revised, guards, lease if is_all else None)
        return sent if is_all else Pushed.NOT_ALL

    def _send(
        self,
        member: Membership,
        new: Sequence[Arrival],
        revised: Sequence[Arrival],
        guards: Sequence[tuple[str, int]],
        lease: str | None,
    ) -> Pushed:
        """Each guard is a stream, and the least weight of an event in it that stops the push."""
        space, remote = self.space, self.space.log
        with remote.appending(member.cursor) as state:
            if lease and not remote.renew([lease], members.LEASE_S):
                return Pushed.LAPSED
            if _database_was_restored(member, state) or (revised and state.revisions != member.revisions):
                return Pushed.NOT_ALL
            rows = [space.seal(sent._replace(number=n)) for n, sent in enumerate(new, state.head + 1)]
            if state.head > member.cursor and self._clashes(member, rows, guards):
                return Pushed.NOT_ALL
            if rows:
                remote.append(rows)
            erased = [
                space.seal(sent)._replace(position=n) for n, sent in enumerate(revised, state.revisions + 1)
            ]
            for start in range(0, len(erased), _PAGE):
                remote.revise(erased[start : start + _PAGE])
        return Pushed.ALL

    def _clashes(
        self, member: Membership, rows: Sequence[EventRow], guards: Sequence[tuple[str, int]]
    ) -> bool:
        """Whether the shared log has gained an event that must be ingested before these are sent."""
        space = self.space
        max_weights = space.log.max_weights(member.cursor)
        for stream, least in {*guards}:
            weights = (
                max_weights.values()
                if stream == COMMON
                else [max_weights.get(space.stream(stream), LIGHT - 1)]
            )
            if any(weight >= least for weight in weights):
                return True
        return space.stream(COMMON) in max_weights or space.log.has_any([row.name for row in rows])

    def _packed(self, db: Connection, envelopes: Sequence[Envelope], chars: int | None) -> Iterator[Arrival]:
        """In order, up to about a total size."""
        size = 0
        for start in range(0, len(envelopes), 50):
            page = sorted(envelopes[start : start + 50])
            for envelope, event in zip(page, log.get(db, [envelope.seq for envelope in page]), strict=True):
                if envelope.number is None and (isinstance(event.body, Removal) or _was_said_live(event)):
                    envelope = envelope._replace(seen=shared.last_pulled_before(db, envelope.seq))
                yield (arrival := self._arrival(envelope, event))
                size += len(arrival.body)
                if chars is not None and size > chars:
                    return

    def _arrival(self, envelope: Envelope, event: AnyEvent) -> Arrival:
        made = round((event.logged or time.time()) + self._skew, 3)
        return Arrival(
            number=envelope.number or 0, stream=envelope.stream, weight=envelope.weight, name=envelope.name,
            author=envelope.author, early=int(envelope.early), seen=envelope.seen, made=made, version=VERSION,
            kind=event.kind, scope=event.scope, session=event.session, at=event.at,
            key=sharing.content_key(event), body=events.encode(sharing.portable(event.body)),
        )  # fmt: skip


def _was_said_live(event: AnyEvent) -> bool:
    """Not imported, so its speaker may have known all that this home held at the time."""
    return event.kind in ("turn", "remember") and abs(event.logged - event.at) < _LIVE_S


def _database_was_restored(member: Membership, state: State) -> bool:
    """Whether the database lacks something that was pulled from it."""
    return (state.anchor or b"").hex() != member.anchor or state.revisions < member.revisions
