"""Notices what no client announces: appends, changed settings, replaced stores, an upgrade, idleness, undos."""

from __future__ import annotations

import os
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio import to_thread

import memflow
from memflow.client.handle import Handle
from memflow.client.undone import databases, take_back_all
from memflow.home import config
from memflow.home.paths import Home, Stamp, identity, stamp
from workers.backlog import Backlog
from workers.loop import Loop, Successor, log
from workers.sync import Syncer

_TICK_S, _UNDO_EVERY_S = 0.25, 10.0
_SETTLED_NS = 5 * 10**9
_CODE = stamp(memflow.__file__)  # every install rewrites this file, and every release changes it


def settings_stamps(home: Home) -> list[Stamp]:
    hermes = [home.profile / "config.yaml"] if home.profile else []
    return [stamp(path) for path in (home.config, home.dotenv, home.hermes_link, *hermes)]


@dataclass
class Watcher(Loop):
    syncer: Syncer
    backlog: Backlog
    # Both are from before the settings were read, so that no change is missed.
    _lock: int | None  # the identity of the lock file
    _settings: list[Stamp]

    def __post_init__(self) -> None:
        self._stores, self._not_idle_before = self._stores_now(), 0.0

    def _stores_now(self) -> list[int | None]:
        return list(map(identity, (self.ctx.home.memory, self.ctx.home.outbox, self.ctx.home.runtime)))

    def stores_replaced(self) -> bool:
        return self._stores != self._stores_now()

    async def run(self) -> None:
        home, appended = self.ctx.home, None
        while True:
            now = [stamp(path) for path in (home.outbox, f"{home.outbox}-wal", home.spool)]
            if now != appended:
                appended = now
                self.scheduler.wake()
            self.check_files()
            await self._leave_if_idle()
            await anyio.sleep(_TICK_S)

    def check_files(self) -> None:
        if identity(self.ctx.home.worker_lock) != self._lock:
            self.scheduler.stop("stop")  # the home was deleted, so another worker could start
        elif self.ctx.home.suspect.exists():
            self.scheduler.stop("repair")
        elif self.stores_replaced():
            self.scheduler.stop("restart")
        elif (code := stamp(memflow.__file__)) != _CODE:
            if code and time.time_ns() - os.stat(memflow.__file__).st_ctime_ns > 2e9:  # let the install end
                self.scheduler.stop("stop", Successor(sys.executable, dict(os.environ)))
        elif (now := settings_stamps(self.ctx.home)) != self._settings:
            self._settings = now
            settings, faults = config.load_valid(self.ctx.home)
            if faults and vars(settings) == vars(self.ctx.settings):
                log.warning("settings_ignored", faults=len(faults))  # `status` names them
            else:
                self.scheduler.stop("restart")

    async def _leave_if_idle(self) -> None:
        limit, now = self.ctx.settings.worker_idle_exit_s, time.monotonic()
        # In a space it stays, since nothing else would fetch another machine's forget.
        if self.ctx.foreground or self.syncer.member or not limit:
            return
        if now < max(self.scheduler.active_at + limit, self._not_idle_before):
            return
        self.scheduler.drain.ask()  # a short batch would otherwise wait for the next start
        self.scheduler.wake()
        if await self.backlog.is_done():
            self.scheduler.stop("idle")
        else:
            self._not_idle_before = time.monotonic() + min(limit, 2)


@dataclass
class UndoWatcher(Loop):
    """Reads Hermes' state.db and notes for the undos and deletions of which no hook tells a provider."""

    _not_before = 0.0

    def __post_init__(self) -> None:
        self._read: list[Stamp] = []  # the files' stamps when they were last read in full
        self._taken: dict[tuple[Path, str], int] = {}  # how many undone rows each session had

    async def step(self) -> float:
        profile, started = self.ctx.home.profile, time.monotonic()
        paths = databases(profile) if profile else []
        files = [stamp(f"{path}{side}") for path in paths for side in ("", "-wal")]
        files += [stamp(profile / "memories")] if profile else []
        stamps: list[Stamp] = [file for file in files if file and file[2]]  # reading makes an empty WAL
        if stamps != self._read and started >= self._not_before:
            # A commit shows a moment after its file has changed, so a fresh change is read once more.
            is_settled = all(abs(time.time_ns() - file[1]) > _SETTLED_NS for file in stamps if file)
            await to_thread.run_sync(self._take_back)
            self._read = stamps if is_settled else []
            self._not_before = started + max(_UNDO_EVERY_S, 100 * (time.monotonic() - started))
        await self.scheduler.recover("undo")
        return _UNDO_EVERY_S

    def _take_back(self) -> None:
        with closing(Handle(self.ctx.home, lenient=True)) as handle:
            take_back_all(handle, self._taken)
