"""Each kind of LLM job, from reading its input to committing its result. No transaction spans a call."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import tzinfo
from functools import partial

import anyio
from anyio import to_thread

from memflow.extraction import condensing, merge, named_secrets, prompts, replies, simple
from memflow.extraction.conversation import Part
from memflow.extraction.exchange import FullExchange
from memflow.extraction.known import Known
from memflow.extraction.opinions import Note, Review
from memflow.extraction.replies import Claim, Summary
from memflow.home.zone import zone_name
from memflow.models.base import Llm
from memflow.models.caller import Caller, Limits
from memflow.models.load import load_llm
from memflow.records import events, times
from memflow.records.bodies import Done
from memflow.records.rows import LIVE, STAGED, Memory
from memflow.store.memory import episodes, memories, trash
from memflow.store.memory.view import View
from memflow.store.queue import competence, state
from memflow.store.queue.jobs import Job
from memflow.store.sqlite import Connection
from workers.embed import Embedding
from workers.loop import Context, log
from workers.record import Recorder
from workers.vector_search import Neighbours


class Calls:
    def __init__(self, ctx: Context, recorder: Recorder, embedding: Embedding) -> None:
        self.ctx, self.recorder, self.embedding = ctx, recorder, embedding
        self._llm: Llm | None = None
        self._loading, self._cueing = anyio.Lock(), anyio.CancelScope()

    async def run(self, batch: Sequence[Job]) -> None:
        handlers = {"compare": self._compare, "condense": self._condense, "cue": self._cue}
        await handlers.get(batch[0].task, self._extract)(batch)

    async def probe(self) -> None:
        async with self.caller() as caller:
            await caller.ask(prompts.probe(), replies.claims)

    def interrupt_cues(self) -> None:
        """Give up the call for cues that is under way. Its jobs stay queued."""
        self._cueing.cancel()

    def _view(self, db: Connection, job: Job, outbox: Connection | None = None) -> View:
        """With pending forgets in force, so that forgotten text is neither sent nor brought back."""
        shelves = (LIVE,) if job.task == "extract" else (LIVE, STAGED)
        return View(db, memories.scope_of(db, job.scope), outbox or self.ctx.log_reader, shelves=shelves)

    def _zone(self) -> tzinfo | None:
        return times.zone(zone_name(self.ctx.home, self.ctx.settings))

    @asynccontextmanager
    async def caller(self, *counters: str) -> AsyncIterator[Caller]:
        """Its tokens are added to these counters too. What it learns of the server is kept."""
        async with self._loading:
            if self._llm is None:
                known_format = await self.ctx.db.run(state.get, "reply_format")
                self._llm = await to_thread.run_sync(load_llm, self.ctx.home, self.ctx.settings, known_format)
        llm, limits = self._llm, Limits(**await self.ctx.db.run(state.get, "limits") or {})
        before = asdict(limits)

        async def record(tokens: int) -> None:
            await self.ctx.db.commit_after(_record_call, tokens, counters, llm.reply_format)

        try:
            yield Caller(llm, limits, record)
        finally:
            if learned := dict(asdict(limits).items() - before.items()):
                await self.ctx.db.commit_after(_record_limits, learned)

    async def _extract(self, batch: Sequence[Job]) -> None:
        is_simple = (await self.ctx.db.run(competence.read)).is_simple
        if not await self.ctx.db.run(trash.is_empty):
            await self.recorder.record(partial(self._trash_known_secrets, batch))
        gather = partial(self._gather, batch, with_facts=not is_simple)
        parts, known, notes, seen = await to_thread.run_sync(gather, abandon_on_cancel=True)
        instructions = self.ctx.settings.extraction_instructions
        secrets: list[str] = []
        async with self.caller() as caller:
            if is_simple:
                reading = await simple.read(caller, parts, bool(instructions))
            else:
                exchange = FullExchange(caller, instructions, self._zone())
                claims, secrets = await exchange.read(parts, known), exchange.secrets
                review = await to_thread.run_sync(Review, claims, known, parts, bool(instructions))
                rivals = await to_thread.run_sync(
                    self._rivals, batch[0], parts, known, seen, review.news(), abandon_on_cancel=True
                )
                reading = await review.finish(caller, rivals, notes)
        again = await self.ctx.db.commit_after(
            competence.note, batch, len(reading.claims), reading.faults, simple=is_simple
        )

        def decide(db: Connection, emit: merge.Emit) -> None:
            view = self._view(db, batch[0])
            merger = merge.Merger(view, named_secrets.guarded(emit, secrets), batch, seen, self.ctx.settings)
            merger.merge(reading, finish=not again)
            for event in named_secrets.trashed(view, secrets, parts):
                emit(event)

        await self.recorder.record(decide)
        log.info("extracted", task=batch[0].task, messages=len(parts), claims=len(reading.claims))

    def _trash_known_secrets(self, batch: Sequence[Job], db: Connection, emit: merge.Emit) -> None:
        """Before the batch is sent, so that a secret which the model once named is not sent to it again."""
        view = self._view(db, batch[0])
        if secrets := named_secrets.in_the_trash(view):
            for event in named_secrets.trashed(view, secrets, merge.parts_of(view, batch)):
                emit(event)

    def _gather(
        self, batch: Sequence[Job], with_facts: bool
    ) -> tuple[list[Part], list[Memory], list[Note], merge.Seen]:
        with self.ctx.reader.stores() as stores:
            view = self._view(stores.db, batch[0], stores.outbox)
            parts = merge.parts_of(view, batch)
            known = self._known(view, batch[0], parts).offered() if parts and with_facts else []
            notes = merge.notes_in(view, parts) if batch[0].task == "extract" else []
            return parts, known, notes, merge.Seen(memories.newest_num(stores.db), view.head)

    def _rivals(
        self,
        job: Job,
        parts: Sequence[Part],
        offered: Sequence[Memory],
        seen: merge.Seen,
        news: Mapping[int, Claim],
    ) -> dict[int, list[Memory]]:
        if not news:
            return {}
        with self.ctx.reader.stores() as stores:
            known = self._known(self._view(stores.db, job, stores.outbox), job, parts)
            shown = {fact.id for fact in offered}
            return {number: known.rivals(claim, shown, seen.newest) for number, claim in news.items()}

    def _known(self, view: View, job: Job, parts: Sequence[Part]) -> Known:
        return Known(view, parts, job.task == "replay", Neighbours(self.embedding, view, 5.0))

    async def _compare(self, batch: Sequence[Job]) -> None:
        facts = await self.ctx.db.run(lambda db: merge.to_compare(self._view(db, batch[0]), batch))
        conflicts = []
        if len(facts) > 1 and not (await self.ctx.db.run(competence.read)).is_simple:
            async with self.caller() as caller:
                prompt = prompts.compare([fact.content for fact in facts])
                conflicts = await caller.ask(prompt, replies.conflicts)

        def decide(db: Connection, emit: merge.Emit) -> None:
            view = self._view(db, batch[0])
            merge.merge_conflicts(view, emit, facts, conflicts)
            emit(events.make(view.scope, Done("compare", covered(db, batch))))

        await self.recorder.record(decide)
        log.info("compared", facts=len(facts), conflicts=len(conflicts))

    async def _cue(self, batch: Sequence[Job]) -> None:
        self._cueing = anyio.CancelScope()
        nums, now = {job.num for job in batch}, time.time()
        rows = await self.ctx.db.run(lambda db: self._view(db, batch[0]).by_nums(nums))
        facts = [fact for fact in sorted(rows) if fact.content and fact.is_current(now)]
        facts = [fact for fact in facts if not fact.cues and fact.category != "instruction"]
        given = {}
        if facts:
            async with self.caller("cue_tokens") as caller:
                with self._cueing:
                    given = await caller.ask(prompts.cues([fact.content for fact in facts]), replies.cues)
            if self._cueing.cancelled_caught:
                return

        def decide(db: Connection, emit: merge.Emit) -> None:
            view = self._view(db, batch[0])
            merge.give_cues(view, emit, facts, given)
            emit(events.make(view.scope, Done("cue", covered(db, batch))))

        await self.recorder.record(decide)
        log.info("cued", facts=len(facts))

    async def _condense(self, batch: Sequence[Job]) -> None:
        (job,), zone = batch, self._zone()

        def gather(db: Connection) -> tuple[View, list[Memory], list[Memory], list[condensing.Work]]:
            view = self._view(db, job)
            day = episodes.uncondensed(db, job.scope, job.session, zone)
            turns = view.admit(day)
            return view, day, turns, condensing.earlier_work(view, turns) if turns else []

        view, day, turns, earlier = await self.ctx.db.run(gather)
        summary = None
        # What was imported with no extraction is kept from the LLM here too. A small model invents.
        is_for_llm = self.ctx.llm_name and all(turn.origin != "unextracted" for turn in turns)
        if turns and is_for_llm and not (await self.ctx.db.run(competence.read)).is_simple:
            async with self.caller() as caller:
                summary = await condensing.summarise(caller, turns, earlier, zone)
        if turns and not summary and (text := await to_thread.run_sync(condensing.extractive, turns)):
            summary = Summary(text, [], [])

        def decide(db: Connection, emit: merge.Emit) -> None:
            if summary:
                emit(condensing.episode(view.scope, turns, summary, view.position, zone))
                for closing in condensing.closings(view, earlier, summary):
                    emit(closing)
            emit(events.make(view.scope, Done("condense", [(turn.id, 0, 0) for turn in day]), job.session))

        await self.recorder.record(decide)
        log.info("condensed", messages=len(turns))


def covered(db: Connection, batch: Sequence[Job]) -> list[tuple[str, int, int]]:
    """Jobs as an event names them. Only an extraction covers a span; the others cover their whole row."""
    ids = {row.num: row.id for row in memories.by_nums(db, {job.num for job in batch})}
    if batch[0].task in ("extract", "replay"):
        return [(ids[job.num], job.start, job.stop) for job in batch if job.num in ids]
    return [(ids[job.num], 0, 0) for job in batch if job.num in ids]


def _record_call(db: Connection, tokens: int, counters: Sequence[str], reply_format: str | None) -> None:
    for name in ("tokens", *counters):
        state.count(db, name, tokens)
    state.count(db, "calls")
    state.put(db, "reply_format", reply_format)


def _record_limits(db: Connection, learned: dict[str, object]) -> None:
    state.put(db, "limits", (state.get(db, "limits") or {}) | learned)
