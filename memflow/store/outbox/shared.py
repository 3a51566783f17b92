"""How this log stands to the shared one. Its tables are made by the first `sync join`, and stay after a leave.

The shared log numbers every event. Every machine applies them in that order, with its unsent events last.
"""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from memflow.records import sharing
from memflow.records.bodies import REMOVALS, Link
from memflow.records.events import AnyEvent
from memflow.store import schema
from memflow.store.outbox import log
from memflow.store.sqlite import LIST, Connection, listed

OWN, PULLED, OLDER = 0, 1, 2  # the values of `pulled`
RECLAIMED = 2  # a value of `dirty`: the event takes its text from the shared log again


class Membership(NamedTuple):
    space: str
    users: Sequence[str] = ()  # the people that this machine is limited to; none is everyone
    reach: Sequence[str] = ()  # those, with the identities that are linked to them
    active: bool = True  # false after a leave
    joined_seq: int = 0
    joined_number: int = 0
    enlisted: int = 0  # how far this log has been given envelopes
    cursor: int = 0  # how far the shared log has been pulled
    anchor: str = ""  # the event at the cursor. A database that lacks it was restored
    revisions: int = 0  # how far its erasures have been pulled
    behind: bool = True  # a pull is under way

    def covers(self, stream: str) -> bool:
        return not self.users or stream == sharing.COMMON or stream in self.reach


class Envelope(NamedTuple):
    """How one event stands to the shared log: a row of `shared`, which store/sql/outbox.sql explains."""

    seq: int
    name: str
    number: int | None
    stream: str
    weight: int
    author: str
    early: int = 0
    seen: int = 0
    pulled: int = OWN
    dirty: int = 0

    @staticmethod
    def of(event: AnyEvent, name: str, machine: str) -> Envelope:
        return Envelope(event.seq, name, None, sharing.stream(event), sharing.weight(event), machine)


class Disorder(NamedTuple):
    id: int
    seq: int
    stream: str
    erased: int


def create(db: Connection) -> None:
    if not log.is_shared(db):
        schema.add_sync_tables(db)


def membership(db: Connection) -> Membership | None:
    """None unless the home is in a space now."""
    found = last_membership(db)
    return found if found and found.active else None


def last_membership(db: Connection) -> Membership | None:
    row = log.is_shared(db) and db.execute("SELECT value FROM membership").fetchone()
    return Membership(**json.loads(row[0])) if row else None


def save(db: Connection, member: Membership) -> None:
    db.execute(
        "INSERT OR REPLACE INTO membership (rowid, value) VALUES (1, ?)", (json.dumps(member._asdict()),)
    )


def _envelopes(db: Connection, query: str, *values: object) -> list[Envelope]:
    return list(map(Envelope._make, db.execute(query, values)))


def envelope(db: Connection, seq: int) -> Envelope | None:
    return next(iter(_envelopes(db, "SELECT * FROM shared WHERE seq = ?", seq)), None)


def by_names(db: Connection, names: Iterable[str]) -> dict[int, Envelope]:
    """Keyed by seq."""
    found = _envelopes(db, f"SELECT * FROM shared WHERE name IN {LIST}", listed(names))
    return {envelope.seq: envelope for envelope in found}


def unsent(db: Connection, until: int, most: int) -> list[Envelope]:
    query = "SELECT * FROM shared WHERE number IS NULL AND seq <= ? ORDER BY seq LIMIT ?"
    return _envelopes(db, query, until, most)


def dirty(db: Connection) -> list[Envelope]:
    return _envelopes(db, "SELECT * FROM shared INDEXED BY shared_dirty WHERE dirty AND number IS NOT NULL")


def count_unsent(db: Connection, member: Membership) -> int:
    """Events and erasures. An event that has no envelope yet counts, though it may turn out to stay here."""
    query = """SELECT (SELECT count(*) FROM shared WHERE number IS NULL)
        + (SELECT count(*) FROM shared INDEXED BY shared_dirty WHERE dirty AND number IS NOT NULL)
        + (SELECT count(*) FROM events WHERE seq > ?)"""
    return int(db.execute(query, (member.enlisted,)).fetchone()[0])


def backlog(db: Connection) -> dict[str, tuple[int, float]]:
    """As the task `sync`: how much waits to be sent, and since when."""
    if not (member := membership(db)) or not (count := count_unsent(db, member)):
        return {}
    first = db.execute("SELECT min(seq) FROM shared WHERE number IS NULL").fetchone()[0]
    return {"sync": (count, log.logged_at(db, first or member.enlisted + 1) or time.time())}


def add(db: Connection, envelope: Envelope) -> None:
    """An event that has one keeps it."""
    db.execute("INSERT OR IGNORE INTO shared VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", envelope)


def put(db: Connection, envelopes: Iterable[Envelope]) -> None:
    """In place of any with the same name."""
    db.executemany("INSERT OR REPLACE INTO shared VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", envelopes)


def set_dirty(db: Connection, seq: int, value: bool) -> None:
    db.execute("UPDATE shared SET dirty = ? WHERE seq = ?", (value, seq))


def clear_numbers(db: Connection, *, joining: bool) -> None:
    """Every event is to be matched with the shared log again, and sent if it is not there."""
    db.execute("UPDATE shared SET number = NULL, early = max(early, ?)", (joining,))


def keep_only(db: Connection, streams: Collection[str]) -> None:
    db.execute(f"DELETE FROM shared WHERE stream NOT IN {LIST}", (listed(streams),))


def has_pulled_after(db: Connection, seq: int) -> bool:
    return db.execute("SELECT 1 FROM shared WHERE seq > ? AND pulled LIMIT 1", (seq,)).fetchone() is not None


def last_pulled_before(db: Connection, seq: int) -> int:
    query = "SELECT number FROM shared WHERE number IS NOT NULL AND +seq < ? ORDER BY number DESC LIMIT 1"
    row = db.execute(query, (seq,)).fetchone()
    return int(row[0]) if row else 0


def had_seen(db: Connection, later: int, earlier: int) -> bool:
    """Whether one event's author had pulled another machine's event by then. No clock has a say in this."""
    if not log.is_shared(db):
        return False
    own, other = envelope(db, later), envelope(db, earlier)
    return bool(own and other and other.number and own.author != other.author and own.seen >= other.number)


def first_unsent(db: Connection, before: int) -> list[tuple[str, int, int]]:
    """(stream, weight, the first seq) of the unsent events."""
    query = "SELECT stream, weight, min(seq) FROM shared WHERE number IS NULL AND seq < ? GROUP BY 1, 2"
    return db.execute(query, (before,)).fetchall()


def unsent_changes(db: Connection) -> list[int]:
    """What was done here to facts since the join, and is still here alone."""
    query = """SELECT seq FROM shared JOIN events USING (seq)
        WHERE number IS NULL AND NOT pulled AND NOT early AND kind IN ('amend', 'remember')"""
    return [seq for (seq,) in db.execute(query)]


def removals_to_sweep(db: Connection, after: int, until: int) -> list[Envelope]:
    """The removals that were pulled in a stretch of the log, and this home's own that a pulled event came before.

    One from before two homes joined says nothing of the other's rows.
    """
    query = f"""SELECT shared.* FROM events CROSS JOIN shared USING (seq)
        WHERE kind != 'turn' AND kind IN {REMOVALS} AND seq <= ?2 AND NOT early AND (
            pulled = {PULLED} AND seq > ?1
            OR pulled = {OWN} AND ifnull(number, 1e18) > (
                SELECT min(+number) FROM shared WHERE seq > ?1 AND seq <= ?2 AND pulled))"""
    return _envelopes(db, query, after, until)


def unseen_by(db: Connection, removal: Envelope, users: Collection[str]) -> list[int]:
    """These people's events that a removal's author did not have, and that were not made after it."""
    if not removal.pulled:
        query = f"SELECT seq FROM shared WHERE seq > ? AND pulled AND number < ? AND stream IN {LIST}"
        return [seq for (seq,) in db.execute(query, (removal.seq, removal.number or 2**62, listed(users)))]
    query = f"""SELECT seq FROM shared WHERE (number IS NULL OR number > ?) AND +seq < ?
        AND (author != ? OR NOT pulled) AND stream IN {LIST}"""
    return [seq for (seq,) in db.execute(query, (removal.seen, removal.seq, removal.author, listed(users)))]


def in_the_space(db: Connection) -> set[int]:
    """The events that the shared log had when this home was last in its space."""
    return {seq for (seq,) in db.execute("SELECT seq FROM shared WHERE number IS NOT NULL")}


def reclaim(db: Connection) -> None:
    """The events that were erased only here take their text from the shared log again, as they are pulled."""
    db.execute(f"UPDATE shared SET dirty = {RECLAIMED} WHERE dirty")


def awaits_its_number(db: Connection, seq: int) -> bool:
    """Whether a command was given here while in a space, so that it counts only once it is pulled back."""
    member, found = membership(db), envelope(db, seq)
    return member is not None and seq > member.joined_seq and not (found and found.pulled)


def add_disorder(db: Connection, streams: Iterable[str], *, erased: bool = False) -> None:
    """`erased` is whether text has left the log that memory.db may still hold."""
    head = log.head(db)
    db.executemany(
        "INSERT INTO disorder VALUES (NULL, ?, ?, ?)", [(head, stream, erased) for stream in streams]
    )


def disorder(db: Connection, after: int) -> list[Disorder]:
    query = "SELECT * FROM disorder WHERE id > ? ORDER BY id"
    return list(map(Disorder._make, db.execute(query, (after,)))) if log.is_shared(db) else []


def in_order(db: Connection, users: Collection[str] | None, until: int) -> Iterator[list[AnyEvent]]:
    """These people's events, or everyone's, with those that concern all, in the shared order."""
    query = f"""SELECT seq FROM events LEFT JOIN shared USING (seq)
        WHERE seq <= ? AND (? OR kind IN ('command', 'swap', 'restore') OR user IN {LIST})
        ORDER BY number IS NULL, number, seq"""
    seqs = [seq for (seq,) in db.execute(query, (until, users is None, listed(users or ())))]
    for start in range(0, len(seqs), 100):
        some = seqs[start : start + 100]
        found = {event.seq: event for event in log.get(db, some)}
        yield [found[seq] for seq in some]


def linked_identities(db: Connection) -> dict[str, frozenset[str]]:
    """For each identity that was ever linked, all that it was linked with, directly or not."""
    found: dict[str, frozenset[str]] = {}
    for link in log.of_kind(db, Link, 0):
        ends = link.scope.user, link.body.person
        group = frozenset(ends).union(*(found.get(end, ()) for end in ends))
        found |= dict.fromkeys(group, group)
    return found
