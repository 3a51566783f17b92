"""Read-only access to a home's two databases, from any process and any thread."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from memflow.errors import LogLost, OutOfTime, StoreBusy, StoreDamaged
from memflow.home import mounts
from memflow.home.paths import Home, identity
from memflow.records.checks import OVERLAID
from memflow.records.events import VERSION
from memflow.records.rows import LIVE, SHELVED, STAGED
from memflow.records.scope import Scope
from memflow.store import schema, sqlite
from memflow.store.memory.view import Overlays, View
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.sqlite import Connection

_IDLE_PAIRS = 2
_WAIT_S = 5.0  # for a writer, which shuts readers out while it commits in a home with no WAL


class Stores(NamedTuple):
    """A missing database reads as an empty one. So does a memory.db that awaits its rebuild."""

    db: Connection
    outbox: Connection
    fault: str | None  # why memory.db was not used
    files: tuple[int | None, int | None] | None  # None if these connections must not be used again
    overlays: Overlays


class Reader:
    def __init__(self, home: Home, refresh: Callable[[Home], None] | None = None) -> None:
        """`refresh` may bring the home up to date. A view with a deadline does not wait for that."""
        self.home, self._refresh = home, refresh
        self._idle: list[Stores] = []

    @contextmanager
    def stores(self, deadline: float | None = None) -> Iterator[Stores]:
        """One snapshot of memory.db, and the outbox as it stands."""
        try:
            with self._snapshot(deadline) as stores:
                yield stores
        except StoreBusy as error:
            if deadline is None:
                raise
            raise OutOfTime("A write took longer than this read's deadline.") from error

    @contextmanager
    def _snapshot(self, deadline: float | None) -> Iterator[Stores]:
        wait = _WAIT_S if deadline is None else max(0.0, deadline - time.monotonic())
        stores = self._take(wait)
        if deadline is not None:
            for db in stores[:2]:
                db.set_progress_handler(lambda: time.monotonic() > deadline, 20_000)
        reusable = False
        try:
            for db in stores[:2]:
                db.execute(f"PRAGMA busy_timeout = {round(wait * 1000)}")
            stores.db.execute("BEGIN")
            yield stores
            reusable = stores.files is not None
        except sqlite.Error as error:
            failure = sqlite.translate(error, self.home.memory)
            if isinstance(failure, StoreDamaged) and not isinstance(failure, LogLost):
                report_damage(self.home)
            raise failure from error
        finally:
            for db in stores[:2]:
                db.set_progress_handler(None, 0)
            if reusable and len(self._idle) < _IDLE_PAIRS:
                stores.db.rollback()
                self._idle.append(stores)
            else:
                _close(stores)

    @contextmanager
    def view(
        self, scope: Scope, *, depth: int | None = OVERLAID, turns: bool = True, deadline: float | None = None
    ) -> Iterator[View]:
        if deadline is None:
            self.refresh()
        with self.stores(deadline) as stores:
            yield View(
                stores.db,
                scope,
                stores.outbox,
                depth=depth,
                turns=turns,
                deadline=deadline,
                overlays=stores.overlays,
            )

    @contextmanager
    def whole_view(self, scope: Scope, *, with_trash: bool = False) -> Iterator[View]:
        """For a forget: with every pending event, a replay's facts, and the user's other workspaces."""
        self.refresh()
        with self.stores() as stores:
            yield View(
                stores.db, scope, stores.outbox, depth=None, overlays=stores.overlays,
                shelves=(LIVE, STAGED, SHELVED), every_workspace=True, with_trash=with_trash,
            )  # fmt: skip

    def refresh(self) -> None:
        if self._refresh:
            self._refresh(self.home)

    def drop_cache(self) -> None:
        """Costs the next read little: SQLite drops a reader's pages anyway once another turn is written."""
        with self.stores() as stores:
            sqlite.drop_cache(stores.db)

    def close(self) -> None:
        while stores := self._pop():
            _close(stores)

    def _pop(self) -> Stores | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _take(self, wait: float) -> Stores:
        files = identity(self.home.memory), identity(self.home.outbox)
        while stores := self._pop():
            if stores.files == files:
                return stores
            _close(stores)
        mounts.mark_if_shared(self.home.path)
        outbox = _open(self.home.outbox, wait)
        db, fault = None, None
        try:
            db = _open_memory(self.home.memory, wait)
            with sqlite.translated(self.home.memory):
                if db and (fault := mismatch(self.home, db, outbox)):
                    db.close()
                    db = None
        except LogLost:
            raise
        except StoreDamaged as error:
            db, fault = None, str(error)
        kept = files if outbox and (db or files[0] is None) else None
        return Stores(db or _empty(schema.MEMORY), outbox or _empty(schema.OUTBOX), fault, kept, {})


def report_damage(home: Home) -> None:
    """The worker may never read the damaged page itself, so it is asked to check all of memory.db."""
    if os.access(home.runtime, os.W_OK):
        home.suspect.touch(mode=0o600)


def mismatch(home: Home, db: Connection, outbox: Connection | None) -> str | None:
    """Why memory.db must be rebuilt, if it must. Raises when rebuilding would lose the only copy."""
    position = state.position(db)
    if not position.seq:
        return None
    if outbox is None:
        raise LogLost(f"{home.outbox} is missing or empty")
    if position.log != log.identity(outbox):
        raise LogLost(f"{home.outbox} is not the log that memory.db was built from", "memory.db*")
    if log.logged_at(outbox, position.seq) != position.logged:
        return f"{home.memory} is ahead of the outbox, as after a restore. Run `memflow drain` to rebuild it."
    return None


@contextmanager
def memory_alone(home: Home) -> Iterator[Connection | None]:
    """One snapshot of memory.db, for when the log is lost. None if it has read nothing."""
    db = _open_memory(home.memory, _WAIT_S)
    with sqlite.translated(home.memory), closing(db or _empty(schema.MEMORY)) as db:
        db.execute("BEGIN")
        yield db if state.position(db).seq else None


def _open_memory(path: Path, wait: float) -> Connection | None:
    """An older format gains its missing tables and columns here, so that reading never waits for a worker."""
    db = _open(path, wait)
    with sqlite.translated(path):
        if db is None or sqlite.stored_version(db) == VERSION:
            return db
        with closing(db):
            if not os.access(path, os.W_OK):
                db.backup(copy := sqlite.scratch())
                sqlite.migrate(copy, path, schema.MEMORY)
                return copy
            with closing(sqlite.open_writer(path, schema.MEMORY, timeout=20, durable=False)) as writer:
                writer.execute("PRAGMA wal_checkpoint(PASSIVE)")
    return _open(path, wait)


def _open(path: Path, wait: float) -> Connection | None:
    if not path.exists():
        return None
    with sqlite.translated(path):
        db = sqlite.open_reader(path, wait)
        try:
            if sqlite.version(db, path):
                return db
        except BaseException:
            db.close()
            raise
    db.close()  # being created
    return None


def _empty(store: str) -> Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    schema.upgrade(db, store)
    db.execute("PRAGMA user_version = 0")  # tells this stand-in from a real file
    return db


def _close(stores: Stores) -> None:
    stores.db.close()
    stores.outbox.close()
