"""The last step of a reorder: making some people's part of memory.db equal to a scratch database's.

Only what differs is written, so the other rows keep their vectors and their jobs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from memflow.records.rows import Memory
from memflow.store.memory import derived, memories, trash
from memflow.store.memory.memories import SELECT
from memflow.store.queue import jobs, state
from memflow.store.sqlite import LIST, Connection, listed

_AT_ONCE = 500
# The tables that relate rows by id, with the columns that hold those ids.
_RELATIONS = {
    "sources": ("memory", "turn"),
    "changes": ("fact", "target"),
    "origins": ("memory",),
    "copies": ("turn",),
    "differences": ("old", "new"),
}
_LOGGED_JOBS = f"""SELECT num, task, start, stop, dead, priority, queued, error FROM jobs
    WHERE num IN {LIST} AND task NOT IN ('embed', 'condense')"""


def graft(db: Connection, source: Connection, users: Collection[str] | None) -> bool:
    """With no `users`, everyone's. True if text has left memory.db."""
    theirs = list(memories.scopes(db, users))
    trash.take_out(source, trash.in_scopes(source, memories.scopes(source)))
    trash.take_out(db, trash.in_scopes(db, theirs))
    has_erased = _graft_rows(db, source, users)
    names = [*trash.names(source), *(name for (name,) in source.execute("SELECT name FROM untrashed"))]
    db.execute(f"DELETE FROM trash WHERE name IN {LIST}", (listed(names),))
    for table in ("trash", "untrashed", "aside"):
        _insert(db, table, source.execute(f"SELECT * FROM {table}").fetchall())
    trash.put_in(db, trash.keys_of(db, names))
    return has_erased


def _graft_rows(db: Connection, source: Connection, users: Collection[str] | None) -> bool:
    # A row with no text was erased on another machine, by a forget that did not name it here.
    for row in memories.fetch(source, f"{SELECT} WHERE content = ''"):
        derived.delete(source, row)
    scopes = {num: memories.scope_num(db, scope) for num, scope in memories.scopes(source).items()}
    theirs = listed(memories.scopes(db, users))
    old = dict(db.execute(f"SELECT id, num FROM memories WHERE scope IN {LIST}", (theirs,)))
    claims = [id for (id,) in db.execute(f"SELECT id FROM rejections WHERE scope IN {LIST}", (theirs,))]
    new = dict(source.execute("SELECT id, num FROM memories"))
    leaving = old.keys() - new.keys()
    for row in memories.by_ids(db, leaving | _misordered(source, old)):
        derived.delete(db, row)
    nums, trimmed = _copy_rows(db, source, scopes)
    _copy_relations(db, source, [*old, *new, *claims])
    _copy_jobs(db, source, nums)
    db.execute(f"DELETE FROM rejections WHERE scope IN {LIST}", (theirs,))
    rejected = source.execute("SELECT * FROM rejections").fetchall()
    _insert(db, "rejections", [(*row[:2], scopes[row[2]], *row[3:]) for row in rejected])
    db.execute(f"DELETE FROM tombstones WHERE key IN {LIST}", (listed(new),))
    for table in ("tombstones", "links", "checkouts"):
        _insert(db, table, source.execute(f"SELECT * FROM {table}").fetchall())
    if users is None:
        state.put(db, "replay", state.get(source, "replay"))
    return bool(leaving or trimmed or {*claims} - {row[0] for row in rejected})


def _misordered(source: Connection, old: Mapping[str, int]) -> set[str]:
    """Facts with the same time are ordered by `num`. These have the wrong order, and need new numbers."""
    moments: dict[float, list[str]] = defaultdict(list)
    for id, at in source.execute("SELECT id, at FROM memories WHERE kind = 'fact' ORDER BY num"):
        moments[at].append(id)
    found: set[str] = set()
    for ids in moments.values():
        nums = [old.get(id, float("inf")) for id in ids]
        if nums != sorted(nums):
            found.update(ids)
    return found


def _copy_rows(db: Connection, source: Connection, scopes: Mapping[int, int]) -> tuple[dict[int, int], bool]:
    """Gives each row's number here by its number there, and whether any row's text has changed."""
    nums, trimmed = {}, False
    for rows in memories.everything(source, _AT_ONCE):
        stored: dict[str, Memory] = {row.id: row for row in memories.by_ids(db, (row.id for row in rows))}
        for row in rows:
            wanted = row._replace(scope=scopes[row.scope])
            if before := stored.get(row.id):
                nums[row.num] = memories.update(db, before, wanted._replace(num=before.num)).num
                trimmed |= before.content != row.content
            else:
                nums[row.num] = memories.insert(db, wanted._replace(num=0)).num
    return nums, trimmed


def _copy_relations(db: Connection, source: Connection, ids: Sequence[str]) -> None:
    wanted = listed(ids)
    for table, columns in _RELATIONS.items():
        for column in columns:
            db.execute(f"DELETE FROM {table} WHERE {column} IN {LIST}", (wanted,))
        rows = source.execute(f"SELECT * FROM {table}").fetchall()
        _insert(db, table, [row for row in rows if table != "origins" or row[0] > 0])
    for name, id in source.execute("SELECT name, memory FROM origins WHERE seq <= 0"):
        derived.add_alias(db, name, id)


def _copy_jobs(db: Connection, source: Connection, nums: Mapping[int, int]) -> None:
    """A job that is the same on both sides stays as it is, since its call may be in flight."""
    wanted = {}
    for num, task, start, stop, dead, *rest in source.execute(_LOGGED_JOBS, (listed(nums),)):
        if task == "compare":  # its span holds the numbers of two facts
            start, stop = nums.get(start, nums[num]), nums[num]
        wanted[nums[num], task, start, stop, dead] = rest
    for job in db.execute(_LOGGED_JOBS, (listed(nums.values()),)).fetchall():
        if wanted.pop(job[:5], None) is None:
            db.execute("DELETE FROM jobs WHERE num = ? AND task = ? AND start = ?", job[:3])
    for (num, task, start, stop, dead), (priority, queued, error) in wanted.items():
        jobs.add(db, task, num, priority, (start, stop), queued)
        if dead:
            jobs.give_up(db, task, num, (start, stop), error)


def _insert(db: Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        db.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
