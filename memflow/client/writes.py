"""The operations that store messages and facts."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memflow.client import facts
from memflow.client.facts import Remembered
from memflow.client.operation import Operations, operation
from memflow.errors import InputError
from memflow.records import checks, events, times
from memflow.records.bodies import Message, Turn
from memflow.records.events import Event
from memflow.records.public import Row
from memflow.records.repeats import Repeats
from memflow.records.scope import EVERYWHERE
from memflow.records.times import When

_MOST_LIVE_MESSAGES = 20  # more in one call are a history, not a conversation under way


class Writes(Operations):
    @operation
    def add_turn(
        self, user: str, assistant: str = "", session_id: str = "", at: When | None = None
    ) -> list[str]:
        """Store one exchange. Gives the ids of its messages."""
        said = [
            _message({"role": "user", "content": user}, self._repeats),
            _message({"role": "assistant", "content": assistant}, self._repeats),
        ]
        return self._add([(_time(at), list(filter(None, said)))], session_id, extract=True)

    @operation
    def add_messages(
        self, messages: Iterable[Mapping[str, Any]], session_id: str = "", *, extract: bool = True
    ) -> list[str]:
        """Store many messages, all or none. Each has `role` and `content`; `speaker`, `ref` and `at` may follow."""
        if not isinstance(messages, Iterable):
            raise InputError("messages must be a list of dicts with role and content.")
        checked = [(_message(given, self._repeats), _time(given.get("at"))) for given in messages]
        return self._add([(at, [message]) for message, at in checked if message], session_id, extract)

    def _add(
        self, turns: Sequence[tuple[float, Sequence[Message]]], session_id: str, extract: bool
    ) -> list[str]:
        session = checks.name("session_id", session_id, blank=True)
        bulk = len(turns) > _MOST_LIVE_MESSAGES
        added = [
            Event(self._scope, Turn(said, bool(extract), bulk=bulk), session, at)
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
    ) -> Remembered:
        """Store a fact as it is worded. With `everywhere` it holds in all of the user's workspaces."""
        text = self._repeats.hidden(facts.checked_content(content))
        details = facts.checked_details(
            category=category, tags=tags, importance=importance, pinned=pinned, expires=expires
        )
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
                view, scope, text, details, replaces=target, session=session, at=when, origin=self._origin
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
    ) -> Row:
        """Change a fact and give it back. New wording gets a new id. `expires=""` lifts an expiry."""
        details = facts.checked_details(
            category=category, tags=tags, importance=importance, pinned=pinned, expires=expires
        )
        text = None if content is None else facts.checked_content(content)
        with self._handle.reader.view(self._scope) as view:
            fact = facts.current_fact(view, checks.name("id", id))
            if text is None or text == fact.content:
                id, added = fact.id, facts.amend(view, fact, details)
            else:
                id, added = facts.edit(view, fact, text, details)
        if added:
            self._handle.append(added)
        return self._row(id)

    @operation
    def reopen(self, id: str) -> Row:
        """Make a closed fact current again, and give it back."""
        with self._handle.reader.view(self._scope, turns=False) as view:
            id, added = facts.reopen(view, checks.name("id", id))
        self._handle.append(added)
        return self._row(id)

    def _row(self, id: str) -> Row:
        with self._handle.reader.view(self._scope) as view:
            return view.rows([view.get(id)])[0]


def _message(given: object, repeats: Repeats) -> Message | None:
    if not isinstance(given, Mapping):
        raise InputError(f"A message must be a dict with role and content, not {type(given).__name__}.")
    role = checks.choice("role", given.get("role"), ("user", "assistant"))
    said = events.message(
        role, checks.text(f"The {role}'s message", given.get("content"), checks.MESSAGE_CHARS, blank=True)
    )
    details = {
        key: checks.name(key, given[key]) for key in ("speaker", "ref") if given.get(key) not in (None, "")
    }
    return said and repeats.taking(said, given["content"])._replace(**details)


def _time(at: object) -> float:
    return time.time() if at is None else times.parse("at", at)
