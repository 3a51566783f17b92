"""The operations that search, list and read memory."""

from __future__ import annotations

import builtins
import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any, TypedDict, Unpack

from memflow.client import briefing, prefetch
from memflow.client.operation import Operations, operation
from memflow.errors import InputError
from memflow.recall import plans, profile
from memflow.recall.options import Filters, Options, checked_query
from memflow.records import checks, times
from memflow.records.public import Row
from memflow.records.rows import KINDS, Memory
from memflow.records.times import When
from memflow.store.memory import facets, listing
from memflow.text.clean import mark_forgotten
from memflow.text.redact import redact


class Traced(TypedDict):
    memory: Row
    provenance: list[Row]  # the source messages, each with its `quotes`
    history: list[Row]  # the versions of a fact, oldest first, if it has more than one


class Topic(TypedDict):
    name: str
    facts: int


class Reads(Operations):
    @operation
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

    @operation
    def briefing(self, *, now: When | None = None) -> str:
        """What the Hermes provider would put in the system prompt of a new chat."""
        return briefing.briefing(self._handle, self._scope, times.optional("now", now)).text

    @operation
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

    @operation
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

    @operation
    def topics(self) -> builtins.list[Topic]:
        """The headings that current facts are filed under, those with most facts first."""
        spellings: dict[str, builtins.list[str]] = {}
        with self._handle.reader.view(self._scope, turns=False) as view:
            for fact in listing.newest(view, ["fact"]):
                if fact.topic and fact.is_current(time.time()):
                    spellings.setdefault(fact.topic.casefold(), []).append(fact.topic)
        found: Iterable[Topic] = ({"name": names[-1], "facts": len(names)} for names in spellings.values())
        return sorted(found, key=lambda topic: (-topic["facts"], topic["name"]))

    @operation
    def read(self, id: str) -> Traced:
        """One memory whole, with the messages it came from."""
        with self._handle.reader.view(self._scope) as view:
            memory = view.get(checks.name("id", id))
            (row,) = plans.marked(view.rows([memory]), time.time(), self._handle.zone())
            turns = {turn.id: turn for turn in view.by_ids(row.provenance_turn_ids)}
            sources = view.sources_of([memory.id])
            provenance = []
            for turn in view.rows([turns[id] for id in row.provenance_turn_ids]):
                spans = {
                    (cited.start, cited.stop) for cited in sources if cited.turn == turn.id and cited.stop
                }
                quotes = [mark_forgotten(turns[turn.id].content[slice(*span)]) for span in sorted(spans)]
                provenance.append(replace(turn, quotes=quotes))
            versions = view.rows(view.versions(memory)) if memory.kind == "fact" else []
        return {"memory": row, "provenance": provenance, "history": versions if len(versions) > 1 else []}

    @operation
    def profile(self) -> builtins.list[Row]:
        """The facts that say most about who the user is and how they like to work."""
        with self._handle.reader.view(self._scope, turns=False) as view:
            return profile.profile(view, self._handle.settings())


def await_worker(memory: Reads) -> None:
    """Call it before a prefetch that is outside a chat. In a chat, the worker was started with the session."""
    memory.recall("memory", 1, rerank=False)
