"""Each kind of LLM job, from reading its input to committing its result. No transaction spans a call.

If something that a call was shown is forgotten meanwhile, its reply is dropped. The jobs stay, so it is made again.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import tzinfo
from functools import partial

import anyio
from anyio import to_thread

from memflow.extraction import (
    condensing,
    details,
    exchange,
    known,
    merge,
    named_secrets,
    prompts,
    replies,
    review,
    simple,
)
from memflow.extraction.conversation import Background, Part
from memflow.extraction.replies import Summary
from memflow.extraction.verification import Note, Verifier
from memflow.home.zone import zone_name
from memflow.models.base import Llm
from memflow.models.caller import Caller, Limits
from memflow.models.load import load_llm
from memflow.records import events, times
from memflow.records.bodies import Done
from memflow.records.rows import LIVE, STAGED, Memory
from memflow.records.scope import EVERYWHERE
from memflow.store.memory import episodes, memories, trash
from memflow.store.memory.view import View
from memflow.store.queue import competence, jobs, state
from memflow.store.queue.jobs import Job
from memflow.store.sqlite import Connection
from workers.decisions import Decisions
from workers.embed import Embedding
from workers.loop import Context, log
from workers.vector_search import Neighbours


class Calls:
    def __init__(self, ctx: Context, decisions: Decisions, embedding: Embedding) -> None:
        self.ctx, self.decisions, self.embedding = ctx, decisions, embedding
        self._llm: Llm | None = None
        self._loading, self._chore = anyio.Lock(), anyio.CancelScope()

    async def run(self, batch: Sequence[Job]) -> None:
        if (task := batch[0].task) in jobs.CHORES:
            self._chore = anyio.CancelScope()
        handlers = {
            "compare": self._compare,
            "review": self._compare,
            "condense": self._condense,
            "detail": self._detail,
        }
        await handlers.get(task, self._extract)(batch)

    async def probe(self) -> None:
        async with self.caller() as caller:
            await caller.ask(prompts.probe(), replies.claims)

    def interrupt_chores(self) -> None:
        """Give up the call for details or a review that is under way. Its jobs stay queued."""
        self._chore.cancel()

    def _view(self, db: Connection, job: Job, outbox: Connection | None = None) -> View:
        """With pending forgets in force, so that forgotten text is neither sent nor brought back."""
        shelves = (LIVE,) if job.task in ("extract", "review") else (LIVE, STAGED)
        scope = memories.scope_of(db, job.scope)
        # The rivals of a fact that holds everywhere are in the workspace in which it was said.
        is_wide = job.task == "compare" and scope.workspace == EVERYWHERE
        return View(db, scope, outbox or self.ctx.log_reader, shelves=shelves, every_workspace=is_wide)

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

    async def _is_simple(self) -> bool:
        return (await self.ctx.db.run(competence.read)).is_simple

    async def _extract(self, batch: Sequence[Job]) -> None:
        is_simple, zone = await self._is_simple(), self._zone()
        if not await self.ctx.db.run(trash.is_empty):
            await self.decisions.record(partial(self._trash_known_secrets, batch))
        gather = partial(self._gather, batch, is_full=not is_simple)
        parts, background, notes, seen = await to_thread.run_sync(gather, abandon_on_cancel=True)
        instructions = self.ctx.settings.extraction_instructions
        write = partial(prompts.extract, instructions=instructions, zone=zone)
        async with self.caller() as caller:
            found = await (
                simple.read(caller, parts) if is_simple else exchange.read(caller, parts, background, write)
            )
            verifier = await to_thread.run_sync(Verifier, found, parts, bool(instructions), zone)
            found = await verifier.verify(caller, notes)
        again = await self.ctx.db.commit_after(
            competence.note, batch, len(found.claims), found.faults, simple=is_simple
        )

        def decide(db: Connection, emit: merge.Emit) -> None:
            view, queued = self._view(db, batch[0]), jobs.still_queued(db, batch)
            shown = [*background.rows, *(part.turn for part in parts)]
            if known.was_forgotten(view, seen.head, shown, background.topics):
                queued = []  # only the secrets that it named still count
            if left := merge.parts_of(view, queued):
                merge.Merger(view, emit, batch, seen, found, self.ctx.settings).merge(left, finish=not again)
            # A replay leaves episodes alone, and so does a first reading of what sleep has summed up.
            is_new = batch[0].task == "extract" and any(part.start or not part.turn.mark for part in parts)
            if is_new and not again and len(queued) == len(batch):
                for event in condensing.conclude(view, parts, found, seen.position, zone):
                    emit(event)
            for event in named_secrets.trashed(view, found.secrets, [*background.last_exchange, *parts]):
                emit(event)

        await self.decisions.record(decide)
        log.info("extracted", task=batch[0].task, messages=len(parts), claims=len(found.claims))

    def _trash_known_secrets(self, batch: Sequence[Job], db: Connection, emit: merge.Emit) -> None:
        """Before the batch is sent, so that a secret which the model once named is not sent to it again."""
        view = self._view(db, batch[0])
        if secrets := named_secrets.in_the_trash(view):
            for event in named_secrets.trashed(view, secrets, merge.parts_of(view, batch)):
                emit(event)

    def _gather(
        self, batch: Sequence[Job], is_full: bool
    ) -> tuple[list[Part], Background, list[Note], merge.Seen]:
        with self.ctx.reader.stores() as stores:
            view = self._view(stores.db, batch[0], stores.outbox)
            parts, is_first = merge.parts_of(view, batch), batch[0].task == "extract"
            background = Background()
            if parts and is_full:
                facts = known.offered(view, parts, not is_first, Neighbours(self.embedding, view, 5.0))
                # The exchange before may be what the endpoint refused, so a second attempt goes without it.
                last_exchange = [] if batch[0].attempts else known.last_exchange(view, parts[0])
                background = Background(facts, known.topics(view, facts), last_exchange=last_exchange)
            if parts and is_full and is_first:
                episode = condensing.so_far(view, parts[0].turn, self._zone())
                work = condensing.open_work(view, [part.turn for part in parts])
                background = background._replace(work=work, episode=episode)
            notes = merge.notes_in(view, parts) if is_first else []
            return (
                parts,
                background,
                notes,
                merge.Seen(memories.newest_num(stores.db), view.head, view.position),
            )

    async def _compare(self, batch: Sequence[Job]) -> None:
        task = batch[0].task
        interruption = self._chore if task in jobs.CHORES else anyio.CancelScope()

        def gather(db: Connection) -> review.Listed:
            view = self._view(db, batch[0])
            if task == "compare":
                return review.with_rivals(view, batch)
            context = (state.get(db, "limits") or {}).get("prompt_tokens") or 2 * review.TOKENS
            return review.with_their_topics(view, batch, min(review.TOKENS, context // 2))

        listed = await self.ctx.db.run(gather)
        verdicts = []
        if len(listed.facts) > 1 and not await self._is_simple():
            prompt = prompts.compare([prompts.line(fact, self._zone()) for fact in listed.facts])
            async with self.caller() as caller:
                with interruption:
                    verdicts = await caller.ask(prompt, replies.verdicts)
            if interruption.cancelled_caught:
                return

        def decide(db: Connection, emit: merge.Emit) -> None:
            view = self._view(db, batch[0])
            reviewer = review.Reviewer(view, emit, listed)
            for verdict in verdicts:
                reviewer.apply(verdict)
            emit(events.make(view.scope, Done(task, covered(db, listed.jobs))))

        await self.decisions.record(decide)
        log.info("compared", task=task, facts=len(listed.facts), verdicts=len(verdicts))

    async def _detail(self, batch: Sequence[Job]) -> None:
        def gather(db: Connection) -> tuple[list[Memory], list[str], int]:
            view = self._view(db, batch[0])
            rows = view.by_nums({job.num for job in batch})
            return sorted(row for row in rows if row.valid_to is None), known.topics(view), view.head

        facts, topics, head = await self.ctx.db.run(gather)
        given = {}
        if facts:
            async with self.caller("cue_tokens") as caller:
                with self._chore:
                    given = await caller.ask(prompts.details(facts, topics, self._zone()), replies.details)
            if self._chore.cancelled_caught:
                return

        def decide(db: Connection, emit: merge.Emit) -> None:
            view = self._view(db, batch[0])
            if known.was_forgotten(view, head, facts, topics):
                return
            for event in details.amendments(view, facts, given):
                emit(event)
            emit(events.make(view.scope, Done("detail", covered(db, batch))))

        await self.decisions.record(decide)
        log.info("detailed", facts=len(facts))

    async def _condense(self, batch: Sequence[Job]) -> None:
        (job,), zone = batch, self._zone()

        def gather(db: Connection) -> tuple[View, list[Memory], list[Memory], Background]:
            view = self._view(db, job)
            day = episodes.uncondensed(db, job.scope, job.session, zone)
            turns = view.admit(day)
            if not (turns and condensing.is_for_llm(turns)):
                return view, day, turns, Background()
            episode = condensing.so_far(view, turns[0], zone)
            return view, day, turns, Background(work=condensing.open_work(view, turns), episode=episode)

        view, day, turns, background = await self.ctx.db.run(gather)
        summary = None
        is_for_llm = self.ctx.llm_name and condensing.is_for_llm(turns)
        if turns and is_for_llm and not await self._is_simple():  # a small model invents
            async with self.caller() as caller:
                summary = await condensing.summarise(caller, turns, background, zone)
                if summary and summary.open:
                    summary = summary._replace(open=await self._still_open(caller, job, turns, summary.open))
        if turns and not summary and (text := await to_thread.run_sync(condensing.extractive, turns)):
            summary = Summary(f"{background.so_far} {text}".lstrip(), [], [])

        def decide(db: Connection, emit: merge.Emit) -> None:
            now = self._view(db, job)
            if known.was_forgotten(now, view.head, [*background.rows, *turns]):
                return
            if summary:
                parts = [Part(turn, 0, len(turn.content)) for turn in turns]
                found = exchange.Extraction([], background, summary)
                for event in condensing.conclude(now, parts, found, view.position, zone):
                    emit(event)
            emit(events.make(view.scope, Done("condense", [(turn.id, 0, 0) for turn in day]), job.session))

        await self.decisions.record(decide)
        log.info("condensed", messages=len(turns))

    async def _still_open(
        self, caller: Caller, job: Job, turns: Sequence[Memory], items: Sequence[str]
    ) -> list[str]:
        """Sleep may sum a day up after later ones were read, which could not close its work then."""
        if await self.ctx.db.run(lambda db: condensing.was_finished(self._view(db, job), turns)):
            return []
        later = await self.ctx.db.run(lambda db: condensing.since(self._view(db, job), turns[-1], items))
        return await condensing.still_open(caller, items, later)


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
