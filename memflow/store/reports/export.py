"""All that memory.db holds, across scopes, in the orders in which an export writes it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from typing import Literal

from memflow.records import events
from memflow.records import scope as scoping
from memflow.records.events import AnyEvent
from memflow.records.removals import Discard
from memflow.records.rows import LIVE, Memory, Replacement, Source
from memflow.records.scope import EVERYWHERE, Scope
from memflow.store.memory import erasure, history, memories, people
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.store.queue import jobs
from memflow.store.sqlite import LIST, Connection, listed

_KEYS = 1_000
_OF_A_LOST_LOG = events.make(Scope("owner"), Discard())  # its keys keep text out, whoever forgot it
Order = Literal["stored", "said", "category"]
_ORDERS = {"stored": "num", "said": "at, num", "category": "category, project, at, num"}


class Contents:
    """With `user`, that person's alone. With `workspace`, what is seen in it."""

    def __init__(
        self,
        db: Connection,
        outbox: Connection | None,
        user: str | None,
        workspace: str | None,
        advance: Callable[[int, int], object],
    ) -> None:
        self._db, self._outbox, self._advance = db, outbox, advance
        links = people.links(db)
        self._users = None if user is None else scoping.identities(user, links)
        self.links = {identity: person for identity, person in links.items() if self._covers(identity)}
        repositories = people.repositories(db, self._users or ())
        seen = {EVERYWHERE, *scoping.checkouts_of(workspace or EVERYWHERE, repositories)}
        self.scopes = {
            num: scope
            for num, scope in memories.scopes(db, self._users).items()
            if workspace is None or scope.workspace in seen
        }
        query = f"SELECT count(*) FROM memories WHERE scope IN {LIST}"
        (self._total,) = db.execute(query, (listed(self.scopes),)).fetchone()
        self.counts: Counter[str] = Counter()  # of the rows that were read, by kind
        self.unextracted = 0

    def _covers(self, user: str) -> bool:
        return self._users is None or user in self._users

    def _read(self, query: str, *values: object) -> Iterator[Memory]:
        """The query sorts only numbers, so that no text goes through a temporary file."""
        for (num,) in self._db.execute(query, values):
            for row in memories.by_nums(self._db, [num]):
                waiting = self._db.execute("SELECT 1 FROM jobs WHERE num = ? AND task = 'extract'", (num,))
                self.unextracted += bool(waiting.fetchall())
                self.counts[row.kind] += 1
                self._advance(self.counts.total(), self._total)
                yield row

    def rows(self, kind: str, order: Order, scope: int | None = None) -> Iterator[Memory]:
        query = f"""SELECT num FROM memories WHERE kind = ? AND scope IN {LIST} AND shelf = {LIVE}
            ORDER BY {_ORDERS[order]}"""
        return self._read(query, kind, listed(self.scopes if scope is None else [scope]))

    def view(self, scope: int) -> View:
        """For the public form of a scope's rows. The snapshot has read the log, so nothing is laid over it."""
        return View(self._db, self.scopes[scope], every_workspace=True)

    def conversations(self, scope: int) -> Iterator[Memory]:
        """A scope's messages, a session at a time, the oldest session first."""
        query = """SELECT num FROM (SELECT num, at, session, min(at) OVER (PARTITION BY session) AS began
            FROM memories WHERE kind = 'turn' AND scope = ?) ORDER BY began, session, at, num"""
        return self._read(query, scope)

    def sources(self, memory: Memory) -> list[Source]:
        return [source for source in memories.sources_of(self._db, [memory.id]) if source.is_provenance]

    def mentioned_by(self, turn: Memory) -> list[str]:
        query = "SELECT memory FROM sources WHERE turn = ? AND how = 'mention'"
        return [id for (id,) in self._db.execute(query, (turn.id,))]

    def changes(self, fact: Memory) -> list[tuple[Replacement, Memory]]:
        """Each change that a fact is part of, with the fact at its other end."""
        return [
            (change, other)
            for change in history.replacements(self._db, [fact.id])
            for other in memories.by_ids(self._db, set(change[:2]) - {fact.id})
            if change.shelf == LIVE and other.shelf == LIVE and other.scope in self.scopes
        ]

    def awaits_details(self, fact: Memory) -> bool:
        return bool(jobs.spans(self._db, "detail", fact.num))

    def tombstones(self) -> Iterator[tuple[int, AnyEvent, list[str]]]:
        """The keys of what each forget erased, with its seq and its event, oldest first."""
        rows = erasure.tombstones(self._db)
        for seq, group in groupby(rows, key=lambda row: row[0]):
            (forget,) = log.get(self._outbox, [seq]) if self._outbox else [_OF_A_LOST_LOG]
            keys = (key for _, key in group)
            while self._covers(forget.scope.user) and (some := list(islice(keys, _KEYS))):
                yield seq, forget, some

    def omitted(self) -> Iterator[tuple[str, str, list[str]]]:
        """For each user and session, the digests of the messages that were erased or never stored."""
        rows = self._db.execute("SELECT user, session, digest FROM omitted ORDER BY user, session, digest")
        for (user, session), group in groupby(rows, key=lambda row: row[:2]):
            if self._covers(user):
                yield user, session, [digest for _, _, digest in group]
