"""Notices what no client announces: appends, changed settings, replaced stores, an upgrade, idleness."""

from __future__ import annotations

import os
import sys
import time

import anyio

import memflow
from memflow.home import config
from memflow.home.paths import Home, Stamp, identity, stamp
from workers.worker import Successor, Worker, log

_TICK_S = 0.25
_CODE = stamp(memflow.__file__)  # every install rewrites this file, and every release changes it


class Watcher:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._inputs = [home.config, home.dotenv, home.hermes_link]
        self._inputs += [home.profile / "config.yaml"] if home.profile else []
        self._settings = self._settings_now()
        self._lock = identity(home.worker_lock)
        self._stores: list[int | None] = []

    def _settings_now(self) -> list[Stamp]:
        return [stamp(path) for path in self._inputs]

    def _stores_now(self) -> list[int | None]:
        return [identity(path) for path in (self._home.memory, self._home.outbox, self._home.runtime)]

    def stores_replaced(self) -> bool:
        return self._stores != self._stores_now()

    async def run(self, worker: Worker) -> None:
        self._stores = self._stores_now()
        worker.check_files = lambda: self._check(worker)
        appended = None
        while True:
            now = [stamp(path) for path in (self._home.outbox, f"{self._home.outbox}-wal", self._home.spool)]
            if now != appended:
                appended = now
                worker.wake()
            self._check(worker)
            await self._leave_if_idle(worker)
            await anyio.sleep(_TICK_S)

    def _check(self, worker: Worker) -> None:
        if identity(self._home.worker_lock) != self._lock:
            worker.stop("stop")  # the home is gone, and with it the lock that made this the only worker
        elif self._home.suspect.exists():
            worker.stop("repair")
        elif self.stores_replaced():
            worker.stop("restart")
        elif (code := stamp(memflow.__file__)) != _CODE:
            if code and time.time_ns() - os.stat(memflow.__file__).st_ctime_ns > 2e9:  # let the install end
                worker.stop("stop", Successor(sys.executable, dict(os.environ)))
        elif (now := self._settings_now()) != self._settings:
            self._settings = now
            settings, faults = config.load_valid(self._home)
            if faults and vars(settings) == vars(worker.settings):
                log.warning("settings_ignored", faults=len(faults))  # `status` names them
            else:
                worker.stop("restart")

    async def _leave_if_idle(self, worker: Worker) -> None:
        limit = worker.settings.worker_idle_exit_s
        # In a space it stays, since nothing else would fetch another machine's forget.
        if worker.foreground or worker.is_shared or not limit or time.monotonic() - worker.active_at < limit:
            return
        worker.flush()  # a short batch would otherwise wait for the next start
        worker.wake()
        if await worker.is_done():
            worker.stop("idle")
        else:
            worker.active_at = time.monotonic() - max(0.0, limit - 2)
