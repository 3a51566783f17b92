"""What a model is shown of memory, so that it can say what a conversation repeats or replaces."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from memflow.extraction import prompts
from memflow.extraction.conversation import Part, by_voice
from memflow.extraction.replies import Claim
from memflow.recall.related import related_facts
from memflow.records import projects
from memflow.records.query import Nearest
from memflow.records.rows import OUTGOING, Memory
from memflow.store.memory import facets, listing
from memflow.store.memory.view import View
from memflow.text import similarity

TOKENS = 1_050
_TOPICS = 20
_LAST_CHARS = {"user": 400, "assistant": 1_200}  # of each message of the last exchange, from its end
_CANDIDATES = 100
_RECENT = 3
_RIVALS = 2
_DIGITS = re.compile(r"\d+")
_ALIKE = 1 / 3  # the share of its words that makes a fact worth a call. Sleep reviews the others, by topic


class Known:
    """The current facts of one view. A replay is not shown what it is redoing."""

    def __init__(self, view: View, parts: Sequence[Part], replay: bool, nearest: Nearest | None) -> None:
        self._view, self._parts, self._replay, self._nearest = view, parts, replay, nearest
        redone = view.sources_in({part.turn.id for part in parts}) if replay else []
        self._redone = {source.memory for source in redone}

    def _current(self, facts: Iterable[Memory]) -> list[Memory]:
        return [
            fact
            for fact in facts
            if (fact.valid_to is None or fact.is_current(self._parts[-1].turn.at))
            and fact.id not in self._redone
            and not (self._replay and fact.mark == OUTGOING)
        ]

    def offered(self) -> list[Memory]:
        """All of them while they fit. After that the likeliest to matter, best first."""
        newest = list(islice(listing.newest(self._view, ["fact"]), 5 * _CANDIDATES))
        recent = self._current(newest)
        if len(newest) < 5 * _CANDIDATES and len(within(recent, TOKENS // 3)) == len(recent):
            return recent[::-1]
        spoken = by_voice(self._parts)
        said = "\n".join(part.text for part in [one for one in spoken if one.voice == "user"] or spoken)
        related = self._current(related_facts(self._view, said, _CANDIDATES, self._nearest))
        # "Scrap that rule" need not share a word with the rule. Those with no cues hold in this chat too.
        rank = {fact.id: n for n, fact in enumerate(related)}
        here = self._parts[-1].turn.project
        rules = self._current(facets.all_instructions(self._view))
        rules = [rule for rule in rules if projects.holds_in(rule.project, here)]
        rules.sort(key=lambda fact: (bool(fact.cues), rank.get(fact.id, len(rank)), -fact.at))
        ordered = [*within(related, TOKENS // 3), *recent[:_RECENT], *within(rules, TOKENS // 2)]
        return within({fact.id: fact for fact in [*ordered, *related, *recent]}.values(), TOKENS)

    def rivals(self, claim: Claim, offered: Collection[str], newest: int) -> list[Memory]:
        """Facts that were not offered and that this claim may update.

        The model's wording and cues name a subject that the user's own words often do not.
        """
        subject = " ".join([claim.content, *claim.cues])
        related = self._current(related_facts(self._view, subject, 4 * _RIVALS, self._nearest))
        alike = [fact for fact in related if _is_alike(claim, fact)]
        # Like facts that hold together under one topic are a list, and this claim is its next entry.
        entries = [fact for fact in alike if claim.topic and fact.topic == claim.topic]
        return [
            fact
            for fact in related[:_RIVALS]
            if fact in alike
            and not (fact in entries and len(entries) > 1)
            and fact.id not in offered
            and fact.num <= newest  # later ones get a job of their own
        ]


def _is_alike(claim: Claim, fact: Memory) -> bool:
    """Numbers do not count: an update changes them, and any two dates share some."""
    is_filed_apart = claim.topic and fact.topic and claim.topic.casefold() != fact.topic.casefold()
    overlap = similarity.overlap(_DIGITS.sub(" ", claim.content), _DIGITS.sub(" ", fact.content))
    return overlap >= (2 * _ALIKE if is_filed_apart else _ALIKE)


def topics(view: View, shown: Iterable[Memory] = ()) -> list[str]:
    """The latest topics, less those that these facts show."""
    found = dict.fromkeys(fact.topic for fact in islice(listing.newest(view, ["fact"]), 5 * _CANDIDATES))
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


def within(facts: Iterable[Memory], tokens: int) -> list[Memory]:
    """The first facts, as many as fit."""
    found = []
    for fact in facts:
        if (tokens := tokens - prompts.line_tokens(fact)) < 0:
            break
        found.append(fact)
    return found
