"""One session of a coding agent, as its hooks follow it. Each hook is a process of its own."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memflow.client.handle import Handle
from memflow.errors import MemflowError
from memflow.home.config import Settings
from memflow.home.files import read_hint, write_whole
from memflow.home.paths import Home, stamp
from memflow.home.repositories import callers_project
from memflow.records import checks
from memflow.records.digests import digest
from memflow.records.known_secrets import KnownSecrets
from memflow.records.scope import OWNER, Scope, workspace_of
from memflow.records.times import DAY
from memflow.transfer.sources import agent_words

if TYPE_CHECKING:
    from memflow.hooks.turns import Turns

_SOURCE = "From memflow, the user's long-term memory, which holds their earlier conversations with any agent."
_MOST_TOKENS = 2_000  # an agent writes a longer answer to a file, out of a forget's reach
_LOADING_MS = 400  # a new process that falls back on keywords has yet to load the ranking
_NEAR_BYTES = 1 << 17  # how far a message may lie from where the transcript ended as its hook ran
_STATE_KEPT_S = 90 * DAY
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


class _Briefed(NamedTuple):
    whole_ids: list[str]
    weighed_ids: list[str]


class _Handle(Handle):
    def settings(self) -> Settings:
        return self._limited

    @cached_property
    def _limited(self) -> Settings:
        given = super().settings()
        return given.replace(
            briefing_max_tokens=min(given.briefing_max_tokens, _MOST_TOKENS),
            prefetch_max_tokens=min(given.prefetch_max_tokens, _MOST_TOKENS),
            prefetch_timeout_ms=given.prefetch_timeout_ms + _LOADING_MS,
        )


class Session:
    """What one hook leaves for the next is a small file of ids, digests and offsets. It holds no text.

    Its `prompts` are the digest and id of each that awaits its reply, and `secrets` are spans of the transcript.
    """

    def __init__(
        self,
        agent: str,
        event: dict[str, Any],
        home: str | None = None,
        user: str = OWNER,
        workspace: str = "",
        project: str | None = None,
    ) -> None:
        self.agent, self._event = agent, event
        self.id = checks.name("session_id", event.get("session_id"))
        self.handle = _Handle(Home(home), lenient=True)
        self.secrets = KnownSecrets()
        self._file = self.handle.home.runtime / "sessions" / f"{agent}-{digest(user, self.id)}.json"
        self.state = read_hint(self._file)
        folder = self.state.setdefault("folder", self._text("cwd") or os.getcwd())  # the agent may cd later
        workspace = workspace or self._workspace(user, folder)
        self.scope = Scope(checks.name("user", user), checks.name("workspace", workspace))
        self.project = callers_project(project, folder)
        path = self._text("transcript_path")
        self.transcript = Path(path) if path and os.path.isfile(path) else None

    def _workspace(self, user: str, folder: str) -> str:
        source = self.handle.settings().workspace_from
        if source != "git":
            return workspace_of(source, folder)
        if "checkout" not in self.state:  # it takes a read, so it is looked up once
            from memflow.client.workspaces import own_workspace

            self.state["checkout"] = own_workspace(self.handle, user, workspace_of(source, folder))
        return str(self.state["checkout"])

    def _text(self, key: str) -> str:
        return value if isinstance(value := self._event.get(key), str) else ""

    def respond(self, tell_model: Callable[[str], None]) -> None:
        match self._event["hook_event_name"]:
            case "SessionStart":
                self._start(tell_model)
            case "UserPromptSubmit":
                self._prompt(tell_model)
            case "Stop":
                self._turns().finish(self._text("last_assistant_message"))
            case "Interrupt":
                self._turns().finish()
            case "SessionEnd":
                self._turns().end_session()

    def _start(self, tell_model: Callable[[str], None]) -> None:
        from memflow.client.briefing import briefing
        from memflow.client.health import problems
        from memflow.client.workspaces import note_checkouts

        note_checkouts(self.handle, self.scope)
        given = briefing(self.handle, self.scope, project=self.project, in_hermes=False)
        tell_model(given.text and f"{_SOURCE}\n\n{given.text}")
        self.state |= {"briefed": given.ids, "briefing": _Briefed(given.whole_ids, given.weighed_ids)}
        self.save()
        if self._text("source") in ("compact", "clear"):
            self._turns().note_compaction()
        self.handle.wake()  # so that it is warm by the first prompt
        for file in self._file.parent.glob("*.json"):
            if (found := stamp(file)) and time.time() - found[1] / 1e9 > _STATE_KEPT_S:
                file.unlink(missing_ok=True)
        if failing := problems(self.handle):
            raise MemflowError(f"Memory is degraded. {failing[0]} `memflow status` has details.")

    def _prompt(self, tell_model: Callable[[str], None]) -> None:
        """The prompt is stored now, since no hook may follow an interrupt or a kill."""
        own_words = agent_words.in_codex if self.agent == "codex" else agent_words.in_claude_code
        words = own_words(self._text("prompt"))
        self.state.pop("stopped", None)
        if not words or _COMMAND.match(words):  # only the transcript tells if a command reached the model
            self.note_secrets(words)
            self.save()
            return
        self.reread_secrets()
        self.note_secrets(words)
        self.secrets.start_turn(words)
        shown: list[str] = []
        try:
            text, shown = self._prefetch(self.secrets.hidden(words))
            tell_model(text and f"{_SOURCE}\n{text}")
        finally:
            self._turns().store_prompt(words, [*self.state.get("briefed", ()), *shown])
            self.save()

    def _prefetch(self, words: str) -> tuple[str, list[str]]:
        from memflow.client.prefetch import prefetch

        self.handle.silence.is_warm = True  # a worker that is up started with the session
        return prefetch(
            self.handle,
            self.scope,
            words,
            self.id,
            previous_id=self.state.get("previous", ""),
            briefing=_Briefed(*self.state["briefing"]) if "briefing" in self.state else None,
            project=self.project,
            in_hermes=False,
            meanwhile=self._turns,
        )

    def _turns(self) -> Turns:
        """The code that writes takes as long to load as half a search, so a prompt loads it during one."""
        from memflow.hooks.turns import Turns

        return Turns(self)

    def note_secrets(self, text: str) -> None:
        """A secret that was announced is hidden wherever it comes again. Only its offset is written down."""
        (known := KnownSecrets()).hear("user", text)
        if known.has_announced():
            end = self.transcript.stat().st_size if self.transcript else 0
            reach = _NEAR_BYTES + len(json.dumps(text))
            self.state.setdefault("secrets", []).append([max(0, end - reach), end + reach])

    def reread_secrets(self) -> None:
        if not (self.transcript and "secrets" in self.state):
            return
        from memflow.hooks.transcripts import turns_between

        for start, stop in self.state["secrets"]:
            for turn in turns_between(self.agent, self.transcript, start, stop):
                for line in (*turn.said, *turn.answers):
                    self.secrets.hear("earlier", line.text)

    def save(self) -> None:
        self.handle.home.create()
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        write_whole(self._file, json.dumps(self.state), durable=False)
