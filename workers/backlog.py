"""How much work is left, for a drain and for the idle exit. Read off the writer's thread, which may be busy."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from anyio import to_thread

from memflow.store.queue import backlog
from workers.embed import Reranking
from workers.ingest import Ingester
from workers.loop import Context
from workers.vector_table import VectorTable


@dataclass
class Backlog:
    ctx: Context
    ingester: Ingester
    table: VectorTable
    reranking: Reranking
    conditions: Sequence[Callable[[], Awaitable[bool]]]  # of the loops that have work which is in no queue
    _count, _count_again_at = 0, 0.0

    async def is_done(self) -> bool:
        if not await to_thread.run_sync(self._queues_are_empty):
            return False
        for is_met in self.conditions:
            if not await is_met():
                return False
        # Again, as what was waited for may have brought new work.
        return await to_thread.run_sync(self._queues_are_empty) and self.table.is_settled()

    def _queues_are_empty(self) -> bool:
        ctx = self.ctx
        with ctx.reader.stores() as stores:
            llm, vectors = bool(ctx.llm_name), not self.table.off
            done = backlog.is_done(stores.db, stores.outbox, ctx.settings, llm=llm, vectors=vectors)
        return (
            done
            and self.ingester.caught_up.is_set()
            and not (ctx.outbox.spooled() or self.reranking.is_loading())
        )

    async def pending(self) -> int:
        """A slow count is repeated less often."""
        if time.monotonic() >= self._count_again_at:
            started = time.monotonic()
            self._count = await to_thread.run_sync(self._count_pending)
            self._count_again_at = started + 50 * (time.monotonic() - started)
        return self._count

    def _count_pending(self) -> int:
        with self.ctx.reader.stores() as stores:
            chores = backlog.chores(stores.db, self.ctx.settings) if self.ctx.llm_name else []
            found = backlog.measure(stores.db, stores.outbox, chores)
        return found.pending(llm=bool(self.ctx.llm_name), vectors=not self.table.off)
