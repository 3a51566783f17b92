"""Trashes what a forget covers in events that it had not seen, and erases what has been in the trash long enough."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from anyio import to_thread

from memflow.client.trash import emptying, erased_at
from memflow.extraction.merge import Emit
from memflow.forgetting.preview import trashing
from memflow.forgetting.sweep import swept
from memflow.records.bodies import Remember, Repeat
from memflow.records.events import AnyEvent, Event
from memflow.records.removals import Erase, Forget, ForgetImported, Trash
from memflow.store.memory import trash
from memflow.store.memory.view import View
from memflow.store.memory.whole import whole_view
from memflow.store.outbox import log as outbox_log
from memflow.store.outbox import shared
from memflow.store.queue import state
from memflow.store.sqlite import Connection
from workers.loop import AGAIN, REST, Loop, log
from workers.record import Recorder

_EXPIRY_EVERY_S = 60.0


@dataclass
class Sweeper(Loop):
    recorder: Recorder
    _swept: int | None = None  # how far into the log
    _expired_at = float("-inf")  # by the monotonic clock

    async def step(self) -> float:
        if self._swept is None:
            self._swept = await self.ctx.db.run(state.get, "swept") or 0
        if (position := (await self.ctx.db.run(state.position)).seq) > self._swept:
            added, had_removals = await to_thread.run_sync(self._sweep, self._swept, position)
            if added:
                await to_thread.run_sync(self.ctx.outbox.append, added)
                log.info("swept", events=len(added))
            if had_removals:  # otherwise a restart only reads the same stretch again
                await self.ctx.db.commit_after(state.put, "swept", position)
            self._swept = position
            self.scheduler.wake()
            return AGAIN
        await self.scheduler.recover("sweep")
        return REST

    def _sweep(self, after: int, until: int) -> tuple[list[AnyEvent], bool]:
        added: list[AnyEvent] = []
        with self.ctx.reader.stores() as stores:
            due = list(_due(stores.outbox, after, until))
        for event, entry in due:
            with whole_view(self.ctx.reader, event.scope) as view:
                assert view.outbox
                if _was_restored(view, view.outbox, event):
                    continue
                name = entry.name if entry else event.seq
                is_pulled = bool(entry and entry.pulled)
                for plan in swept(view, event, _unseen(view, view.outbox, event, entry), is_pulled):
                    *safeguards, new = trashing(
                        plan, _reason(event), [name, plan.roots[0].id], event.body.roots
                    )
                    if isinstance(new.body, Trash) and not view.was_restored(new.body.name):
                        added += [*safeguards, new._replace(scope=view.scopes[plan.roots[0].scope])]
        return added, bool(due)

    async def expire(self) -> float:
        """Like any decision of the worker, it reaches a shared log first. So no restore there is missed."""
        now = time.monotonic()
        if now - self._expired_at >= _EXPIRY_EVERY_S or self._expired_at < self.scheduler.drain.began:
            if await self.ctx.db.run(self._expired):
                await self.recorder.record(self._erase_expired)
                log.info("trash_expired")
            self._expired_at = now
            await self.scheduler.recover("trash")
            self.scheduler.wake()
        return _EXPIRY_EVERY_S

    def _expired(self, db: Connection) -> list[Event[Trash]]:
        """By this machine's clock too, in case the clock of the one that trashed it was behind."""
        entries, now = trash.entries(db, self.ctx.log_reader), time.time()
        young = {
            entry.body.name for entry in entries if erased_at(entry) + max(0, entry.logged - entry.at) > now
        }
        return [entry for entry in entries if entry.body.name not in young]

    def _erase_expired(self, db: Connection, emit: Emit) -> None:
        for event in emptying(self._expired(db)):
            emit(event)

    async def is_done(self) -> bool:
        has_expired = self._expired_at >= self.scheduler.drain.began or "trash" in self.scheduler.problems
        return has_expired and self._swept == (await self.ctx.db.run(state.position)).seq


def _due(
    outbox: Connection, after: int, until: int
) -> Iterator[tuple[Event[Forget | Trash], shared.Envelope | None]]:
    """A removal is swept once for the events before it, and again when a pull brings earlier ones."""
    for event in _sweepable(outbox_log.removals(outbox, after)):
        if event.seq <= until and event.body.seen is not None and event.body.seen < event.seq - 1:
            yield event, None
    for entry in shared.removals_to_sweep(outbox, after, until) if outbox_log.is_shared(outbox) else ():
        yield from ((event, entry) for event in _sweepable(outbox_log.get(outbox, [entry.seq])))


def _sweepable(found: Sequence[AnyEvent]) -> list[Event[Forget | Trash]]:
    """An entry of the trash that names no roots takes only what it lists."""
    entries = [entry for entry in outbox_log.only(Trash, found) if entry.body.roots]
    return [*outbox_log.only(Forget, found), *entries]


def _unseen(
    view: View, outbox: Connection, event: Event[Forget | Trash], entry: shared.Envelope | None
) -> list[AnyEvent]:
    if entry:
        found = outbox_log.get(outbox, shared.unseen_by(outbox, entry, view.identities))
    elif isinstance(event.body, ForgetImported):
        stated: list[AnyEvent] = [
            *outbox_log.of_kind(outbox, Remember, 0),
            *outbox_log.of_kind(outbox, Repeat, 0),
        ]
        found = [
            other for other in stated if other.seq < event.seq and not (other.key or "").startswith("import:")
        ]
    else:
        found = outbox_log.get(outbox, range((event.body.seen or 0) + 1, event.seq))
    return [other for other in found if other.scope.user in view.identities]


def _was_restored(view: View, outbox: Connection, event: Event[Forget | Trash]) -> bool:
    """An entry that was emptied has left the trash too, and still covers what it had not seen."""
    body = event.body
    if not (isinstance(body, Trash) and view.was_restored(body.name)):
        return False
    return not any(later.body.roots == body.roots for later in outbox_log.of_kind(outbox, Erase, event.seq))


def _reason(event: Event[Forget | Trash]) -> str:
    return "undone" if isinstance(event.body, Trash) and event.body.reason == "undone" else "unseen"
