"""The operations that store messages."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memflow.client import sdk_messages
from memflow.client.operation import Operations, operation
from memflow.errors import InputError
from memflow.records import checks, events, times
from memflow.records.bodies import Message, Turn
from memflow.records.events import Event
from memflow.records.times import When

_MOST_LIVE_MESSAGES = 20  # more in one call are a history, not a conversation under way


class Messages(Operations):
    @operation
    def add_turn(
        self, user: str, assistant: str = "", session_id: str = "", at: When | None = None
    ) -> list[str]:
        """Store one exchange. Gives the ids of its messages."""
        messages = [self._message("user", user, {}), self._message("assistant", assistant, {})]
        return self._add([(_time(at), list(filter(None, messages)))], session_id, extract=True)

    @operation
    def add_messages(
        self, messages: Iterable[object], session_id: str = "", *, extract: bool = True
    ) -> list[str]:
        """Store a history as the OpenAI and Anthropic SDKs hold it, all or none. Gives the ids of its rows."""
        if not isinstance(messages, Iterable) or isinstance(messages, str | Mapping):
            raise InputError("messages must be a list of dicts with role and content.")
        turns: list[tuple[float, Sequence[Message]]] = []
        for role, text, calls, fields in sdk_messages.entries(messages):
            steps = self._recorder.turn_messages([], calls, "") if calls else []
            stored = [*map(self._recorder.secrets.without, steps), self._message(role, text, fields)]
            turns.append((_time(fields.get("at")), list(filter(None, stored))))
        return self._add(turns, session_id, extract)

    def _message(self, role: str, content: object, fields: Mapping[str, Any]) -> Message | None:
        text = checks.text(f"The {role}'s message", content, checks.MESSAGE_CHARS, blank=True)
        given = {"speaker": fields.get("speaker") or fields.get("name"), "ref": fields.get("ref")}
        details = {key: checks.name(key, value) for key, value in given.items() if value not in (None, "")}
        message = events.message(role, text)
        return message and self._recorder.secrets.taking(message, text)._replace(**details)

    def _add(
        self, turns: Sequence[tuple[float, Sequence[Message]]], session_id: str, extract: bool
    ) -> list[str]:
        session = checks.name("session_id", session_id, blank=True)
        bulk = len(turns) > _MOST_LIVE_MESSAGES
        added = [
            Event(self._scope, Turn(said, bool(extract), bulk=bulk, project=self._project), session, at)
            for at, said in turns
            if said
        ]
        self._handle.append(added)
        return [message.id for _, said in turns for message in said]


def _time(at: object) -> float:
    return time.time() if at is None else times.parse("at", at)
