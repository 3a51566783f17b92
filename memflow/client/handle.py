"""A process's hold on one home: its settings, its outbox, a reader, and the way to its worker."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from memflow.errors import MemflowError, logger
from memflow.home import config
from memflow.home.config import Settings
from memflow.home.locks import is_held
from memflow.home.paths import Home
from memflow.home.zone import zone_name
from memflow.ipc.channel import Call, Message, Unreachable, await_pull
from memflow.ipc.launch import Launcher
from memflow.ipc.silence import Silence
from memflow.records import times
from memflow.records.checks import OVERLAID
from memflow.records.scope import Scope

if TYPE_CHECKING:
    from memflow.records.events import AnyEvent
    from memflow.records.public import Row
    from memflow.records.query import Likeness, Query
    from memflow.store.outbox.write import Outbox
    from memflow.store.reader import Reader

_ANSWER_S = 3.0  # for the search itself, once the worker has its models


class Handle:
    """Safe to share between threads and between scopes. Opens nothing until it is used."""

    def __init__(self, home: Home, launcher: Launcher | None = None, *, lenient: bool = False) -> None:
        """With `lenient` the last good settings hold, so that a typo never stops a chat's memory."""
        self.home, self._lenient = home, lenient
        self.launcher = launcher or Launcher(home)
        self.silence = Silence()

    @cached_property
    def outbox(self) -> Outbox:
        from memflow.store.outbox.write import Outbox  # a hook asks the worker before it loads this

        shared: Outbox = vars(self).setdefault("outbox", Outbox(self.home))  # two threads may come at once
        return shared

    @cached_property
    def reader(self) -> Reader:
        from memflow.store.reader import Reader  # capture needs none of what this loads

        return Reader(self.home, await_pull)

    def settings(self) -> Settings:
        return config.load_valid(self.home)[0] if self._lenient else config.load(self.home)

    def zone(self) -> times.Zone:
        return times.zone(zone_name(self.home, self.settings()))

    def append(self, events: Sequence[AnyEvent]) -> None:
        if events:
            self.outbox.append(events)
            self.nudge()

    def capture(self, event: AnyEvent) -> None:
        """For a hook, which cannot wait: an event that cannot go into the log now is spooled."""
        self.outbox.capture(event)
        self.nudge()

    def nudge(self) -> None:
        if self.launcher.needs_nudge():
            self.wake()

    def wake(self) -> None:
        """What was appended is safe whether or not a worker starts, so this never raises. `status` tells."""
        try:
            self.launcher.wake(config.load_valid(self.home)[0])
        except MemflowError as error:
            logger.warning("memflow: %s", error)

    def search(self, scope: Scope, query: Query, settings: Settings, wait: float, rerank: bool) -> list[Row]:
        """Through the worker, which gets `wait` seconds to start. Failing that, by keyword, here."""
        from memflow.records.public import Row

        await_pull(self.home)
        if (query.mode != "fts" and settings.embedding_provider != "none") or rerank:
            reply = self._ask(scope, query, settings, wait, rerank)
            if reply and "rows" in reply:
                return [Row(**row) for row in reply["rows"]]
        from memflow.recall.search import search  # the ranking is loaded only by those who fall back on it

        with self.reader.view(scope) as view:
            return search(view, query)

    def nearest(
        self, scope: Scope, texts: Sequence[str], most: int, wait: float
    ) -> dict[str, list[Likeness]]:
        """The passages nearest to each text. None are, where no worker can embed them in time."""
        from memflow.records.query import Likeness, Query

        settings, reply = self.settings(), None
        if texts and settings.embedding_provider != "none":
            reply = self._ask(scope, Query("", time.time(), most), settings, wait, False, nearest=texts)
        found = reply.get("nearest", ()) if reply else ()
        return {text: [Likeness(*hit) for hit in hits] for text, hits in zip(texts, found, strict=False)}

    def _ask(
        self, scope: Scope, query: Query, settings: Settings, wait: float, rerank: bool, **more: object
    ) -> Message | None:
        until = time.monotonic() + wait
        fields = {"query": query._asdict(), "scope": scope, "depth": OVERLAID, "rerank": rerank, **more}
        while (left := until - time.monotonic()) > 0 and self.home.outbox.exists():
            if self.silence.is_frozen():
                return None
            if reply := self.launcher.ask("recall", settings, left + _ANSWER_S, wait=left, **fields):
                return reply
            if time.monotonic() > until + _ANSWER_S:
                self._listen_for_life()
            if not is_held(self.home.worker_lock):
                self.wake()
                if not self.launcher.is_starting():
                    break
            time.sleep(0.02)
        return None

    def _listen_for_life(self) -> None:
        """After a call that timed out, so that the next need not wait if the worker is frozen."""
        with suppress(Unreachable):  # no worker is not a frozen worker
            self.silence.unanswered(Call(self.home, {"op": "ping"}, 0.01), _ANSWER_S)

    def close(self) -> None:
        self.silence.close()
        self.reader.close()
        self.outbox.close()
