"""Keeps the log in step with the shared one. With no space joined, it does nothing and loads no library."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio import to_thread

from memflow.errors import InputError, SyncError, describe
from memflow.ipc import channel
from memflow.records import sharing
from memflow.records.events import AnyEvent
from memflow.store.outbox import shared
from memflow.store.outbox.shared import Membership
from memflow.store.queue import state
from memflow.sync.connect import connect
from memflow.sync.members import Pushed
from workers.ingest import Ingester
from workers.loop import AGAIN, REST, Loop, log

if TYPE_CHECKING:
    from memflow.sync.exchange import Exchange

T = TypeVar("T")
_POLL_S = 0.25
_PAUSE_S = 0.2  # between two rounds, however often a busy worker is woken
_LONGEST_WAIT_S = 4.0
# Given the seconds for which this machine has been idle, tells the others and returns how long to rest.
PlanRest = Callable[[float], Awaitable[float]]


async def remotely(work: Callable[..., T], *args: object) -> T:
    """A stop does not wait for a server that is silent."""
    return await to_thread.run_sync(work, *args, abandon_on_cancel=True)


@dataclass
class Syncer(Loop):
    ingester: Ingester

    def __post_init__(self) -> None:
        self.member: Membership | None = None
        self.exchange: Exchange | None = None
        self.is_online = self.is_resting = False
        self.pulled_at = float("-inf")  # the start of the last round that left nothing to pull or to push
        self._lock, self._failures = anyio.Lock(), 0
        self._failed_at = self._not_before = self._rest_began = self._rest_ends = 0.0
        self.ctx.home.resting.unlink(missing_ok=True)  # left by a kill

    async def step(self, plan_rest: PlanRest) -> float:
        await self.refresh_membership()
        if not self.member:
            self._end_rest()
            await self.scheduler.recover("sync")
            return REST
        if not self.ingester.caught_up.is_set():
            return REST
        is_unused = max(self.scheduler.active_at, self.scheduler.drain.began) < self._rest_began
        if self.is_resting and is_unused and (wait := self._rest_ends - time.monotonic()) > 0:
            return wait
        if (wait := self._not_before - time.monotonic()) > 0 and self.scheduler.drain.began < self._failed_at:
            return wait
        is_awaited = self.pulled_at < self.scheduler.drain.began
        if (wait := self.pulled_at + _PAUSE_S - time.monotonic()) > 0 and not is_awaited:
            await anyio.sleep(wait)
        try:
            is_done = await self._round_after_rest() if self.is_resting else await self.round()
            rest = await self._rest_if_idle(plan_rest) if is_done else 0.0
        except (SyncError, InputError) as error:
            return await self._failed(error)
        self._failures = 0
        await self.scheduler.recover("sync")
        if not rest:
            self._end_rest()
        return rest or (_POLL_S if is_done else AGAIN)

    async def _round_after_rest(self) -> bool:
        """Readers wait for this round. If the server is slow, only the first of them do."""
        timer = asyncio.get_running_loop().call_later(channel.PULL_WAIT_S, self._end_rest)
        try:
            return await self.round()
        finally:
            timer.cancel()

    async def _rest_if_idle(self, plan_rest: PlanRest) -> float:
        now, drain = time.monotonic(), self.scheduler.drain
        idle = 0.0 if drain.is_active() else now - max(self.scheduler.active_at, drain.began)
        if not (self.exchange and (rest := await plan_rest(idle))):
            return 0.0
        self.is_resting, self._rest_began, self._rest_ends = True, now, time.monotonic() + rest
        self.ctx.home.resting.touch(mode=0o600)
        await remotely(self.exchange.space.close)  # its next statement connects again
        return rest

    def _end_rest(self) -> None:
        if self.is_resting:
            self.is_resting = False
            self.ctx.home.resting.unlink(missing_ok=True)
            self.scheduler.wake()

    async def refresh_membership(self) -> None:
        before, self.member = self.member, await self.ctx.tail.run(shared.membership)
        if before and (not self.member or self.member.space != before.space):
            self.close()

    def close(self) -> None:
        self._end_rest()
        exchange, self.exchange, self.is_online = self.exchange, None, False
        if exchange:
            exchange.space.close()

    async def _failed(self, error: Exception) -> float:
        """An outage may last for weeks, so it is recorded once. Its end is noticed within seconds."""
        self._end_rest()
        self.is_online, self._failures, self._failed_at = False, self._failures + 1, time.monotonic()
        # The first failure may only be a stale socket.
        if self._failures > 1 and self.scheduler.problems.get("sync") != describe(error):
            await self.scheduler.fail("sync", error)
            self.scheduler.end_snooze("sync")
        wait = min(0.1 * 2.0 ** min(self._failures - 1, 10), _LONGEST_WAIT_S)
        self._not_before = time.monotonic() + wait
        return wait

    def _connect(self, member: Membership) -> Exchange:
        space = connect(self.ctx.home, member.space, create=True)
        from memflow.sync.exchange import Exchange  # only once the extra is known to be there

        return Exchange(self.ctx.home, self.ctx.outbox, space)

    async def round(self) -> bool:
        """Pull, ingest and push. A forget is thus applied to what waits here before any of that leaves."""
        async with self._lock:
            began = time.monotonic()
            exchange = await self._pull()
            position = (await self.ctx.db.run(state.position)).seq
            pushed = await remotely(exchange.push, position)
        if is_done := pushed is Pushed.NOTHING:
            was_awaited, self.pulled_at = self.pulled_at < self.scheduler.drain.began, began
            if was_awaited:
                self.scheduler.wake()
        return is_done

    async def pull(self) -> None:
        async with self._lock:
            await self._pull()

    async def _pull(self) -> Exchange:
        if not self.member:
            raise SyncError("This home is in no space. `memflow sync join` joins one.")
        exchange = self.exchange = self.exchange or await remotely(self._connect, self.member)
        from memflow.sync.postgres import Gone

        try:
            while not await remotely(exchange.pull):
                self.scheduler.wake()
            await self.ingester.catch_up()
            if exchange.has_revisions:
                await remotely(exchange.pull_revisions)
                await self.ingester.catch_up()
        except Gone:
            self.close()
            raise
        await self.refresh_membership()
        if not self.is_online:
            self.is_online = True
            log.info("sync_online", events=exchange.head)
            self.scheduler.wake()
        return exchange

    def is_shared(self, decided: Sequence[AnyEvent]) -> bool:
        member = self.member
        return member is not None and any(
            sharing.travels(event) and member.covers(sharing.stream(event)) for event in decided
        )

    async def push_decided(self, decided: Sequence[AnyEvent], position: int, lease: str | None) -> Pushed:
        """The shared log takes them first, and they come back from there: no machine ever has to undo one."""
        async with self._lock:
            if self.exchange is None:
                await self._pull()
            assert self.exchange is not None
            pushed = await remotely(self.exchange.push, position, decided, lease)
            await self._pull()
        return pushed

    async def has_nothing_left(self) -> bool:
        """Whether all that was in either log when the drain began is in both."""
        member = await self.ctx.tail.run(shared.membership)
        return not member or (
            self.pulled_at >= self.scheduler.drain.began
            and self.is_online
            and not member.behind
            and not await self.ctx.tail.run(shared.count_unsent, member)
        )
