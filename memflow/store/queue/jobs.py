"""The work queue in memory.db. There is one worker, so no job is locked: it stays until its result commits."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memflow.store.queue import state
from memflow.store.sqlite import LIST, Connection, listed

FOREGROUND, BULK = 0, 1
ATTEMPTS = 3
LLM_TASKS = ("extract", "replay", "compare")
CHORES = ("detail", "review")  # LLM work that gives way to conversations
_KEY = "num = ? AND task = ? AND start = ?"
_OF_SESSION = "num IN (SELECT num FROM memories WHERE kind = 'turn' AND session = ?) AND task = 'extract'"


class Job(NamedTuple):
    num: int
    task: str
    start: int
    stop: int
    queued: float
    urgent: int
    attempts: int
    cap: int | None
    scope: int
    session: str
    at: float
    priority: int

    @property
    def key(self) -> tuple[int, str, int]:
        return self.num, self.task, self.start


def add(
    db: Connection, task: str, num: int, priority: int, span: tuple[int, int] = (0, 0), queued: float = 0
) -> None:
    query = "INSERT OR REPLACE INTO jobs (task, num, start, stop, priority, queued) VALUES (?, ?, ?, ?, ?, ?)"
    db.execute(query, (task, num, *span, priority, queued or time.time()))


def due(db: Connection, task: str, most: int, barred: Iterable[int] = ()) -> list[Job]:
    """`barred` are scopes to leave out. A job that is due far ahead runs now: the clock has stepped back."""
    now = time.time()
    query = f"""SELECT num, task, start, stop, queued, urgent, attempts, cap, scope, session, at, priority
        FROM jobs JOIN memories USING (num)
        WHERE dead = 0 AND task = ? AND due NOT BETWEEN ? AND ? AND scope NOT IN {LIST}
        ORDER BY priority, num, start LIMIT ?"""
    return list(map(Job._make, db.execute(query, (task, now, now + ATTEMPTS, listed(barred), most))))


def exist(db: Connection, tasks: Collection[str]) -> bool:
    query = f"SELECT 1 FROM jobs WHERE dead = 0 AND task IN {LIST} LIMIT 1"
    return db.execute(query, (listed(tasks),)).fetchone() is not None


def has_waited(db: Connection, task: str, seconds: float) -> bool:
    query = "SELECT 1 FROM jobs WHERE dead = 0 AND task = ? AND queued <= ? LIMIT 1"
    return db.execute(query, (task, time.time() - seconds)).fetchone() is not None


def users(db: Connection, tasks: Collection[str]) -> list[str]:
    """Whose jobs of these tasks wait."""
    query = f"""SELECT DISTINCT user FROM jobs JOIN memories USING (num) JOIN scopes ON scopes.num = scope
        WHERE dead = 0 AND task IN {LIST}"""
    return [user for (user,) in db.execute(query, (listed(tasks),))]


def still_queued(db: Connection, batch: Iterable[Job]) -> list[Job]:
    query = f"SELECT 1 FROM jobs WHERE {_KEY} AND queued = ?"
    return [job for job in batch if db.execute(query, (*job.key, job.queued)).fetchone()]


def finish(db: Connection, batch: Iterable[Job]) -> None:
    """A job that was queued anew while it ran stays queued."""
    db.executemany(f"DELETE FROM jobs WHERE {_KEY} AND queued = ?", [(*job.key, job.queued) for job in batch])


def complete(db: Connection, task: str, num: int, span: tuple[int, int]) -> None:
    """Take a span out of a row's jobs; an empty one takes all. After a rebuild the spans may differ."""
    start, stop = span
    query = "SELECT start, stop, priority, queued FROM jobs WHERE num = ? AND task = ?"
    for low, high, priority, queued in db.execute(query, (num, task)).fetchall():
        if not stop or (low < stop and start < high) or low == high:
            db.execute(f"DELETE FROM jobs WHERE {_KEY}", (num, task, low))
            for rest in ((low, start), (stop, high)) if stop else ():
                if rest[0] < rest[1]:
                    add(db, task, num, priority, rest, queued)


def give_up(db: Connection, task: str, num: int, span: tuple[int, int], error: str) -> None:
    query = """UPDATE jobs SET dead = 1, attempts = ?, cap = 1, error = ?
        WHERE num = ? AND task = ? AND (NOT ? OR start < ? AND ? < stop)"""
    db.execute(query, (ATTEMPTS, error, num, task, span[1], span[1], span[0]))


def spans(db: Connection, task: str, num: int) -> list[tuple[int, int]]:
    """The spans of a row that a task has yet to do, dead jobs included."""
    query = "SELECT start, stop FROM jobs WHERE num = ? AND task = ? ORDER BY start"
    return db.execute(query, (num, task)).fetchall()


def given_up(db: Connection, task: str, num: int) -> list[tuple[int, int, str]]:
    """(start, stop, error) of a row's dead jobs."""
    return db.execute(
        "SELECT start, stop, error FROM jobs WHERE num = ? AND task = ? AND dead", (num, task)
    ).fetchall()


def blame(db: Connection, batch: Sequence[Job], error: str) -> None:
    """The input made this batch fail. It is halved until one job is left, and only that one spends attempts."""
    if len(batch) > 1:
        cap = (len(batch) + 1) // 2
        db.executemany(
            f"UPDATE jobs SET cap = ?, urgent = 1 WHERE {_KEY}", [(cap, *job.key) for job in batch]
        )
        return
    (job,), attempts = batch, batch[0].attempts + 1
    again = time.time() + attempts / 2
    query = f"UPDATE jobs SET cap = 1, urgent = 1, attempts = ?, due = ?, dead = ?, error = ? WHERE {_KEY}"
    db.execute(query, (attempts, again, attempts >= ATTEMPTS, error, *job.key))
    if job.task == "extract" and attempts < ATTEMPTS:  # the rest of its session waits with it
        db.execute(f"UPDATE jobs SET due = ? WHERE {_OF_SESSION}", (again, job.session))
    state.put(db, "last_error", {"at": time.time(), "error": error})


def flush(db: Connection, session: str) -> None:
    """Make a session's turns due for extraction now."""
    db.execute(f"UPDATE jobs SET urgent = 1 WHERE {_OF_SESSION}", (session,))


def is_waiting(db: Connection, num: int, start: int) -> bool:
    """Whether this span of a message has yet to be read by the LLM."""
    query = "SELECT 1 FROM jobs WHERE num = ? AND task IN ('extract', 'replay') AND start = ? AND NOT dead"
    return db.execute(query, (num, start)).fetchone() is not None


def is_dead(db: Connection, job: Job) -> bool:
    return db.execute(f"SELECT 1 FROM jobs WHERE {_KEY} AND dead", job.key).fetchone() is not None


def revive(db: Connection) -> None:
    """They go in whole batches again. If one still fails, the halving finds it anew."""
    db.execute("UPDATE jobs SET dead = 0, attempts = 0, due = 0, cap = NULL, error = NULL WHERE dead = 1")


def drop(db: Connection, task: str) -> None:
    db.execute("DELETE FROM jobs WHERE dead IN (0, 1) AND task = ?", (task,))


def backlog(db: Connection) -> dict[str, tuple[int, float]]:
    """For each task, how many jobs wait and since when."""
    query = "SELECT task, count(*), min(queued) FROM jobs NOT INDEXED WHERE dead = 0 GROUP BY task"
    return {task: (count, oldest) for task, count, oldest in db.execute(query)}


def dead(db: Connection, most: int = -1) -> list[dict[str, str]]:
    query = "SELECT id, task, error FROM jobs JOIN memories USING (num) WHERE dead = 1 LIMIT ?"
    return [{"id": id, "task": task, "error": error} for id, task, error in db.execute(query, (most,))]
