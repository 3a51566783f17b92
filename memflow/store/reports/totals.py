"""Counts and samples over a whole home, whatever the scope."""

from __future__ import annotations

import time

from memflow.store.sqlite import Connection


def rows(db: Connection) -> dict[str, int]:
    """Turns, and current facts and episodes."""
    counts = dict(db.execute("SELECT kind, count(*) FROM memories INDEXED BY memories_by_time GROUP BY kind"))
    query = """SELECT count(*) FROM memories INDEXED BY memories_current
        WHERE kind = 'fact' AND valid_to IS NULL AND shelf = 0 AND coalesce(expires > ?, 1)"""
    (facts,) = db.execute(query, (time.time(),)).fetchone()
    query = """SELECT count(*) FROM memories
        WHERE scope IN (SELECT num FROM scopes) AND kind = 'episode' AND valid_to IS NULL"""
    return {"turns": counts.get("turn", 0), "facts": facts, "episodes": db.execute(query).fetchone()[0]}


def dead(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM jobs WHERE dead = 1").fetchone()[0])


def latest_openings(db: Connection, most: int, chars: int) -> list[str]:
    """How the latest facts and users' messages begin, in every scope."""
    query = "SELECT substr(content, 1, ?) FROM memories WHERE kind = 'fact' OR role = 'user' ORDER BY num DESC LIMIT ?"
    return [text for (text,) in db.execute(query, (chars, most))]
