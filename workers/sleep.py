"""Sleep: has sessions condensed and topics reviewed, ends stale work, and erases turns past their retention."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass

from anyio import to_thread

from memflow.extraction import condensing
from memflow.extraction.merge import Emit
from memflow.records import events
from memflow.records.bodies import Amend, Done, Erased
from memflow.records.events import AnyEvent
from memflow.records.removals import Discard
from memflow.records.scope import Scope
from memflow.records.times import DAY
from memflow.store.memory import derived, episodes, memories
from memflow.store.outbox import log as outbox_log
from memflow.store.queue import backlog, jobs, state
from memflow.store.sqlite import Connection
from workers.decisions import Decisions
from workers.leases import Leases
from workers.loop import AGAIN, REST, Loop, log

_IDLE_S = 600.0
_EVERY_S = 3_600.0
_NOTES_LAST_S = 30 * DAY


@dataclass
class Sleeper(Loop):
    decisions: Decisions
    leases: Leases
    _slept_at = -_EVERY_S
    _queued_for: object = None

    async def step(self) -> float:
        now = time.monotonic()
        request = await self.ctx.db.run(state.get, "sleep")
        if request is None:
            idle = min(_IDLE_S, self.ctx.settings.worker_idle_exit_s / 2 or _IDLE_S)
            is_due = self._slept_at < self.scheduler.active_at or now - self._slept_at >= _EVERY_S
            if is_due and now - self.scheduler.active_at >= max(idle, 60):
                await self.ctx.db.commit_after(state.put, "sleep", time.time())
                return AGAIN
            return REST
        was_asked_for = isinstance(request, int)  # then it is the seq of the command, and otherwise a time
        if request != self._queued_for:
            # A machine with an LLM writes better episodes, so one with none condenses only when asked to.
            if self.ctx.llm_name or not self.leases.another_has_llm or was_asked_for:
                before = time.time() - self.ctx.settings.sleep_after_hours * 3600
                endings = await self.ctx.tail.run(outbox_log.endings, before)
                await self.ctx.db.commit_after(episodes.queue_due, before, endings)
            self._queued_for, self._slept_at = request, now
            self.scheduler.wake()
        if await self.ctx.db.run(self._must_wait):
            return REST
        if expired := await self.ctx.db.run(self._expire):
            await to_thread.run_sync(self.ctx.outbox.append, expired)
            log.info("retention", events=len(expired))
            self.scheduler.wake()
            return REST
        await self._drop_old_notes()

        def finish(db: Connection, emit: Emit) -> None:
            """A sleep that was asked for is in the log, and a rebuild must not take it up again."""
            for event in condensing.without_stale_work(db):
                emit(event)
            if was_asked_for and state.get(db, "sleep") == request:
                emit(events.make(Scope(), Done("sleep")))

        await self.decisions.record(finish)
        await self.ctx.db.commit_after(state.clear, "sleep", request)
        await self.scheduler.recover("sleep")
        self.scheduler.wake()
        return REST

    def _must_wait(self, db: Connection) -> bool:
        unread = outbox_log.head(self.ctx.log_reader) > state.position(db).seq
        tasks = ["condense", *(jobs.LLM_TASKS if self.ctx.llm_name else ())]
        if self.ctx.llm_name and "cues" not in self.scheduler.problems:
            tasks += backlog.chores(db, self.ctx.settings)
        return unread or (jobs.exist(db, tasks) and not backlog.is_capped(db, self.ctx.settings))

    def _expire(self, db: Connection) -> list[AnyEvent]:
        """The facts that quote an expiring turn are kept first, since no replay could find them again."""
        if (days := self.ctx.settings.retention_days) is None:
            return []
        turns = episodes.past_retention(db, time.time() - days * DAY, extracting=bool(self.ctx.llm_name))
        found: list[AnyEvent] = [
            events.make(memories.scope_of(db, fact.scope), Amend(fact.id, {"kept": True}))
            for fact in derived.from_messages(db, (turn.id for turn in turns))
            if not fact.kept and not fact.shelf
        ]
        by_scope: dict[int, list[str]] = defaultdict(list)
        for turn in turns:
            by_scope[turn.scope].append(turn.id)
        return found + [
            events.make(memories.scope_of(db, scope), Discard(ids=ids)) for scope, ids in by_scope.items()
        ]

    async def _drop_old_notes(self) -> None:
        notes = await self.ctx.tail.run(outbox_log.notes)
        active = {note.session for note in notes if note.at > time.time() - _NOTES_LAST_S}
        erased = {note.seq: Erased() for note in notes if note.session not in active}
        await to_thread.run_sync(self.ctx.outbox.rewrite, erased)
