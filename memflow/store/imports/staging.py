"""An import's working records: what the home already has, and the events that wait to be appended."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

from memflow.records.bodies import Turn
from memflow.records.events import AnyEvent, digest, from_list, to_list
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store import sqlite
from memflow.store.memory import listing, memories, people, trash
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.reader import Stores
from memflow.store.sqlite import listed
from memflow.text.spans import erase

_BATCH_EVENTS, _BATCH_CHARS = 500, 1_000_000
_OPENING_CHARS = 200
_SAME_TURN_S = 6 * 3600
_SCHEMA = """
    CREATE TABLE scratch (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE counts (key TEXT PRIMARY KEY, times INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE staged (event TEXT NOT NULL);
    CREATE TABLE pending (id TEXT, digest TEXT, session TEXT, seq INTEGER);
    CREATE INDEX pending_by_id ON pending (id);
    CREATE INDEX pending_by_digest ON pending (digest);
    CREATE TABLE openings (user TEXT, role TEXT, opening TEXT, at REAL, id TEXT);
    CREATE INDEX openings_by_text ON openings (opening, at);
    BEGIN;
"""
_PENDING = """SELECT json_extract(said.value, '$.id'), json_extract(said.value, '$.digest'), session, seq
    FROM events, json_each(events.body, '$.messages') AS said WHERE seq > ?1 AND kind = 'turn'
    UNION ALL SELECT json_extract(body, '$.id'), NULL, session, seq
    FROM events WHERE seq > ?1 AND kind = 'remember'"""


class Staging:
    """A temporary database, so that memory does not grow with the source.

    It holds the events to append. It is also a dictionary of JSON values, in which a missing key gives None.
    """

    def __init__(self) -> None:
        self.db = sqlite.scratch()
        self.db.executescript(_SCHEMA)

    def __setitem__(self, key: object, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO scratch VALUES (?, ?)", (digest(key), json.dumps(value)))

    def __getitem__(self, key: object) -> Any:
        row = self.db.execute("SELECT value FROM scratch WHERE key = ?", (digest(key),)).fetchone()
        return json.loads(row[0]) if row else None

    def count(self, *key: object) -> int:
        """How often this key has come up, this time included."""
        query = "INSERT INTO counts VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET times = times + 1"
        self.db.execute(query, (name := digest(key),))
        return int(self.db.execute("SELECT times FROM counts WHERE key = ?", (name,)).fetchone()[0])

    def add(self, event: AnyEvent) -> None:
        self.db.execute("INSERT INTO staged VALUES (?)", (json.dumps(to_list(event), ensure_ascii=False),))

    def batches(self) -> Iterator[list[AnyEvent]]:
        """Small enough that a chat's own append never waits long for the outbox."""
        batch, size = [], 0
        for (text,) in self.db.execute("SELECT event FROM staged ORDER BY rowid"):
            batch.append(from_list(json.loads(text)))
            size += len(text)
            if len(batch) == _BATCH_EVENTS or size >= _BATCH_CHARS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def close(self) -> None:
        self.db.close()


class Existing:
    """What a home has or had, in every scope. Pending events are indexed once, however many there are."""

    def __init__(self, stores: Stores, staging: Staging) -> None:
        self._db, self._outbox, self._scratch = stores.db, stores.outbox, staging.db
        position = state.position(self._db).seq
        pending = self._outbox.execute(_PENDING, (position,))
        self._scratch.executemany("INSERT INTO pending VALUES (?, ?, ?, ?)", pending)
        self.linked = people.links(self._db, self._outbox).keys()
        self._forgotten: set[str] = set()
        self._spans: dict[str, list[Sequence[int]]] = {}
        for event in log.removals(self._outbox, position):
            ids, spans = event.body.ids, event.body.spans
            self._spans |= {id: [*self._spans.get(id, ()), *new] for id, new in spans.items()}
            self._forgotten.update(ids, event.body.hashes, (f"erased:{id}" for id in (*ids, *spans)))

    def has_key(self, key: str) -> bool:
        return log.has_key(self._outbox, key)

    def has_id(self, id: str) -> bool:
        query = """SELECT 1 FROM memories WHERE id = ?1 UNION ALL SELECT 1 FROM origins WHERE name = ?1
            UNION ALL SELECT 1 FROM tombstones WHERE key = ?1 UNION ALL SELECT 1 FROM trash WHERE key = ?1"""
        return bool(
            id in self._forgotten
            or self._db.execute(query, (id,)).fetchall()
            or self._scratch.execute("SELECT 1 FROM pending WHERE id = ?", (id,)).fetchall()
        )

    def text_of(self, id: str) -> str:
        """A message's text, as it will be once the worker has read the log."""
        texts = [row.content for row in memories.by_ids(self._db, [id])]
        seqs = [seq for (seq,) in self._scratch.execute("SELECT seq FROM pending WHERE id = ?", (id,))]
        for event in log.get(self._outbox, seqs):
            if isinstance(event.body, Turn):
                texts += [said.text for said in event.body.messages if said.id == id]
        return erase(texts[0], self._spans.get(id, ())) if texts else ""

    def imported_facts(self, scope: Scope) -> list[Memory]:
        """Newest first, closed ones too."""
        view = View(self._db, scope, self._outbox, depth=None, turns=False)
        facts = listing.newest(view, ["fact"])
        return [fact for fact in facts if fact.origin == "import" and view.scopes[fact.scope] == scope]

    def has_own_fact(self, hash: str) -> bool:
        """Whether a current fact that no import brought has this hash."""
        return any(
            fact.valid_to is None and not fact.shelf and not self.has_key(f"import:{fact.id}")
            for fact in memories.by_hashes(self._db, [hash])
        )

    def forgot(self, keys: Collection[str]) -> bool:
        return bool(
            self._forgotten.intersection(keys)
            or memories.forgotten_at(self._db, keys)
            or trash.trashed_at(self._db, [key.removeprefix("erased:") for key in keys])
        )

    def captured(self, digest: str, sessions: Collection[str]) -> list[str | None]:
        """The id of each message of these sessions that has this digest. None for one that was erased."""
        values = digest, listed(sessions)
        among = "session IN (SELECT value FROM json_each(?2))"
        stored = f"""SELECT id FROM memories INDEXED BY memories_by_hash WHERE hash = ?1 AND {among}
            UNION ALL SELECT NULL FROM omitted WHERE digest = ?1 AND {among}"""
        pending = f"SELECT id FROM pending WHERE digest = ?1 AND {among}"
        return [id for (id,) in (*self._db.execute(stored, values), *self._scratch.execute(pending, values))]

    def index_openings(self) -> None:
        """For `with_opening`. A message with a `ref` is left out, as it did not come from Hermes."""
        stored = """SELECT user, role, content, at, id FROM memories JOIN scopes ON scopes.num = scope
            WHERE kind = 'turn' AND ref IS NULL"""
        pending = """SELECT user, json_extract(value, '$.role'), json_extract(value, '$.text') AS text, at,
            json_extract(value, '$.id') FROM events, json_each(events.body, '$.messages')
            WHERE seq > ? AND kind = 'turn' AND text != '' AND json_extract(value, '$.ref') IS NULL"""
        position = state.position(self._db).seq
        for message in chain(self._db.execute(stored), self._outbox.execute(pending, (position,))):
            self.add_opening(*message)

    def add_opening(self, user: str, role: str, text: str, at: float, id: str | None) -> None:
        values = user, role, text[:_OPENING_CHARS], at, id
        self._scratch.execute("INSERT INTO openings VALUES (?, ?, ?, ?, ?)", values)

    def with_opening(self, user: str, role: str, text: str, at: float) -> list[str | None]:
        """The ids of the messages that begin like this text and were said at about this time, nearest first."""
        query = """SELECT id FROM openings WHERE user = ? AND role = ? AND opening = ?
            AND at BETWEEN ?4 - ?5 AND ?4 + ?5 ORDER BY abs(at - ?4)"""
        values = user, role, text[:_OPENING_CHARS], at, _SAME_TURN_S
        return [id for (id,) in self._scratch.execute(query, values)]
