"""Loads the embedder and the reranker. Embeds new rows, and writes their vectors to the table."""

from __future__ import annotations

import gc
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from anyio import to_thread

from memflow.models.base import Embedder
from memflow.models.failures import Unclear
from memflow.models.load import embedder_identity, load_embedder
from memflow.records.query import Matrix, Rerank
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store.memory import memories
from memflow.store.queue import jobs, state
from memflow.store.queue.jobs import Job
from memflow.store.sqlite import Connection
from workers.loop import AGAIN, REST, Loop, Scheduler, log
from workers.vector_table import VectorTable

if TYPE_CHECKING:
    from memflow.store.vectors.passages import Passage

_ROWS = 2_048
_CHARS = 2_000_000
_WRITE_EVERY_S = 3.0  # each write makes a fragment, so many calls share one
Item = tuple[Job, Memory, Scope]


@dataclass
class Embedding(Loop):
    table: VectorTable
    embedder: Embedder | None = None  # once it is loaded

    async def step(self) -> float:
        if self.table.vectors is None:
            if self.ctx.settings.embedding_provider == "none":
                await self.scheduler.recover("embed")
            return REST
        if self.embedder is None:
            home, settings = self.ctx.home, self.ctx.settings
            embedder = await to_thread.run_sync(load_embedder, home, settings, abandon_on_cancel=True)
            if embedder_identity(settings, home) != self.table.vectors.embedder:
                self.scheduler.stop("restart")  # the download brought another pooling or other prefixes
                return REST
            # Frozen, the libraries' objects are skipped by later collections, which would outlast a prefetch.
            gc.collect()
            gc.freeze()
            self.embedder = embedder
            self.scheduler.wake()
        items = await self.ctx.db.run(_next_items) if self.table.checked else []
        if items:
            await self._embed(self.embedder, items)
        elif "embed" in self.scheduler.problems:
            await self._probe(self.embedder)
        await self.scheduler.recover("embed")
        return AGAIN if items else 0.5 if await self.ctx.db.run(jobs.exist, ["embed"]) else REST

    def is_loading(self) -> bool:
        has_failed = self.scheduler.problems.keys() & {"embed", "table"}
        return self.embedder is None and not self.table.off and not has_failed

    def is_stuck(self) -> bool:
        """Whether it is useless to wait for new rows to get their vectors."""
        return bool(self.scheduler.problems.keys() & {"ingest", "embed", "table"})

    async def _probe(self, embedder: Embedder) -> None:
        await to_thread.run_sync(embedder.embed, ["Is the embedder working?"], abandon_on_cancel=True)

    async def _embed(self, embedder: Embedder, items: list[Item]) -> None:
        run = _Run(self.scheduler, embedder)
        failure = await to_thread.run_sync(run.embed, items, abandon_on_cancel=True)
        if run.done:
            await self._write(run)
        if isinstance(failure, Unclear):
            await self._probe(embedder)  # raises if the endpoint is the cause
            await self.ctx.db.commit_after(jobs.blame, run.failed, str(failure))
            log.warning("embed_blamed", rows=len(run.failed), error=str(failure))
        elif failure:
            raise failure

    async def _write(self, run: _Run) -> None:
        import numpy as np

        from memflow.store.vectors.lance import LanceFailure

        vectors = self.table.vectors
        assert vectors is not None
        async with self.table.lock:
            if not vectors.fits(size := run.done[0][2].shape[1]):
                self.table.report_unfinished_write()
                self.table.report_dimensions(size)
                return self.scheduler.wake()
            # A row that was erased while it was being embedded has lost its job.
            wanted = set(await self.ctx.db.run(jobs.still_queued, [job for job, _, _ in run.done]))
            done = [entry for entry in run.done if entry[0] in wanted]
            if done and not vectors.was_replaced():
                passages = [passage for _, of_row, _ in done for passage in of_row]
                matrix = np.concatenate([rows for _, _, rows in done])
                try:
                    await to_thread.run_sync(vectors.add, passages, matrix)
                    await self.ctx.db.commit_after(_finish, wanted)
                except BaseException as error:
                    self.table.report_unfinished_write()
                    if isinstance(error, LanceFailure):
                        self.table.report_failure()
                    raise
                log.info("embedded", rows=len(done), passages=len(passages))
        return self.scheduler.worked()


@dataclass
class Reranking(Loop):
    rerank: Rerank | None = None  # once it is loaded

    async def step(self) -> float:
        if (name := self.ctx.settings.reranker_model) and self.rerank is None:
            from memflow.models.reranker import load_reranker

            self.rerank = await to_thread.run_sync(load_reranker, name, abandon_on_cancel=True)
            self.scheduler.wake()
        await self.scheduler.recover("rerank")
        return REST

    def is_loading(self) -> bool:
        is_wanted = bool(self.ctx.settings.reranker_model)
        return is_wanted and self.rerank is None and "rerank" not in self.scheduler.problems


class _Run:
    """A few seconds of embedding, on a thread."""

    def __init__(self, scheduler: Scheduler, embedder: Embedder) -> None:
        self.scheduler, self._embedder = scheduler, embedder
        self.done: list[tuple[Job, list[Passage], Matrix]] = []
        self.failed: list[Job] = []

    def embed(self, items: list[Item]) -> Exception | None:
        """What was embedded before a failure is kept."""
        until, start = time.monotonic() + _WRITE_EVERY_S, 0
        while start < len(items) and time.monotonic() < until and not self.scheduler.stopping.is_set():
            group = items[start : start + min(items[start][0].cap or _ROWS, self._embedder.batch_size)]
            try:
                self._embed(group)
            except Exception as error:  # noqa: BLE001 - raised again on the event loop
                self.failed = [job for job, _, _ in group]
                return error
            start += len(group)
        return None

    def _embed(self, group: Sequence[Item]) -> None:
        import numpy as np

        from memflow.store.vectors.passages import passages_of, texts_of, vectors_of

        cut = [(job, row, passages_of(row, scope)) for job, row, scope in group]
        texts = [text for _, row, passages in cut for text in texts_of(row, passages)]
        size, results = min(group[0][0].cap or _ROWS, self._embedder.batch_size), []
        for start in range(0, len(texts), size):
            self.scheduler.gate.give_way()
            results.append(self._embedder.embed(texts[start : start + size]))
        vectors, start = np.concatenate(results), 0
        for job, row, passages in cut:
            self.done.append((job, passages, vectors_of(row, vectors[start : start + len(passages)])))
            start += len(passages)


def _next_items(db: Connection) -> list[Item]:
    due = jobs.due(db, "embed", _ROWS)
    items: list[Item] = []
    scopes: dict[int, Scope] = {}
    budget = _CHARS
    for start in range(0, len(due), 32):
        rows = {row.num: row for row in memories.by_nums(db, (job.num for job in due[start : start + 32]))}
        for job in due[start : start + 32]:
            if job.scope not in scopes:
                scopes[job.scope] = memories.scope_of(db, job.scope)
            items.append((job, rows[job.num], scopes[job.scope]))
            if (budget := budget - len(rows[job.num].content)) < 0:
                return items
    return items


def _finish(db: Connection, done: set[Job]) -> None:
    jobs.finish(db, done)
    state.count(db, "embedded", len(done))
