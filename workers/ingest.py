"""Applies the log to memory.db and its keyword index."""

from __future__ import annotations

import time
from contextlib import closing
from dataclasses import dataclass

import anyio
from anyio import to_thread

from memflow.ingest import reorder
from memflow.ingest.apply import Ingest
from memflow.legacy import migration
from memflow.store import connections, sqlite
from memflow.store.keywords import indexing, rebuild
from memflow.store.outbox import held
from memflow.store.outbox import log as outbox_log
from memflow.store.outbox.editor import LogEditor
from memflow.store.queue import state
from memflow.store.sqlite import Connection
from workers.loop import AGAIN, REST, Loop, log

_EVENTS = 500
_CHARS = 4_000_000


@dataclass
class Ingester(Loop):
    is_far_behind = False  # is working through an import

    def __post_init__(self) -> None:
        self.caught_up = anyio.Event()  # set once it has reached the end of the log
        self._reading = anyio.Lock()

    async def step(self) -> float:
        if not self.caught_up.is_set():
            await self._start()
        read = await self._read_batch() or await self._reorder()
        held.release_all(self.ctx.home, held.ABANDONED_S)
        if self.ctx.outbox.spooled():
            await to_thread.run_sync(lambda: self.ctx.outbox.absorb_spool(0, unfinished=False))
            return AGAIN
        await self.scheduler.recover("ingest")
        return AGAIN if read else REST

    async def _start(self) -> None:
        """A rebuild must reach the end of the log before anything is extracted or judged missing."""
        await self.catch_up()
        while await self.ctx.tail.run(migration.is_due):
            await self.ctx.db.run(migration.migrate, self.ctx.log_reader, self.ctx.outbox)
            await self.catch_up()
            log.info("migrating")
        self.caught_up.set()
        self.scheduler.worked()

    async def catch_up(self) -> None:
        end = await self.ctx.tail.run(outbox_log.head)
        while (await self.ctx.db.run(state.position)).seq < end:
            await self._read_batch()
        await self._reorder()

    async def _reorder(self) -> bool:
        async with self._reading:
            if not (job := await self.ctx.db.run(reorder.due, self.ctx.log_reader)):
                return False
            began = time.monotonic()
            with closing(sqlite.scratch()) as scratch:
                has_erased = await to_thread.run_sync(self._work_out, scratch, job)
                await self.ctx.db.commit_after(reorder.put_in_place, scratch, job, has_erased)
        whose = "all" if job.users is None else len(job.users)
        log.info("reordered", identities=whose, seconds=round(time.monotonic() - began, 2))
        self.scheduler.worked()
        return True

    def _work_out(self, scratch: Connection, job: reorder.Due) -> bool:
        """On a thread and a connection of its own, so that the other loops go on."""
        with sqlite.room_errors(), closing(sqlite.open_reader(self.ctx.home.outbox)) as reader:
            reorder.work_out(scratch, editor := LogEditor(reader, self.ctx.outbox), self.ctx.settings, job)
        return editor.has_erased

    async def _read_batch(self) -> bool:
        async with self._reading:
            position = await self.ctx.db.run(state.position)
            batch = await connections.events_after(self.ctx.tail, position.seq, _EVENTS, _CHARS)
            self.is_far_behind = len(batch) == _EVENTS
            if not batch:
                return False
            editor = LogEditor(self.ctx.log_reader, self.ctx.outbox)
            await self.ctx.db.commit_after(
                lambda db: Ingest(db, editor, self.ctx.settings).apply_batch(
                    batch, self.scheduler.gate.give_way
                )
            )
        log.info("ingested", events=len(batch), position=batch[-1].seq)
        if any(event.kind == "command" for event in batch):
            await self.scheduler.load_failures()  # `retry` ends their waits
        self.scheduler.worked()
        return True


@dataclass
class KeywordRebuilder(Loop):
    """Rebuilds the keyword index, a step at a time, when another tokenizer wrote it."""

    async def step(self) -> float:
        if not await self.ctx.db.run(rebuild.is_due):
            await self.scheduler.recover("keywords")
            return REST
        if await self.ctx.db.commit_after(indexing.rebuild_some, self.scheduler.gate.give_way):
            log.info("keywords_rebuilt")
        self.scheduler.worked()
        return AGAIN
