"""The claims that did not become facts: listing, accepting and dismissing them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from memflow.client.operation import Operations, operation
from memflow.client.trash import checked_ids
from memflow.errors import InputError, NotFound
from memflow.records import checks, events, times
from memflow.records.bodies import Quote, Reject, Remember
from memflow.records.events import Event
from memflow.records.removals import Trash
from memflow.records.rows import Memory
from memflow.store.memory.rejections import Rejection
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.text.terms import fold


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
        with self._view(turns=False) as view:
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
                for claim, *_ in waiting(view)[:most]
            ]

    @operation
    def accept(self, id: str) -> str:
        """Store a rejected claim as a fact after all. Gives the fact's id."""
        id = checks.name("id", id)
        with self._view(turns=False) as view:
            claim = _claim(view.rejections(), id)
            if not claim.content:
                raise InputError("No text was kept of this claim. Use `memflow remember` instead.")
            where = view.scopes[claim.scope]
            twins = view.twins(claim.content, where)
            twin = next((fact for fact in twins if fact.valid_to is None), None)
            if twin and twin.kept:
                return twin.id
            turns = view.by_ids({source.turn for source in view.sources_of([id])})
            logged = log.only(Reject, log.get(view.outbox, [claim.seq]) if view.outbox else [])
        details = dict(logged[0].body.details) if logged else {}
        details["project"] = turns[0].project if turns else None
        # The fact cites the claim's quote, so that forgetting either one reaches the other.
        said = [turn for turn in turns if claim.quote and claim.quote in turn.content][:1]
        starts = [(turn.id, turn.content.index(claim.quote)) for turn in said]
        sources = [Quote(turn, start, start + len(claim.quote)) for turn, start in starts]
        body = Remember(
            events.new_id("fact"),
            claim.content,
            category=claim.category,
            exact=bool(twins) and not twin,
            sources=sources,
            **details,
        )
        at = min((turn.at for turn in said or turns), default=claim.at)
        self._handle.append([Event(where, body, claim.session, at)])
        return twin.id if twin else body.id

    @operation
    def dismiss(self, id: str | Sequence[str]) -> None:
        """Put rejected claims in the trash."""
        with self._view(turns=False) as view:
            claims, added = view.rejections(), []
            repeats = {claim.id: same for same in waiting(view) for claim in same}
            for claim in [_claim(claims, named) for named in checked_ids(id)]:
                ids = [same.id for same in repeats.get(claim.id, [claim])]
                body = Trash(events.new_id("bin"), "dismissed", ids=ids)
                added.append(events.make(view.scopes[claim.scope], body))
        self._handle.append(added)


def _claim(claims: Sequence[Rejection], id: str) -> Rejection:
    if found := next((claim for claim in claims if claim.id == id), None):
        return found
    raise NotFound(f"No rejected claim has the id {id!r:.40}. `memflow rejected` lists them.")


def waiting(view: View) -> list[list[Rejection]]:
    """The claims that are no facts, newest first. Each comes with its repeats, such as a replay makes."""
    found: dict[object, list[Rejection]] = {}
    for claim in view.rejections():
        same = fold(claim.content) or (
            claim.reason,
            *sorted(source.turn for source in view.sources_of([claim.id])),
        )
        found.setdefault((claim.scope, same), []).append(claim)
    return [same for same in found.values() if not _is_a_fact(view, same[0])]


def _is_a_fact(view: View, claim: Rejection) -> bool:
    twins = view.twins(claim.content, view.scopes[claim.scope]) if claim.content else []
    return any(map(_counts_as_accepted, twins))


def _counts_as_accepted(fact: Memory) -> bool:
    """Open, or closed by the user. One that was retired at the time of its saying is an undone `accept`."""
    return fact.valid_to is None or (bool(fact.kept) and fact.retired != fact.at)
