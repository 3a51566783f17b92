"""Making and upgrading a store's tables, from the files in sql/."""

import sqlite3
from pathlib import Path

from memflow.records.events import VERSION

MEMORY, OUTBOX = "memory", "outbox"
_FOLDER = Path(__file__).with_name("sql")
_SYNC_TABLES = "---- Made by the first `sync join`"


def upgrade(db: sqlite3.Connection, store: str, version: int = 0) -> None:
    """Bring a store to today's format, in the caller's transaction. A new one has version 0."""
    if not version:
        _run(db, _read(store).partition(_SYNC_TABLES)[0])
    elif store == MEMORY:
        for later in range(version + 1, VERSION + 1):
            _run(db, _read(f"{store}-{later}"))
    db.execute(f"PRAGMA user_version = {VERSION}")


def add_sync_tables(outbox: sqlite3.Connection) -> None:
    _run(outbox, _read(OUTBOX).partition(_SYNC_TABLES)[2])


def _read(name: str) -> str:
    return (_FOLDER / f"{name}.sql").read_text("utf-8")


def _run(db: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit the transaction first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
