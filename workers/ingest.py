"""Reads the log into memory.db, and appends what the other loops decide."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing

import anyio
from anyio import to_thread

from memflow.ingest import migration, reorder
from memflow.ingest.apply import Ingest
from memflow.records.events import AnyEvent
from memflow.store import connections, sqlite
from memflow.store.outbox import held
from memflow.store.outbox import log as outbox_log
from memflow.store.outbox.editor import LogEditor
from memflow.store.queue import state
from memflow.store.sqlite import Connection
from workers.worker import AGAIN, REST, Worker, log

_EVENTS = 500
_CHARS = 4_000_000
_FAR = 2**53
# Reads memory.db, and hands each event that it decides on to the second argument.
Decide = Callable[[Connection, Callable[[AnyEvent], None]], object]


class Ingester:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self._reading, self._deciding = anyio.Lock(), anyio.Lock()
        # Puts decided events in the log, or gives False if they must be decided again. Sync has its own.
        self.append: Callable[[Sequence[AnyEvent], int], Awaitable[bool]] = self.append_here

    async def step(self) -> float:
        worker = self.worker
        if not worker.caught_up:
            await self._start()
        read = await self._read_batch() or await self._reorder()
        held.release_all(worker.home, held.ABANDONED_S)
        if worker.outbox.spooled():
            await to_thread.run_sync(lambda: worker.outbox.absorb_spool(0, unfinished=False))
            return AGAIN
        await worker.recover("ingest")
        return AGAIN if read else REST

    async def _start(self) -> None:
        """A rebuild must reach the end of the log before anything is extracted or judged missing."""
        worker = self.worker
        await self.catch_up()
        while await worker.tail.run(migration.is_due):
            await worker.db.run(migration.migrate, worker.log_reader, worker.outbox)
            await self.catch_up()
            log.info("migrating")
        worker.caught_up = True
        worker.worked()

    async def record(self, decide: Decide) -> None:
        """Append what `decide` emits, and wait until it is in force. It runs again if its grounds change."""
        worker = self.worker
        async with self._deciding:
            while True:
                await self.catch_up()
                decided, position = await worker.db.run(self._on_trial, decide)
                if not decided or await self.append(decided, position):
                    return await self.catch_up()

    async def append_here(self, decided: Sequence[AnyEvent], position: int) -> bool:
        return await to_thread.run_sync(self.worker.outbox.append_decided, decided, position)

    def _on_trial(self, db: Connection, decide: Decide) -> tuple[list[AnyEvent], int]:
        """Each event is applied as it is decided, so that the next can build on it. All is then undone."""
        editor = LogEditor(self.worker.log_reader, None)
        ingest = Ingest(db, editor, self.worker.settings)
        decided: list[AnyEvent] = []
        position = state.position(db).seq
        past_the_end = (
            _FAR if editor.is_shared else position
        )  # no entry of a shared log may be taken for its own

        def emit(event: AnyEvent) -> None:
            if ingest.is_void(event):
                return
            decided.append(event)
            ingest.apply(event._replace(seq=past_the_end + len(decided)))
            while editor.unlogged:
                emit(editor.unlogged.pop(0))

        with sqlite.trial(db):
            decide(db, emit)
        return decided, position

    async def catch_up(self) -> None:
        worker = self.worker
        end = await worker.tail.run(outbox_log.head)
        while (await worker.db.run(state.position)).seq < end:
            await self._read_batch()
        await self._reorder()

    async def _reorder(self) -> bool:
        worker = self.worker
        async with self._reading:
            if not (job := await worker.db.run(reorder.due, worker.log_reader)):
                return False
            began = time.monotonic()
            with closing(sqlite.scratch()) as scratch:
                has_erased = await to_thread.run_sync(self._work_out, scratch, job)
                await worker.db.commit_after(reorder.put_in_place, scratch, job, has_erased)
        whose = "all" if job.users is None else len(job.users)
        log.info("reordered", identities=whose, seconds=round(time.monotonic() - began, 2))
        worker.worked()
        return True

    def _work_out(self, scratch: Connection, job: reorder.Due) -> bool:
        """On a thread and a connection of its own, so that the other loops go on."""
        worker = self.worker
        with sqlite.room_errors(), closing(sqlite.open_reader(worker.home.outbox)) as reader:
            reorder.work_out(scratch, editor := LogEditor(reader, worker.outbox), worker.settings, job)
        return editor.has_erased

    async def _read_batch(self) -> bool:
        worker = self.worker
        async with self._reading:
            position = await worker.db.run(state.position)
            batch = await connections.events_after(worker.tail, position.seq, _EVENTS, _CHARS)
            worker.is_far_behind = len(batch) == _EVENTS
            if not batch:
                return False
            editor = LogEditor(worker.log_reader, worker.outbox)
            await worker.db.commit_after(
                lambda db: Ingest(db, editor, worker.settings).apply_batch(batch, worker.gate.give_way)
            )
        log.info("ingested", events=len(batch), position=batch[-1].seq)
        if any(event.kind == "command" for event in batch):
            await worker.load_failures()  # `retry` clears them
        worker.worked()
        return True
