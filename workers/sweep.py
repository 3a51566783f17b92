"""Trashes what a forget covers in events that it had not seen, and erases what has been in the trash long enough."""

from __future__ import annotations

import time
from dataclasses import dataclass

from anyio import to_thread

from memflow.client.trash import emptying, erased_at
from memflow.extraction.merge import Emit
from memflow.forgetting import sweep
from memflow.records.events import AnyEvent, Event
from memflow.records.removals import Trash
from memflow.store.memory import trash
from memflow.store.queue import state
from memflow.store.sqlite import Connection
from workers.decisions import Decisions
from workers.loop import AGAIN, REST, Loop, log

_EXPIRY_EVERY_S = 60.0


@dataclass
class Sweeper(Loop):
    decisions: Decisions
    _swept: int | None = None  # how far into the log
    _expired_at = float("-inf")  # by the monotonic clock

    async def step(self) -> float:
        if self._swept is None:
            self._swept = await self.ctx.db.run(state.get, "swept") or 0
        if (position := (await self.ctx.db.run(state.position)).seq) > self._swept:
            added, had_removals = await to_thread.run_sync(self._sweep, self._swept, position)
            if added:
                await to_thread.run_sync(self.ctx.outbox.append, added)
                log.info("swept", events=len(added))
            if had_removals:  # otherwise a restart only reads the same stretch again
                await self.ctx.db.commit_after(state.put, "swept", position)
            self._swept = position
            self.scheduler.wake()
            return AGAIN
        await self.scheduler.recover("sweep")
        return REST

    def _sweep(self, after: int, until: int) -> tuple[list[AnyEvent], bool]:
        added: list[AnyEvent] = []
        with self.ctx.reader.stores() as stores:
            due = list(sweep.due(stores.outbox, after, until))
        for event, envelope in due:
            with self.ctx.reader.whole_view(event.scope) as view:
                added += sweep.trash_unseen(view, event, envelope)
        return added, bool(due)

    async def expire(self) -> float:
        """It is a decision, so it follows a pull: another machine may have restored an entry."""
        now = time.monotonic()
        if now - self._expired_at >= _EXPIRY_EVERY_S or self._expired_at < self.scheduler.drain.began:
            if await self.ctx.db.run(self._expired):
                await self.decisions.record(self._erase_expired)
                log.info("trash_expired")
            self._expired_at = now
            await self.scheduler.recover("trash")
            self.scheduler.wake()
        return _EXPIRY_EVERY_S

    def _expired(self, db: Connection) -> list[Event[Trash]]:
        """Old enough by the time of its arrival here too, in case the other machine's clock was behind."""
        entries, now = trash.entries(db, self.ctx.log_reader), time.time()
        young = {
            entry.body.name for entry in entries if erased_at(entry) + max(0, entry.logged - entry.at) > now
        }
        return [entry for entry in entries if entry.body.name not in young]

    def _erase_expired(self, db: Connection, emit: Emit) -> None:
        for event in emptying(self._expired(db)):
            emit(event)

    async def is_done(self) -> bool:
        has_expired = self._expired_at >= self.scheduler.drain.began or "trash" in self.scheduler.problems
        return has_expired and self._swept == (await self.ctx.db.run(state.position)).seq
