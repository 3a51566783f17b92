"""Rows of memory.db by key, whatever their scope. `View` is what enforces scope."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from memflow.records.rows import AGENT, Memory, Source
from memflow.records.scope import Scope
from memflow.store.keywords import indexing
from memflow.store.queue import jobs
from memflow.store.sqlite import LIST, Connection, listed

SELECT = "SELECT " + ", ".join(f"memories.{name}" for name in Memory._fields) + " FROM memories"
_INSERT = (
    f"INSERT INTO memories ({', '.join(Memory._fields)}) VALUES ({', '.join('?' * len(Memory._fields))})"
)


def fetch(db: Connection, query: str, *values: object) -> list[Memory]:
    """The rows of a statement that starts with `SELECT`. For the store's own functions."""
    return list(map(Memory._make, db.execute(query, values)))


def by_ids(db: Connection, ids: Iterable[str]) -> list[Memory]:
    return fetch(db, f"{SELECT} WHERE id IN {LIST}", listed(ids))


def by_nums(db: Connection, nums: Iterable[int]) -> list[Memory]:
    return fetch(db, f"{SELECT} WHERE num IN {LIST}", listed(nums))


def by_hashes(db: Connection, hashes: Iterable[str]) -> list[Memory]:
    return fetch(db, f"{SELECT} WHERE hash IN {LIST}", listed(hashes))


def in_scopes(db: Connection, scopes: Iterable[int]) -> list[Memory]:
    return fetch(db, f"{SELECT} WHERE scope IN {LIST}", listed(scopes))


def seqs(db: Connection, scopes: Iterable[int]) -> dict[str, int]:
    """The event that each row came from, by its id."""
    return dict(db.execute(f"SELECT id, seq FROM memories WHERE scope IN {LIST}", (listed(scopes),)))


def in_session(db: Connection, session: str, scopes: Iterable[int]) -> list[Memory]:
    query = f"{SELECT} WHERE kind = 'turn' AND session = ? AND scope IN {LIST} ORDER BY at, num"
    return fetch(db, query, session, listed(scopes))


def everything(db: Connection, at_once: int) -> Iterator[list[Memory]]:
    """In the order of storing."""
    last = 0
    while rows := fetch(db, f"{SELECT} WHERE num > ? ORDER BY num LIMIT ?", last, at_once):
        yield rows
        last = rows[-1].num


def textless(db: Connection, scopes: Iterable[int]) -> list[str]:
    """The rows whose events were erased before they were ingested."""
    query = f"SELECT id FROM memories WHERE scope IN {LIST} AND content = ''"
    return [id for (id,) in db.execute(query, (listed(scopes),))]


def mirrored(db: Connection) -> list[Memory]:
    return fetch(db, f"{SELECT} WHERE origin IN ('USER.md', 'MEMORY.md')")


def off_shelf(db: Connection) -> list[Memory]:
    """The facts that a replay has staged or shelved."""
    return fetch(db, f"{SELECT} WHERE shelf != 0")


def get(db: Connection, id: str) -> Memory | None:
    """By its id, or by the id of a remember that turned out to repeat it."""
    by_alias = f"{SELECT} WHERE id = (SELECT memory FROM origins WHERE name = ?)"
    found = fetch(db, f"{SELECT} WHERE id = ?", id) or fetch(db, by_alias, id)
    return found[0] if found else None


def insert(
    db: Connection, memory: Memory, priority: int = jobs.FOREGROUND, *, indexed: bool = True
) -> Memory:
    """Add a row to the table and the keyword index, and queue its embedding. With no number it gets the next."""
    memory = memory._replace(num=db.execute(_INSERT, (memory.num or None, *memory[1:])).lastrowid or 0)
    if indexed:
        indexing.add(db, memory)
    jobs.add(db, "embed", memory.num, priority)
    return memory


def update(db: Connection, before: Memory, after: Memory) -> Memory:
    changed = {name: new for name, old, new in zip(Memory._fields, before, after, strict=True) if old != new}
    if changed:
        columns = ", ".join(f"{name} = ?" for name in changed)
        db.execute(f"UPDATE memories SET {columns} WHERE num = ?", (*changed.values(), before.num))
    if changed.keys() & {"content", "cues", "entities", "open"}:
        indexing.remove(db, before)
        indexing.add(db, after)
    if changed.keys() & {"content", "tags", "category", "cues"}:
        db.execute("INSERT OR IGNORE INTO stale_vectors VALUES (?)", (before.id,))
    return after


def count_use(db: Connection, ids: Iterable[str], at: float) -> None:
    query = f"""UPDATE memories SET uses = uses + 1, touched = max(?1, ifnull(touched, ?1))
        WHERE id IN {LIST} AND kind != 'turn'"""
    db.execute(query, (at, listed(ids)))


def sources_of(db: Connection, ids: Iterable[str]) -> list[Source]:
    return list(
        map(Source._make, db.execute(f"SELECT * FROM sources WHERE memory IN {LIST}", (listed(ids),)))
    )


def sources_in(db: Connection, turns: Iterable[str]) -> list[Source]:
    return list(
        map(Source._make, db.execute(f"SELECT * FROM sources WHERE turn IN {LIST}", (listed(turns),)))
    )


def add_sources(db: Connection, sources: Iterable[Source]) -> None:
    """The sentence that prompted an agent's note may turn out to be evidence for it."""
    query = f"""INSERT INTO sources VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (memory, turn, start, stop)
        DO UPDATE SET how = ?5 WHERE ?5 = 'quote' AND how = 'echo'
        AND (SELECT origin FROM memories WHERE id = ?1) = '{AGENT}'"""
    db.executemany(query, sources)


def drop_sources(db: Connection, id: str, turns: Iterable[str]) -> None:
    db.execute(f"DELETE FROM sources WHERE memory = ? AND turn IN {LIST}", (id, listed(turns)))


def scope_num(db: Connection, scope: Scope) -> int:
    row = db.execute("SELECT num FROM scopes WHERE user = ? AND workspace = ? AND chat = ?", scope).fetchone()
    return int(
        row[0] if row else db.execute("INSERT INTO scopes VALUES (NULL, ?, ?, ?)", scope).lastrowid or 0
    )


def scopes(db: Connection, users: Iterable[str] | None = None) -> dict[int, Scope]:
    where, values = ("", ()) if users is None else (f"WHERE user IN {LIST}", (listed(users),))
    return {num: Scope(*rest) for num, *rest in db.execute(f"SELECT * FROM scopes {where}", values)}


def scope_of(db: Connection, num: int) -> Scope:
    return Scope(*db.execute("SELECT user, workspace, chat FROM scopes WHERE num = ?", (num,)).fetchone())


def context(db: Connection, session: str) -> tuple[float, list[str]]:
    """Since when a chat's turns are still in its context, and the ids that were put there."""
    row = db.execute("SELECT since, shown FROM contexts WHERE session = ?", (session,)).fetchone()
    return (row[0], json.loads(row[1])) if row else (0.0, [])


def set_context(db: Connection, session: str, since: float, shown: list[str]) -> None:
    db.execute("INSERT OR REPLACE INTO contexts VALUES (?, ?, ?)", (session, since, json.dumps(shown)))


def forgotten_at(db: Connection, keys: Iterable[str]) -> int:
    """The seq of the last forget of any of these ids or hashes, or 0."""
    return (
        db.execute(f"SELECT max(seq) FROM tombstones WHERE key IN {LIST}", (listed(keys),)).fetchone()[0] or 0
    )


def newest_num(db: Connection) -> int:
    return db.execute("SELECT max(num) FROM memories").fetchone()[0] or 0
