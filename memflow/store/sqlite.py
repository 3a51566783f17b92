"""Opening SQLite files, transactions, migrations, and SQLite's errors in memflow's words."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memflow.errors import LogLost, MemflowError, OutOfTime, StoreBusy, StoreDamaged, StoreError, StoreTooNew
from memflow.home import mounts
from memflow.records.events import VERSION
from memflow.store import schema

Connection = sqlite3.Connection
Error = sqlite3.Error

# `column IN {LIST}` takes one parameter from `listed`, however many values there are.
LIST = "(SELECT value FROM json_each(?))"
SIDES = ("-wal", "-shm", "-journal")  # what SQLite adds to a database's name for the files beside it
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_CANTOPEN)
_DATA_ERRORS = (sqlite3.IntegrityError, sqlite3.ProgrammingError, sqlite3.InterfaceError, sqlite3.DataError)
_NO_SCRATCH_ROOM = (
    "Cannot write a temporary file. Free some space, or set TMPDIR to a folder that has enough."
)


def listed(values: Iterable[str | int]) -> str:
    return json.dumps(list(values))


def translate(error: sqlite3.Error, path: Path) -> MemflowError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if path.name == "memory.db" and _came_from_the_log(error):
        path = path.with_name("outbox.db")
    if code == sqlite3.SQLITE_INTERRUPT:
        return OutOfTime(f"Reading {path.name} took longer than its deadline.")
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return StoreBusy(f"Another process holds the lock on {path}. Try again when it has finished.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged(path)
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StoreError(f"Cannot write {path}: the disk is full or failing. Free some space and try again.")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return StoreError(
            f"Cannot open {path} for writing. Check its permissions and that it is not read-only."
        )
    name = getattr(error, "sqlite_errorname", type(error).__name__)
    return StoreError(f"SQLite failed on {path} with {name}. Run `memflow doctor`.")


def _damaged(path: Path) -> StoreDamaged:
    if path.name == "outbox.db":
        return LogLost(f"{path} is damaged")
    fix = "The worker rebuilds it from the outbox: run `memflow drain`."
    if path.name != "memory.db":
        fix = "Restore it from a backup, or salvage it with the sqlite3 shell's `.recover`."
    return StoreDamaged(f"{path} is damaged. {fix}")


def _came_from_the_log(error: sqlite3.Error) -> bool:
    """Much code reads both stores, and SQLite does not say which failed. Only `store.outbox` reads the log."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and trace.tb_frame.f_globals["__name__"].startswith("memflow.store.outbox.")


@contextmanager
def translated(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise translate(error, path) from error


def open_reader(path: Path, timeout: float = 5.0) -> Connection:
    """Open a database that exists, changing nothing that it holds."""
    if mounts.forbids_wal(path.parent) and os.access(path, os.W_OK):
        _leave_wal(path, timeout)
        return _connect(path, "mode=rw", timeout)  # whoever comes first undoes a killed writer's half commit
    # A WAL database needs side files even to be read. Where none can be made, nobody is writing.
    frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    return _connect(path, "mode=ro&immutable=1" if frozen else "mode=ro", timeout)


def _connect(path: Path, options: str, timeout: float) -> Connection:
    uri = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)


def _leave_wal(path: Path, timeout: float) -> None:
    """Fold in the WAL of a database that came from elsewhere. SQLite refuses while another has it open."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            with closing(_connect(path, "mode=rw", 0)) as db:
                db.execute("PRAGMA locking_mode = EXCLUSIVE")  # reads the WAL with no shared memory
                db.execute("PRAGMA journal_mode = DELETE")
            return Path(f"{path}-shm").unlink(missing_ok=True)
        except sqlite3.OperationalError as error:
            is_late = time.monotonic() >= deadline
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            if is_late and Path(f"{path}-wal").exists():
                raise StoreBusy(
                    f"An older memflow holds {path} with a WAL, which is unsafe on this file system. "
                    "Restart Hermes, and any other program that has the home open."
                ) from error
            if is_late:
                raise
        # For a random while, with its lock let go, or two that try at once block each other.
        time.sleep(0.02 * os.urandom(1)[0] / 255)


class _Writer(sqlite3.Connection):
    """Never the last connection to close, because that one deletes the WAL.

    SQLite knows that it is last by POSIX locks, and a process loses those as soon as any of its code opens
    and closes the file, as a backup does. That process would go on writing to the deleted WAL.
    """

    reader: Connection | None = None

    def close(self) -> None:
        super().close()
        if self.reader:
            self.reader.close()

    __del__ = close


def open_writer(path: Path, store: str, *, timeout: float, durable: bool) -> Connection:
    """Open a store, creating or upgrading it. The caller holds the lock that makes it the only writer."""
    if not path.exists():
        remove(path)  # the side files of a deleted database must not be applied to a new one
        path.touch(mode=0o600)
    mounts.mark_if_shared(path.parent)
    if no_wal := mounts.forbids_wal(path.parent):
        _leave_wal(path, timeout)
    db = sqlite3.connect(
        path, timeout=timeout, isolation_level=None, check_same_thread=False, factory=_Writer
    )
    try:
        found = version(db, path)
        if no_wal:
            db.execute("PRAGMA cache_spill = 20000")  # pages; a transaction that spills shuts readers out
        else:
            db.execute("PRAGMA journal_mode = WAL")
        set_durable(db, durable)
        db.execute(f"PRAGMA fullfsync = {int(durable)}")
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA journal_size_limit = 8388608")
        if found < VERSION:
            migrate(db, path, store)
        db.reader = open_reader(path)
        version(db.reader, path)  # the first read takes the lock
    except BaseException:
        db.close()
        raise
    return db


def set_durable(db: Connection, durable: bool) -> None:
    """Whether a commit outlasts a power cut. Either way the file stays sound, which takes FULL with no WAL."""
    has_wal = db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
    db.execute(f"PRAGMA synchronous = {'EXTRA' if durable else 'NORMAL' if has_wal else 'FULL'}")


def migrate(db: Connection, path: Path, store: str) -> None:
    """The version is read again under the write lock, as another process may have been first."""
    with transaction(db):
        schema.upgrade(db, store, version(db, path))


def version(db: Connection, path: Path) -> int:
    found = stored_version(db)
    if found > VERSION:
        raise too_new(path, found, VERSION)
    return found


def too_new(path: Path, found: int, known: int) -> StoreTooNew:
    return StoreTooNew(
        f"{path} has format version {found}, newer than the {known} that this memflow reads. Upgrade memflow."
    )


@contextmanager
def transaction(db: Connection, *, commit: bool = True) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        if commit:
            db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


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


def is_store_failure(error: Exception) -> bool:
    """As opposed to a fault of the data: any other input would fail too."""
    is_file_error = isinstance(error, sqlite3.Error) and not isinstance(error, _DATA_ERRORS)
    return is_file_error or isinstance(error, StoreError | OSError | MemoryError)


def drop_cache(db: Connection) -> None:
    db.execute("PRAGMA shrink_memory")


def empty_wal(db: Connection) -> bool:
    """Erased text stays in the WAL until it is truncated. False if a reader was in the way."""
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def remove(path: Path) -> None:
    for suffix in (*SIDES, ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def supported_version() -> str:
    """SQLite's version. Raises if this build lacks what memflow needs."""
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("CREATE VIRTUAL TABLE words USING fts5(word)")
            db.execute("SELECT * FROM json_each('[]')")
        except sqlite3.Error as error:
            fix = "Install memflow on a Python from uv or python.org."
            raise StoreError(f"This Python's SQLite lacks FTS5 or JSON. {fix}") from error
    return sqlite3.sqlite_version


def check(path: Path) -> None:
    """Read every page of a store, and raise if it is damaged."""
    with translated(path), closing(open_reader(path)) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise _damaged(path)


def scratch() -> Connection:
    """A database in a temporary file that has no name, so that not even a kill leaves its text behind."""
    db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA journal_mode = OFF")
    db.execute("PRAGMA cache_size = -48000")
    return db


def lacks_room(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in _NO_ROOM


@contextmanager
def room_errors(advice: str = _NO_SCRATCH_ROOM) -> Iterator[None]:
    """Report a full disk with `advice`. A reader's block around this one would blame memory.db."""
    try:
        yield
    except sqlite3.OperationalError as error:
        if not lacks_room(error):
            raise
        raise StoreError(advice) from error


def stored_version(db: Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def copy(source: Connection, path: Path) -> None:
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as db:
        source.backup(db)
