"""Turning rows into the `Row` that callers get."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from memflow.records import projects, times
from memflow.records.public import Row
from memflow.records.rows import Memory, Source, is_agent_note
from memflow.records.scope import Scope
from memflow.records.times import Zone
from memflow.text.spans import mark_forgotten

if TYPE_CHECKING:
    from memflow.store.memory.view import View

_ONE_PASSAGE = 1_000  # characters


class Moment(NamedTuple):
    """When rows are judged: now, or as things stood at `as_of`."""

    now: float
    as_of: float | None
    zone: Zone

    @property
    def day(self) -> str:
        return times.day(self.now if self.as_of is None else self.as_of, self.zone)

    def has_ended(self, row: Memory) -> bool:
        if self.as_of is None:
            return not row.is_current(self.now, self.zone)
        return row.at <= self.as_of and not row.held_at(self.as_of, self.zone)


def rows(view: View, found: Sequence[Memory], moment: Moment) -> list[Row]:
    """A message is outdated once a fact that quotes it has ended, and so is its episode. A long one is only in part."""
    cited = _cited(view, {row.id for row in found if row.kind != "turn"})
    episodes = {row.id: cited[row.id] for row in found if row.kind == "episode"}
    said = {row.id for row in found if row.kind == "turn"}.union(*episodes.values())
    quoted = {source.turn for source in ended_quotes(view, said, moment)}
    outdated = (
        {turn.id for turn in view.by_ids(quoted) if len(turn.content) <= _ONE_PASSAGE} if quoted else set()
    )
    outdated |= {id for id, drawn_on in episodes.items() if not outdated.isdisjoint(drawn_on)}
    outdated |= {row.id for row in found if moment.has_ended(row)}
    return [_row(row, view.scopes[row.scope], cited[row.id], row.id in outdated, moment) for row in found]


def ended_quotes(view: View, turns: Collection[str], moment: Moment) -> list[Source]:
    """The spans of these messages that state what no longer holds."""
    quoted = [source for source in view.sources_in(turns) if source.is_provenance]
    facts = view.by_ids({source.memory for source in quoted}) if quoted else []
    ended = [fact for fact in facts if fact.kind == "fact" and moment.has_ended(fact)]
    changed = {fact.id for fact in ended} - _corrected(view, ended)
    return [source for source in quoted if source.memory in changed]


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


def _corrected(view: View, facts: Sequence[Memory]) -> set[str]:
    """A fact that was misread never held, so its message is no more outdated than it was."""
    never = {fact.id: fact for fact in facts if fact.valid_to == fact.at}
    replacements = view.replacements(never) if never else []
    edited = {replacement.target for replacement in replacements if replacement.how == "edit"}
    return {id for id, fact in never.items() if id in edited or fact.retired is not None}


def _row(memory: Memory, scope: Scope, provenance: list[str], outdated: bool, moment: Moment) -> Row:
    fields = memory.fact_fields()
    fields["importance"] = round(memory.importance, 4)
    fields["open"] = list(filter(None, fields["open"]))
    fields["project"] = memory.project and projects.name(memory.project)
    valid_to, replaced_by = memory.valid_to, memory.replaced_by
    if memory.gaps:
        gap = memory.displaced_on(moment.day)
        valid_to = times.midnight(date.fromisoformat(gap.first), moment.zone) if gap else None
        replaced_by = gap.by if gap else None
    is_withdrawn = memory.is_closed or memory.expires is not None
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
        replaced_by=replaced_by,
        revoked=outdated and memory.category == "instruction" and is_withdrawn,
        project_id=memory.project,
        outdated=outdated,
        agent_note=is_agent_note(memory),
        expires_at=None if memory.expires is None else times.iso(memory.expires),
        valid_to=None if valid_to is None else times.iso(valid_to),
    )
