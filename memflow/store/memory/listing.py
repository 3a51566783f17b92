"""Rows by time, by session and by the start of their id, as a view sees them."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from memflow.records.bodies import Mentions, Remember
from memflow.records.events import fact_hash
from memflow.records.rows import KINDS, MIRRORED, Memory
from memflow.records.scope import EVERYWHERE
from memflow.store.memory import dated, derived, history, memories
from memflow.store.memory.memories import SELECT
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.store.sqlite import LIST, listed

if TYPE_CHECKING:
    from memflow.records.query import Query

_FIRST_PAGE, _PAGE = 20, 200
_FAR = 1e18
_PENDING = 2**62  # added to a pending row's negative number, it sorts after every stored row's
_SESSION = "kind = 'turn' AND session = ? AND scope = ?"


class Cursor(NamedTuple):
    """Where a row stands in time order. A page starts after one, so a late page costs what the first does."""

    at: float
    rank: int


def cursor_of(row: Memory) -> Cursor:
    return Cursor(row.at, row.num + _PENDING if row.num < 0 else row.num)


def newest(
    view: View, kinds: Sequence[str], since: float | None = None, until: float | None = None
) -> Iterator[Memory]:
    """Visible rows, history included, newest first. Reads only as far as it is consumed."""
    return _by_time(view, kinds, *_bounds(since, until))


def page(
    view: View, query: Query, cursor: Cursor | None, *, pinned: bool = False, back: bool = False
) -> list[Memory]:
    """Up to `query.limit` rows that pass the query's filters, newest first, from after `cursor`.

    With `back`, those from the cursor's own row on, oldest first.
    """
    low, high = _bounds(query.since, query.until)
    if cursor:
        low, high = (max(low, cursor), high) if back else (low, min(high, cursor))
    kinds = ["fact"] if pinned else [query.kind] if query.kind else KINDS
    # SQL narrows the rows, but one that a pending event changes must be judged as it will be.
    where = f"(? IS NULL OR category = ?) AND pinned >= ? OR id IN {LIST}"
    values = query.category, query.category, pinned, listed(view.overlay.updated)
    rows = _by_time(view, kinds, low, high, where, values, back=back)
    return list(islice((row for row in rows if query.allows(row) and row.pinned >= pinned), query.limit))


def _bounds(since: float | None, until: float | None) -> tuple[Cursor, Cursor]:
    return Cursor(-_FAR if since is None else since, 0), Cursor(_FAR if until is None else until, _PENDING)


def _by_time(
    view: View,
    kinds: Sequence[str],
    low: Cursor,
    high: Cursor,
    where: str = "true",
    values: Sequence[object] = (),
    *,
    back: bool = False,
) -> Iterator[Memory]:
    order = "ASC" if back else "DESC"
    query = f"""{SELECT} WHERE scope = ? AND kind = ? AND (at, num) >= (?, ?) AND (at, num) < (?, ?)
        AND ({where}) ORDER BY at {order}, num {order} LIMIT ?"""

    def stored(scope: int, kind: str, low: Cursor, high: Cursor) -> Iterator[Memory]:
        size = _FIRST_PAGE
        while rows := memories.fetch(view.db, query, scope, kind, *low, *high, *values, size):
            yield from view.admit(rows)
            last, size = cursor_of(rows[-1]), _PAGE
            low, high = (Cursor(last.at, last.rank + 1), high) if back else (low, last)

    pending = [row for row in view.pending if row.kind in kinds and low <= cursor_of(row) < high]
    pending.sort(key=history.order, reverse=not back)
    streams = [stored(scope, kind, low, high) for scope in view.scope_nums for kind in kinds]
    return heapq.merge(pending, *streams, key=history.order, reverse=not back)


def question_of(view: View, reply: Memory) -> Memory | None:
    """The user's last stored message before a reply."""
    where = f"{_SESSION} AND (at, num) < (?, ?) AND role = 'user' ORDER BY at DESC, num DESC LIMIT 1"
    return next(iter(view.select(where, reply.session, reply.scope, *cursor_of(reply))), None)


def before(view: View, turn: Memory, most: int) -> list[Memory]:
    """The stored messages of a session that come before one, latest first."""
    where = f"{_SESSION} AND (at, num) < (?, ?) ORDER BY at DESC, num DESC LIMIT ?"
    return view.select(where, turn.session, turn.scope, *cursor_of(turn), most)


def around(view: View, turn: Memory, most: int) -> list[Memory]:
    """Up to `most` messages of its session on each side of one, in order. Any of them may be pending."""
    where = f"{_SESSION} AND (at, num) > (?, ?) ORDER BY at, num LIMIT ?"
    later = view.select(where, turn.session, turn.scope, *cursor_of(turn), most)
    same = "turn", turn.session, turn.scope
    pending = [
        row for row in view.pending if (row.kind, row.session, row.scope) == same and row.id != turn.id
    ]
    rows = sorted([*before(view, turn, most), turn, *later, *pending], key=history.order)
    own = rows.index(turn)
    return rows[max(0, own - most) : own] + rows[own + 1 : own + 1 + most]


def filed_under(view: View, topic: str) -> list[Memory]:
    """A topic's stored facts that nothing has closed."""
    query = f"""{SELECT} INDEXED BY memories_current
        WHERE kind = 'fact' AND valid_to IS NULL AND shelf = 0 AND scope IN {LIST} AND topic = ? COLLATE NOCASE"""
    found = view.admit(memories.fetch(view.db, query, listed(view.scope_nums), topic))
    return [fact for fact in found if fact.valid_to is None]


def current_ids_under(view: View, topic: str, now: float) -> set[str]:
    """A topic may be long, so only the facts that time or a pending event may have ended are read."""
    query = f"""SELECT id, expires IS NULL AND valid_until IS NULL FROM memories WHERE scope IN {LIST}
        AND kind = 'fact' AND shelf = 0 AND valid_to IS NULL AND topic = ? COLLATE NOCASE"""
    stored = dict(view.db.execute(query, (listed(view.scope_nums), topic)))
    sure = {id for id, is_endless in stored.items() if is_endless and not view.overlay.changed}
    read = (*view.by_ids(stored.keys() - sure), *view.pending, *dated.with_gaps(view))
    filed = (fact for fact in read if (fact.topic or "").casefold() == topic.casefold())
    return sure | {fact.id for fact in filed if fact.is_current(now)}


def weightiest(view: View, categories: Collection[str], above: float) -> list[Memory]:
    """The open facts that matter most, of those that are pinned, in `categories`, or perhaps `above` an importance."""
    query = f"""{SELECT} WHERE num IN (SELECT num FROM memories INDEXED BY memories_current
        WHERE kind = 'fact' AND valid_to IS NULL AND shelf = 0 AND scope = ? AND (pinned OR origin = 'USER.md'
            OR category IN {LIST} OR category = 'general' AND (base > ? OR uses OR repeats))
        ORDER BY pinned DESC, base DESC, at DESC LIMIT 500)"""
    found = (memories.fetch(view.db, query, scope, listed(categories), above) for scope in view.scope_nums)
    rows = (
        view.admit(row for rows in found for row in rows) + view.by_ids(view.overlay.updated) + view.pending
    )
    return list({row.id: row for row in rows if row.kind == "fact"}.values())


def mirrored(view: View) -> list[Memory]:
    """Facts from USER.md and MEMORY.md that have not left their file."""
    rows = view.admit(memories.mirrored(view.db))
    rows += [row for row in view.pending if row.origin in MIRRORED]
    return [row for row in rows if row.retired is None]


def written_here(view: View, facts: Sequence[Memory]) -> list[Memory]:
    """Those that this machine logged, first or again."""
    if not facts or not view.outbox or not log.is_shared(view.outbox):
        return list(facts)
    owners = {fact.seq: fact.id for fact in facts}
    owners |= {origin.seq: origin.memory for origin in derived.origins(view.db, [fact.id for fact in facts])}
    own = {owners[seq] for seq in log.remembered_here(view.outbox, owners)}
    return [fact for fact in facts if fact.id in own]


def is_mirrored_for_anyone(view: View, content: str) -> bool:
    query = f"{SELECT} WHERE origin IN ('USER.md', 'MEMORY.md') AND retired IS NULL AND content = ?"
    if any(row.scope not in view.scopes for row in memories.fetch(view.db, query, content)):
        return True
    pending = log.of_kind(view.outbox, Remember, view.position, 1_000) if view.outbox else []
    return any(
        event.body.origin in MIRRORED and event.body.content == content and not view.sees(event.scope)
        for event in pending
    )


def was_forgotten_by_anyone(view: View, content: str) -> bool:
    scopes = {view.scope, *memories.scopes(view.db).values()}
    scopes |= {scope._replace(workspace=EVERYWHERE) for scope in scopes}
    return bool(view.forgotten_at({fact_hash(scope, content) for scope in scopes}))


def captured(view: View, digests: Collection[str]) -> list[tuple[str, str, str]]:
    """(digest, user, session) of every message with one of these digests that was ever captured."""
    query = f"""SELECT hash, user, session FROM memories JOIN scopes ON scopes.num = scope WHERE hash IN {LIST}
        UNION ALL SELECT digest, user, session FROM omitted WHERE digest IN {LIST}"""
    found = view.db.execute(query, (listed(digests), listed(digests))).fetchall()
    return found + (log.digests(view.outbox, view.position, digests) if view.outbox else [])


def with_id_prefix(view: View, prefix: str, most: int) -> list[Memory]:
    query = f"{SELECT} WHERE id >= ? AND id < ? AND +scope IN {LIST} ORDER BY id"
    found = view.db.execute(query, (prefix, prefix + "\U0010ffff", listed(view.scope_nums)))
    stored = (row for values in found for row in view.admit([Memory._make(values)]))
    pending = (row for row in view.pending if row.id.startswith(prefix))
    return list(islice(chain(stored, pending), most))


def forgotten_ids(view: View, prefix: str) -> list[str]:
    found = log.of_kind(view.outbox, Mentions, 0) if view.outbox else []
    return [
        id for event in found if view.sees(event.scope) for id in event.body.roots if id.startswith(prefix)
    ]
