"""What every loop is given: the open home, and the scheduler that wakes, snoozes and stops it."""

from __future__ import annotations

import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import anyio
import structlog

from memflow.errors import StoreDamaged, StoreError, describe
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.failures import Outage
from memflow.store.connections import Database
from memflow.store.outbox.write import Outbox
from memflow.store.queue import state
from memflow.store.reader import Reader
from memflow.store.sqlite import Connection

log = structlog.get_logger()
AGAIN, REST = 0.0, 10.0
_DRAIN_S = 1.5  # a client that drains asks again within this time
_GIVE_WAY_S = 0.05  # bounded, so that a stream of recalls cannot starve the work
# One round of a loop. It returns the seconds until the next; a wake-up cuts them short.
Step = Callable[[], Awaitable[float]]


@dataclass(frozen=True)
class Context:
    """A change to any of these restarts the loops."""

    home: Home
    settings: Settings
    llm_name: str | None
    foreground: bool
    db: Database  # writes memory.db
    tail: Database  # reads the log
    log_reader: Connection  # reads the log too, for store functions that run on the thread of `db`
    outbox: Outbox
    reader: Reader  # reads both, on any thread


@dataclass
class Loop:
    """A loop alone changes its own attributes. Those that it reads of other loops are its further fields."""

    ctx: Context
    scheduler: Scheduler


class Successor(NamedTuple):
    """The process that takes over from this one."""

    python: str
    env: dict[str, str]


class _Snooze(NamedTuple):
    until: float  # as stored
    ends: float  # by the monotonic clock, which never steps back
    asked: bool  # the server named the delay, with Retry-After

    @classmethod
    def of(cls, until: float, asked: bool) -> _Snooze:
        left = until - time.time()
        return cls(until, time.monotonic() + (left if asked else min(left, state.LONGEST_BACKOFF_S)), asked)


class Gate:
    """Background work pauses while a recall is being served, since both need the GIL."""

    def __init__(self) -> None:
        self._serving = 0
        self._free, self._freed = threading.Event(), anyio.Event()
        self._free.set()

    @contextmanager
    def serving(self) -> Iterator[None]:
        self._serving += 1
        self._free.clear()
        try:
            yield
        finally:
            self._serving -= 1
            if not self._serving:
                self._free.set()
                self._freed.set()
                self._freed = anyio.Event()

    def give_way(self) -> None:
        """For a thread, between two items."""
        if self._serving:
            self._free.wait(_GIVE_WAY_S)

    async def wait(self) -> None:
        """For a loop, before a step."""
        if self._serving:
            with anyio.move_on_after(_GIVE_WAY_S):
                await self._freed.wait()


class Drain:
    """Whether a client is waiting for all work to end, so that no loop may put any off."""

    began = _until = float("-inf")  # by the monotonic clock
    _flushed_at = 0.0

    def flush(self) -> None:
        """Jobs that are queued by now need not wait for a full batch."""
        self._flushed_at = time.time()

    def ask(self, *, first: bool = False) -> None:
        self.flush()
        self._until = time.monotonic() + _DRAIN_S
        if first:
            self.began = time.monotonic()

    def is_flushed(self, queued: float) -> bool:
        """A time in the future means that the clock has stepped back, and the job would wait for it."""
        return queued <= self._flushed_at <= time.time() or queued > time.time()

    def is_active(self) -> bool:
        return time.monotonic() < self._until


class Scheduler:
    def __init__(self, db: Database) -> None:
        self.drain, self.gate = Drain(), Gate()
        self.active_at = time.monotonic()
        self.problems: dict[str, str] = {}  # the last error of each part that has not yet recovered
        self.stopping = anyio.Event()
        self.outcome = "stop"  # or idle, restart or repair
        self.successor: Successor | None = None
        self._db, self._woken = db, anyio.Event()
        self._snoozes: dict[str, _Snooze] = {}

    def wake(self) -> None:
        self._woken.set()
        self._woken = anyio.Event()

    def worked(self, *, wake: bool = True) -> None:
        self.active_at = time.monotonic()
        if wake:
            self.wake()

    async def rest(self, seconds: float, since: anyio.Event | None = None) -> None:
        with anyio.move_on_after(seconds):
            await (since or self._woken).wait()

    def stop(self, outcome: str, successor: Successor | None = None) -> None:
        if not self.stopping.is_set() or (outcome == "stop" and not successor):
            log.info("stopping", outcome=outcome, replaced=successor is not None)
            self.outcome, self.successor = outcome, successor
            self.stopping.set()

    async def run(self, part: str, step: Step, after: anyio.Event | None) -> None:
        """A failure snoozes its own part of the worker and no other."""
        if after:
            await after.wait()
        while True:
            await self.gate.wait()
            woken = self._woken  # taken first, so that a wake-up during the step is not missed
            if not (pause := self.snoozed(part)):
                try:
                    pause = await step()
                except Exception as error:  # noqa: BLE001 - the job boundary: recorded, shown and retried
                    await self.fail(part, error)
            await self.rest(pause, woken)

    def snoozed(self, part: str) -> float:
        return max(0.0, self._snoozes[part].ends - time.monotonic()) if part in self._snoozes else 0.0

    def end_snooze(self, part: str) -> None:
        self._snoozes.pop(part, None)

    async def load_failures(self) -> None:
        failures = await self._db.run(state.failures)
        self._snoozes = {part: _Snooze.of(failure.until, failure.asked) for part, failure in failures.items()}
        self.problems = {part: failure.error for part, failure in failures.items()}

    async def fail(self, part: str, error: Exception) -> None:
        self.problems[part] = message = describe(error)
        asked = error.asked_s if isinstance(error, Outage) else None
        if isinstance(error, StoreDamaged) and str(self._db.path) in message:
            self.stop("repair")
        try:
            until = await self._db.commit_after(state.snooze, part, message, asked)
        except StoreError as unrecorded:  # the disk is full: `status` asks for `problems` over the socket
            until = time.time() + max(2.0, asked or 0)
            log.error("failure_not_recorded", part=part, error=describe(unrecorded))
        self._snoozes[part] = _Snooze.of(until, bool(asked))
        log.warning("snoozed", part=part, seconds=round(until - time.time(), 1), error=message)
        self.wake()

    async def recover(self, part: str) -> None:
        if part in self.problems and not (self.snoozed(part) and self._snoozes[part].asked):
            waited = self._snoozes[part].until if part in self._snoozes else 0.0
            await self._db.commit_after(state.recover, part, waited)
            self.problems.pop(part, None)
            self._snoozes.pop(part, None)
            log.info("recovered", part=part)
            self.wake()
