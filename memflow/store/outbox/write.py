"""Writing to outbox.db: the durable append, the spool behind it, and erasure in place."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from memflow.errors import LogLost, StoreBusy, StoreError, describe, logger
from memflow.home.files import write_whole
from memflow.home.locks import FileLock
from memflow.home.paths import Home, identity
from memflow.records.bodies import Body
from memflow.records.events import VERSION, AnyEvent, encode, to_list
from memflow.records.removals import Discard, Erase, Forget
from memflow.store import schema, sqlite
from memflow.store.outbox import held, log

R = TypeVar("R")
_WAIT_S = 20.0
_SLICE_S = 0.25  # how long a hook waits for the lock before it spools
_WAL_PAGES = 200
_INTO_EVENTS = """INTO events (version, kind, user, workspace, chat, session, at, key, body, logged)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""


class Spooled(StoreError):
    """The outbox failed, but the event is safe in the spool."""


class Outbox:
    """Safe to share between threads. Opens the file at the first write."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._path = str(home.outbox)
        self._threads = threading.Lock()
        self._lock: FileLock | None = None
        self._db: sqlite.Connection | None = None
        self._opened: tuple[int | None, ...] | None = None
        self._spooling = False

    def append(self, events: Sequence[AnyEvent]) -> int:
        """Add events, all or none, on disk before this returns. Gives the number whose key was new."""
        # A forget must follow all that was said before it.
        self.absorb_spool(
            unfinished=any(isinstance(event.body, Forget | Erase | Discard) for event in events)
        )
        return self._write_retrying(lambda db: _append(db, events))

    def append_decided(self, events: Sequence[AnyEvent], position: int) -> bool:
        """Append what was decided with the log read up to `position`. False if it must be decided again."""

        def append(db: sqlite.Connection) -> bool:
            if log.changes_facts_after(db, position):
                return False
            _append(db, events)
            return True

        return self._write_retrying(append)

    def capture(self, event: AnyEvent) -> None:
        """Append for a hook, which cannot wait or try again: an event that cannot go in is spooled."""
        try:
            if self._spooling:
                self.absorb_spool(0, unfinished=False)
            self._write(lambda db: _append(db, (event,)))
        except StoreError as error:
            try:
                self._spool(event, ".json")
                self._spooling = True
            except OSError:
                raise error from None
            if not isinstance(error, StoreBusy):
                raise Spooled(f"{error} New turns wait in {self.home.spool}.") from error

    def hold(self, event: AnyEvent) -> Path:
        """In a file, which outlives this process but is not yet fsynced. held.py says what becomes of it."""
        self.home.create()
        return self._spool(event, held.SUFFIX, durable=False)

    def catch_up(self) -> None:
        """For a hook: absorb the spool now, or else before its next capture."""
        self._spooling = True
        with suppress(StoreError):  # that capture meets the same fault, and reports it
            self.absorb_spool(0, unfinished=False)

    def absorb_unfinished(self) -> None:
        """For a preview, which must show all that its forget will take."""
        with suppress(OSError):  # a home that cannot be written to can still be previewed
            held.release_all(self.home)
        self.catch_up()

    def create(self) -> None:
        self._write_retrying(lambda db: None)

    def rewrite(self, bodies: Mapping[int, Body]) -> None:
        """Overwrite bodies with shorter ones. Only erasure does this."""
        if bodies:
            self.change(lambda db: overwrite(db, bodies))

    def change(self, work: Callable[[sqlite.Connection], R], *, durable: bool = True) -> R:
        """One transaction. What can be redone after a power cut need not be `durable`, and keep a hook waiting."""

        def atomically(db: sqlite.Connection) -> R:
            sqlite.set_durable(db, durable)
            try:
                with sqlite.transaction(db):
                    return work(db)
            finally:
                sqlite.set_durable(db, True)

        return self._write_retrying(atomically)

    def empty_wal(self) -> bool:
        return self._write_retrying(sqlite.empty_wal)

    def spooled(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self.home.spool) if name.endswith(".json"))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def absorb_spool(self, wait: float = _WAIT_S, *, unfinished: bool = True) -> None:
        """With `unfinished`, also the messages of turns that have not ended."""
        if unfinished:
            held.release_all(self.home)
        for name in self.spooled():
            if event := held.read(path := self.home.spool / name):
                self._write_retrying(partial(_append, events=[event]), wait)
                path.unlink(missing_ok=True)
        self._spooling = False

    def close(self) -> None:
        """Leaves the whole log in its one file, unless someone is using it."""
        if self._opened == self._files():
            try:
                self._write(_checkpoint)
            except StoreError as error:
                logger.warning("memflow: the outbox's WAL stays as it is. %s", error)
        with self._threads:
            self._close()

    def _spool(self, event: AnyEvent, suffix: str, *, durable: bool = True) -> Path:
        name = f"{time.time_ns():020}-{os.urandom(4).hex()}"
        keyed = event._replace(key=event.key or f"spool:{name}")  # absorbing it twice adds it once
        self.home.spool.mkdir(mode=0o700, exist_ok=True)
        path = self.home.spool / f"{name}{suffix}"
        text = json.dumps({"version": VERSION, "event": to_list(keyed)}, ensure_ascii=False)
        write_whole(path, text, durable=durable)
        return path

    def _write_retrying(self, work: Callable[[sqlite.Connection], R], wait: float = _WAIT_S) -> R:
        deadline = time.monotonic() + wait
        while True:
            try:
                return self._write(work)
            except StoreBusy:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.01)

    def _write(self, work: Callable[[sqlite.Connection], R]) -> R:
        # One OS lock covers every write and the checkpoint it may start, which rules out
        # the WAL-reset race of SQLite before 3.51.3. Spelled out because this is the reply path.
        if not self._threads.acquire(timeout=_SLICE_S):
            raise self._busy()
        try:
            if self._opened and self._opened != self._files():
                self._close()  # forked, or the home was restored: this handle would write to nowhere
            if not self._lock:
                self.home.create()
                self._lock = FileLock(self.home.outbox_lock)
            if not self._lock.acquire(_SLICE_S):
                raise self._busy()
            try:
                return work(self._db or self._open())
            finally:
                self._lock.release()
        except sqlite.Error as error:
            raise sqlite.translate(error, self.home.outbox) from error
        except OSError as error:
            raise StoreError(f"Cannot write to {self.home.path}: {describe(error)}") from error
        finally:
            self._threads.release()

    def _open(self) -> sqlite.Connection:
        if self._is_lost():  # a new log would hide that, and turns are as safe in the spool
            raise LogLost(f"{self.home.outbox} is missing or empty")
        self._db = sqlite.open_writer(self.home.outbox, schema.OUTBOX, timeout=_SLICE_S, durable=True)
        # A WAL that is reused is synced sooner than one that grows, which also commits the file's size.
        self._db.execute(f"PRAGMA wal_autocheckpoint = {_WAL_PAGES}")
        self._opened = self._files()
        return self._db

    def _is_lost(self) -> bool:
        if (self.home.outbox.exists() and self.home.outbox.stat().st_size) or not self.home.memory.exists():
            return False
        from memflow.store.reader import memory_alone  # capture needs none of what this loads

        with memory_alone(self.home) as db:
            return db is not None

    def _files(self) -> tuple[int | None, ...]:
        return os.getpid(), identity(self._path)

    def _close(self) -> None:
        for handle in (self._db, self._lock):
            if handle:
                handle.close()
        self._db = self._lock = self._opened = None

    def _busy(self) -> StoreBusy:
        return StoreBusy(f"Another process holds {self.home.outbox_lock}. Try again when it has finished.")


def _append(db: sqlite.Connection, events: Sequence[AnyEvent]) -> int:
    if len(events) == 1:  # one statement is its own transaction
        return insert(db, events)
    with sqlite.transaction(db):
        return insert(db, events)


def insert(db: sqlite.Connection, events: Iterable[AnyEvent]) -> int:
    """Gives the number whose key was new."""
    rows = (
        (
            VERSION,
            event.kind,
            *event.scope,
            event.session,
            event.at,
            event.key,
            encode(event.body),
            time.time(),
        )
        for event in events
    )
    return db.executemany(f"INSERT OR IGNORE {_INTO_EVENTS}", rows).rowcount


def insert_encoded(db: sqlite.Connection, rows: Iterable[Sequence[object]]) -> None:
    """Each row is an event's columns, from its version to its body."""
    db.executemany(f"INSERT {_INTO_EVENTS}", ((*row, time.time()) for row in rows))


def _checkpoint(db: sqlite.Connection) -> None:
    db.execute("PRAGMA busy_timeout = 0")
    sqlite.empty_wal(db)


def overwrite(db: sqlite.Connection, bodies: Mapping[int, Body]) -> None:
    # Padded to the old size, a record is overwritten where it lies. One that changed size would make
    # SQLite move its neighbours, and leave copies of them that a later erasure could not reach.
    for seq, body in bodies.items():
        (size,) = db.execute("SELECT length(CAST(body AS BLOB)) FROM events WHERE seq = ?", (seq,)).fetchone()
        db.execute(
            "UPDATE events SET body = ? WHERE seq = ?", (encode(body).encode().ljust(size).decode(), seq)
        )
    if log.is_shared(db):  # the shared log must follow
        db.executemany("UPDATE shared SET dirty = 1 WHERE seq = ?", ((seq,) for seq in bodies))


def set_time(db: sqlite.Connection, seq: int, at: float) -> None:
    db.execute("UPDATE events SET at = ?1 WHERE seq = ?2 AND at != ?1", (at, seq))
