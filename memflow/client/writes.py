"""The operations that store messages and facts."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from memflow.client import facts, sdk_messages
from memflow.client.facts import Remembered
from memflow.client.operation import Operations, command, operation
from memflow.errors import InputError
from memflow.home.repositories import project_named
from memflow.recall import plans
from memflow.records import checks, events, times
from memflow.records.bodies import Message, Turn
from memflow.records.changes import amended
from memflow.records.events import Event
from memflow.records.public import Row
from memflow.records.scope import EVERYWHERE
from memflow.records.times import When

_MOST_LIVE_MESSAGES = 20  # more in one call are a history, not a conversation under way


class Writes(Operations):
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
            stored = [*map(self._recorder.repeats.without, steps), self._message(role, text, fields)]
            turns.append((_time(fields.get("at")), list(filter(None, stored))))
        return self._add(turns, session_id, extract)

    def _message(self, role: str, content: object, fields: Mapping[str, Any]) -> Message | None:
        text = checks.text(f"The {role}'s message", content, checks.MESSAGE_CHARS, blank=True)
        given = {"speaker": fields.get("speaker") or fields.get("name"), "ref": fields.get("ref")}
        details = {key: checks.name(key, value) for key, value in given.items() if value not in (None, "")}
        message = events.message(role, text)
        return message and self._recorder.repeats.taking(message, text)._replace(**details)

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
        if added:
            self._handle.append(added)
        return [message.id for _, said in turns for message in said]

    @operation
    def remember(
        self,
        content: str,
        category: str | None = None,
        *,
        tags: Sequence[str] | None = None,
        importance: float | None = None,
        replaces: str | None = None,
        pinned: bool | None = None,
        expires: When | None = None,
        everywhere: bool = False,
        session_id: str = "",
        at: When | None = None,
        **filing: Unpack[facts.Filing],
    ) -> Remembered:
        """Store a fact as it is worded. With `everywhere` it holds in every project and workspace."""
        text = self._recorder.repeats.hidden(facts.checked_content(content))
        details = facts.checked_details(
            category=category, tags=tags, importance=importance, pinned=pinned, expires=expires
        )
        details |= facts.checked_filing(filing)
        scope = (
            self._scope._replace(workspace=EVERYWHERE)
            if checks.flag("everywhere", everywhere)
            else self._scope
        )
        target = None if replaces is None else checks.name("replaces", replaces)
        session = checks.name("session_id", session_id, blank=True)
        when = times.optional("at", at)
        with self._handle.reader.view(self._scope, turns=False) as view:
            result, added = facts.remember(
                view,
                scope,
                text,
                details,
                replaces=target,
                session=session,
                at=when,
                origin=self._origin,
                project=self._project,
            )
        if added:
            self._handle.append(added)
        return result

    @operation
    def edit(
        self,
        id: str,
        content: str | None = None,
        *,
        category: str | None = None,
        tags: Sequence[str] | None = None,
        importance: float | None = None,
        pinned: bool | None = None,
        expires: When | None = None,
        project: str | None = None,
        **filing: Unpack[facts.Filing],
    ) -> Row:
        """Change a fact and give it back. New wording gets a new id. An empty value clears a field."""
        details = facts.checked_details(
            category=category, tags=tags, importance=importance, pinned=pinned, expires=expires
        )
        details |= facts.checked_filing(filing)
        if project is not None:
            details["project"] = project_named(project)
        text = None if content is None else facts.checked_content(content)
        with self._handle.reader.view(self._scope) as view:
            fact = facts.current_fact(view, checks.name("id", id))
            facts.check_days(amended(fact, details).fact_fields(), details)
            if text is None or text == fact.content:
                id, added = fact.id, facts.amend(view, fact, details)
            else:
                id, added = facts.edit(view, fact, text, details)
        if added:
            self._handle.append(added)
        return self._row(id)

    @command
    def reopen(self, id: str) -> Row:
        """Make a closed fact current again."""
        with self._handle.reader.view(self._scope, turns=False) as view:
            id, added = facts.reopen(view, checks.name("id", id))
        self._handle.append(added)
        return self._row(id)

    def _row(self, id: str) -> Row:
        with self._handle.reader.view(self._scope) as view:
            return plans.rows(view, [view.get(id)], time.time(), self._handle.zone())[0]


def _time(at: object) -> float:
    return time.time() if at is None else times.parse("at", at)
