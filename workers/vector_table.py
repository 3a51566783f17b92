"""Keeps the LanceDB table: opens it, reconciles it with memory.db, rebuilds, compacts and indexes it."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from memflow.errors import describe
from memflow.home.files import remove
from memflow.models.load import embedder_identity
from memflow.models.native import NativeCrash, load_native
from memflow.records.scope import Scope
from memflow.store import sqlite
from memflow.store.keywords import indexing
from memflow.store.memory import erasure
from memflow.store.queue import jobs, state
from memflow.store.vectors import coverage
from workers import weight
from workers.ingest import Ingester
from workers.loop import AGAIN, REST, Loop, log

if TYPE_CHECKING:
    from memflow.store.vectors.tables import Vectors

_WRITES_BEFORE_COMPACTION = 48
_QUIET_S = 5.0


@dataclass
class VectorTable(Loop):
    """Other loops write to `vectors` under `lock`, and report what goes wrong."""

    ingester: Ingester

    def __post_init__(self) -> None:
        self.off = self.ctx.settings.embedding_provider == "none"  # or LanceDB cannot run here
        self.vectors: Vectors | None = None  # once it is open
        self.lock = anyio.Lock()
        self.checked = False  # the embed queue matches the table
        self._suspect = False  # a read or a write failed, so it must be opened and verified again
        self._new_dimensions: int | None = None  # the model behind the same name has changed
        self._has_crashed, self._wal_emptied_at = False, 0.0

    def report_failure(self) -> None:
        self._suspect = True

    def report_unfinished_write(self) -> None:
        """Its rows may be in the table and still queued."""
        self.checked = False

    def report_dimensions(self, size: int) -> None:
        self._new_dimensions = size

    def needs_repair(self) -> bool:
        return self._suspect or self._new_dimensions is not None

    def is_settled(self) -> bool:
        if (vectors := self.vectors) is None:
            return self.off
        busy = self.needs_repair() or vectors.rebuilding or vectors.was_replaced() or self.lock.locked()
        return self.checked and not busy and not vectors.is_untidy()

    async def step(self) -> float:
        asked = {name: await self.ctx.db.run(state.get, name) for name in ("reindex", "compact")}
        quiet = time.monotonic() - self.scheduler.active_at >= _QUIET_S or self.scheduler.drain.is_active()
        if not self.off and self.vectors is None:
            await self._load()
        if self.vectors:
            async with self.lock:
                await self._keep(self.vectors, asked["reindex"] is not None, asked["compact"] is not None)
        has_settled = quiet and self._wal_emptied_at < self.scheduler.active_at
        if asked["compact"] is not None or (has_settled and self.ingester.caught_up.is_set()):
            self._wal_emptied_at = time.monotonic()
            await self.ctx.db.commit_after(indexing.tidy)
            await self.ctx.db.run(sqlite.empty_wal)
            await to_thread.run_sync(self.ctx.outbox.empty_wal)
            await self.ctx.db.run(sqlite.drop_cache)
            await to_thread.run_sync(self.ctx.reader.drop_cache)
            await to_thread.run_sync(weight.trim_heap)
        for name, seen in asked.items():
            if seen is not None:
                await self.ctx.db.commit_after(state.clear, name, seen)
                self.scheduler.worked()
        if not self._has_crashed:
            await self.scheduler.recover("table")
        return AGAIN if self._suspect else REST if quiet else _QUIET_S

    async def _load(self) -> None:
        home, settings = self.ctx.home, self.ctx.settings
        try:
            await to_thread.run_sync(load_native, home, settings, self.ctx.foreground, abandon_on_cancel=True)
        except NativeCrash as crash:
            self.off = self._has_crashed = True  # for this worker's life: it would only crash again
            await self.scheduler.fail("table", crash)
            self.scheduler.end_snooze("table")
            return
        from memflow.store.vectors.tables import Vectors

        vectors = Vectors(home, await to_thread.run_sync(embedder_identity, settings, home))
        lost = await to_thread.run_sync(lambda: vectors.open(verify=False))
        clean = await self.ctx.db.run(state.get, "vectors")
        await self.ctx.db.commit_after(state.put, "vectors", None)
        self.vectors = vectors
        self.checked = not lost and clean == await to_thread.run_sync(vectors.fingerprint)
        vectors.writes = 0 if self.checked else 4  # a crash may have cut a compaction short
        log.info("table_opened", clean=self.checked, lost=lost)
        self.scheduler.wake()

    async def _keep(self, vectors: Vectors, reindex: bool, compact: bool) -> None:
        from memflow.store.vectors.lance import LanceFailure
        from memflow.store.vectors.passages import scope_key

        try:
            if self._suspect or vectors.was_replaced():
                self.checked = self._suspect = False
                lost = await to_thread.run_sync(lambda: vectors.open(verify=True))
                log.warning("table_reopened", lost=lost)
            if reindex or self._new_dimensions:
                self.checked = False
                await to_thread.run_sync(vectors.begin_rebuild, self._new_dimensions)
                self._new_dimensions = None
            if not self.checked and self.ingester.caught_up.is_set():
                await self.ctx.db.commit_after(coverage.reconcile, vectors.keys())
                self.checked = True
                self.scheduler.worked()
            await self._delete_stale()
            await to_thread.run_sync(vectors.warm, [scope_key(Scope())])
            settled = self.checked and not await self.ctx.db.run(jobs.exist, ["embed"])
            if settled and vectors.rebuilding:
                await to_thread.run_sync(vectors.finish_rebuild)
                log.info("table_swapped")
                self.scheduler.worked()
            elif compact or self._is_due(vectors, settled):
                started = time.monotonic()
                await to_thread.run_sync(vectors.compact)
                log.info("compacted", seconds=round(time.monotonic() - started, 2))
                self.scheduler.wake()
        except LanceFailure as error:
            self._suspect = True
            log.warning("table_failed", error=describe(error))
            raise

    def _is_due(self, vectors: Vectors, settled: bool) -> bool:
        if settled and (vectors.is_untidy() and self.scheduler.drain.is_active()):
            return True
        idle = settled and time.monotonic() - self.scheduler.active_at >= _QUIET_S
        return vectors.writes >= (4 if idle else _WRITES_BEFORE_COMPACTION) or (idle and vectors.is_untidy())

    async def _delete_stale(self) -> None:
        """Drop the vectors of rows that are gone or changed. The caller holds the table lock."""
        while self.vectors and (ids := await self.ctx.db.run(erasure.stale_vectors)):
            await to_thread.run_sync(self.vectors.delete, ids)
            await self.ctx.db.commit_after(erasure.vectors_deleted, ids)
            self.scheduler.worked()

    async def close(self) -> None:
        """Record a clean stop, which spares the next start from reconciling."""
        has_failed = self.scheduler.problems.keys() & {"table", "ingest"}
        if self.vectors and self.checked and not has_failed and not self.vectors.was_replaced():
            fingerprint = await to_thread.run_sync(self.vectors.fingerprint)
            await self.ctx.db.commit_after(state.put, "vectors", fingerprint)

    async def purge(self) -> None:
        """Remove the copies that Lance keeps of deleted rows."""
        async with self.lock:
            if not (vectors := self.vectors):
                # No LanceDB to erase with. The table is rebuilt when embeddings are on again.
                for path in (self.ctx.home.lance, self.ctx.home.next_lance):
                    await to_thread.run_sync(remove, path)
                return
            try:
                await self._delete_stale()
                await to_thread.run_sync(lambda: vectors.compact(erase=True))
            except Exception:
                self._suspect = True
                raise
