"""Watches Hermes' state.db and notes for what it takes back with no word to a provider."""

from __future__ import annotations

import time
from contextlib import closing
from pathlib import Path

from anyio import to_thread

from memflow.client.handle import Handle
from memflow.client.undone import databases, take_back_all
from memflow.home.paths import Stamp, stamp
from workers.worker import Worker

_EVERY_S = 10.0
_SETTLED_NS = 5 * 10**9


class UndoWatcher:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._read: list[Stamp] = []  # the files as they stood when all that they held was read
        self._taken: dict[tuple[Path, str], int] = {}  # how many undone rows each session had
        self._not_before = 0.0

    async def step(self) -> float:
        profile, started = self._worker.home.profile, time.monotonic()
        paths = databases(profile) if profile else []
        files = [stamp(f"{path}{side}") for path in paths for side in ("", "-wal")]
        files += [stamp(profile / "memories")] if profile else []
        stamps: list[Stamp] = [one for one in files if one and one[2]]  # reading makes an empty WAL
        if stamps != self._read and started >= self._not_before:
            # A commit shows a moment after its file has changed, so a fresh change is read once more.
            is_settled = all(abs(time.time_ns() - one[1]) > _SETTLED_NS for one in stamps if one)
            await to_thread.run_sync(self._take_back)
            self._read = stamps if is_settled else []
            self._not_before = started + max(_EVERY_S, 100 * (time.monotonic() - started))
        await self._worker.recover("undo")
        return _EVERY_S

    def _take_back(self) -> None:
        with closing(Handle(self._worker.home, lenient=True)) as handle:
            take_back_all(handle, self._taken)
