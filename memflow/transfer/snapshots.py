"""Consistent copies of SQLite files that another process may be writing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from memflow.errors import StoreDamaged
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.ingest.apply import Ingest
from memflow.records.removals import Trash
from memflow.store import schema, sqlite
from memflow.store.memory import erasure
from memflow.store.outbox import log
from memflow.store.outbox.editor import LogEditor
from memflow.store.outbox.write import Outbox
from memflow.store.queue import state
from memflow.store.reader import Reader, Stores
from memflow.store.sqlite import Connection

_EVENTS = 50  # in memory at once, and each may be megabytes


@contextmanager
def caught_up(stores: Stores, settings: Settings) -> Iterator[Connection]:
    """memory.db as it will be once the worker has read the log. Needs no worker, and changes no file."""
    if log.head(stores.outbox) <= state.position(stores.db).seq:
        yield stores.db
        return
    with sqlite.room_errors(), closing(sqlite.scratch()) as db:
        stores.db.backup(db)
        _ingest(db, LogEditor(stores.outbox, None), settings)
        yield db


def copy(stores: Stores, target: Home, settings: Settings) -> None:
    """Fill an empty home. Text that was forgotten, and that the worker has yet to purge, stays out of it."""
    # memory.db is fixed first: a copy of the outbox that is newer than it is only a backlog.
    position = state.position(stores.db).seq
    no_room = f"Cannot write in {target.path.parent}. Free some space there."
    with sqlite.room_errors(no_room), closing(Outbox(target)) as outbox:
        for source, path in ((stores.db, target.memory), (stores.outbox, target.outbox)):
            if sqlite.stored_version(source):  # not the stand-in for a file that is missing
                sqlite.copy(source, path)
        outbox.create()
        with (
            closing(sqlite.open_writer(target.memory, schema.MEMORY, timeout=5, durable=False)) as db,
            closing(sqlite.open_reader(target.outbox)) as reader,
        ):
            if any(not isinstance(event.body, Trash) for event in log.removals(reader, position)):
                _ingest(db, LogEditor(reader, outbox), settings)
            if state.get(db, "purge") is not None:
                erasure.purge(db)
            sqlite.empty_wal(db)
        outbox.empty_wal()


def _ingest(db: Connection, editor: LogEditor, settings: Settings) -> None:
    head = log.head(editor.reader)
    with sqlite.transaction(db):
        while (position := state.position(db).seq) < head:
            Ingest(db, editor, settings).apply_batch(log.after(editor.reader, position, _EVENTS))


def verify(home: Home) -> None:
    """Raise unless both databases are whole, belong together and have a format that this memflow reads."""
    for path in filter(lambda path: path.exists(), (home.outbox, home.memory)):
        sqlite.check(path)
    with closing(Reader(home)) as reader, reader.stores() as stores:
        if not sqlite.stored_version(stores.outbox):
            raise StoreDamaged(f"{home.outbox} is empty.")


def holds_memory(home: Home) -> bool:
    with closing(Reader(home)) as reader, reader.stores() as stores:
        return bool(log.holds_memory(stores.outbox) or Outbox(home).spooled())
