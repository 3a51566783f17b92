"""Writing the keyword index. `postings` reads it.

Every row has a place. The messages of a thread, which is a stretch of one session, have consecutive
places, and any other row is a thread of its own. A row's key in the index is its place, then whether the
assistant said it, then its length. So a list of keys is enough to score rows, their neighbours and their
threads, with no row read.

Each token starts with its row's scope, so no scope's words are read or counted for another.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Collection
from contextlib import closing

from memflow.records.rows import Memory
from memflow.store.keywords import rebuild
from memflow.store.keywords.tables import LIVE, NEXT, prefix
from memflow.store.sqlite import Connection
from memflow.text.spans import ERASED
from memflow.text.traits import traits

POSITION_BITS = 7
# The last positions stay empty, so that no neighbour is ever in the next thread.
THREAD_LENGTH = (1 << POSITION_BITS) - 4
PLACE_SHIFT = 5
ASSISTANT_BIT = 16
_STEP_CHARS = 200_000  # of text, in one step of a rebuild
_ROW_CHARS = 200  # what a row costs there, besides its text
_SMALL_INDEX = 50_000  # rows
_TIDY_SEGMENTS = 6


def key(place: int, memory: Memory) -> int:
    size = min(15, max(0, round(2 * math.log2(max(1, len(memory.content)) / 32))))
    return place << PLACE_SHIFT | ASSISTANT_BIT * (memory.role == "assistant") | size


def chars_of(key: int) -> float:
    """About how long the row with this key is."""
    return float(32 * 2 ** (key % ASSISTANT_BIT / 2))


def add(db: Connection, memory: Memory) -> None:
    """A row that is added again, after a change to its text, keeps its place."""
    rebuilding = rebuild.begin_if_due(db)
    known = _place(db, memory)
    place = _next_place(db, memory) if known is None else known
    _describe(db, place, memory)
    LIVE.add(db, key(place, memory), memory)
    _count(db, memory, place, 1)
    if rebuilding and memory.num <= rebuilding.done:
        NEXT.add(db, key(place, memory), memory)
    if rebuilding and known is not None and ERASED in memory.content:
        rebuild.save(db, rebuilding._replace(erased=[*rebuilding.erased, key(place, memory)]))


def remove(db: Connection, memory: Memory) -> None:
    if (place := _place(db, memory)) is None:
        return
    if not (rebuilding := rebuild.begin_if_due(db)):
        LIVE.remove(db, key(place, memory), memory)
    elif memory.num <= rebuilding.done:
        NEXT.remove(db, key(place, memory), memory)
    _count(db, memory, place, -1)


def rebuild_some(db: Connection, give_way: Callable[[], None] = lambda: None) -> bool:
    """One step of a rebuild, for one transaction. True if it was the last."""
    if not (rebuilding := rebuild.begin_if_due(db)):
        return False
    query = f"""SELECT place, {", ".join(f"memories.{name}" for name in Memory._fields)}
        FROM memories CROSS JOIN places USING (num) WHERE num > ? ORDER BY num"""
    left = _STEP_CHARS
    with closing(db.execute(query, (rebuilding.done,))) as rows:
        for place, *columns in rows:
            give_way()
            memory = Memory._make(columns)
            NEXT.add(db, key(place, memory), memory)
            db.execute("UPDATE places SET traits = ? WHERE place = ?", (traits(memory.content), place))
            if (left := left - len(memory.content) - _ROW_CHARS) <= 0:
                rebuild.save(db, rebuilding._replace(done=memory.num))
                return False
    rebuild.finish(db)
    return True


def purge(db: Connection) -> None:
    """FTS5 keeps the words of a removed row until its segments are merged."""
    while rebuild.is_due(db):
        rebuild_some(db)
    db.execute(
        "DELETE FROM places WHERE num NOT IN (SELECT num FROM memories UNION ALL SELECT num FROM trashed)"
    )
    db.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")


def tidy(db: Connection) -> None:
    """A look-up visits every segment. In a small index that is most of its cost, and merging is quick."""
    rows = db.execute("SELECT total(rows) FROM keyword_totals").fetchone()[0]
    segments = "SELECT count(DISTINCT segid) FROM keywords_idx"
    if rows <= _SMALL_INDEX and db.execute(segments).fetchone()[0] > _TIDY_SEGMENTS:
        db.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")


def holding(db: Connection, scopes: Collection[int], term: str) -> list[int]:
    """The numbers of the rows that hold a term."""
    query = f"""SELECT json_group_array(num) FROM keywords(?)
        CROSS JOIN places ON place = keywords.rowid >> {PLACE_SHIFT}"""
    tokens = [f'"{prefix(scope, is_turn)}{term}"' for scope in scopes for is_turn in (True, False)]
    return list(json.loads(db.execute(query, (" OR ".join(tokens),)).fetchone()[0])) if tokens else []


def _describe(db: Connection, place: int, memory: Memory) -> None:
    row = (place, memory.num, traits(memory.content), len(memory.content))
    db.execute("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?)", row)


def _place(db: Connection, memory: Memory) -> int | None:
    row = db.execute("SELECT place FROM places WHERE num = ?", (memory.num,)).fetchone()
    return int(row[0]) if row else None


def _next_place(db: Connection, memory: Memory) -> int:
    """After the last place in its session's thread. A new thread takes its first row's number."""
    if memory.kind == "turn":
        query = """SELECT (SELECT max(place) FROM places WHERE place <= latest.place | ?)
            FROM memories INDEXED BY memories_by_session CROSS JOIN places AS latest USING (num)
            WHERE kind = 'turn' AND session = ? AND scope = ? ORDER BY at DESC, num DESC LIMIT 1"""
        row = db.execute(query, ((1 << POSITION_BITS) - 1, memory.session, memory.scope)).fetchone()
        if row and row[0] % (1 << POSITION_BITS) + 1 < THREAD_LENGTH:
            return int(row[0]) + 1
    return memory.num << POSITION_BITS


def _count(db: Connection, memory: Memory, place: int, change: int) -> None:
    query = """INSERT INTO keyword_totals VALUES (?1, ?2, ?3)
        ON CONFLICT (scope) DO UPDATE SET rows = rows + ?2, threads = threads + ?3"""
    db.execute(query, (memory.scope, change, change * (place % (1 << POSITION_BITS) == 0)))
