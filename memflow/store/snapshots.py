"""Consistent copies of SQLite files that another process may be writing."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from memflow.errors import StoreError
from memflow.store.sqlite import Connection

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_CANTOPEN)


def scratch() -> Connection:
    """A database in a temporary file that has no name, so that not even a kill leaves its text behind."""
    db = sqlite3.connect("", isolation_level=None)
    db.execute("PRAGMA journal_mode = OFF")
    db.execute("PRAGMA cache_size = -48000")
    return db


@contextmanager
def scratch_errors() -> Iterator[None]:
    """Goes inside a reader's block, which would blame memory.db: only a scratch database is written there."""
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode not in _NO_ROOM:
            raise
        raise StoreError(
            "Cannot write a temporary file. Free some space, or set TMPDIR to a folder that has enough."
        ) from error
