"""Shares the LLM's work between machines: a person's is done by whichever holds their lease."""

from __future__ import annotations

import json
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import anyio
from anyio import to_thread

from memflow.errors import DatabaseUnreachable, InputError, MemflowError, SyncError, describe
from memflow.home.files import write_whole
from memflow.records import scope as scoping
from memflow.records.events import AnyEvent
from memflow.store.memory import memories, people
from memflow.store.outbox import shared
from memflow.store.queue import backlog, jobs
from memflow.store.queue.jobs import Job
from memflow.store.sqlite import Connection
from memflow.sync.members import LEASE_S, Pushed, is_live
from workers import pace
from workers.loop import REST, Loop, log
from workers.sync import Syncer, remotely

if TYPE_CHECKING:
    from memflow.sync.exchange import Exchange

_BEAT_S = 1.0
_REPORT_S = 4.0
_ROSTER_S = 30.0
_GONE_S = 7 * 86400  # a machine that has been away for longer is no longer counted


@dataclass
class Held:
    token: str
    until: float  # by this machine's monotonic clock
    batches: int = 0


class Lapsed(SyncError):
    """An answer came after its lease had ended. Whoever holds the lease now does the work."""


_held: ContextVar[Held | None] = ContextVar("held", default=None)  # by the task that runs a batch


@dataclass
class Leases(Loop):
    syncer: Syncer

    def __post_init__(self) -> None:
        self._mine: dict[str, Held] = {}  # by person
        self._taken: set[str] = set()  # the people whose lease another machine holds
        self._others: list[dict[str, Any]] = []  # the machines that are running
        self._changing, self._beating = anyio.Lock(), anyio.Lock()
        self._beat_at = self._written_at = self._reported_at = float("-inf")
        self._written: object = None
        self._reported: object = None
        self._is_needed = False  # another machine has no LLM of its own
        self.another_has_llm = False  # and is running

    def barred(self, db: Connection) -> list[int]:
        """The scopes whose LLM work cannot be done here now."""
        member = self.syncer.member
        if not member:
            return []
        if not self.syncer.is_online or member.behind:
            return [num for num, scope in memories.scopes(db).items() if member.covers(scope.user)]
        links = people.links(db) if self._taken else {}
        users = {user for person in self._taken for user in scoping.identities(person, links)}
        return list(memories.scopes(db, users))

    def may_swap(self) -> bool:
        """Only a machine that holds everyone can tell that a replay is complete."""
        member = self.syncer.member
        return not member or (self.syncer.is_online and not member.users)

    @asynccontextmanager
    async def holding(self, batch: Sequence[Job]) -> AsyncIterator[bool]:
        """Yields whether the batch is this machine's to do: it has the lease, and has pulled all before it."""
        syncer = self.syncer
        await syncer.refresh_membership()
        user, person = await self.ctx.db.run(_whose, batch[0]) if syncer.member else ("", "")
        if not syncer.member or not syncer.member.covers(user):
            yield True
            return
        held, is_ours = None, False
        self.scheduler.worked()  # ends a rest, in which no lease is renewed
        try:
            try:
                if held := await self._acquire(person):
                    _held.set(held)
                    await syncer.pull()
                    is_ours = len(await self.ctx.db.run(jobs.still_queued, batch)) == len(batch)
            except SyncError:
                syncer.is_online = False  # its own loop says why, and the jobs wait
            yield is_ours
        except Lapsed:
            log.warning("late_answer_refused", jobs=len(batch))
        except SyncError:
            syncer.is_online = False
            log.warning("answer_lost_to_an_outage", jobs=len(batch))
        finally:
            if held:
                await self._release(person, held)

    async def _acquire(self, person: str) -> Held | None:
        async with self._changing:
            if (held := self._mine.get(person)) is None or held.until < time.monotonic():
                if not (exchange := self.syncer.exchange):
                    raise DatabaseUnreachable
                held = Held(os.urandom(8).hex(), time.monotonic() + LEASE_S)
                if not await remotely(exchange.space.acquire, person, exchange.machine, held.token):
                    self._note_taken(exchange, await remotely(exchange.space.leases))
                    return None
                self._mine[person] = held
            held.batches += 1
            return held

    async def _release(self, person: str, held: Held) -> None:
        held.batches -= 1
        if held.batches or self._mine.get(person) is not held:
            return
        del self._mine[person]
        with anyio.move_on_after(2, shield=True):  # at a stop too, so that another machine need not wait
            try:
                if exchange := self.syncer.exchange:
                    await remotely(exchange.space.control.release, held.token)
            except SyncError:
                log.warning("lease_left_to_lapse")

    def _note_taken(self, exchange: Exchange, leases: Sequence[dict[str, Any]]) -> None:
        self._taken = {lease["person"] for lease in leases if lease["machine"] != exchange.machine}

    async def append(self, decided: Sequence[AnyEvent], position: int) -> bool:
        """False means: decide again. In an outage, a paid-for reply is retried for as long as its lease runs."""
        syncer, held = self.syncer, _held.get()
        await syncer.refresh_membership()
        if not syncer.is_shared(decided):
            return await to_thread.run_sync(self.ctx.outbox.append_decided, decided, position)
        try:
            pushed = await syncer.push_decided(decided, position, held.token if held else None)
        except SyncError:
            if not held or held.until < time.monotonic():
                raise
            await anyio.sleep(0.3)
            return False
        if pushed is Pushed.LAPSED:
            assert held is not None
            held.until = 0
            raise Lapsed
        return pushed is not Pushed.NOT_ALL

    async def step(self) -> float:
        """Renews the leases, says that this machine runs, and learns about the others."""
        exchange = self.syncer.exchange
        if not exchange:
            self._others, self.another_has_llm = [], False
            return REST
        if self.syncer.is_resting and not self._mine:
            return REST
        if (wait := self._beat_at + _BEAT_S - time.monotonic()) > 0:
            return wait
        try:
            await self._heartbeat(exchange)
        except (SyncError, InputError):
            self._others = []  # the loop that pulls reports it
        await self.scheduler.recover("leases")
        return _BEAT_S

    async def plan_rest(self, idle_s: float) -> float:
        exchange = self.syncer.exchange
        if not exchange or self._mine or idle_s < pace.BUSY_S:
            return 0.0
        planned, rest = 0.0, pace.rest_for(idle_s, is_relied_on=self._is_relied_on())
        while planned != rest:  # the heartbeat may show that another machine relies on this one
            await self._heartbeat(exchange, planned := rest)
            rest = min(rest, pace.RELIED_ON_S) if self._is_relied_on() else rest
        return 0.0 if self._mine else rest

    def _is_relied_on(self) -> bool:
        return self._is_needed and bool(self.ctx.llm_name)

    async def _heartbeat(self, exchange: Exchange, rests_s: float = 0.0) -> None:
        async with self._beating:
            space = exchange.space
            began = self._beat_at = time.monotonic()
            if mine := {held.token: held for held in self._mine.values()}:
                for token in await remotely(space.control.renew, list(mine), LEASE_S):
                    mine[token].until = began + LEASE_S
            about = {"draining": self.scheduler.drain.is_active(), "rests_s": rests_s}
            await remotely(self._report, exchange, about)
            roster = await remotely(space.roster, exchange.machine)
            self._note_taken(exchange, roster["leases"])
            now, others = time.time(), [machine for machine in roster["machines"] if not machine["this"]]
            self._others = [machine for machine in others if is_live(machine, now)]
            self._is_needed = any(
                not other.get("has_llm") and now - other["seen"] < _GONE_S for other in others
            )
            self.another_has_llm = any(machine.get("tasks") for machine in self._others)
            if any(machine.get("draining") for machine in self._others):
                self.scheduler.drain.flush()  # not a drain: two machines would keep each other draining for ever
                self.scheduler.wake()
            self._write(roster)

    def _report(self, exchange: Exchange, about: dict[str, Any]) -> None:
        """Read off the writer's thread, so that a long transaction there lets no lease lapse."""
        with self.ctx.reader.stores() as stores:
            member, tasks = shared.membership(stores.outbox), self._tasks(stores.db)
        about = {"tasks": tasks, "has_llm": bool(self.ctx.llm_name)} | about
        report = member and (exchange, member.cursor, {"users": member.reach} | about)
        if report and (report != self._reported or time.monotonic() - self._reported_at > _REPORT_S):
            exchange.space.report(exchange.machine, *report[1:])
            self._reported, self._reported_at = report, time.monotonic()

    def _tasks(self, db: Connection) -> list[str]:
        """The LLM work that others may wait for this machine to do."""
        settings, problems = self.ctx.settings, self.scheduler.problems
        if not self.ctx.llm_name or "llm" in problems or backlog.is_capped(db, settings):
            return []
        return [*jobs.LLM_TASKS, *(() if "cues" in problems else backlog.chores(db, settings))]

    async def sign_off(self) -> None:
        """At a stop, so that no other machine's drain waits for this one."""
        is_last = self.scheduler.outcome == "stop" and not self.scheduler.successor
        if is_last and self.syncer.is_online and (exchange := self.syncer.exchange):
            with anyio.move_on_after(2):
                try:
                    await remotely(self._report, exchange, {"running": False, "tasks": []})
                except MemflowError as error:
                    log.warning("not_signed_off", error=describe(error))

    def _write(self, roster: dict[str, Any]) -> None:
        """For `status`, which uses no network. Not at every heartbeat, which would keep a laptop's disk awake."""
        machines, now = roster["machines"], time.time()
        states = [(peer["id"], peer["lag"], peer.get("running"), is_live(peer, now)) for peer in machines]
        summary = states, [(lease["person"], lease["machine"]) for lease in roster["leases"]]
        if summary != self._written or time.monotonic() - self._written_at > _ROSTER_S:
            self._written, self._written_at = summary, time.monotonic()
            write_whole(self.ctx.home.roster, json.dumps(roster | {"at": now}), durable=False)

    async def is_done(self) -> bool:
        """Whether a drain has nothing more to wait for: no push, no pull, and no work of another machine."""
        if not await self.syncer.has_nothing_left():
            return False
        if not (exchange := self.syncer.exchange):
            return True
        if self._beat_at < self.syncer.pulled_at:
            try:
                await self._heartbeat(exchange)
            except SyncError:
                return False
        return not await self.ctx.db.run(self._others_have_work)

    def _others_have_work(self, db: Connection) -> bool:
        member = self.syncer.member
        return any(
            member and member.covers(user) and user in (other["users"] or [user])
            for other in self._others
            if other.get("rests_s", 0) <= pace.RELIED_ON_S  # no drain waits for a long rest to end
            for user in jobs.users(db, other.get("tasks", ()))
        )


def _whose(db: Connection, job: Job) -> tuple[str, str]:
    user = memories.scope_of(db, job.scope).user
    return user, scoping.person(user, people.links(db))
