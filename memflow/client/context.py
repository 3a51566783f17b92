"""What memory has put before the model in one conversation with any agent, so that nothing is shown twice."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from memflow.client.handle import Handle
from memflow.records.scope import Scope

if TYPE_CHECKING:
    from memflow.recall.briefing import Briefing

_REMEMBERED_IDS = 2_000


class Context:
    """Recall is imported at its first use, which keeps the agent's start-up short."""

    def __init__(self, handle: Handle, project: str | None = None, *, in_hermes: bool = False) -> None:
        self._handle, self._project, self._in_hermes = handle, project, in_hermes
        self._briefing: Briefing | None = None
        self._shown: list[str] = []
        self._previous = ""

    @property
    def briefed(self) -> list[str]:
        return self._briefing.ids if self._briefing else []

    def briefing(self, scope: Scope, *, has_tools: bool) -> str:
        """Fixed for the session, so that the prompt cache holds. Only a forget changes it."""
        from memflow.client.briefing import briefing, refreshed

        if self._briefing:
            self._briefing = refreshed(self._handle, scope, self._briefing)
        else:
            self._briefing = briefing(self._handle, scope, project=self._project, in_hermes=self._in_hermes)
        if has_tools:
            return self._briefing.text
        return self._briefing._replace(note="").text  # the note names a tool

    def prefetch(
        self, scope: Scope, session: str, message: str, *, has_tools: bool = True, grace_s: float = 0.0
    ) -> tuple[str, list[str]]:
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
            has_tools=has_tools,
            grace_s=grace_s,
            project=self._project,
            in_hermes=self._in_hermes,
        )
        self.add(ids)
        return text, ids

    def add(self, ids: Iterable[str]) -> None:
        self._shown = [*self._shown, *ids][-_REMEMBERED_IDS:]

    def compressed(self) -> None:
        """The system prompt outlives a compression. What came with a message does not."""
        self._shown = []
