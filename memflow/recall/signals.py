"""The signals of the `tuned` fusion. benchmarks/tune.py fits their weights."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache

from memflow import times
from memflow.recall.evidence import Evidence
from memflow.recall.periods import Period
from memflow.store.keywords import POSITION_BITS
from memflow.store.postings import Card
from memflow.terms import terms
from memflow.traits import ADDRESSES, REPORTS

# Each signal's weight with vectors, and without. docs/recall.md says what each one measures.
WEIGHTS = {
    "words": (3.6, 4.8),
    "nearby words": (2.9, 3.9),
    "session words": (0.8, 2.2),
    "meaning": (1.5, 0.0),
    "nearby meaning": (1.0, 0.0),
    "question's meaning": (0.8, 0.0),
    "session meaning": (1.7, 0.0),
    "speaker": (2.2, 2.2),
    "assistant": (-2.4, -2.3),
    "assistant asked for": (4.0, 4.3),
    "in period": (2.5, 2.5),
    "near period": (3.5, 3.4),
    "answer type": (1.7, 1.8),
    "report": (0.4, 0.3),
    "about the listener": (-0.7, -0.7),
    "opens session": (0.9, 0.7),
    "short": (-0.3, -0.2),
    "long": (-0.4, -0.1),
}
# How much of a term's gain reaches a row from the message that many places before it.
_CARRY = {1: 0.6, 2: 0.7, -1: 0.4, -2: 0.4}
_USUAL_CHARS = 300


def words(evidence: Evidence) -> dict[int, float]:
    """Each candidate's BM25, as a share of the best."""
    best = max(evidence.words.values(), default=0.0) or 1.0
    return {place: score / best for place, score in evidence.words.items()}


def meanings(evidence: Evidence) -> dict[int, float]:
    """Each hit's cosine, from 0 for the last hit to 1 for the first, whatever the model's own scale."""
    if not evidence.has_vectors:
        return {}
    best = max((hit.cosine for hit in evidence.hits.values()), default=0.0)
    # In a small store the last hit may be as good as the first.
    last = min(evidence.cosines[-1], best * (0.5 if evidence.saw_all else 0.9))
    found = {place: max(0.0, hit.cosine - last) / (best - last) for place, hit in evidence.hits.items()}
    # A row that awaits its vector is taken to mean what its words suggest.
    waiting = [place for place, card in evidence.cards.items() if card.unembedded and place not in found]
    by_words = words(evidence) if waiting else {}
    return found | {place: by_words[place] for place in waiting if by_words[place]}


def signals(evidence: Evidence) -> Iterator[tuple[Card, tuple[float, ...]]]:
    """Each candidate with its signals, in the order of `WEIGHTS`."""
    question, own, nearby = evidence.question, words(evidence), _nearby_words(evidence)
    meaning = {place: math.sqrt(value) for place, value in meanings(evidence).items()}
    thread_words = evidence.matches.by_thread({place >> POSITION_BITS for place in evidence.cards})
    best_thread = max(thread_words.values(), default=0.0) or 1.0
    thread_meaning = {
        place >> POSITION_BITS: meaning[place] for place in sorted(meaning, key=meaning.__getitem__)
    }
    near = meaning.get
    for place, card in evidence.cards.items():
        if not evidence.is_eligible(place):
            continue
        thread, by_assistant = place >> POSITION_BITS, card.role == "assistant"
        length = math.log((min(card.chars, 10 * _USUAL_CHARS) + 10) / _USUAL_CHARS)
        yield (
            card,
            (
                own[place],
                nearby[place],
                thread_words[thread] / best_thread,
                near(place, 0.0),
                (near(place - 2, 0.0) + near(place - 1, 0.0) + near(place + 1, 0.0) + near(place + 2, 0.0))
                / 4,
                near(place - 1, 0.0) * evidence.answers_question(place),
                thread_meaning.get(thread, 0.0),
                question.speaker is not None and question.speaker in _names(card.who),
                by_assistant and not question.asks_assistant,
                by_assistant and question.asks_assistant,
                *(_timing(card, question.period) if question.period else (0.0, 0.0)),
                bool(card.traits & question.wants),
                bool(card.traits & REPORTS),
                bool(card.traits & ADDRESSES),
                card.kind == "turn" and place == thread << POSITION_BITS,
                max(0.0, -length) * (card.kind == "turn"),
                max(0.0, length),
            ),
        )


def _nearby_words(evidence: Evidence) -> dict[int, float]:
    """What the terms that a row lacks are worth in the messages around it. An answer has its question's."""
    best = max(evidence.words.values(), default=0.0) or 1.0
    cards = evidence.cards
    around = {place - step for place in cards for step in _CARRY}
    nearby = dict.fromkeys(cards, 0.0)
    for gains in evidence.gains:
        carried: dict[int, float] = {}
        for source in around & gains.keys():
            for step, share in _CARRY.items():
                if (place := source + step) in cards and place not in gains:
                    gain = gains[source] * (1.0 if step == 1 and evidence.answers_question(place) else share)
                    if gain > carried.get(place, 0.0):
                        carried[place] = gain
        for place, gain in carried.items():
            nearby[place] += gain / best
    return nearby


@lru_cache(maxsize=256)
def _names(who: str) -> frozenset[str]:
    return frozenset(terms(who))


def _timing(card: Card, period: Period) -> tuple[float, float]:
    """By when it was said or, if that is closer, by the day that a fact is about."""
    moments = [card.at]
    if card.event_date:
        moments.append(times.parse("event_date", card.event_date))
    return any(map(period.holds, moments)), max(map(period.closeness, moments))
