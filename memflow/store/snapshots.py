"""Consistent copies of SQLite files that another process may be writing."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from memflow.config import Settings
from memflow.errors import StoreDamaged, StoreError
from memflow.events import Body
from memflow.home import Home
from memflow.store import erasure, log, schema, sqlite, state
from memflow.store.ingest import Ingest
from memflow.store.outbox import Outbox
from memflow.store.reader import Reader, Stores
from memflow.store.sqlite import Connection

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_CANTOPEN)
_EVENTS = 50  # in memory at once, and each may be megabytes


def scratch() -> Connection:
    """A database in a temporary file that has no name, so that not even a kill leaves its text behind."""
    db = sqlite3.connect("", isolation_level=None)
    db.execute("PRAGMA journal_mode = OFF")
    db.execute("PRAGMA cache_size = -48000")
    return db


def lacks_room(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in _NO_ROOM


@contextmanager
def scratch_errors() -> Iterator[None]:
    """Goes inside a reader's block, which would blame memory.db: only a scratch database is written there."""
    try:
        yield
    except sqlite3.OperationalError as error:
        if not lacks_room(error):
            raise
        raise StoreError(
            "Cannot write a temporary file. Free some space, or set TMPDIR to a folder that has enough."
        ) from error


class _Untouched(Outbox):
    def rewrite(self, bodies: Mapping[int, Body]) -> None:
        """Erasing the home's own log is left to its worker."""


@contextmanager
def caught_up(home: Home, stores: Stores, settings: Settings) -> Iterator[Connection]:
    """memory.db as it will be once the worker has read the log. Needs no worker, and changes no file."""
    if log.head(stores.outbox) <= state.position(stores.db).seq:
        yield stores.db
        return
    with scratch_errors(), closing(scratch()) as db:
        stores.db.backup(db)
        _ingest(db, stores.outbox, _Untouched(home), settings)
        yield db


def copy(stores: Stores, target: Home, settings: Settings) -> None:
    """Fill an empty home. Text that was forgotten, and that the worker has yet to purge, stays out of it."""
    # memory.db is fixed first: a copy of the outbox that is newer than it is only a backlog.
    position = state.position(stores.db).seq
    for source, path in ((stores.db, target.memory), (stores.outbox, target.outbox)):
        if _version(source):  # not the stand-in for a file that is missing
            path.touch(mode=0o600)
            with _writing(target), closing(sqlite3.connect(path)) as db:
                source.backup(db)
    with _writing(target), closing(Outbox(target)) as outbox:
        outbox.create()
        with (
            closing(sqlite.open_writer(target.memory, schema.MIGRATIONS, timeout=5, durable=False)) as db,
            closing(sqlite.open_reader(target.outbox)) as reader,
        ):
            if log.of_kind(reader, "forget", position, 1):
                _ingest(db, reader, outbox, settings)
            if state.get(db, "purge") is not None:
                erasure.purge(db)
            sqlite.empty_wal(db)
        outbox.empty_wal()


def _version(db: Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def _writing(target: Home) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if not lacks_room(error):
            raise
        raise StoreError(f"Cannot write in {target.path.parent}. Free some space there.") from error


def _ingest(db: Connection, reader: Connection, outbox: Outbox, settings: Settings) -> None:
    head = log.head(reader)
    with sqlite.transaction(db):
        while (position := state.position(db).seq) < head:
            Ingest(db, reader, outbox, settings).apply(log.after(reader, position, _EVENTS), lambda: None)


def verify(home: Home) -> None:
    """Raise unless both databases are whole, belong together and have a format that this memflow reads."""
    for path in filter(lambda path: path.exists(), (home.outbox, home.memory)):
        sqlite.check(path)
    with closing(Reader(home)) as reader, reader.stores() as stores:
        if not _version(stores.outbox):
            raise StoreDamaged(f"{home.outbox} is empty.")


def holds_memory(home: Home) -> bool:
    """Whether anything but chores and session boundaries was ever appended."""
    query = "SELECT 1 FROM events WHERE kind NOT IN ('command', 'boundary') LIMIT 1"
    with closing(Reader(home)) as reader, reader.stores() as stores:
        return bool(stores.outbox.execute(query).fetchall() or Outbox(home).spooled())
