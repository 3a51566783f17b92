"""Which turns are due to be condensed into an episode, and which are past their retention."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import UTC, tzinfo

from memflow.records import events, times
from memflow.records.rows import Memory
from memflow.store.memory import memories
from memflow.store.memory.memories import SELECT
from memflow.store.queue import jobs
from memflow.store.sqlite import LIST, Connection, listed

LONGEST = 120  # messages in one episode


def queue_due(db: Connection, before: float, endings: Mapping[str, float]) -> None:
    """One job for each session that is not wholly condensed, and is silent since `before` or since its end."""
    query = """SELECT session, max(at), min(CASE WHEN mark = 0 THEN num END) AS first FROM memories
        WHERE kind = 'turn' GROUP BY session, scope HAVING first IS NOT NULL"""
    for session, last, num in db.execute(query).fetchall():
        if last <= endings.get(session, before):
            jobs.add(db, "condense", num, jobs.BULK)


def uncondensed(db: Connection, scope: int, session: str, zone: tzinfo | None = UTC) -> list[Memory]:
    """The messages of a session's earliest day that has no episode yet."""
    query = (
        f"{SELECT} WHERE kind = 'turn' AND session = ? AND scope = ? AND mark = 0 ORDER BY at, num LIMIT ?"
    )
    turns = memories.fetch(db, query, session, scope, LONGEST)
    return [turn for turn in turns if times.day(turn.at, zone) == times.day(turns[0].at, zone)]


def of_session(db: Connection, scope: int, session: str) -> list[Memory]:
    """Its current episodes, oldest first."""
    query = (
        f"{SELECT} WHERE scope = ? AND kind = 'episode' AND session = ? AND valid_to IS NULL ORDER BY at, num"
    )
    return memories.fetch(db, query, scope, session)


def left_behind(db: Connection, seconds: float) -> list[Memory]:
    """Episodes with open work that are this much older than another episode of their project."""
    query = f"""{SELECT} WHERE kind = 'episode' AND open != '' AND valid_to IS NULL AND EXISTS (
        SELECT 1 FROM memories AS later WHERE later.scope = memories.scope AND later.kind = 'episode'
        AND later.at > memories.at + ? AND (memories.project IS NULL OR later.project = memories.project))"""
    return memories.fetch(db, query, seconds)


def awaits_extraction(db: Connection, scope: int, session: str) -> bool:
    query = """SELECT 1 FROM memories JOIN jobs USING (num)
        WHERE kind = 'turn' AND session = ? AND scope = ? AND task = 'extract' AND NOT dead"""
    return db.execute(query, (session, scope)).fetchone() is not None


def mark_condensed(db: Connection, turns: Collection[str]) -> None:
    db.execute(f"UPDATE memories SET mark = 1 WHERE id IN {LIST}", (listed(turns),))


def condense_anew(db: Connection, ids: Collection[str]) -> None:
    """For episodes that are about to go: what is left of their messages gets another at the next sleep."""
    query = f"""UPDATE memories SET mark = 0 WHERE id IN (
        SELECT turn FROM sources JOIN memories ON id = memory
        WHERE memory IN {LIST} AND kind = 'episode' AND how = 'quote')"""
    db.execute(query, (listed(ids),))


def finished_key(turn: str) -> str:
    """A tombstone that keeps a message from opening work again, as a hash keeps a fact from coming back."""
    return events.stable_id("work", turn)


def finish(db: Connection, scope: int, session: str, turns: Collection[str]) -> None:
    """A session's job goes on to its next day, if it has one."""
    mark_condensed(db, turns)
    query = """DELETE FROM jobs WHERE task = 'condense'
        AND num IN (SELECT num FROM memories WHERE kind = 'turn' AND session = ? AND scope = ?)"""
    if db.execute(query, (session, scope)).rowcount and (rest := uncondensed(db, scope, session)):
        jobs.add(db, "condense", rest[0].num, jobs.BULK)


def past_retention(db: Connection, before: float, *, extracting: bool) -> list[Memory]:
    """Only turns that have been condensed, and that an LLM which is set does not still have to read."""
    query = f"""{SELECT} WHERE kind = 'turn' AND mark = 1 AND at < ?
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.num = memories.num AND task IN {LIST}) LIMIT 2000"""
    return memories.fetch(db, query, before, listed(jobs.LLM_TASKS if extracting else ()))
