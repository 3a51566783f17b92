"""What memory has put before the model in one chat: the briefing, prefetches and tool results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from hermes_provider.warm_up import WarmUp
from memflow.client.handle import Handle
from memflow.records.scope import Scope

if TYPE_CHECKING:
    from memflow.recall.briefing import Briefing

_REMEMBERED_IDS = 2_000


class Context:
    """Its modules are imported at their first use or in the background, which keeps Hermes' start-up short."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._briefing: Briefing | None = None
        self._shown: list[str] = []
        self._previous = ""
        self._warm_up: WarmUp | None = None

    @property
    def briefed(self) -> list[str]:
        return self._briefing.ids if self._briefing else []

    def warm_up(self, scope: Scope) -> None:
        self._warm_up = WarmUp(self._handle, scope)

    def await_warm_up(self) -> None:
        if self._warm_up:
            self._warm_up.wait()

    def briefing(self, scope: Scope, *, has_tools: bool) -> str:
        """Fixed for the session, so that the prompt cache holds. Only a forget changes it."""
        from memflow.client.briefing import briefing, refreshed

        given = self._briefing
        self._briefing = refreshed(self._handle, scope, given) if given else briefing(self._handle, scope)
        if self._warm_up:
            self._warm_up.begin()
        return (
            self._briefing if has_tools else self._briefing._replace(note="")
        ).text  # the note names a tool

    def prefetch(self, scope: Scope, session: str, message: str) -> tuple[str, list[str]]:
        self.await_warm_up()
        from memflow.client.prefetch import prefetch

        previous, self._previous = self._previous, message
        text, ids = prefetch(
            self._handle,
            scope,
            message,
            session,
            shown=self._shown,
            previous=previous,
            briefing=self._briefing,
        )
        self.add(ids)
        return text, ids

    def add(self, ids: Iterable[str]) -> None:
        self._shown = [*self._shown, *ids][-_REMEMBERED_IDS:]

    def compressed(self) -> None:
        """The system prompt outlives a compression. What came with a message does not."""
        self._shown = []
