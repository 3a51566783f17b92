"""Schedules the LLM's work: which batch goes next, how many at once, and what a failure means."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from anyio.abc import TaskGroup

from memflow.errors import MemflowError, describe
from memflow.extraction import batches
from memflow.extraction.merge import Emit
from memflow.home import judge_jobs
from memflow.models.failures import CutOff, Unclear, Unreadable
from memflow.records import events
from memflow.records.bodies import Done
from memflow.records.scope import Scope
from memflow.store.memory import generations, memories
from memflow.store.queue import backlog, competence, jobs
from memflow.store.queue.jobs import Job
from memflow.store.sqlite import Connection
from memflow.text import similarity
from memflow.text.clean import count_tokens
from workers.ingest import Ingester
from workers.leases import Leases
from workers.llm_jobs import Calls, covered
from workers.worker import AGAIN, REST, Worker, log

_WINDOW = 1_000
_SHORT_QUEUE = 8


class Batch(NamedTuple):
    jobs: list[Job]
    said: str  # the start of what the user said in it

    @property
    def task(self) -> str:
        return self.jobs[0].task

    @property
    def part(self) -> str:
        """The part of the worker that its failure snoozes. Cues hold up nothing else."""
        return "cues" if self.task == "cue" else "llm"


class Extractor:
    def __init__(
        self, worker: Worker, ingester: Ingester, leases: Leases, calls: Calls, group: TaskGroup
    ) -> None:
        self.worker, self._leases, self._group = worker, leases, group
        self._calls, self._record = calls, ingester.record
        self._flying: list[Batch] = []
        self._sizes: dict[tuple[int, int, int], int] = {}  # the tokens of waiting spans
        self._failed: dict[tuple[int, str, int], float] = {}  # when a batch's first job last met an outage

    async def step(self) -> float:
        worker = self.worker
        if not worker.caught_up:
            return REST
        if worker.llm_name and judge_jobs.names(worker.home):
            return 0.5  # or a restatement that is about to go could become a fact
        is_ready = self._leases.may_swap() and await worker.db.run(generations.is_ready)
        if is_ready and await self._staged_are_embedded():
            await self._record(_swap_if_ready)
            log.info("replay_finished")
            worker.worked()
        # After a failure one call finds out whether the endpoint is back.
        room = 1 if "llm" in worker.problems else worker.settings.llm_concurrency
        if sum(batch.task != "cue" for batch in self._flying) >= room:
            return REST
        batch, waiting = await worker.db.run(self._choose, list(self._flying))
        if batch and len(self._flying) >= room:
            self._calls.interrupt_cues()
        elif batch:
            self._flying.append(batch)
            self._group.start_soon(self._fly, batch)
            return AGAIN
        if not waiting:
            self._sizes.clear()
            self._failed.clear()
            await worker.recover("llm")
            await worker.recover("cues")
        return 0.5 if waiting else REST

    async def is_done(self) -> bool:
        """The daily cap stops new calls. One that is under way is paid for, so its facts are waited for."""
        flying = [job for batch in self._flying for job in batch.jobs]
        return not (flying and await self.worker.db.run(jobs.still_queued, flying))

    async def _staged_are_embedded(self) -> bool:
        """Otherwise recall by meaning would have a gap after the swap."""
        worker = self.worker
        return (
            worker.table.off
            or "embed" in worker.problems
            or not await worker.db.run(generations.awaits_vectors)
        )

    def _choose(self, db: Connection, flying: Sequence[Batch]) -> tuple[Batch | None, bool]:
        """The next batch, and whether any job waits."""
        worker, settings = self.worker, self.worker.settings
        if worker.llm_name and backlog.is_capped(db, settings):
            return None, False
        tasks = [*(jobs.LLM_TASKS if worker.llm_name else ()), "condense"]
        if worker.llm_name and backlog.asks_for_cues(db, settings):
            tasks.append("cue")
        barred = self._leases.barred(db)
        ready = (found for task in tasks for found in self._ready(db, task, flying, barred))
        # A server may fail on one input only, so a batch that met an outage goes behind the others.
        failed: list[Batch] = []
        for found in ready:
            if found.jobs[0].key not in self._failed:
                if found.task != "cue" or not failed:
                    return found, True
            else:
                failed.append(found)
        oldest = min(failed, key=lambda found: self._failed[found.jobs[0].key], default=None)
        return oldest, jobs.exist(db, tasks)

    def _ready(
        self, db: Connection, task: str, flying: Sequence[Batch], barred: Sequence[int]
    ) -> Iterator[Batch]:
        """The batches of one task that could go now, in order."""
        worker, busy = self.worker, {batch.task for batch in flying}
        if task == "compare" and busy & {"extract", "replay"}:
            return  # they gather, so that few calls cover them
        if task == "cue" and (busy or worker.snoozed("cues")):
            return
        taken = {job.key for batch in flying for job in batch.jobs}
        waiting = [job for job in jobs.due(db, task, _WINDOW, barred) if job.key not in taken]
        if task == "condense":
            # One day at a time for each user, so that a later one can close what an earlier one left open.
            held = {one.jobs[0].scope for one in flying if one.task == task and worker.llm_name}
            yield from (
                Batch([job], "") for job in sorted(waiting, key=lambda job: job.at) if job.scope not in held
            )
            return
        if task in ("compare", "cue"):
            cut = list(batches.of_facts(waiting))
        else:
            simple = competence.read(db).is_simple
            cut = list(
                batches.of_messages(waiting, self._measured(db, waiting), worker.settings, simple=simple)
            )
        is_crowded = len(waiting) >= _WINDOW - len(taken)
        for found, full in cut:
            flushed = worker.is_flushed(found[0].queued)
            if full or flushed or is_crowded or batches.is_due(found, time.time(), worker.settings):
                batch = Batch(found, _said(db, found))
                if len(cut) > _SHORT_QUEUE or not any(_bears_on(other, batch) for other in flying):
                    yield batch

    def _measured(self, db: Connection, waiting: Sequence[Job]) -> Callable[[Job], int]:
        """The tokens of each job's span. A long queue is read once, not for every batch."""
        new = [job for job in waiting if (job.num, job.start, job.stop) not in self._sizes]
        texts = {row.num: row.content for row in memories.by_nums(db, {job.num for job in new})}
        for job in new:
            self._sizes[job.num, job.start, job.stop] = count_tokens(texts[job.num][job.start : job.stop])
        return lambda job: self._sizes[job.num, job.start, job.stop]

    async def _fly(self, batch: Batch) -> None:
        worker = self.worker
        try:
            async with self._leases.holding(batch.jobs) as is_ours:
                if is_ours:
                    await self._call(batch)
                    await worker.recover(batch.part)
        except Exception as error:  # noqa: BLE001 - the job boundary: recorded, shown and retried
            self._failed[batch.jobs[0].key] = time.monotonic()
            await worker.fail(batch.part, error)
        finally:
            self._flying.remove(batch)
            worker.worked()

    async def _call(self, batch: Batch) -> None:
        try:
            await self._calls.run(batch.jobs)
        except Unclear as failure:
            await self._calls.probe()  # raises if the endpoint is the cause
            await self._blame(batch, failure.as_the_inputs_fault(), isinstance(failure, Unreadable))
        except CutOff as failure:
            await self._blame(batch, str(failure), True)
        except MemflowError:
            raise
        except Exception as error:  # noqa: BLE001 - this input met a bug; it must not block the rest
            await self._blame(batch, describe(error), False)

    async def _blame(self, batch: Batch, error: str, is_models_fault: bool) -> None:
        await self.worker.db.commit_after(jobs.blame, batch.jobs, error)

        def give_up(db: Connection, emit: Emit) -> None:
            if jobs.is_dead(db, job := batch.jobs[0]):
                done = Done(job.task, covered(db, [job]), error)
                emit(events.make(memories.scope_of(db, job.scope), done, job.session))

        await self._record(give_up)
        if is_models_fault and batch.task in ("extract", "replay") and len(batch.jobs) == 1:
            await self.worker.db.commit_after(_count_fault, batch.jobs)
        log.warning("batch_blamed", task=batch.jobs[0].task, jobs=len(batch.jobs), error=error)


def _count_fault(db: Connection, batch: Sequence[Job]) -> None:
    """A model that cannot finish a reply about one message is failing as surely as one that invents."""
    competence.note(db, batch, 1, 1, simple=competence.read(db).is_simple)


def _said(db: Connection, batch: Sequence[Job]) -> str:
    rows = memories.by_nums(db, {job.num for job in batch})
    return " ".join(row.content[:1_000] for row in rows if row.role == "user")


def _bears_on(earlier: Batch, later: Batch) -> bool:
    """While few batches wait, one that may update another's facts waits to see them."""
    return earlier.jobs[0].scope == later.jobs[0].scope and similarity.overlap(earlier.said, later.said) > 0


def _swap_if_ready(db: Connection, emit: Emit) -> None:
    if generations.is_ready(db):
        emit(events.make(Scope(), generations.plan_swap(db)))
