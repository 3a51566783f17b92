"""Giving a topic, cues, entities and times to facts that no extraction gave them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from memflow.extraction.replies import Claim
from memflow.records import events
from memflow.records.bodies import Amend, Details
from memflow.records.events import Event
from memflow.records.rows import Memory
from memflow.store.memory.view import View

_TIMES = ("event_date", "event_end", "planned", "valid_from", "valid_until", "recurs")


def amendments(view: View, facts: Sequence[Memory], given: Mapping[str, Claim]) -> Iterator[Event[Amend]]:
    """Nothing that a person set is overwritten, even if they set it during the call."""
    stored = {fact.id: fact for fact in view.by_ids({fact.id for fact in facts})}
    for n, asked in enumerate(facts, 1):
        if (fact := stored.get(asked.id)) and (claim := given.get(f"F{n}")):
            details = _missing(fact, claim) | _times(view, fact, claim)
            if details:
                yield events.make(view.scopes[fact.scope], Amend(fact.id, details))


def _missing(fact: Memory, claim: Claim) -> Details:
    # An instruction with no cues holds in every conversation, and that is not the model's to narrow.
    names = ("topic", "entities") if fact.category == "instruction" else ("topic", "entities", "cues")
    return {name: getattr(claim, name) for name in names if getattr(claim, name) and not getattr(fact, name)}


def _times(view: View, fact: Memory, claim: Claim) -> Details:
    """The times that a new wording only took from the old one give way to those that it states."""
    own, stated = _times_of(fact), _times_of(claim)
    if not any(stated.values()):
        return {}
    edits = [
        change for change in view.replacements([fact.id]) if change.how == "edit" and change.fact == fact.id
    ]
    if any(_times_of(old) == own for old in view.by_ids({edit.target for edit in edits})):
        return {name: value for name, value in stated.items() if value != own[name]}
    if fact.event_date and claim.event_date != fact.event_date:
        stated |= {"event_end": None, "planned": None}  # they belong to the model's date
    return {name: value for name, value in stated.items() if value is not None and own[name] is None}


def _times_of(fact: Memory | Claim) -> Details:
    return {name: getattr(fact, name) for name in _TIMES}
