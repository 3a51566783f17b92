"""Reading the log. A query repeats `kind != 'turn'` or `key IS NOT NULL` so that SQLite uses a partial index."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from memflow.errors import StoreDamaged
from memflow.records import events
from memflow.records.bodies import REMOVALS, Body, Boundary, Note, Turn
from memflow.records.events import VERSION, AnyEvent, Event
from memflow.records.removals import AnyRemoval, Removal
from memflow.records.scope import Scope
from memflow.store.sqlite import LIST, Connection, listed, too_new

B = TypeVar("B", bound=Body)
_SELECT = "SELECT seq, version, kind, user, workspace, chat, session, at, logged, key, body FROM events"
AFTER = f"{_SELECT} WHERE seq > ? ORDER BY seq LIMIT ?"
_CHANGE_ROWS = ("remember", "amend", "reopen", "untrash", "repeat", "replace", "swap", *REMOVALS)

SIZES_AFTER = "SELECT length(body) FROM events WHERE seq > ? ORDER BY seq LIMIT ?"


def decode(row: Sequence[Any]) -> AnyEvent:
    seq, version, kind, user, workspace, chat, session, at, logged, key, body = row
    if version > VERSION:
        raise too_new(Path("outbox.db"), version, VERSION)
    try:
        fields = json.loads(body)
    except ValueError as error:
        raise StoreDamaged(f"Event {seq} in outbox.db is damaged. Restore the file from a backup.") from error
    return Event(Scope(user, workspace, chat), events.decode(kind, fields), session, at, key, seq, logged)


def _select(db: Connection, where: str, *values: object) -> list[AnyEvent]:
    return list(map(decode, db.execute(f"{_SELECT} WHERE {where}", values)))


def only(kind: type[B], found: Iterable[AnyEvent]) -> list[Event[B]]:
    """Leaves out those that were erased."""
    return [cast(Event[B], event) for event in found if isinstance(event.body, kind)]


def identity(db: Connection) -> str:
    return str(db.execute("SELECT id FROM log").fetchone()[0])


def is_shared(db: Connection) -> bool:
    """Whether this home ever joined a space. Until then nothing in shared.py has a table to read."""
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = 'shared'").fetchone() is not None


def is_limited(db: Connection) -> bool:
    """Whether this home is in a space for some people only."""
    query = "SELECT 1 FROM membership WHERE json_extract(value, '$.active') AND json_array_length(value, '$.users')"
    return is_shared(db) and db.execute(query).fetchone() is not None


def remembered_here(db: Connection, seqs: Iterable[int]) -> list[int]:
    """Those of these events of a shared log that state a fact, and came from no other machine."""
    query = f"""SELECT seq FROM events LEFT JOIN shared USING (seq)
        WHERE seq IN {LIST} AND kind = 'remember' AND NOT ifnull(pulled, 0)"""
    return [seq for (seq,) in db.execute(query, (listed(seqs),))]


def head(db: Connection) -> int:
    return db.execute("SELECT max(seq) FROM events").fetchone()[0] or 0


def logged_at(db: Connection, seq: int) -> float | None:
    row = db.execute("SELECT logged FROM events WHERE seq = ?", (seq,)).fetchone()
    return row[0] if row else None


def get(db: Connection, seqs: Collection[int]) -> list[AnyEvent]:
    return _select(db, f"seq IN {LIST} ORDER BY seq", listed(seqs))


def after(db: Connection, position: int, most: int) -> list[AnyEvent]:
    return [decode(row) for row in db.execute(AFTER, (position, most))]


def has_key(db: Connection, key: str) -> bool:
    return db.execute("SELECT 1 FROM events WHERE key = ?", (key,)).fetchone() is not None


def keyed(db: Connection, prefix: str) -> list[AnyEvent]:
    return _select(db, "key IS NOT NULL AND key >= ?1 AND key < ?1 || '~' ORDER BY +seq", prefix)


def users_with_key(db: Connection, prefix: str) -> list[str]:
    query = "SELECT DISTINCT user FROM events WHERE key IS NOT NULL AND key >= ?1 AND key < ?1 || '~'"
    return [user for (user,) in db.execute(query, (prefix,))]


def of_kind(db: Connection, kind: type[B], after: int, most: int = -1) -> list[Event[B]]:
    """The newest events of one kind other than turn, oldest first."""
    where = "kind != 'turn' AND kind = ? AND seq > ? ORDER BY seq DESC LIMIT ?"
    return only(kind, _select(db, where, kind.__name__.lower(), after, most))[::-1]


def removals(db: Connection, after: int) -> list[Event[AnyRemoval]]:
    """The events that erase or trash, oldest first."""
    found = _select(
        db, f"kind != 'turn' AND kind IN {LIST} AND seq > ? ORDER BY +seq", listed(REMOVALS), after
    )
    return [cast(Event[AnyRemoval], event) for event in found if isinstance(event.body, Removal)]


def between(db: Connection, after: int, until: int, users: Collection[str]) -> Iterator[AnyEvent]:
    """A stretch of the log that changes rows, with the turns of these users only."""
    others = f"{_SELECT} WHERE kind != 'turn' AND kind IN {LIST} AND seq > ? AND seq <= ?"
    rows = db.execute(others, (listed(_CHANGE_ROWS), after, until)).fetchall()
    if users:
        query = f"{_SELECT} WHERE seq > ? AND seq <= ? AND kind = 'turn' AND user IN {LIST}"
        rows += db.execute(query, (after, until, listed(users)))
    return map(decode, sorted(rows))


def changes_facts_after(db: Connection, position: int) -> bool:
    """Whether a later event may have changed what a decision made at `position` rests on."""
    query = """SELECT 1 FROM events NOT INDEXED
        WHERE seq > ? AND kind NOT IN ('turn', 'use', 'note', 'boundary', 'mentions') LIMIT 1"""
    return db.execute(query, (position,)).fetchone() is not None


def first_version(db: Connection) -> int:
    """The format in which the log was begun."""
    row = db.execute("SELECT version FROM events ORDER BY seq LIMIT 1").fetchone()
    return int(row[0]) if row else VERSION


def about_facts(db: Connection) -> list[int]:
    """The events that made or changed a fact or an episode, or ran a chore."""
    query = """SELECT seq FROM events WHERE kind != 'turn'
        AND kind IN ('remember', 'amend', 'reopen', 'use', 'command')"""
    return [seq for (seq,) in db.execute(query)]


def turns(db: Connection, users: Collection[str], after: int, most: int, chars: int) -> list[Event[Turn]]:
    """The newest turns of some users, oldest first, up to a count and about a total size."""
    found = []
    query = f"{_SELECT} WHERE seq > ? AND kind = 'turn' AND user IN {LIST} ORDER BY seq DESC LIMIT ?"
    cursor = db.execute(query, (after, listed(users), most))
    for row in cursor:
        found.append(decode(row))
        chars -= len(row[-1])
        if chars < 0:
            cursor.close()
            break
    return only(Turn, reversed(found))


def digests(db: Connection, after: int, wanted: Collection[str]) -> list[tuple[str, str, str]]:
    """(digest, user, session) of each wanted message among the turns after a position."""
    query = f"""SELECT json_extract(message.value, '$.digest') AS digest, user, session
        FROM events, json_each(events.body, '$.messages') AS message
        WHERE seq > ? AND kind = 'turn' AND digest IN {LIST}"""
    return db.execute(query, (after, listed(wanted))).fetchall()


def notes(db: Connection, session: str | None = None) -> list[Event[Note]]:
    """Scratchpad notes that have not been cleared: one session's, or all."""
    if session is None:
        return of_kind(db, Note, 0)
    return only(Note, _select(db, "kind = 'note' AND session = ? ORDER BY seq", session))


def endings(db: Connection, since: float) -> dict[str, float]:
    """The sessions that ended after a time, and when each last did."""
    boundaries = only(
        Boundary, _select(db, "kind != 'turn' AND kind = 'boundary' AND at > ? ORDER BY at", since)
    )
    return {event.session: event.at for event in boundaries if event.body.reason == "end"}


def holds_memory(db: Connection) -> bool:
    """Whether anything but chores and session boundaries was ever appended."""
    query = "SELECT 1 FROM events WHERE kind NOT IN ('command', 'boundary', 'done', 'swap') LIMIT 1"
    return db.execute(query).fetchone() is not None
