"""The claims that did not become facts: listing them, and overruling a rejection."""

from __future__ import annotations

from itertools import islice
from typing import TypedDict

from memflow.client.operation import Operations, operation
from memflow.errors import InputError, NotFound
from memflow.records import checks, events, times
from memflow.records.bodies import Quote, Remember
from memflow.records.events import Event
from memflow.store.memory.rejections import Rejection
from memflow.store.memory.view import View


class Rejected(TypedDict):
    id: str
    content: str  # empty if the reply had none, or if it may have held something forgotten
    quote: str
    category: str
    reason: str
    session_id: str | None
    created_at: str


class Rejections(Operations):
    @operation
    def rejected(self, limit: int | None = None) -> list[Rejected]:
        """The LLM's claims about the caller that have not become facts, each with its reason. Newest first."""
        most = None if limit is None else int(checks.number("limit", limit, 1, 10**9))
        with self._handle.reader.view(self._scope, turns=False) as view:
            claims = (claim for claim in view.rejections() if not _is_accepted(view, claim))
            return [
                {
                    "id": claim.id,
                    "content": claim.content,
                    "quote": claim.quote,
                    "category": claim.category,
                    "reason": claim.reason,
                    "session_id": claim.session or None,
                    "created_at": times.iso(claim.at),
                }
                for claim in islice(claims, most)
            ]

    @operation
    def accept(self, id: str) -> str:
        """Store a rejected claim as a fact after all. Gives the fact's id."""
        id = checks.name("id", id)
        with self._handle.reader.view(self._scope, turns=False) as view:
            claim = next((claim for claim in view.rejections() if claim.id == id), None)
            if claim is None:
                raise NotFound(f"No rejected claim has the id {id!r:.40}. `memflow rejected` lists them.")
            if not claim.content:
                raise InputError("No text was kept of this claim. Use `memflow remember` instead.")
            where = view.scopes[claim.scope]
            twin = next((fact for fact in view.twins(claim.content, where) if fact.valid_to is None), None)
            if twin and twin.kept:
                return twin.id
            turns = view.by_ids({source.turn for source in view.sources_of([id])})
        # The fact cites the claim's quote, so that forgetting either one reaches the other.
        said = [turn for turn in turns if claim.quote and claim.quote in turn.content][:1]
        starts = [(turn.id, turn.content.index(claim.quote)) for turn in said]
        sources = [Quote(turn, start, start + len(claim.quote)) for turn, start in starts]
        body = Remember(
            events.new_id("fact"),
            claim.content,
            category=claim.category,
            project=turns[0].project if turns else None,
            sources=sources,
        )
        at = min((turn.at for turn in said or turns), default=claim.at)
        self._handle.append([Event(where, body, claim.session, at)])
        return twin.id if twin else body.id


def _is_accepted(view: View, claim: Rejection) -> bool:
    return bool(claim.content) and any(
        fact.kept for fact in view.twins(claim.content, view.scopes[claim.scope])
    )
