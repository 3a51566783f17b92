"""Keeping a message from reaching the model as if it still held. Nothing here changes what is stored."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from memflow.records.public import Row
from memflow.records.rows import Memory
from memflow.store.memory import dated, history, listing, public
from memflow.store.memory.public import Moment
from memflow.store.memory.view import View
from memflow.text import similarity
from memflow.text.sentences import sentences
from memflow.text.spans import Span

_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_SHARED_TERMS = 2  # that show a sentence to be about a fact's subject
_SECOND_DRAFT = 0.6  # of a reply's terms
_NEXT_EXCHANGE = 3  # messages: the user's, the steps and the reply
_READ_CHARS = 4_000


def outdated(view: View, passages: Sequence[tuple[Memory, Span]], moment: Moment) -> set[str]:
    """The messages and summaries of which the passage shown is quoted by a fact that has ended, or repeats one."""
    said = {row.id: (row, span) for row, span in passages if row.kind != "fact"}
    if not said:
        return set()
    found = set()
    for source in public.ended_quotes(view, said, moment):
        start, stop = said[source.turn][1]
        if source.start < stop and start < source.stop:
            found.add(source.turn)
    moments = [row.at for row, _ in said.values()]
    replaced = list(filter(moment.has_ended, dated.replaced_between(view, min(moments), max(moments))))
    successors = {row.id: row for row in view.by_ids({fact.replaced_by or "" for fact in replaced})}
    for id, (row, span) in said.items():
        view.check_deadline()
        text = row.content[slice(*span)]
        stated = [_terms(text[slice(*sentence)]) for sentence in sentences(text)]
        for fact in replaced:
            successor = successors.get(fact.replaced_by or "")
            if successor and fact.at <= row.at < successor.at and _repeats(stated, fact, successor):
                found.add(id)
    return found


def without_partly_outdated(view: View, rows: Sequence[Row], moment: Moment) -> list[Row]:
    """No label is true of an outdated message that also states a fact which holds, so its facts stand for it."""
    outdated = {row.id for row in rows if row.outdated and row.kind == "turn"}
    quotes = [source for source in view.sources_in(outdated) if source.is_provenance] if outdated else []
    quoting = view.by_ids({source.memory for source in quotes}) if quotes else []
    current = {row.id for row in quoting if row.kind == "fact" and not moment.has_ended(row)}
    mixed = {source.turn for source in quotes if source.memory in current}
    return [row for row in rows if row.id not in mixed]


def _repeats(stated: Sequence[frozenset[str]], fact: Memory, successor: Memory) -> bool:
    """Whether a sentence has the fact's subject, and the value that its successor no longer has."""
    old, new = _terms(fact.content), _terms(successor.content)
    subject, gone = old & new, old - new
    value = set(filter(_NUMBER.fullmatch, gone)) or gone
    return any(
        2 * len(terms & value) >= len(value) > 0
        and len(terms & subject) >= min(_SHARED_TERMS, len(subject)) > 0
        for terms in stated
    )


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    """A number counts whole, and without what is written on to it, as in "12th"."""
    numbers = (number.lstrip("0") or "0" for number in _NUMBER.findall(text))
    return similarity.gist(_NUMBER.sub(" ", text)).union(numbers)


def second_draft(view: View, reply: Memory) -> list[Memory]:
    """The exchange after a reply, if that says it over again with other numbers, as when an invoice is corrected."""
    if reply.role != "assistant":
        return []
    near = listing.around(view, reply, _NEXT_EXCHANGE)
    later = [row for row in near if history.order(row) > history.order(reply)]
    if not (again := next((row for row in later if row.role == "assistant"), None)):
        return []
    first, second = reply.content[:_READ_CHARS], again.content[:_READ_CHARS]
    words = similarity.overlap(_NUMBER.sub(" ", first), _NUMBER.sub(" ", second))
    if words < _SECOND_DRAFT or set(_NUMBER.findall(first)) <= set(_NUMBER.findall(second)):
        return []
    return [row for row in later[: later.index(again) + 1] if row.role in ("user", "assistant")]
