"""What derives from a memory, and goes with it.

- From a message: the facts that quote it, the episodes that condense it, and the claims that were rejected.
- From any row: its keywords, vectors, jobs and sources. Cues, entities and open work are columns of the row.
- From a fact or an episode: its replacements, and the events that hold its text.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from memflow.records.rows import Memory
from memflow.store.keywords import indexing
from memflow.store.memory import memories
from memflow.store.sqlite import LIST, Connection, listed

# Sources that point at a deleted message stay: they still tie its facts to its episode.
_DELETIONS = (
    "DELETE FROM memories WHERE num = :num",
    "DELETE FROM jobs WHERE num = :num",
    "DELETE FROM sources WHERE memory = :id",
    "DELETE FROM changes WHERE fact = :id OR target = :id",
    "DELETE FROM origins WHERE memory = :id",
    "INSERT OR IGNORE INTO stale_vectors VALUES (:id)",
)


class Origin(NamedTuple):
    """An event that holds a fact's text, and the id that the event gave it."""

    seq: int
    name: str
    memory: str


def from_messages(db: Connection, turns: Iterable[str]) -> list[Memory]:
    """The facts and episodes that rest on any of these messages."""
    return memories.by_ids(
        db, {source.memory for source in memories.sources_in(db, turns) if source.how == "quote"}
    )


def origins(db: Connection, ids: Collection[str]) -> list[Origin]:
    query = f"SELECT * FROM origins WHERE memory IN {LIST}"
    return list(map(Origin._make, db.execute(query, (listed(ids),))))


def add_origin(db: Connection, origin: Origin) -> None:
    db.execute("INSERT OR REPLACE INTO origins VALUES (?, ?, ?)", origin)


def add_alias(db: Connection, name: str, id: str) -> None:
    """An alias that has no event of its own takes a number below zero."""
    query = """INSERT INTO origins SELECT (SELECT min(0, min(seq)) - 1 FROM origins), ?1, ?2
        WHERE NOT EXISTS (SELECT 1 FROM origins WHERE name = ?1)"""
    db.execute(query, (name, id))


def delete(db: Connection, row: Memory) -> None:
    """Remove a row with all that memory.db holds for it. `Eraser` also takes its text out of the log."""
    indexing.remove(db, row)
    for statement in _DELETIONS:
        db.execute(statement, {"num": row.num, "id": row.id})
