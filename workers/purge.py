"""After a forget, removes every copy that a store keeps of deleted text."""

from __future__ import annotations

import time
from dataclasses import dataclass

from anyio import to_thread

from memflow.errors import StoreBusy
from memflow.home import drafts
from memflow.store import connections, sqlite
from memflow.store.memory import erasure
from memflow.store.queue import state
from workers.loop import AGAIN, REST, Loop, log
from workers.vector_table import VectorTable


@dataclass
class Purger(Loop):
    table: VectorTable
    _not_before = 0.0

    async def step(self) -> float:
        request = await self.ctx.db.run(state.get, "purge")
        if request is None:
            await self.scheduler.recover("purge")
            return REST
        if (wait := self._not_before - time.monotonic()) > 0 and not self.scheduler.drain.is_active():
            return wait
        if not (self.table.off or self.table.checked):
            return 1.0
        home, db, started = self.ctx.home, self.ctx.db, time.monotonic()
        await self.table.purge()
        await db.run(erasure.purge)
        connections.damaged_copy(home).unlink(missing_ok=True)
        await to_thread.run_sync(drafts.sweep, home)
        if not (await db.run(sqlite.empty_wal) and await to_thread.run_sync(self.ctx.outbox.empty_wal)):
            fix = f"close the program that is reading {home.path}"
            raise StoreBusy(f"Forgotten text is still in a WAL file: {fix}.")
        await db.commit_after(state.clear, "purge", request)
        # A purge rewrites memory.db, so in a large home several forgets share one.
        seconds = time.monotonic() - started
        self._not_before = time.monotonic() + min(10 * seconds, 600)
        log.info("purged", seconds=round(seconds, 2))
        self.scheduler.worked()
        return AGAIN
