"""Moves to the multilingual embedder when much of recent memory is not in English."""

from __future__ import annotations

import time
from dataclasses import dataclass

import anyio
from anyio import to_thread

from memflow.errors import MemflowError, describe
from memflow.home import config
from memflow.models import language
from memflow.models.load import load_embedder
from memflow.models.recipes import MULTILINGUAL
from memflow.records.times import DAY
from memflow.store.queue import state
from workers.embed import Embedding
from workers.loop import REST, Loop, log

_FOREIGN_ROWS = 20  # a few pasted lines start no download
_EVERY_S = 60.0
_RETRY_S, _ANNOUNCED_S = DAY, 7 * DAY


@dataclass
class LanguageFollower(Loop):
    """It changes `embedding_model` as a user would, and leaves a note in the state for `status`."""

    embedding: Embedding
    _checked_at, _checked_position = float("-inf"), -1

    async def step(self) -> float:
        db, settings = self.ctx.db, self.ctx.settings
        noted = await db.run(state.get, "language") or {}
        age = abs(time.time() - noted.get("at", 0))
        if language.is_chosen(settings):
            is_news = noted.get("moved") and settings.embedder_name == MULTILINGUAL and age < _ANNOUNCED_S
            if noted and not is_news:
                await db.commit_after(state.put, "language", None)
        elif (age >= _RETRY_S or noted.get("moved")) and self.embedding.embedder and await self._is_due():
            if share := await to_thread.run_sync(self._foreign_share):
                await self._move(f"{share:.0%} of the latest memories are not in English")
            elif noted:
                await db.commit_after(state.put, "language", None)
        await self.scheduler.recover("language")
        return REST

    async def _is_due(self) -> bool:
        position, now = (await self.ctx.db.run(state.position)).seq, time.monotonic()
        was_recent = self._checked_at > max(now - _EVERY_S, self.scheduler.drain.began)
        if was_recent or position == self._checked_position:
            return False
        self._checked_at, self._checked_position = now, position
        return True

    def _foreign_share(self) -> float:
        with self.ctx.reader.stores() as stores:
            return language.foreign_share(stores.db, _FOREIGN_ROWS)

    async def _move(self, why: str) -> None:
        """A failure is a note and no problem: memory works as well as it did."""
        async with anyio.create_task_group() as group:
            group.start_soon(self._stay_awake)
            obstacle = await to_thread.run_sync(self._fetch, abandon_on_cancel=True)
            group.cancel_scope.cancel()
        # No await comes between the new setting and its note, as the setting restarts the loops.
        if obstacle := obstacle or self._save():
            note = f"{why}, but the embedder knows only English. {obstacle} `memflow embedder multilingual` changes it."
        else:
            note = (
                f"{why}, so memflow moved to the multilingual embedder. `memflow embedder default` goes back."
            )
        log.info("embedder_stays" if obstacle else "embedder_moved", obstacle=obstacle)
        noted = {"at": time.time(), "moved": not obstacle, "note": note}
        await self.ctx.db.commit_after(state.put, "language", noted)

    def _fetch(self) -> str | None:
        """Download and try the model. Returns what prevents that."""
        from memflow.models.download import CACHE

        if too_small := language.why_too_small(CACHE):
            return too_small
        try:
            load_embedder(self.ctx.home, self.ctx.settings.replace(embedding_model=MULTILINGUAL)).embed(["?"])
        except MemflowError as error:
            cause = type(error.__cause__ or error).__name__
            return f"The multilingual one could not be fetched ({cause}), and is tried again in a day."
        return None

    def _save(self) -> str | None:
        try:
            if language.is_chosen(config.load(self.ctx.home)):
                return "Its settings have just changed."
            config.save(self.ctx.home, {"embedding_model": MULTILINGUAL})
        except (MemflowError, OSError) as error:
            return f"The settings cannot be changed. {describe(error)}"
        return None

    async def _stay_awake(self) -> None:
        """An idle exit would cut a slow download short."""
        while True:
            self.scheduler.worked(wake=False)
            await anyio.sleep(1)
