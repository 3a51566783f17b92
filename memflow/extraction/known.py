"""What a model is shown of memory, so that it can say what a conversation repeats or replaces."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from memflow.extraction import prompts
from memflow.extraction.conversation import Part, by_voice
from memflow.recall.related import related_facts
from memflow.records import projects
from memflow.records.query import Nearest
from memflow.records.rows import OUTGOING, Memory
from memflow.store.memory import facets, listing
from memflow.store.memory.view import View
from memflow.text import similarity
from memflow.text.passages import count_tokens

TOKENS, _LEAST_TOKENS = 1_050, 480  # of known facts. A short talk touches few subjects
_TOPICS = 20
_LAST_CHARS = {"user": 400, "assistant": 1_200}  # of each message of the last exchange, from its end
_NEWEST, _CANDIDATES = 500, 100
_RECENT = 3
_RELATED = 8
_DIGITS = re.compile(r"\d+")
_ALIKE = 1 / 3  # the share of its words that makes a fact worth a call. Sleep reviews the others, by topic


def offered(view: View, parts: Sequence[Part], replay: bool, nearest: Nearest | None) -> list[Memory]:
    """All current facts while they fit, and then the likeliest to matter. A replay is not shown what it redoes."""
    last, spoken = parts[-1].turn, by_voice(parts)
    redone = _drawn_from(view, parts) if replay else set()

    def current(facts: Iterable[Memory]) -> list[Memory]:
        return [fact for fact in facts if _is_open(fact, last.at, replay) and fact.id not in redone]

    newest = list(islice(listing.newest(view, ["fact"]), _NEWEST))
    recent = current(newest)
    if len(newest) < _NEWEST and within(recent, TOKENS // 3) == recent:
        return recent[::-1]
    said = "\n".join(part.text for part in [part for part in spoken if part.voice == "user"] or spoken)
    related = current(related_facts(view, said, _CANDIDATES, nearest))
    # "Scrap that rule" need not share a word with the rule. Those with no cues hold in this chat too.
    rank = {fact.id: n for n, fact in enumerate(related)}
    rules = [
        rule
        for rule in current(facets.all_instructions(view))
        if projects.holds_in(rule.project, last.project)
    ]
    rules.sort(key=lambda fact: (bool(fact.cues), rank.get(fact.id, len(rank)), -fact.at))
    budget = min(TOKENS, _LEAST_TOKENS + 2 * sum(count_tokens(part.text) for part in spoken))
    ordered = [
        *within(related, budget // 3),
        *recent[:_RECENT],
        *within(rules, budget // 2),
        *related,
        *recent,
    ]
    return within({fact.id: fact for fact in ordered}.values(), budget)


def rivals(view: View, fact: Memory, parts: Sequence[Part], replay: bool) -> list[Memory]:
    """The facts that read like a new one from these messages, best first.

    The model's wording and cues name a subject that the user's own words often do not.
    """
    own = _drawn_from(view, parts)
    related = related_facts(view, " ".join([fact.content, *fact.cue_list]), _RELATED + len(own))
    alike = [
        other
        for other in related
        if _is_open(other, fact.at, replay) and other.id not in own and _are_alike(fact, other)
    ]
    # Like facts that hold together under one topic are a list, and this one is its next entry.
    entries = [other for other in alike if fact.topic and other.topic == fact.topic]
    return [other for other in alike if len(entries) < 2 or other not in entries]


def _drawn_from(view: View, parts: Sequence[Part]) -> set[str]:
    return {source.memory for source in view.sources_in({part.turn.id for part in parts})}


def _is_open(fact: Memory, at: float, replay: bool) -> bool:
    return (fact.valid_to is None or fact.is_current(at)) and not (replay and fact.mark == OUTGOING)


def _are_alike(fact: Memory, other: Memory) -> bool:
    """Numbers do not count: an update changes them, and any two dates share some."""
    are_filed_apart = fact.topic and other.topic and fact.topic.casefold() != other.topic.casefold()
    overlap = similarity.overlap(_DIGITS.sub(" ", fact.content), _DIGITS.sub(" ", other.content))
    return overlap >= (2 * _ALIKE if are_filed_apart else _ALIKE)


def topics(view: View, shown: Iterable[Memory] = ()) -> list[str]:
    """The latest topics, less those that these facts show."""
    found = dict.fromkeys(fact.topic for fact in islice(listing.newest(view, ["fact"]), _NEWEST))
    others = {fact.topic for fact in shown}
    return [topic for topic in found if topic and topic not in others][:_TOPICS]


def last_exchange(view: View, first: Part) -> list[Part]:
    """The user's message before a batch and the reply to it, for a batch that opens with "go with that"."""
    if first.start:
        return []
    latest: dict[str, Part] = {}
    for turn in listing.before(view, first.turn, 4):
        if turn.role in _LAST_CHARS and turn.origin != "unextracted":
            stop = len(turn.content)
            latest.setdefault(turn.role, Part(turn, max(0, stop - _LAST_CHARS[turn.role]), stop))
        if turn.role == "user":
            break
    return list(latest.values())[::-1]


def was_forgotten(view: View, since: int, rows: Iterable[Memory], named: Iterable[str] = ()) -> bool:
    """Whether a forget took any of these rows' text, or a topic `named`. A reply may restate it in any words."""
    if not view.forgot_since(since):
        return False
    shown = {row.id: row.all_text for row in rows}
    left = {row.id: row.all_text for row in view.by_ids(shown)}
    return left != shown or not all(listing.filed_under(view, topic) for topic in named)


def within(facts: Iterable[Memory], tokens: int) -> list[Memory]:
    """The first facts, as many as fit."""
    found = []
    for fact in facts:
        if (tokens := tokens - prompts.line_tokens(fact)) < 0:
            break
        found.append(fact)
    return found
