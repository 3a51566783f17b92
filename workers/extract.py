"""Schedules the LLM's work: which batch goes next, how many at once, and what a failure means."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
from memflow.store.memory import episodes, generations, memories
from memflow.store.queue import backlog, competence, jobs
from memflow.store.queue.jobs import Job
from memflow.store.sqlite import Connection
from memflow.text import similarity
from memflow.text.passages import count_tokens
from workers.decisions import Decisions
from workers.leases import Leases
from workers.llm_jobs import Calls, covered
from workers.loop import AGAIN, REST, Loop, log
from workers.vector_table import VectorTable

_WINDOW = 1_000
_SHORT_QUEUE = 8


class Batch(NamedTuple):
    jobs: list[Job]
    said: str  # the start of what the user said in it
    project: str | None = None

    @property
    def task(self) -> str:
        return self.jobs[0].task

    @property
    def part(self) -> str:
        """The part of the worker that its failure snoozes. A chore holds up nothing else."""
        return "cues" if self.task in jobs.CHORES else "llm"


@dataclass
class Extractor(Loop):
    decisions: Decisions
    leases: Leases
    calls: Calls
    table: VectorTable
    group: TaskGroup

    def __post_init__(self) -> None:
        self._running: list[Batch] = []
        self._sizes: dict[tuple[int, int, int], int] = {}  # the tokens of waiting spans
        self._failed: dict[tuple[int, str, int], float] = {}  # when a batch's first job last met an outage
        self._answered_at = float("-inf")
        self._suspects: set[tuple[int, str, int]] = (
            set()
        )  # those that met one again after another was answered

    async def step(self) -> float:
        if self.ctx.llm_name and judge_jobs.names(self.ctx.home):
            return 0.5  # the judge goes first, or text that it is about to trash could become a fact
        is_ready = self.leases.may_swap() and await self.ctx.db.run(generations.is_ready)
        if is_ready and await self._staged_are_embedded():
            await self.decisions.record(_swap_if_ready)
            log.info("replay_finished")
            self.scheduler.worked()
        # After a failure one call finds out whether the endpoint is back.
        slots = 1 if "llm" in self.scheduler.problems else self.ctx.settings.llm_concurrency
        if sum(batch.task not in jobs.CHORES for batch in self._running) >= slots:
            return REST
        batch, waiting = await self.ctx.db.run(self._choose, list(self._running))
        if batch and len(self._running) >= slots:
            self.calls.interrupt_chores()
        elif batch:
            self._running.append(batch)
            self.group.start_soon(self._run, batch)
            return AGAIN
        if not waiting:
            self._sizes.clear()
            self._failed.clear()
            self._suspects.clear()
            await self.scheduler.recover("llm")
            await self.scheduler.recover("cues")
        return 0.5 if waiting else REST

    async def is_done(self) -> bool:
        """The daily cap stops new calls. One that is under way is paid for, so its facts are waited for."""
        running = [job for batch in self._running for job in batch.jobs]
        return not (running and await self.ctx.db.run(jobs.still_queued, running))

    async def _staged_are_embedded(self) -> bool:
        """Otherwise recall by meaning would have a gap after the swap."""
        will_not_be = self.table.off or "embed" in self.scheduler.problems
        return will_not_be or not await self.ctx.db.run(generations.awaits_vectors)

    def _choose(self, db: Connection, running: Sequence[Batch]) -> tuple[Batch | None, bool]:
        """The next batch, and whether any job waits."""
        settings = self.ctx.settings
        if self.ctx.llm_name and backlog.is_capped(db, settings):
            return None, False
        tasks = [*(jobs.LLM_TASKS if self.ctx.llm_name else ()), "condense"]
        if self.ctx.llm_name:
            tasks += backlog.chores(db, settings)
        barred = self.leases.barred(db)
        ready = (found for task in tasks for found in self._ready(db, task, running, barred))
        # A server may fail on one input only, so a batch that met an outage goes behind the others.
        failed: list[Batch] = []
        for found in ready:
            if found.jobs[0].key not in self._failed:
                if found.task not in jobs.CHORES or not failed:
                    return found, True
            else:
                failed.append(found)
        oldest = min(failed, key=lambda found: self._failed[found.jobs[0].key], default=None)
        return oldest, jobs.exist(db, tasks)

    def _ready(
        self, db: Connection, task: str, running: Sequence[Batch], barred: Sequence[int]
    ) -> Iterator[Batch]:
        """The batches of one task that could go now, in order."""
        busy = {batch.task for batch in running}
        if task == "compare" and busy & {"extract", "replay"}:
            return  # let comparisons pile up, so that fewer calls cover them
        if task in jobs.CHORES and (busy or self.scheduler.snoozed("cues")):
            return
        taken = {job.key for batch in running for job in batch.jobs}
        waiting = [job for job in jobs.due(db, task, _WINDOW, barred) if job.key not in taken]
        if task == "condense":
            # One day at a time for each user, so that a later one can close what an earlier one left open.
            held = {batch.jobs[0].scope for batch in running if batch.task == task and self.ctx.llm_name}
            oldest_first = sorted(waiting, key=lambda job: job.at)
            for job in oldest_first:
                # Extraction writes the episode itself.
                is_coming = self.ctx.llm_name and episodes.awaits_extraction(db, job.scope, job.session)
                if job.scope not in held and not is_coming:
                    yield Batch([job], "")
            return
        if task == "review":  # it takes as many as fit its call, once they all have their topics
            cut = [] if jobs.exist(db, ["detail"]) else list(batches.of_facts(waiting, _WINDOW))
        elif task in ("compare", "detail"):
            cut = list(batches.of_facts(waiting))
        else:
            simple, size_of = competence.read(db).is_simple, self._measured(db, waiting)
            cut = list(batches.of_messages(waiting, size_of, self.ctx.settings, simple=simple))
            cut.sort(
                key=lambda pair: (pair[0][0].priority, pair[0][0].at)
            )  # an export may list the newest first
        is_crowded = len(waiting) >= _WINDOW - len(taken)
        ahead = list(running)  # with those that wait for them, which no later batch may overtake
        # A session is read in turn, since each call writes its episode anew from the last one's.
        begun = {_session(batch.jobs) for batch in running if batch.task in ("extract", "condense")}
        for found, full in cut:
            is_behind = task == "extract" and _session(found) in begun
            if found[0].key not in self._suspects:
                begun.add(_session(found))
            flushed = self.scheduler.drain.is_flushed(found[0].queued)
            if full or flushed or is_crowded or batches.is_due(found, time.time(), self.ctx.settings):
                batch, is_short = _batch(db, found), len(cut) <= _SHORT_QUEUE
                if is_behind or any(_must_wait(batch, other, is_short) for other in ahead):
                    ahead.append(batch)
                else:
                    yield batch

    def _measured(self, db: Connection, waiting: Sequence[Job]) -> Callable[[Job], int]:
        """The tokens of each job's span. A long queue is read once, not for every batch."""
        new = [job for job in waiting if (job.num, job.start, job.stop) not in self._sizes]
        texts = {row.num: row.content for row in memories.by_nums(db, {job.num for job in new})}
        for job in new:
            self._sizes[job.num, job.start, job.stop] = count_tokens(texts[job.num][job.start : job.stop])
        return lambda job: self._sizes[job.num, job.start, job.stop]

    async def _run(self, batch: Batch) -> None:
        try:
            async with self.leases.holding(batch.jobs) as is_ours:
                if is_ours:
                    await self._call(batch)
                    self._answered_at = time.monotonic()
                    await self.scheduler.recover(batch.part)
        except Exception as error:  # noqa: BLE001 - the job boundary: recorded, shown and retried
            key, now = batch.jobs[0].key, time.monotonic()
            if self._failed.get(key, now) < self._answered_at:
                self._suspects.add(key)
            self._failed[key] = now
            await self.scheduler.fail(batch.part, error)
        finally:
            self._running.remove(batch)
            self.scheduler.worked()

    async def _call(self, batch: Batch) -> None:
        try:
            await self.calls.run(batch.jobs)
        except Unclear as failure:
            await self.calls.probe()  # raises if the endpoint is the cause
            await self._blame(batch, failure.as_the_inputs_fault(), isinstance(failure, Unreadable))
        except CutOff as failure:
            await self._blame(batch, str(failure), True)
        except MemflowError:
            raise
        except Exception as error:  # noqa: BLE001 - this input met a bug; it must not block the rest
            await self._blame(batch, describe(error), False)

    async def _blame(self, batch: Batch, error: str, is_models_fault: bool) -> None:
        await self.ctx.db.commit_after(jobs.blame, batch.jobs, error)

        def give_up(db: Connection, emit: Emit) -> None:
            if jobs.is_dead(db, job := batch.jobs[0]):
                done = Done(job.task, covered(db, [job]), error)
                emit(events.make(memories.scope_of(db, job.scope), done, job.session))

        await self.decisions.record(give_up)
        if is_models_fault and batch.task in ("extract", "replay") and len(batch.jobs) == 1:
            await self.ctx.db.commit_after(_count_fault, batch.jobs)
        log.warning("batch_blamed", task=batch.jobs[0].task, jobs=len(batch.jobs), error=error)


def _count_fault(db: Connection, batch: Sequence[Job]) -> None:
    """A model that cannot finish a reply about one message is failing as surely as one that invents."""
    competence.note(db, batch, 1, 1, simple=competence.read(db).is_simple)


def _session(found: Sequence[Job]) -> tuple[int, str]:
    return found[0].scope, found[0].session


def _batch(db: Connection, found: list[Job]) -> Batch:
    rows = memories.by_nums(db, {job.num for job in found})
    said = " ".join(row.content[:1_000] for row in rows if row.role == "user")
    return Batch(found, said, next((row.project for row in rows if row.kind == "turn"), None))


def _must_wait(batch: Batch, earlier: Batch, is_short_queue: bool) -> bool:
    """To see the work that its project leaves open or, while few batches wait, facts that it may update."""
    if earlier.jobs[0].scope != batch.jobs[0].scope:
        return False
    if batch.project and batch.project == earlier.project:
        return True
    return is_short_queue and similarity.overlap(earlier.said, batch.said) > 0


def _swap_if_ready(db: Connection, emit: Emit) -> None:
    if generations.is_ready(db):
        emit(events.make(Scope(), generations.plan_swap(db)))
