"""`Memflow`: one user's memory in one workspace. docs/python.md is its reference."""

from __future__ import annotations

import builtins
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Self, TypedDict, Unpack

from memflow.client import briefing, entities, facts, forget, prefetch, trash
from memflow.client.entities import Known, Listed
from memflow.client.facts import Remembered
from memflow.client.forget import Choice, Forgotten, Preview, Request
from memflow.client.handle import Handle
from memflow.client.trash import Trashed
from memflow.client.upkeep import Upkeep
from memflow.client.workspaces import scope_for
from memflow.errors import InputError
from memflow.home.paths import Home
from memflow.recall import plans, profile
from memflow.recall.options import Filters, Options, checked_query
from memflow.records import checks, events, times
from memflow.records.bodies import Message, Turn
from memflow.records.events import Event
from memflow.records.public import Row
from memflow.records.repeats import Repeats
from memflow.records.rows import KINDS, Memory
from memflow.records.scope import EVERYWHERE, OWNER, Scope
from memflow.records.times import When
from memflow.store.memory import facets, listing
from memflow.text.clean import mark_forgotten
from memflow.text.redact import redact

_MOST_LIVE_MESSAGES = 20  # more in one call are a history, not a conversation under way


class Reading(TypedDict):
    memory: Row
    provenance: list[Row]  # the source messages, each with its `quotes`
    history: list[Row]  # the versions of a fact, oldest first, if it has more than one


class Memflow(Upkeep):
    """Every write is on disk when it returns, and in force for every later read. Safe between threads."""

    _cold_start_s = 20.0  # how long a recall waits for the worker's models
    _origin = "manual"  # of the facts that it remembers

    def __init__(
        self, home: str | os.PathLike[str] | None = None, user: str = OWNER, workspace: str | None = None
    ) -> None:
        self._handle = Handle(Home(home))
        self._scope = scope_for(self._handle, user, workspace)
        self._repeats = Repeats()

    @classmethod
    def _over(
        cls, handle: Handle, scope: Scope, cold_start_s: float = _cold_start_s, origin: str = _origin
    ) -> Self:
        """For memflow's own front ends, which share one handle among many scopes."""
        client = cls.__new__(cls)
        client._handle, client._scope, client._cold_start_s = handle, scope, cold_start_s
        client._repeats = Repeats()
        client._origin = origin
        return client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the files. The worker carries on, and exits when idle."""
        self._handle.close()

    def add_turn(
        self, user: str, assistant: str = "", session_id: str = "", at: When | None = None
    ) -> builtins.list[str]:
        """Store one exchange. Gives the ids of its messages."""
        said = [
            _message({"role": "user", "content": user}, self._repeats),
            _message({"role": "assistant", "content": assistant}, self._repeats),
        ]
        return self._add([(_time(at), list(filter(None, said)))], session_id, extract=True)

    def add_messages(
        self, messages: Iterable[Mapping[str, Any]], session_id: str = "", *, extract: bool = True
    ) -> builtins.list[str]:
        """Store many messages, all or none. Each has `role` and `content`; `speaker`, `ref` and `at` may follow."""
        if not isinstance(messages, Iterable):
            raise InputError("messages must be a list of dicts with role and content.")
        checked = [(_message(one, self._repeats), _time(one.get("at"))) for one in messages]
        return self._add([(at, [one]) for one, at in checked if one], session_id, extract)

    def _add(
        self, turns: Sequence[tuple[float, Sequence[Message]]], session_id: str, extract: bool
    ) -> builtins.list[str]:
        session = checks.name("session_id", session_id, blank=True)
        bulk = len(turns) > _MOST_LIVE_MESSAGES
        added = [
            Event(self._scope, Turn(said, bool(extract), bulk=bulk), session, at)
            for at, said in turns
            if said
        ]
        if added:
            self._handle.append(added)
        return [one.id for _, said in turns for one in said]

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

    def reopen(self, id: str) -> Row:
        """Make a closed fact current again, and give it back."""
        with self._handle.reader.view(self._scope, turns=False) as view:
            id, added = facts.reopen(view, checks.name("id", id))
        self._handle.append(added)
        return self._row(id)

    def _row(self, id: str) -> Row:
        with self._handle.reader.view(self._scope) as view:
            return view.rows([view.get(id)])[0]

    def recall(
        self, query: str, limit: int = 10, *, rerank: bool | None = None, **options: Unpack[Options]
    ) -> builtins.list[Row]:
        """The best matches, best first. `rerank=False` skips a reranker that is set."""
        return self._search(query, limit, rerank, options, keep_sources=False)

    def _search(
        self, text: str, limit: int, rerank: bool | None, options: Options, *, keep_sources: bool
    ) -> builtins.list[Row]:
        settings = self._handle.settings()
        if rerank and not settings.reranker_model:
            raise InputError("rerank needs a cross-encoder. Set reranker_model.")
        text = redact(checks.text("query", text, checks.QUERY_CHARS, blank=True))  # it may go to an endpoint
        query = checked_query(
            self._handle.home, settings, text, checks.count("limit", limit, 1, checks.RESULTS), **options
        )
        if not text.strip():
            return []
        reranks = bool(settings.reranker_model) and rerank is not False
        query = query._replace(keep_sources=keep_sources)
        return self._handle.search(self._scope, query, settings, self._cold_start_s, reranks)

    def briefing(self, *, now: When | None = None) -> str:
        """What the Hermes provider would put in the system prompt of a new chat."""
        return briefing.briefing(self._handle, self._scope, times.optional("now", now)).text

    def prefetch(
        self, message: str, session_id: str = "", *, previous: str = "", now: When | None = None
    ) -> str:
        """The lines that the Hermes provider would add to this message, within the same deadline."""
        text = checks.text("message", message, checks.MESSAGE_CHARS, blank=True)
        before = checks.text("previous", previous, checks.MESSAGE_CHARS, blank=True)
        session, moment = checks.name("session_id", session_id, blank=True), times.optional("now", now)
        given = briefing.briefing(self._handle, self._scope, moment)
        return prefetch.prefetch(
            self._handle, self._scope, text, session, previous=before, briefing=given, now=moment
        )[0]

    def _await_worker(self) -> None:
        """For a front end that has no chat, whose start would have warmed the worker up."""
        self.recall("memory", 1, rerank=False)

    def entities(self) -> builtins.list[Listed]:
        """The people, places and things that current facts are about, those with most facts first."""
        return entities.listed(self._handle, self._scope)

    def entity(self, name: str) -> Known:
        """What is known of one entity, found by its name or an alias."""
        return entities.known(self._handle, self._scope, checks.text("name", name, checks.QUERY_CHARS))

    def list(self, /, kind: str | None = None, limit: int = 20, **filters: Any) -> builtins.list[Row]:
        """Newest first, with the filters of `recall`. Current rows only, unless `history` or `as_of` is given."""
        if unknown := sorted(filters.keys() - Filters.__annotations__.keys()):
            raise InputError(
                f"There is no filter {unknown[0]!r}. The filters are: {', '.join(Filters.__annotations__)}."
            )
        query = checked_query(
            self._handle.home,
            self._handle.settings(),
            "",
            checks.count("limit", limit, 1, 10**9),
            kind=kind,
            **filters,
        )
        with self._handle.reader.view(self._scope) as view:
            rows: Iterable[Memory]
            if query.days:
                rows = sorted(facets.happening(view, *query.days), key=plans.days)
            else:
                rows = listing.newest(view, [query.kind] if query.kind else KINDS, query.since, query.until)
            found = view.rows(builtins.list(islice(filter(query.allows, rows), query.limit)), query.as_of)
        return plans.marked(found, query.now, times.zone(query.zone))

    def read(self, id: str) -> Reading:
        """One memory whole, with the messages it came from."""
        with self._handle.reader.view(self._scope) as view:
            memory = view.get(checks.name("id", id))
            (row,) = plans.marked(view.rows([memory]), time.time(), self._handle.zone())
            turns = {turn.id: turn for turn in view.by_ids(row.provenance_turn_ids)}
            sources = view.sources_of([memory.id])
            provenance = []
            for turn in view.rows([turns[id] for id in row.provenance_turn_ids]):
                spans = sorted({(one.start, one.stop) for one in sources if one.turn == turn.id and one.stop})
                provenance.append(
                    replace(
                        turn, quotes=[mark_forgotten(turns[turn.id].content[slice(*span)]) for span in spans]
                    )
                )
            versions = view.rows(view.versions(memory)) if memory.kind == "fact" else []
        return {"memory": row, "provenance": provenance, "history": versions if len(versions) > 1 else []}

    def profile(self) -> builtins.list[Row]:
        """The facts that say most about who the user is and how they like to work."""
        with self._handle.reader.view(self._scope, turns=False) as view:
            return profile.profile(view, self._handle.settings())

    def preview_forget(
        self,
        query: str | None = None,
        *,
        id: str | Sequence[str] | None = None,
        session_id: str | None = None,
        limit: int = 10,
        mentions: Choice = False,
    ) -> Preview:
        """What matches, history included, and what forgetting it would take and leave. Changes nothing."""
        if [query, id, session_id].count(None) != 2:
            raise InputError("Give one of query, id and session_id to preview.")
        self._handle.outbox.absorb_unfinished()
        if query is None:
            return forget.preview_named(self._handle, self._scope, self._request(id, session_id, mentions))
        checks.text("query", query, checks.QUERY_CHARS)
        matches = self._search(query, limit, False, {"history": True}, keep_sources=True)
        return forget.preview_matches(self._handle, self._scope, matches, _choice(mentions))

    def preview_forget_user(self) -> Preview:
        """The newest of what `forget_user` would erase, and what it would do to other machines."""
        self._handle.outbox.absorb_unfinished()
        return forget.preview_user(self._handle, self._scope, self.list(limit=50, history=True))

    def forget(
        self, id: str | Sequence[str], *, mentions: Choice = False, seen: int | None = None
    ) -> Forgotten:
        """Erase what the preview shows. `mentions` puts all of its mentions in the trash, or those with these ids."""
        return forget.forget(self._handle, self._scope, self._request(id, None, mentions, seen))[0]

    def forget_session(
        self, session_id: str, *, mentions: Choice = False, seen: int | None = None
    ) -> Forgotten:
        session = checks.name("session_id", session_id)
        return forget.forget(self._handle, self._scope, self._request(None, session, mentions, seen))[0]

    def forget_user(self, *, seen: int | None = None) -> Forgotten:
        """Erase all of this user's memory, in every workspace and under every linked identity."""
        return forget.forget_user(self._handle, self._scope, _seen(seen))

    def _request(self, ids: object, session: object, mentions: object, seen: object = None) -> Request:
        named = Request(_ids(ids)) if session is None else Request((), checks.name("session_id", session))
        return named._replace(choice=_choice(mentions), seen=_seen(seen), wait=self._cold_start_s)

    def trash(self) -> builtins.list[Trashed]:
        """What can still be restored, from all of this user's workspaces, newest first."""
        return trash.listed(self._handle, self._scope)

    def restore(self, id: str | Sequence[str] | None = None, *, all: bool = False) -> builtins.list[Trashed]:
        """Bring rows back from the trash, each with all that went with it. Gives what came back."""
        if checks.flag("all", all) == (id is not None):
            raise InputError("Give the ids to restore, or all=True.")
        return trash.restore(self._handle, self._scope, None if all else _ids(id))

    def empty_trash(self) -> builtins.list[Trashed]:
        """Erase all that is in the trash. Gives what that was."""
        return trash.empty(self._handle, self._scope)


def _choice(given: object) -> Choice:
    if isinstance(given, list | tuple | set):
        return [checks.name("mentions", id) for id in given]
    return checks.flag("mentions", given)


def _seen(given: object) -> int | None:
    return None if given is None else checks.count("seen", given, 0, 2**62)


def _ids(given: object) -> list[str]:
    ids = given if isinstance(given, list | tuple | set) else [given]
    if not ids:
        raise InputError("id is an empty list. Give at least one id.")
    return list(dict.fromkeys(checks.name("id", id) for id in ids))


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
