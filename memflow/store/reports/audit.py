"""The audit page's queries: counts over time, sessions, and the pipeline's records."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from memflow.records.rows import KINDS, Memory
from memflow.records.scope import Scope
from memflow.store.memory import memories
from memflow.store.memory.view import View
from memflow.store.sqlite import LIST, Connection, listed


class Difference(NamedTuple):
    old: str | None
    new: str | None


class DeadJob(NamedTuple):
    id: str
    task: str
    error: str
    scope: Scope


class SessionSummary(NamedTuple):
    id: str
    messages: int
    at: float  # of its last message


def extent(view: View) -> tuple[float, float] | None:
    """When the first and the last row were said."""
    one_end = "SELECT {}(at) FROM memories WHERE scope = ?1 AND kind = ?2"
    query = f"SELECT ({one_end.format('min')}), ({one_end.format('max')})"
    stored = (view.db.execute(query, pair).fetchone() for pair in product(view.scope_nums, KINDS))
    ends = [at for pair in stored for at in pair if at is not None] + [row.at for row in view.pending]
    return (min(ends), max(ends)) if ends else None


def by_period(view: View, edges: Sequence[float]) -> Counter[tuple[int, str]]:
    """Rows, history included, by (period, kind). Period n runs from `edges[n]` up to the next edge."""
    counts: Counter[tuple[int, str]] = Counter()

    def periods(rows: Collection[Memory]) -> list[tuple[int, str]]:
        return [(bisect_right(edges, row.at) - 1, row.kind) for row in rows if edges[0] <= row.at < edges[-1]]

    query = f"""SELECT count(*) FROM memories INDEXED BY memories_by_time
        WHERE scope IN {LIST} AND kind = ? AND at >= ? AND at < ?"""
    for (period, span), kind in product(enumerate(pairwise(edges)), KINDS):
        (counts[period, kind],) = view.db.execute(query, (listed(view.scope_nums), kind, *span)).fetchone()
    hidden = {*memories.off_shelf(view.db), *memories.by_ids(view.db, view.overlay.forgotten)}
    counts.subtract(periods([row for row in hidden if row.scope in view.scope_nums]))
    counts.update(periods(view.pending))
    return +counts


def sessions(view: View) -> list[SessionSummary]:
    """Latest first."""
    query = f"""SELECT session, count(*), max(at) FROM memories INDEXED BY memories_by_session
        WHERE kind = 'turn' AND session != '' AND scope IN {LIST} GROUP BY session"""
    found = {row[0]: SessionSummary(*row) for row in view.db.execute(query, (listed(view.scope_nums),))}
    for row in view.pending:
        if row.kind == "turn" and row.session:
            before = found.get(row.session, SessionSummary(row.session, 0, row.at))
            found[row.session] = SessionSummary(row.session, before.messages + 1, max(before.at, row.at))
    return sorted(found.values(), key=lambda session: -session.at)


def opening(view: View, session: str) -> Memory | None:
    """A session's first message. None once all are forgotten."""
    where = f"kind = 'turn' AND session = ? AND scope IN {LIST} ORDER BY at, num LIMIT 1"
    first = view.select(where, session, listed(view.scope_nums))
    return next(iter(first or view.session(session)), None)


def differences(view: View) -> list[Difference]:
    """What the last replay did to the view's facts. As ids, so that only one page of them need be read."""
    query = f"""SELECT old, new FROM differences
        CROSS JOIN memories ON memories.id = coalesce(new, old)
        WHERE scope IN {LIST} AND (old IS NULL OR EXISTS (SELECT 1 FROM memories WHERE id = old))
        ORDER BY differences.rowid"""
    found = map(Difference._make, view.db.execute(query, (listed(view.scope_nums),)))
    return [pair for pair in found if view.overlay.forgotten.keys().isdisjoint(pair)]


def hourly(db: Connection, first_hour: int) -> list[tuple[str, int, int]]:
    """(name, hour since the epoch, value) of the worker's counters."""
    return db.execute("SELECT name, hour, value FROM counts WHERE hour >= ?", (first_hour,)).fetchall()


def with_rejections(db: Connection) -> list[Scope]:
    query = "SELECT user, workspace, chat FROM scopes WHERE num IN (SELECT scope FROM rejections)"
    return [Scope(*row) for row in db.execute(query)]


def dead_jobs(db: Connection, users: Collection[str] | None, most: int) -> list[DeadJob]:
    """Those of some users, or with None those of the whole home."""
    query = f"""SELECT id, task, error, user, workspace FROM jobs JOIN memories USING (num)
        JOIN scopes ON scopes.num = scope WHERE dead = 1 AND (? OR user IN {LIST}) LIMIT ?"""
    rows = db.execute(query, (users is None, listed(users or ()), most))
    return [DeadJob(id, task, error, Scope(*scope)) for id, task, error, *scope in rows]
