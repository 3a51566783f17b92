"""An import's working records: what the home already has, and the events that wait to be appended."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from memflow.records.bodies import Link, Turn
from memflow.records.events import AnyEvent, from_list, to_list
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store import sqlite
from memflow.store.memory import listing, memories, trash
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.reader import Stores
from memflow.store.sqlite import LIST, Connection, listed
from memflow.text.spans import erase

_SCHEMA = """
    CREATE TABLE counts (key TEXT PRIMARY KEY, times INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE unread (id TEXT, digest TEXT, session TEXT, seq INTEGER);
    CREATE INDEX unread_by_id ON unread (id);
    CREATE INDEX unread_by_digest ON unread (digest);
    CREATE TABLE waiting (event TEXT NOT NULL);
    BEGIN;
"""
_UNREAD = """SELECT json_extract(said.value, '$.id'), json_extract(said.value, '$.digest'), session, seq
    FROM events, json_each(events.body, '$.messages') AS said WHERE seq > ?1 AND kind = 'turn'
    UNION ALL SELECT json_extract(body, '$.id'), NULL, session, seq
    FROM events WHERE seq > ?1 AND kind = 'remember'"""


class Ledger:
    """On disk, so that memory does not grow with the source."""

    def __init__(self) -> None:
        self._db = sqlite.scratch()
        self._db.executescript(_SCHEMA)

    def count(self, key: str) -> int:
        """How often this key has come up, this time included."""
        self._db.execute(
            "INSERT INTO counts VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET times = times + 1", (key,)
        )
        return int(self._db.execute("SELECT times FROM counts WHERE key = ?", (key,)).fetchone()[0])

    def put(self, key: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))

    def get(self, key: str) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def hold(self, event: AnyEvent) -> None:
        self._db.execute("INSERT INTO waiting VALUES (?)", (json.dumps(to_list(event), ensure_ascii=False),))

    def batches(self, most: int = 500, chars: int = 1_000_000) -> Iterator[list[AnyEvent]]:
        """Small enough that a chat's own append never waits long for the outbox."""
        batch, size = [], 0
        for (text,) in self._db.execute("SELECT event FROM waiting ORDER BY rowid"):
            batch.append(from_list(json.loads(text)))
            size += len(text)
            if len(batch) == most or size >= chars:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def holdings(self, stores: Stores) -> Holdings:
        return Holdings(stores, self._db)

    def close(self) -> None:
        self._db.close()


class Holdings:
    """What a home has or had, in every scope. The unread part of the log is indexed once, however long."""

    def __init__(self, stores: Stores, scratch: Connection) -> None:
        self._db, self._outbox, self._scratch = stores.db, stores.outbox, scratch
        position = state.position(self._db).seq
        scratch.executemany(
            "INSERT INTO unread VALUES (?, ?, ?, ?)", self._outbox.execute(_UNREAD, (position,))
        )
        self.linked = memories.links(self._db).keys() | {
            event.scope.user for event in log.of_kind(self._outbox, Link, position)
        }
        self._forgotten: set[str] = set()
        self._spans: dict[str, list[Sequence[int]]] = {}
        for event in log.removals(self._outbox, position):
            self._spans |= {id: [*self._spans.get(id, ()), *new] for id, new in event.body.spans.items()}
            ids, spans = event.body.ids, event.body.spans
            self._forgotten |= {
                *ids,
                *event.body.hashes,
                *(f"erased:{id}" for id in (*ids, *spans)),
            }

    def has_key(self, key: str) -> bool:
        return log.has_key(self._outbox, key)

    def has_id(self, id: str) -> bool:
        query = """SELECT 1 FROM memories WHERE id = ?1 UNION ALL SELECT 1 FROM origins WHERE name = ?1
            UNION ALL SELECT 1 FROM tombstones WHERE key = ?1 UNION ALL SELECT 1 FROM trash WHERE key = ?1"""
        return bool(
            id in self._forgotten
            or self._db.execute(query, (id,)).fetchall()
            or self._scratch.execute("SELECT 1 FROM unread WHERE id = ?", (id,)).fetchall()
        )

    def text_of(self, id: str) -> str:
        """A message's text, as it will be once the worker has read the log."""
        stored = [row.content for row in memories.by_ids(self._db, [id])]
        unread = (event.body for event in log.get(self._outbox, self._unread_seqs(id)))
        pending = [
            said.text for body in unread if isinstance(body, Turn) for said in body.messages if said.id == id
        ]
        return erase(next(iter(stored + pending), ""), self._spans.get(id, ()))

    def _unread_seqs(self, id: str) -> list[int]:
        return [seq for (seq,) in self._scratch.execute("SELECT seq FROM unread WHERE id = ?", (id,))]

    def imported_facts(self, scope: Scope) -> list[Memory]:
        """Newest first, closed ones too."""
        view = View(self._db, scope, self._outbox, depth=None, turns=False)
        facts = listing.newest(view, ["fact"])
        return [fact for fact in facts if fact.origin == "import" and view.scopes[fact.scope] == scope]

    def has_own_fact(self, hash: str) -> bool:
        """Whether a current fact that no import brought has this hash."""
        facts = (
            row for row in memories.by_hashes(self._db, [hash]) if row.valid_to is None and not row.shelf
        )
        return any(not self.has_key(f"import:{fact.id}") for fact in facts)

    def forgot(self, keys: Collection[str]) -> bool:
        is_trashed = trash.trashed_at(self._db, [key.removeprefix("erased:") for key in keys])
        return not self._forgotten.isdisjoint(keys) or bool(
            is_trashed or memories.forgotten_at(self._db, keys)
        )

    def captured(self, digest: str, sessions: Collection[str]) -> list[str | None]:
        """The id of each message of these sessions that has this digest. None for one that was erased."""
        values = digest, listed(sessions)
        among = "session IN (SELECT value FROM json_each(?2))"
        query = f"""SELECT id FROM memories INDEXED BY memories_by_hash WHERE hash = ?1 AND {among}
            UNION ALL SELECT NULL FROM omitted WHERE digest = ?1 AND {among}"""
        unread = self._scratch.execute(
            f"SELECT id FROM unread WHERE digest = ? AND session IN {LIST}", values
        )
        return [id for (id,) in (*self._db.execute(query, values), *unread)]
