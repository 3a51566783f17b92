"""Undoing a part of a transaction, and telling a fault of the store from one of the data."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from memflow.errors import StoreError
from memflow.store.sqlite import Connection

_OF_THE_DATA = (sqlite3.IntegrityError, sqlite3.ProgrammingError, sqlite3.InterfaceError, sqlite3.DataError)


@contextmanager
def savepoint(db: Connection) -> Iterator[None]:
    db.execute("SAVEPOINT part")
    try:
        yield
    except BaseException:
        if db.in_transaction:  # a full disk may have undone all of it already
            db.execute("ROLLBACK TO part")
        raise
    finally:
        if db.in_transaction:
            db.execute("RELEASE part")


def is_the_stores_fault(error: Exception) -> bool:
    """Then any other input would fail too."""
    is_of_the_file = isinstance(error, sqlite3.Error) and not isinstance(error, _OF_THE_DATA)
    return is_of_the_file or isinstance(error, StoreError | OSError | MemoryError)
