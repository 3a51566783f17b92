"""Reading another program's SQLite database, which it may be using, without leaving a trace."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from memflow.errors import InputError
from memflow.home.paths import stamp
from memflow.store import sqlite
from memflow.store.sqlite import Connection

MAGIC = b"SQLite format 3\0"
Fields = dict[str, Any]


class Foreign:
    """Names of tables and columns come from memflow's own code, never from the file."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        db.text_factory = lambda data: data.decode(errors="replace")

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self._db.execute("SELECT name FROM pragma_table_info(?)", (table,))}

    def count(self, *tables: str) -> int:
        counts = (
            self._db.execute(f"SELECT count(*) FROM {table}") for table in tables if self.columns(table)
        )
        return sum(cursor.fetchone()[0] for cursor in counts)

    def index(self, table: str, column: str) -> None:
        self._db.execute(f"CREATE INDEX memflow_{table}_{column} ON {table} ({column})")

    def rows(
        self, table: str, names: Sequence[str], order: str = "rowid", **equal: object
    ) -> Iterator[Fields]:
        """A column that this version of the program lacks is None, and a table that it lacks is empty."""
        if not (present := self.columns(table)):
            return
        columns = ", ".join(name if name in present else "NULL" for name in names)
        where = " AND ".join(f"{name} = :{name}" for name in equal) or "1"
        order = f"{order}, rowid" if order in present else "rowid"
        query = f"SELECT {columns} FROM {table} WHERE {where} ORDER BY {order}"
        for row in self._db.execute(query, equal):
            yield dict(zip(names, row, strict=True))


@contextmanager
def opened(path: Path) -> Iterator[Foreign]:
    """A private copy, so that a long import holds none of its owner's locks."""
    with closing(sqlite.scratch()) as db:
        try:
            _copy(path.resolve(), db)
            if db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchone() is None:
                raise InputError(f"{path} is an empty database. Check the path.")
        except sqlite3.Error as error:
            if sqlite.lacks_room(error):
                raise
            raise _unreadable(path, error) from error
        try:
            yield Foreign(db)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_CORRUPT:
                raise
            raise _unreadable(path, error) from error


def _copy(path: Path, target: Connection) -> None:
    # Even a read-only connection makes side files. With none there, nobody has the database open.
    before = stamp(path)
    if not any(Path(f"{path}{side}").exists() for side in ("-wal", "-journal")):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as source:
            source.backup(target)
        if stamp(path) == before:
            return
    with closing(sqlite.open_reader(path, timeout=30)) as source:
        source.execute("BEGIN")
        source.execute("SELECT 1 FROM sqlite_master").fetchall()  # gives up on a lock, as a backup would not
        source.backup(target)


def _unreadable(path: Path, error: sqlite3.Error) -> InputError:
    if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
        return InputError(f"Another program holds the lock on {path}. Try again when it has finished.")
    return InputError(
        f"{path} is damaged or cut short ({error.sqlite_errorname}). Copy it again, with its -wal file."
    )
