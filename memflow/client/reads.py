"""The operations that search and read memory."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TypedDict, Unpack

from memflow.client import briefing, prefetch
from memflow.client.operation import Operations, command, operation
from memflow.errors import InputError
from memflow.recall import plans, profile
from memflow.recall.options import Options, checked_query
from memflow.records import checks, times
from memflow.records.public import Row
from memflow.records.times import When
from memflow.store.memory import listing
from memflow.text.redact import redact
from memflow.text.spans import mark_forgotten

_AROUND = 3  # messages on each side


class Traced(TypedDict):
    memory: Row
    provenance: list[Row]  # the source messages, each with its `quotes`
    history: list[Row]  # the versions of a fact, oldest first, if it has more than one
    around: list[Row]  # of a message: those just before and after it, in order


class Reads(Operations):
    @command
    def recall(
        self, query: str, limit: int = 10, *, rerank: bool | None = None, **options: Unpack[Options]
    ) -> list[Row]:
        """Search memory. The best match comes first."""
        return self._search(query, limit, rerank, options, keep_sources=False)

    def _search(
        self, text: str, limit: int, rerank: bool | None, options: Options, *, keep_sources: bool
    ) -> list[Row]:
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

    @command
    def briefing(self, *, now: When | None = None) -> str:
        """Show what the model is told at the start of a chat."""
        return briefing.briefing(self._handle, self._scope, times.optional("now", now), self._project).text

    @operation
    def prefetch(
        self, message: str, session_id: str = "", *, previous: str = "", now: When | None = None
    ) -> str:
        """The lines that a chat would add to this message after `briefing`, within the same deadline."""
        text = checks.text("message", message, checks.MESSAGE_CHARS, blank=True)
        before = checks.text("previous", previous, checks.MESSAGE_CHARS, blank=True)
        session, moment = checks.name("session_id", session_id, blank=True), times.optional("now", now)
        given = briefing.briefing(self._handle, self._scope, moment, self._project)
        return prefetch.prefetch(
            self._handle,
            self._scope,
            text,
            session,
            previous=before,
            briefing=given,
            now=moment,
            project=self._project,
        )[0]

    @command
    def read(self, id: str) -> Traced:
        """Show a memory with its sources and history, or a message with those around it."""
        with self._view() as view:
            memory = view.get(checks.name("id", id))
            now, zone = time.time(), self._handle.zone()
            (row,) = plans.rows(view, [memory], now, zone)
            turns = {turn.id: turn for turn in view.by_ids(row.provenance_turn_ids)}
            sources = view.sources_of([memory.id])
            provenance = []
            for turn in view.rows([turns[id] for id in row.provenance_turn_ids]):
                spans = {
                    (cited.start, cited.stop) for cited in sources if cited.turn == turn.id and cited.stop
                }
                quotes = [mark_forgotten(turns[turn.id].content[slice(*span)]) for span in sorted(spans)]
                provenance.append(replace(turn, quotes=quotes))
            versions = plans.rows(view, view.versions(memory), now, zone) if memory.kind == "fact" else []
            around = view.rows(listing.around(view, memory, _AROUND)) if memory.kind == "turn" else []
        history = versions if len(versions) > 1 else []
        return {"memory": row, "provenance": provenance, "history": history, "around": around}

    @operation
    def profile(self) -> list[Row]:
        """The facts that say most about who the user is and how they like to work."""
        with self._view(turns=False) as view:
            return profile.profile(view, self._handle.settings(), self._handle.zone(), self._project)


def await_worker(memory: Reads) -> None:
    """Call it before a prefetch that is outside a chat. In a chat, the worker was started with the session."""
    memory.recall("memory", 1, rerank=False)
