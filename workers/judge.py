"""Has the LLM find what still tells a forgotten fact, and puts that in the trash."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import anyio
from anyio import to_thread

from memflow.errors import describe
from memflow.extraction.restatements import Sentence, telling
from memflow.forgetting import plan as plans
from memflow.forgetting.mentions import FOR_A_JUDGE, Finder, Mention, Subject
from memflow.forgetting.preview import trashing
from memflow.home import judge_jobs
from memflow.home.judge_jobs import JudgeJob
from memflow.models.failures import Outage
from memflow.records.events import AnyEvent
from memflow.records.fact import phrase_digest
from memflow.records.removals import Removal
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store.memory import listing
from memflow.store.memory.view import View
from memflow.store.outbox import log as outbox_log
from memflow.store.queue import backlog, competence, state
from memflow.store.sqlite import Connection
from memflow.text.clean import clip
from memflow.text.sentences import whole_sentences
from memflow.text.spans import ERASED, is_blank
from workers.embed import Embedding
from workers.llm_jobs import Calls
from workers.loop import AGAIN, REST, Loop, log
from workers.vector_search import Neighbours

_ON_DISK_S = 5.0  # the longest that a forgotten wording stays in its file while the worker runs
_SHORT_REPLY_CHARS = 24  # such a reply means little without its question
_SOURCES = {"user": "The user said", "assistant": "The assistant said", "tool": "A tool printed"}


@dataclass
class Judge(Loop):
    embedding: Embedding
    calls: Calls
    _jobs: dict[str, JudgeJob]  # outlives a change of settings, which may be what brings the LLM back

    def __post_init__(self) -> None:
        self._read_at: dict[str, float] = {}  # by the monotonic clock, for the jobs that still have a file
        self._failed_at = float("-inf")  # when the last attempt that failed began

    async def collect(self) -> float:
        """A loop of its own, so that no call and no back-off keeps a forgotten wording on disk."""
        home, now = self.ctx.home, time.monotonic()
        for name in judge_jobs.names(home):
            if name not in self._read_at and (job := judge_jobs.read(home, name)):
                self._jobs[name], self._read_at[name] = job, now
                await self.ctx.db.commit_after(_note_waiting, job)
                self.scheduler.wake()
            elif now - self._read_at.setdefault(name, now) > _ON_DISK_S or "judge" in self.scheduler.problems:
                self._remove_file(name)
                self.scheduler.wake()
        return 0.5 if self._read_at else REST

    def _remove_file(self, name: str) -> None:
        judge_jobs.remove(self.ctx.home, name)
        self._read_at.pop(name, None)

    async def step(self) -> float:
        began = time.monotonic()
        if not self._jobs:
            await self.scheduler.recover("judge")
            return REST
        first = list(self._jobs.values())[: self.ctx.settings.llm_concurrency]
        if not (ready := await to_thread.run_sync(lambda: list(filter(self._is_ready, first)))):
            return 0.1
        failures: list[Exception] = []
        async with anyio.create_task_group() as group:
            for job in ready:
                group.start_soon(self._attempt, job, failures)
        self.scheduler.worked()  # after a failure too: if it exited as idle, the job would be lost
        if not failures:
            return AGAIN
        self._failed_at, error = began, failures[0]
        why = f"A forget holds, but the LLM has yet to look for restatements of it. {describe(error)}"
        raise Outage(why, asked_s=error.asked_s if isinstance(error, Outage) else None) from error

    async def _attempt(self, job: JudgeJob, failures: list[Exception]) -> None:
        self._jobs[job.name] = self._jobs.pop(job.name)  # to the back, in case this input fails every time
        try:
            await self._judge(job)
        except Exception as error:  # noqa: BLE001 - the job boundary: recorded, shown and retried
            failures.append(error)
            return
        # First, or a kill in between would leave `status` saying that this was never judged.
        await self.ctx.db.commit_after(_note_judged, job.name)
        del self._jobs[job.name]
        self._remove_file(job.name)

    def _is_ready(self, job: JudgeJob) -> bool:
        """Once its forget is in the log, and the rows before it have their vectors or will not soon."""
        with self.ctx.reader.stores() as stores:
            view = View(stores.db, Scope(*job.scope), stores.outbox)
            turns = outbox_log.turns(stores.outbox, view.identities, job.until, 1, 0)
            is_logged = bool(turns or view.by_ids(job.only)) if job.only else view.forgot_since(job.until)
            is_behind = backlog.is_nearly_embedded(view.db, view.head, adds_rows=True)
        if not is_logged:
            return job.name not in self._read_at  # its caller died before the append
        embedding = self.embedding
        return embedding.table.off or embedding.is_stuck() or not (embedding.is_loading() or is_behind)

    async def _judge(self, job: JudgeJob) -> None:
        if not self.ctx.llm_name or (await self.ctx.db.run(competence.read)).is_simple:
            return  # a model that cannot extract would trash at random, so the mentions stay listed
        if await self.ctx.db.run(backlog.is_capped, self.ctx.settings):
            raise Outage("The daily token cap is reached. Raise llm_daily_tokens, or wait for tomorrow.")
        for subject in (Subject(*fields) for fields in job.subjects):
            if asked := await to_thread.run_sync(self._candidates, job, subject):
                fact = " ".join(dict.fromkeys(mention.about for same in asked.values() for mention in same))
                async with self.calls.caller() as caller:
                    told = await telling(caller, fact, list(asked))
                found = [mention for sentence in told for mention in asked[sentence]]
                await to_thread.run_sync(self._trash, job, found)
                log.info("judged", sentences=len(asked), told=len(told))

    def _candidates(self, job: JudgeJob, subject: Subject) -> dict[Sentence, list[Mention]]:
        """Each distinct sentence is asked about once. Only the user changes a pinned fact."""
        with self.ctx.reader.whole_view(Scope(*job.scope)) as view:
            if view.named(job.roots):
                return {}  # it was restored, or its caller died before the append
            found = (
                _sentences(view.by_ids(job.only), subject) if job.only else self._search(view, job, subject)
            )
            asked: dict[Sentence, list[Mention]] = defaultdict(list)
            for mention in found:
                if not is_blank(mention.text) and not mention.row.pinned:
                    asked[Sentence(mention.text, _source(view, mention.row))].append(mention)
        return dict(sorted(asked.items(), key=lambda item: item[0].source))

    def _search(self, view: View, job: JudgeJob, subject: Subject) -> list[Mention]:
        """Includes what is left of each quoted sentence, which may still give the fact away."""
        near = Neighbours(self.embedding, view, 10.0).likenesses(subject.text, FOR_A_JUDGE.passages)
        found = Finder(view, FOR_A_JUDGE).mentions(subject, near, Removal())
        quoted = _sentences(view.by_ids(subject.turns), subject)
        found += [mention for mention in quoted if ERASED in mention.text]
        return [mention for mention in found if mention.row.seq <= job.until]

    def _trash(self, job: JudgeJob, told: Sequence[Mention]) -> None:
        """One entry for each row, so that one mistake can be restored alone."""
        by_row: dict[str, list[Mention]] = defaultdict(list)
        for mention in told:
            by_row[mention.row.id].append(mention)
        added: list[AnyEvent] = []
        with self.ctx.reader.whole_view(Scope(*job.scope)) as view:
            for row in view.with_unindexed(by_row) if not view.named(job.roots) else ():
                spans = sorted({mention.span for mention in by_row[row.id] if not mention.phrase})
                phrases = [phrase_digest(mention.phrase) for mention in by_row[row.id] if mention.phrase]
                plan = plans.of_parts(view, row, spans, phrases)
                added += trashing(plan, "judged", [job.name, row.id], job.roots)
        if added:
            self.ctx.outbox.append(added)

    async def is_done(self) -> bool:
        """A drain gives the judge one more try, and does not wait for one that is down."""
        if judge_jobs.names(self.ctx.home):
            return False
        has_failed = self._failed_at >= self.scheduler.drain.began or self.scheduler.snoozed("judge") > 5
        return not self._jobs or has_failed


def _note_waiting(db: Connection, job: JudgeJob) -> None:
    """Only an id is stored, so that `status` can say what a stopped worker left unjudged."""
    state.put(db, "judging", (state.get(db, "judging") or {}) | {job.name: [time.time(), *job.roots[:1]]})


def _note_judged(db: Connection, name: str) -> None:
    waiting = state.get(db, "judging") or {}
    state.put(db, "judging", {other: noted for other, noted in waiting.items() if other != name} or None)


def _sentences(rows: Sequence[Memory], subject: Subject) -> list[Mention]:
    return [Mention(row, span, "", 0, subject.text) for row in rows for span in whole_sentences(row.content)]


def _source(view: View, row: Memory) -> str:
    is_terse = row.role == "assistant" and len(row.content) <= _SHORT_REPLY_CHARS
    if is_terse and (question := listing.question_of(view, row)):
        return f'The user said "{clip(question.content, 200)}", and the assistant answered'
    return _SOURCES.get(row.role, "A note about the user says")
