"""The trash in memory.db.

Trashed text is moved out of `memories`, so no query, index or vector can find it. `trashed` keeps each such row
as it was, and `trash` says which part of it each entry hides. An event that concerns such a row is applied
between `take_out` and `put_in`, so nothing else needs to know of the trash.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable

from memflow.records.bodies import Untrash
from memflow.records.changes import Remove
from memflow.records.events import Event
from memflow.records.fact import PHRASE_FIELDS
from memflow.records.removals import Removal, Trash
from memflow.records.rows import LIVE, Memory
from memflow.store.keywords import indexing
from memflow.store.memory import aside, history, memories
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.sqlite import LIST, Connection, listed

DAYS = 7
_JOBS = "task, start, stop, priority, queued, attempts, dead, error"


def add(db: Connection, change: Remove) -> None:
    removal = change.removal
    keys = [(key, None, None) for key in (*removal.ids, *removal.hashes)]
    parts = [
        (id, json.dumps(removal.spans.get(id, [])), json.dumps(removal.phrases.get(id, [])))
        for id in {*removal.spans, *removal.phrases}
    ]
    query = "INSERT OR IGNORE INTO trash (name, seq, key, spans, phrases) VALUES (?, ?, ?, ?, ?)"
    db.executemany(query, [(change.entry, change.seq, *part) for part in (*keys, *parts)])


def close(db: Connection, names: Collection[str]) -> None:
    db.execute(f"DELETE FROM trash WHERE name IN {LIST}", (listed(names),))
    db.executemany("INSERT OR IGNORE INTO untrashed VALUES (?)", [(name,) for name in names])


def is_closed(db: Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM untrashed WHERE name = ?", (name,)).fetchone() is not None


def is_empty(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM trash LIMIT 1").fetchone() is None


def names(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT name FROM trash")]


def keys_of(db: Connection, names: Collection[str]) -> set[str]:
    return {key for (key,) in db.execute(f"SELECT key FROM trash WHERE name IN {LIST}", (listed(names),))}


def trashed_at(db: Connection, keys: Iterable[str]) -> int:
    """The seq of the last entry that hides anything of these ids or hashes, or 0."""
    return db.execute(f"SELECT max(seq) FROM trash WHERE key IN {LIST}", (listed(keys),)).fetchone()[0] or 0


def hidden(db: Connection, keys: Iterable[str], closed: Collection[str] = ()) -> Removal:
    """What is hidden of these rows, by the entries other than `closed`."""
    ids: list[str] = []
    spans: dict[str, list[list[int]]] = defaultdict(list)
    phrases: dict[str, list[str]] = defaultdict(list)
    query = f"SELECT name, key, spans, phrases FROM trash WHERE key IN {LIST}"
    for name, key, some_spans, some_phrases in db.execute(query, (listed(keys),)):
        if name in closed:
            continue
        if some_spans is None:
            ids.append(key)
        else:
            spans[key] += json.loads(some_spans)
            phrases[key] += json.loads(some_phrases)
    return Removal(ids=set(ids), spans=dict(spans), phrases=dict(phrases))


def entries(db: Connection, outbox: Connection) -> list[Event[Trash]]:
    """All that the trash holds, pending events included, oldest first. Events with one name are one entry."""
    position = state.position(db).seq
    stored = log.get(outbox, [seq for (seq,) in db.execute("SELECT DISTINCT seq FROM trash")])
    unapplied = [*log.only(Trash, aside.events(db, outbox)), *log.of_kind(outbox, Trash, position)]
    pending = [event for event in unapplied if not is_closed(db, event.body.name)]
    closed = {name for event in log.of_kind(outbox, Untrash, position) for name in event.body.names}
    return [event for event in (*log.only(Trash, stored), *pending) if event.body.name not in closed]


def originals(db: Connection, ids: Iterable[str]) -> list[Memory]:
    query = f"SELECT original FROM trashed WHERE id IN {LIST} ORDER BY num"
    return [Memory(**json.loads(row)) for (row,) in db.execute(query, (listed(ids),))]


def in_scopes(db: Connection, scopes: Iterable[int]) -> list[str]:
    return [id for (id,) in db.execute(f"SELECT id FROM trashed WHERE scope IN {LIST}", (listed(scopes),))]


def with_text_of(row: Memory, original: Memory) -> Memory:
    return row._replace(**{name: getattr(original, name) for name in ("content", *PHRASE_FIELDS)})


def take_out(db: Connection, ids: Iterable[str]) -> list[str]:
    """Put these rows back as they were. Gives the facts to settle."""
    unsettled = []
    for original in originals(db, ids):
        if stored := memories.by_ids(db, [original.id]):
            memories.update(db, stored[0], with_text_of(stored[0], original))
        else:
            _bring_back(db, original)
            if original.kind == "fact":
                unsettled += [end for change in history.replacements(db, [original.id]) for end in change[:2]]
        db.execute("DELETE FROM trashed WHERE id = ?", (original.id,))
    return unsettled


def put_in(db: Connection, ids: Iterable[str]) -> list[str]:
    """Move out of `memories` what the trash hides of these rows. Gives the facts to settle."""
    removal, unsettled = hidden(db, ids), []
    for row in memories.by_ids(db, removal.touched):
        jobs = db.execute(
            f"SELECT {_JOBS} FROM jobs WHERE num = ? AND task != 'embed'", (row.num,)
        ).fetchall()
        # Its replay mark is cleared: a replay that runs while the row is hidden would misread an old one.
        original = row._replace(mark=0) if row.kind == "fact" and row.shelf == LIVE else row
        values = row.id, row.num, row.scope, json.dumps(original._asdict(), ensure_ascii=False)
        db.execute("INSERT INTO trashed VALUES (?, ?, ?, ?, ?)", (*values, json.dumps(jobs)))
        if row.id in removal.ids:
            unsettled += history.bridge(db, row.id) if row.kind == "fact" else []
            _take_away(db, row)
        else:
            memories.update(db, row, removal.cut(row))
    return unsettled


def _take_away(db: Connection, row: Memory) -> None:
    indexing.remove(db, row)
    db.execute("DELETE FROM memories WHERE num = ?", (row.num,))
    db.execute("DELETE FROM jobs WHERE num = ?", (row.num,))
    db.execute("INSERT OR IGNORE INTO stale_vectors VALUES (?)", (row.id,))
    if row.kind == "turn":  # otherwise the next transcript would capture it again
        db.execute("INSERT INTO omitted VALUES (?, ?, ?)", _omission(db, row))


def _bring_back(db: Connection, row: Memory) -> None:
    memories.insert(db, row)
    (jobs,) = db.execute("SELECT jobs FROM trashed WHERE id = ?", (row.id,)).fetchone()
    query = f"INSERT INTO jobs (num, {_JOBS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
    db.executemany(query, [(row.num, *job) for job in json.loads(jobs)])
    if row.kind == "turn":
        first = "SELECT rowid FROM omitted WHERE digest = ? AND user = ? AND session = ? LIMIT 1"
        db.execute(f"DELETE FROM omitted WHERE rowid = ({first})", _omission(db, row))


def _omission(db: Connection, turn: Memory) -> tuple[str, str, str]:
    return turn.hash, memories.scope_of(db, turn.scope).user, turn.session
