"""What an export and a backup share: a consistent view of a home that is in use, and the file to write."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memflow.errors import InputError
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
from memflow.store.reader import Stores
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


def check_target(path: Path, home: Home, *, force: bool) -> None:
    if not (home.outbox.exists() or home.memory.exists() or home.spool.exists()):
        raise InputError(f"There is no memory in {home.path}. Check --home.")
    if path.resolve() in vars(home).values() or path.suffix in (".db-wal", ".db-shm", ".db-journal"):
        raise InputError(f"{path} belongs to the home itself. Choose another path.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Give the name of a file.")
    if path.exists() and path.stat().st_size and not force:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another path.")
