"""One session of a coding agent, as its hooks follow it. Each hook is a process of its own."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memflow.client.capture import Recorder
from memflow.client.handle import Handle
from memflow.errors import MemflowError
from memflow.hermes import transcript
from memflow.home.config import Settings
from memflow.home.files import read_hint, write_whole
from memflow.home.paths import Home, stamp
from memflow.home.repositories import callers_project
from memflow.records import checks, events
from memflow.records.bodies import Body, Boundary, Message, Turn
from memflow.records.removals import Trash
from memflow.records.repeats import Repeats
from memflow.records.scope import OWNER, Scope, workspace_of
from memflow.records.times import DAY
from memflow.store import sqlite
from memflow.store.outbox import log
from memflow.transfer.sources import agent_words

if TYPE_CHECKING:
    from memflow.transfer.sources.agent_logs import AgentTurn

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
        self._agent, self._event = agent, event
        self._id = checks.name("session_id", event.get("session_id"))
        self._handle = _Handle(Home(home), lenient=True)
        self._recorder = Recorder(self._handle)
        self._file = self._handle.home.runtime / "sessions" / f"{agent}-{events.digest(user, self._id)}.json"
        self._state = read_hint(self._file)
        folder = self._state.setdefault("folder", self._text("cwd") or os.getcwd())  # the agent may cd later
        workspace = workspace or self._workspace(user, folder)
        self._scope = Scope(checks.name("user", user), checks.name("workspace", workspace))
        self._project = callers_project(project, folder)
        path = self._text("transcript_path")
        self._transcript = Path(path) if path and os.path.isfile(path) else None

    def _workspace(self, user: str, folder: str) -> str:
        source = self._handle.settings().workspace_from
        if source != "git":
            return workspace_of(source, folder)
        if "checkout" not in self._state:  # it takes a read, so it is looked up once
            from memflow.client.workspaces import own_workspace

            self._state["checkout"] = own_workspace(self._handle, user, workspace_of(source, folder))
        return str(self._state["checkout"])

    def _text(self, key: str) -> str:
        return transcript.text_of(self._event.get(key))

    def handle(self, tell_model: Callable[[str], None]) -> None:
        match self._event["hook_event_name"]:
            case "SessionStart":
                self._start(tell_model)
            case "UserPromptSubmit":
                self._prompt(tell_model)
            case "Stop":
                self._finish_turns(self._text("last_assistant_message"))
            case "Interrupt":
                self._finish_turns()
            case "SessionEnd":
                self._finish_turns()
                self._append(Boundary("end"))

    def _start(self, tell_model: Callable[[str], None]) -> None:
        from memflow.client.briefing import briefing
        from memflow.client.health import problems
        from memflow.client.workspaces import note_checkouts

        note_checkouts(self._handle, self._scope)
        given = briefing(self._handle, self._scope, project=self._project)
        tell_model(given.text and f"{_SOURCE}\n\n{given.text}")
        self._state |= {"briefed": given.ids, "briefing": _Briefed(given.whole_ids, given.weighed_ids)}
        self._save()
        if self._text("source") in ("compact", "clear"):
            self._append(Boundary("compression", clears_context=True))
        self._handle.wake()  # so that it is warm by the first prompt
        for file in self._file.parent.glob("*.json"):
            if (found := stamp(file)) and time.time() - found[1] / 1e9 > _STATE_KEPT_S:
                file.unlink(missing_ok=True)
        if failing := problems(self._handle):
            raise MemflowError(f"Memory is degraded. {failing[0]} `memflow status` has details.")

    def _prompt(self, tell_model: Callable[[str], None]) -> None:
        """The prompt is stored now, since no hook may follow an interrupt or a kill."""
        own_words = agent_words.in_codex if self._agent == "codex" else agent_words.in_claude_code
        words = own_words(self._text("prompt"))
        self._state.pop("stopped", None)
        if not words or _COMMAND.match(words):  # only the transcript tells if a command reached the model
            self._note_secrets(words)
            self._save()
            return
        self._reread_secrets()
        self._note_secrets(words)
        self._recorder.start_turn(words)
        shown: list[str] = []
        try:
            text, shown = self._prefetch(self._recorder.repeats.hidden(words))
            tell_model(text and f"{_SOURCE}\n{text}")
        finally:
            waiting = self._state.setdefault("prompts", [])
            for message in map(self._recorder.repeats.without, self._recorder.turn_messages([words], (), "")):
                if not waiting or waiting[-1][0] != message.digest:  # else it is a failed prompt, sent again
                    self._store([message], shown=[*self._state.get("briefed", ()), *shown])
                    waiting.append([message.digest, message.id])
                    self._state["previous"] = message.id
            self._save()

    def _prefetch(self, words: str) -> tuple[str, list[str]]:
        from memflow.client.prefetch import prefetch

        briefing = _Briefed(*self._state["briefing"]) if "briefing" in self._state else None
        self._handle.silence.is_warm = True  # a worker that is up started with the session
        previous = ""  # only the search reads it. The log is quicker to open than a view
        if "previous" in self._state and (path := self._handle.home.outbox).exists():
            with sqlite.translated(path), closing(sqlite.open_reader(path)) as db:
                previous = log.recent_text(db, self._id, self._state["previous"])
        return prefetch(
            self._handle,
            self._scope,
            words,
            self._id,
            previous=previous,
            briefing=briefing,
            project=self._project,
        )

    def _finish_turns(self, reply: str = "") -> None:
        """Store the steps and the reply. The transcript may lag behind the `reply`, or be missing."""
        waiting: list[list[str]] = self._state.pop("prompts", [])
        # Another hook may send the agent back to work, so that it stops twice for one prompt.
        stopped, self._state["stopped"] = self._state.get("stopped"), events.digest(reply)[:4]
        if not (waiting or reply) or stopped == self._state["stopped"]:
            return
        self._reread_secrets()
        may_leak = self._state.get("secrets") and not self._recorder.repeats.has_announced()
        turns = self._turns_since([digest for digest, _ in waiting], reply)
        turns = [turn for turn in turns if not (stopped and turn.said)]
        for turn in turns:
            self._store_turn(turn, waiting, reply if turn is turns[-1] else "")
        if not (turns or may_leak):
            self._store(self._recorder.turn_messages([], (), reply))
        self._note_secrets(reply)
        self._save()

    def _turns_since(self, prompts: list[str], reply: str) -> list[AgentTurn]:
        if not self._transcript:
            return []
        from memflow.hooks.transcripts import last_turns

        turns = last_turns(self._agent, self._transcript, prompts)
        first, unmatched = len(turns), list(prompts)
        for index in reversed(range(len(turns))):
            for line in turns[index].said if unmatched else ():
                if digest := _among(line.text, unmatched):
                    unmatched.remove(digest)
                    first = index
        if turns and reply and _ends_with(turns[-1], reply):
            first = min(first, len(turns) - 1)
        return turns[first:]

    def _store_turn(self, turn: AgentTurn, waiting: list[list[str]], reply: str) -> None:
        """`waiting` has the digest and id of each prompt that is stored. This turn's are taken out of it."""
        said, ids = [], []
        for line in turn.said:
            self._recorder.start_turn(line.text)
            digests = [digest for digest, _ in waiting]
            if digest := _among(line.text, digests):
                ids.append(waiting.pop(digests.index(digest))[1])
            else:
                self._note_secrets(line.text)
                said.append(line.text)
        if reply and waiting and said and not (ids or turn.needs_reply):
            # The transcript has the stored prompt in another form than the hook was given.
            said, ids = said[1:], [waiting.pop()[1]]
        if turn.forgets and ids:  # the request names what was to go, and so may the reply
            self._append(Trash(events.new_id("bin"), "request", ids=ids))
        if turn.forgets or turn.is_unanswered_command:
            return
        is_whole = not reply or _ends_with(turn, reply)
        messages = self._recorder.turn_messages(
            said, turn.calls.values(), turn.reply_text if is_whole else reply
        )
        self._store(messages, key=turn.key(self._scope.user) if is_whole or turn.calls else None)

    def _note_secrets(self, text: str) -> None:
        """A secret that was announced is hidden wherever it comes again. Only its offset is written down."""
        (repeats := Repeats()).hear("user", text)
        if repeats.has_announced():
            end = self._transcript.stat().st_size if self._transcript else 0
            reach = _NEAR_BYTES + len(json.dumps(text))
            self._state.setdefault("secrets", []).append([max(0, end - reach), end + reach])

    def _reread_secrets(self) -> None:
        if not (self._transcript and "secrets" in self._state):
            return
        from memflow.hooks.transcripts import turns_between

        for start, stop in self._state["secrets"]:
            for turn in turns_between(self._agent, self._transcript, start, stop):
                for line in (*turn.said, *turn.answers):
                    self._recorder.repeats.hear("earlier", line.text)

    def _store(self, messages: list[Message], shown: Sequence[str] = (), key: str | None = None) -> None:
        if messages:
            turn = Turn(messages, shown=shown, project=self._project)
            self._recorder.append(events.make(self._scope, turn, self._id)._replace(key=key))

    def _append(self, body: Body) -> None:
        self._handle.capture(events.make(self._scope, body, self._id))

    def _save(self) -> None:
        self._handle.home.create()
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        write_whole(self._file, json.dumps(self._state), durable=False)


def _among(text: str, digests: Sequence[str]) -> str | None:
    return next((digest for digest in transcript.digests("user", text) if digest in digests), None)


def _ends_with(turn: AgentTurn, reply: str) -> bool:
    return bool(turn.replies) and "".join(turn.reply_text.split()).endswith("".join(reply.split()))
