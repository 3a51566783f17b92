"""The worker's connections. aiosqlite gives each a thread, so one transaction runs at a time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import aiosqlite
import anyio

from memflow.errors import StoreDamaged, StoreError
from memflow.home.files import replace
from memflow.home.paths import Home
from memflow.records.events import AnyEvent
from memflow.store import reader, schema, sqlite
from memflow.store.outbox import log
from memflow.store.sqlite import Connection

P = ParamSpec("P")
T = TypeVar("T")


class Database(aiosqlite.Connection):
    """Runs whole store functions on the connection's thread. Clients run the same ones with no event loop."""

    def __init__(self, path: Path, connect: Callable[[], Connection]) -> None:
        super().__init__(connect, iter_chunk_size=256)
        self.path = path

    async def run(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        # The thread would carry on anyway, so a stop waits for it rather than closing the file under it.
        with anyio.CancelScope(shield=True), sqlite.translated(self.path):
            result: T = await self._execute(work, self._conn, *args, **kwargs)  # type: ignore[no-untyped-call]
        return result

    async def commit_after(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def atomically(db: Connection) -> T:
            with sqlite.transaction(db):
                return work(db, *args, **kwargs)

        return await self.run(atomically)


def memory_database(home: Home) -> Database:
    """Not fsynced at each commit: what a power cut takes from it is read from the outbox again."""

    def connect() -> Connection:
        with sqlite.translated(home.memory):
            db = sqlite.open_writer(home.memory, schema.MEMORY, timeout=2.0, durable=False)
            db.execute("PRAGMA cache_size = -16000")
        return db

    return Database(home.memory, connect)


def outbox_database(home: Home) -> Database:
    return Database(home.outbox, lambda: sqlite.open_reader(home.outbox))


async def events_after(outbox: Database, position: int, most: int, chars: int) -> list[AnyEvent]:
    """The next events of the log, up to a count and about a total size."""
    with sqlite.translated(outbox.path):
        sizes = await outbox.execute_fetchall(log.SIZES_AFTER, (position, most))
        fitting = sum(total <= chars for total in accumulate(size for (size,) in sizes))
        rows = await outbox.execute_fetchall(log.AFTER, (position, max(1, fitting))) if sizes else []
    return [log.decode(row) for row in rows]


def damaged_copy(home: Home) -> Path:
    return home.path / "memory.db.damaged"


def set_aside_if_unusable(home: Home, *, thorough: bool) -> str | None:
    """Move away a memory.db that must be rebuilt, and say why. The next purge deletes it."""
    with closing(reader.Reader(home)) as probe, probe.stores() as stores:
        fault = stores.fault
    if (thorough or home.suspect.exists()) and not fault and home.memory.exists():
        try:
            sqlite.check(home.memory)
        except StoreDamaged as error:
            fault = str(error)
    if fault:
        try:
            replace(home.memory, damaged_copy(home))
        except PermissionError as error:
            raise StoreError(
                f"{home.memory} must be rebuilt, and another program has it open. New turns are kept. "
                "Close Hermes and the audit page, then run `memflow drain`."
            ) from error
        sqlite.remove(home.memory)
    home.suspect.unlink(missing_ok=True)
    return fault
