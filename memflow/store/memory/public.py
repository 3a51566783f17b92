"""Turning rows into the `Row` that callers get."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from memflow.records import times
from memflow.records.authorship import is_agent_note
from memflow.records.public import Row
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.text.clean import mark_forgotten

if TYPE_CHECKING:
    from memflow.store.memory.view import View


def rows(view: View, found: Sequence[Memory], as_of: float | None) -> list[Row]:
    """A message is outdated once a fact that quotes it is closed, and so is its episode."""
    cited = _cited(view, {row.id for row in found if row.kind != "turn"})
    episodes = {row.id: cited[row.id] for row in found if row.kind == "episode"}
    said = {row.id for row in found if row.kind == "turn"}.union(*episodes.values())
    quoted = [source for source in view.sources_in(said) if source.is_provenance]
    facts = view.by_ids({source.memory for source in quoted}) if quoted else []
    closed = {fact.id for fact in [*facts, *found] if _has_ended(fact, as_of)}
    changed = closed - _corrected(view, [fact for fact in facts if fact.id in closed])
    closed |= {source.turn for source in quoted if source.memory in changed}
    closed |= {id for id, drawn_on in episodes.items() if not closed.isdisjoint(drawn_on)}
    return [_row(row, view.scopes[row.scope], cited[row.id], row.id in closed) for row in found]


def _cited(view: View, ids: Collection[str]) -> dict[str, list[str]]:
    """For each fact or episode, the messages that it came from, oldest first."""
    cited: dict[str, list[str]] = defaultdict(list)
    if not ids:
        return cited
    sources = [source for source in view.sources_of(ids) if source.is_provenance]
    turns = {turn.id: turn for turn in view.by_ids({source.turn for source in sources})}
    known = (source for source in sources if source.turn in turns)
    for source in sorted(known, key=lambda source: (turns[source.turn].at, turns[source.turn].num)):
        # The assistant repeating a fact is no evidence for it.
        if source.how == "quote" or turns[source.turn].role == "user":
            cited[source.memory].append(source.turn)
    return cited


def _has_ended(memory: Memory, as_of: float | None) -> bool:
    if as_of is None:
        return not memory.is_current(time.time())
    return memory.at <= as_of and not memory.held_at(as_of)


def _corrected(view: View, facts: Sequence[Memory]) -> set[str]:
    """A fact that was misread never held, so its message is no more outdated than it was."""
    never = {fact.id: fact for fact in facts if fact.valid_to == fact.at}
    replacements = view.replacements(never) if never else []
    edited = {replacement.target for replacement in replacements if replacement.how == "edit"}
    return {id for id, fact in never.items() if id in edited or fact.retired is not None}


def _row(memory: Memory, scope: Scope, provenance: list[str], outdated: bool) -> Row:
    fields = memory.fact_fields()
    fields["importance"] = round(memory.importance, 4)
    fields["open"] = list(filter(None, fields["open"]))
    return Row(
        **fields,
        id=memory.id,
        kind=memory.kind,
        content=mark_forgotten(memory.content),
        created_at=times.iso(memory.at),
        session_id=memory.session or None,
        role=memory.role or None,
        ref=memory.ref,
        provenance_turn_ids=list(dict.fromkeys(provenance)),
        user=scope.user,
        workspace=scope.workspace,
        speaker=memory.speaker or None,
        pinned=bool(memory.pinned),
        replaced_by=memory.replaced_by,
        outdated=outdated,
        agent_note=is_agent_note(memory),
        expires_at=None if memory.expires is None else times.iso(memory.expires),
        valid_to=None if memory.valid_to is None else times.iso(memory.valid_to),
    )
