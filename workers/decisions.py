"""Appends what the other loops decide to the log."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import anyio

from memflow.ingest.apply import Ingest
from memflow.records.events import AnyEvent
from memflow.store import sqlite
from memflow.store.outbox.editor import LogEditor
from memflow.store.queue import state
from memflow.store.sqlite import Connection
from workers.ingest import Ingester
from workers.leases import Leases
from workers.loop import Context

_FAR = 2**53
# Reads memory.db, and hands each event that it decides on to the second argument.
Decide = Callable[[Connection, Callable[[AnyEvent], None]], object]


@dataclass
class Decisions:
    ctx: Context
    ingester: Ingester
    leases: Leases
    _deciding: anyio.Lock = field(default_factory=anyio.Lock)

    async def record(self, decide: Decide) -> None:
        """Append what `decide` emits, and wait until it is ingested. A forget or an edit meanwhile reruns it."""
        async with self._deciding:
            while True:
                await self.ingester.catch_up()
                decided, position = await self.ctx.db.run(self._dry_run, decide)
                if not decided or await self.leases.append(decided, position):
                    return await self.ingester.catch_up()

    def _dry_run(self, db: Connection, decide: Decide) -> tuple[list[AnyEvent], int]:
        """Each event is applied as it is decided, so that the next can build on it. All is then undone."""
        editor = LogEditor(self.ctx.log_reader, None)
        ingest = Ingest(db, editor, self.ctx.settings)
        decided: list[AnyEvent] = []
        position = state.position(db).seq
        # Such an event must not get the number of an event that is pulled from a shared log.
        past_the_end = _FAR if editor.is_shared else position

        def emit(event: AnyEvent) -> None:
            if ingest.is_void(event):
                return
            decided.append(event)
            ingest.apply(event._replace(seq=past_the_end + len(decided)))
            while editor.unlogged:
                emit(editor.unlogged.pop(0))

        with sqlite.transaction(db, commit=False):
            decide(db, emit)
        return decided, position
