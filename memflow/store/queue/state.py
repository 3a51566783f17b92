"""The worker's small records in memory.db: named values, counters and current failures."""

from __future__ import annotations

import json
import time
from typing import Any, NamedTuple

from memflow.store.sqlite import Connection

LONGEST_BACKOFF_S = 60.0


class Position(NamedTuple):
    """How far into which log memory.db has read."""

    seq: int = 0
    logged: float | None = None
    log: str = ""


class Failure(NamedTuple):
    part: str
    error: str
    times: int
    until: float
    asked: bool


def get(db: Connection, key: str) -> Any:
    row = db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else None


def put(db: Connection, key: str, value: object) -> None:
    if value is None:
        db.execute("DELETE FROM state WHERE key = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))


def clear(db: Connection, key: str, seen: object) -> None:
    """Mark a request as done, unless it was made again meanwhile."""
    if get(db, key) == seen:
        put(db, key, None)


def position(db: Connection) -> Position:
    return Position(*get(db, "position") or ())


def count(db: Connection, name: str, amount: int = 1, at: float | None = None) -> None:
    if amount:
        query = "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT (name, hour) DO UPDATE SET value = value + ?"
        db.execute(query, (name, int((at or time.time()) // 3600), amount, amount))


def total(db: Connection, name: str, since: float = 0) -> int:
    query = "SELECT sum(value) FROM counts WHERE name = ? AND hour >= ?"
    return db.execute(query, (name, since // 3600)).fetchone()[0] or 0


def tokens_today(db: Connection) -> int:
    return total(db, "tokens", time.time() // 86_400 * 86_400)


def failures(db: Connection) -> dict[str, Failure]:
    return {row[0]: Failure(*row) for row in db.execute("SELECT * FROM failures ORDER BY part")}


def snooze(db: Connection, part: str, error: str, asked_s: float | None = None) -> float:
    """Record a failure of a whole part of the worker, and give the time at which to try again."""
    now, before = time.time(), failures(db).get(part)
    is_snoozed = before and now < before.until and (before.asked or before.until <= now + LONGEST_BACKOFF_S)
    if before and is_snoozed and not asked_s:
        return before.until  # calls that overlapped fail together, and count once
    times = before.times + 1 if before else 1
    until = now + max(asked_s or 0, min(2.0 ** min(times - 1, 10), LONGEST_BACKOFF_S))
    db.execute(
        "INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?)", (part, error, times, until, bool(asked_s))
    )
    put(db, "last_error", {"at": now, "error": error})
    return until


def recover(db: Connection, part: str, waited: float = 0.0) -> None:
    """A wait that a server asked for stays, unless it ends by now or by `waited`."""
    over = max(time.time(), waited)
    db.execute("DELETE FROM failures WHERE part = ? AND NOT (asked AND until > ?)", (part, over))


def hurry(db: Connection, asked_too: bool = False) -> None:
    """End every back-off that no server asked for. The failure stays on record until its part recovers."""
    db.execute("UPDATE failures SET until = 0, count = 1, asked = 0 WHERE ? OR NOT asked", (asked_too,))


def forget_model(db: Connection) -> None:
    """Drop what was learned of the LLM and its server."""
    for key in ("reply_format", "limits", "competence"):
        put(db, key, None)


def begin_run(db: Connection, setup: str, rebuilt: str | None) -> None:
    if get(db, "setup") != setup:
        db.execute("DELETE FROM failures")
        forget_model(db)
        put(db, "setup", setup)
    hurry(db)
    if rebuilt:
        put(db, "last_error", {"at": time.time(), "error": rebuilt})
