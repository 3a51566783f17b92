"""The one module that speaks to PostgreSQL. It keeps no state in a session, so a transaction pooler will do."""

from __future__ import annotations

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from memflow.errors import DatabaseUnreachable, InputError, SyncError

VERSION = 1
_OLDEST_SERVER = 140_000
_SCHEMA = Path(__file__).with_suffix(".sql").read_text("utf-8")
# A peer that has gone is noticed within half a minute, unless the URL says otherwise.
_DEFAULTS: dict[str, Any] = {
    "application_name": "memflow",
    "client_encoding": "utf8",
    "connect_timeout": 8,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
# Hosts print URLs with these in them, for Prisma and the like. None changes what memflow must do.
_FOR_OTHER_CLIENTS = {
    "pgbouncer",
    "connection_limit",
    "pool_timeout",
    "statement_cache_size",
    "schema",
    "supa",
}
# A machine that falls asleep while it holds a row lock must not stop the others.
_TIMEOUTS = """SELECT set_config('idle_in_transaction_session_timeout', '15s', true),
    set_config('lock_timeout', '30s', true)"""
_STATE = """SELECT (SELECT version FROM memflow.version), head, revisions,
        (SELECT name FROM memflow.events WHERE space = spaces.id AND number = %s),
        extract(epoch FROM clock_timestamp())::float8
    FROM memflow.spaces WHERE id = %s"""
_PAGE = """SELECT number, name, stream, weight, body, position FROM (
        SELECT *, sum(octet_length(body)) OVER (ORDER BY position) - octet_length(body) AS before FROM (
            SELECT *, {position} AS position FROM memflow.events
            WHERE space = %(space)s AND {position} > %(after)s AND {position} <= %(until)s {streams}
            ORDER BY {position} LIMIT %(most)s) AS page) AS sized
    WHERE before < 8000000 ORDER BY position"""
_GOES_ON = "Memory goes on working here, and sync catches up by itself."
# libpq's own messages quote the host and the user, so they are only classified.
_CAUSES = (
    (
        ("password", "authentication", 'role "', "no such user"),
        "refuses the user or the password. Correct them",
    ),
    (('database "', "no such database"), "has no database of that name. Create it, or correct the name"),
    (("pg_hba",), "does not admit this machine. Add it to pg_hba.conf, or set sslmode"),
    (("sslmode", "certificate", "support ssl"), "and this machine do not agree on TLS. Correct sslmode"),
)


class SpaceRow(NamedTuple):
    id: int
    salt: bytes
    proof: bytes


class State(NamedTuple):
    head: int
    revisions: int
    anchor: bytes | None  # the name of the event that was asked about
    now: float


class EventRow(NamedTuple):
    """An event as the database holds it: encrypted, under keyed hashes of its name and stream."""

    number: int
    name: bytes
    stream: bytes
    weight: int
    body: bytes
    position: int = 0  # by which its page is ordered: its number or its revision


class Lease(NamedTuple):
    stream: bytes
    machine: str
    person: bytes
    left_s: float


class Machine(NamedTuple):
    id: str
    pulled: int
    silent_s: float
    about: bytes


class Gone(SyncError):
    def __init__(self) -> None:
        super().__init__(
            "The database no longer has this space. The worker makes it anew and fills it again."
        )


class Postgres:
    """One connection, made when it is needed and again after it broke. Threads take turns."""

    def __init__(self, url: str) -> None:
        self._options = _DEFAULTS | _parsed(url)
        self._db: psycopg.Connection[Any] | None = None
        self._lock = threading.RLock()
        self.space = 0  # the id of the space that every later statement is about

    def close(self) -> None:
        """Does not wait for a thread that hangs on the server."""
        if self._lock.acquire(timeout=0.2):
            if self._db:
                self._db.close()
            self._lock.release()

    @contextmanager
    def _connected(self) -> Iterator[psycopg.Connection[Any]]:
        with self._lock:
            try:
                if self._db is None or self._db.closed:
                    self._db = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
                yield self._db
            except psycopg.Error as error:
                if self._db:
                    self._db.close()
                raise _translated(error) from None

    def _rows(self, query: str, values: Any) -> list[Any]:
        with self._connected() as db:
            found = db.execute(query, values, binary=True)
            return found.fetchall() if found.description else []

    def find_space(self, name: str, prove: Callable[[bytes], bytes] | None) -> SpaceRow | None:
        """With `prove`, which gives the key's proof for a salt, the schema and the space are made if missing."""
        with self._connected() as db, db.transaction():
            if db.info.server_version < _OLDEST_SERVER:
                raise SyncError("Sync needs PostgreSQL 14 or later. Upgrade the server.")
            db.execute(_TIMEOUTS)
            db.execute("SELECT pg_advisory_xact_lock(hashtext('memflow'))")
            # Read from the catalogue itself: the cache that to_regclass uses may be older than the lock.
            query = """SELECT count(DISTINCT space.oid), count(class.oid) FROM pg_namespace AS space
                LEFT JOIN pg_class AS class ON relnamespace = space.oid AND relname = 'version'
                WHERE nspname = 'memflow'"""
            ((has_schema, has_tables),) = db.execute(query).fetchall()
            if not has_tables:
                if not prove:
                    return None
                db.execute(_SCHEMA if has_schema else f"CREATE SCHEMA memflow; {_SCHEMA}")
                db.execute("INSERT INTO memflow.version VALUES (%s, %s)", (VERSION, os.urandom(16)))
            _check(db.execute("SELECT max(version) FROM memflow.version").fetchall()[0][0])
            ((salt,),) = db.execute("SELECT salt FROM memflow.version").fetchall()
            alias = hashlib.blake2b(name.encode(), key=salt, digest_size=16).digest()
            found = db.execute("SELECT id, salt, proof FROM memflow.spaces WHERE name = %s", (alias,))
            if (row := found.fetchone()) or not prove:
                return row and SpaceRow(*row)
            space = SpaceRow(int.from_bytes(os.urandom(7)), salt := os.urandom(16), prove(salt))
            db.execute(
                "INSERT INTO memflow.spaces (name, id, salt, proof) VALUES (%s, %s, %s, %s)", (alias, *space)
            )
            return space

    def state(self, cursor: int) -> State:
        if not (found := self._rows(_STATE, (cursor, self.space))):
            raise Gone
        _check(found[0][0])
        return State(*found[0][1:])

    def page(
        self, after: int, until: int, streams: Sequence[bytes] | None, most: int, *, revised: bool
    ) -> list[EventRow]:
        """Events by number, or with `revised` the erased ones by revision, up to a count and about a size."""
        query = _PAGE.format(
            position="revision" if revised else "number",
            streams="" if streams is None else "AND stream = ANY(%(streams)s)",
        )
        values = {"space": self.space, "after": after, "until": until, "streams": streams, "most": most}
        return list(map(EventRow._make, self._rows(query, values)))

    @contextmanager
    def appending(self, cursor: int) -> Iterator[State]:
        """A transaction under the space's row lock. A plain sequence would let a reader pass a late commit."""
        with self._connected() as db, db.transaction():
            db.execute(_TIMEOUTS)
            db.execute("SELECT FROM memflow.spaces WHERE id = %s FOR UPDATE", (self.space,))
            yield self.state(cursor)

    def max_weights(self, after: int) -> dict[bytes, int]:
        """The greatest weight in each stream, among the events after a number."""
        query = "SELECT stream, max(weight) FROM memflow.events WHERE space = %s AND number > %s GROUP BY 1"
        return dict(self._rows(query, (self.space, after)))

    def has_any(self, names: Sequence[bytes]) -> bool:
        query = "SELECT 1 FROM memflow.events WHERE space = %s AND name = ANY(%s) LIMIT 1"
        return bool(self._rows(query, (self.space, list(names))))

    def append(self, rows: Sequence[EventRow]) -> None:
        """Inside `appending`, numbered on from its head."""
        query = """WITH moved AS (UPDATE memflow.spaces SET head = %s WHERE id = %s)
            INSERT INTO memflow.events (space, number, name, stream, weight, body)
            SELECT %s, * FROM unnest(%b::bigint[], %b::bytea[], %b::bytea[], %b::smallint[], %b::bytea[])"""
        columns = list(map(list, zip(*rows, strict=True)))[:5]
        self._rows(query, (rows[-1].number, self.space, self.space, *columns))

    def revise(self, rows: Sequence[EventRow]) -> None:
        """Inside `appending`. Each row's `position` is its revision."""
        query = """WITH moved AS (UPDATE memflow.spaces SET revisions = %s WHERE id = %s)
            UPDATE memflow.events SET body = new.body, revision = new.revision
            FROM unnest(%b::bigint[], %b::bytea[], %b::bigint[]) AS new (number, body, revision)
            WHERE space = %s AND events.number = new.number"""
        columns = [row.number for row in rows], [row.body for row in rows], [row.position for row in rows]
        self._rows(query, (rows[-1].position, self.space, *columns, self.space))

    def acquire(self, lease: Lease, token: str) -> bool:
        """A machine may take over its own lease, which an earlier run of its worker left behind."""
        query = """INSERT INTO memflow.leases AS held
            VALUES (%s, %s, %s, %s, clock_timestamp() + %s * interval '1 second', %s)
            ON CONFLICT (space, stream) DO UPDATE
            SET machine = excluded.machine, token = excluded.token, until = excluded.until
            WHERE held.until <= clock_timestamp() OR held.machine = excluded.machine RETURNING 1"""
        return bool(
            self._rows(query, (self.space, lease.stream, lease.machine, token, lease.left_s, lease.person))
        )

    def renew(self, tokens: Sequence[str], seconds: float) -> list[str]:
        """Gives those that had not lapsed. Inside `appending`, they stay held until it ends."""
        query = """UPDATE memflow.leases SET until = clock_timestamp() + %s * interval '1 second'
            WHERE space = %s AND token = ANY(%s) AND until > clock_timestamp() RETURNING token"""
        return [token for (token,) in self._rows(query, (seconds, self.space, list(tokens)))]

    def release(self, token: str) -> None:
        self._rows("DELETE FROM memflow.leases WHERE space = %s AND token = %s", (self.space, token))

    def leases(self) -> list[Lease]:
        query = """SELECT stream, machine, person, extract(epoch FROM until - clock_timestamp())::float8
            FROM memflow.leases WHERE space = %s AND until > clock_timestamp() ORDER BY machine, stream"""
        return list(map(Lease._make, self._rows(query, (self.space,))))

    def report(self, machine: str, pulled: int, about: bytes) -> None:
        query = """INSERT INTO memflow.machines VALUES (%s, %s, %s, clock_timestamp(), %s)
            ON CONFLICT (space, id) DO UPDATE
            SET pulled = excluded.pulled, seen = excluded.seen, about = excluded.about"""
        self._rows(query, (self.space, machine, pulled, about))

    def machines(self) -> list[Machine]:
        query = """SELECT id, pulled, extract(epoch FROM clock_timestamp() - seen)::float8, about
            FROM memflow.machines WHERE space = %s ORDER BY id"""
        return list(map(Machine._make, self._rows(query, (self.space,))))

    def remove_machine(self, machine: str) -> None:
        self._rows("DELETE FROM memflow.leases WHERE space = %s AND machine = %s", (self.space, machine))
        self._rows("DELETE FROM memflow.machines WHERE space = %s AND id = %s", (self.space, machine))


def _parsed(url: str) -> dict[str, Any]:
    address, mark, query = url.partition("?")
    if "://" in address and "@" not in query:  # or the question mark is in a password
        options = [
            option for option in query.split("&") if option.partition("=")[0] not in _FOR_OTHER_CLIENTS
        ]
        url = f"{address}{mark}{'&'.join(options)}"
    try:
        return conninfo_to_dict(url)
    except (psycopg.Error, ValueError) as error:
        unknown = re.search(r'invalid URI query parameter: "(\w+)"', str(error))
    if unknown and "@" not in query:
        raise InputError(f"PostgreSQL has no option {unknown[1]!r}. Take it out of MEMFLOW_SYNC_URL.")
    raise InputError(
        "MEMFLOW_SYNC_URL is not a PostgreSQL connection string. "
        "Write it as postgresql://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded."
    )


def _check(version: int) -> None:
    if version > VERSION:
        raise SyncError(
            f"The database has sync schema {version}, newer than the {VERSION} that this memflow reads. "
            "Upgrade memflow on this machine."
        )


def _translated(error: psycopg.Error) -> SyncError:
    if isinstance(error, errors.UndefinedTable | errors.InvalidSchemaName):
        return Gone()
    if isinstance(error, errors.InsufficientPrivilege):
        return SyncError(
            "The user in MEMFLOW_SYNC_URL may not use the schema memflow. Grant it CREATE on the database, "
            "or make it the owner of that schema."
        )
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return SyncError("The database is read-only. Point MEMFLOW_SYNC_URL at the primary server.")
    if isinstance(error, errors.DiskFull):
        return SyncError(f"The database's disk is full. Free some space there. {_GOES_ON}")
    if error.sqlstate is None or error.sqlstate.startswith(
        ("08", "25P03", "28", "3D", "40", "53", "55", "57")
    ):
        for signs, cause in _CAUSES:
            if any(sign in str(error).lower() for sign in signs) and "starting up" not in str(error):
                return SyncError(f"PostgreSQL {cause} in MEMFLOW_SYNC_URL.")
        return DatabaseUnreachable(
            f"PostgreSQL cannot be reached. Check that it runs, and the host and port in MEMFLOW_SYNC_URL. {_GOES_ON}"
        )
    return SyncError(f"PostgreSQL failed with error {error.sqlstate}. The server's log says why.")
