"""The plain ways of joining keywords and vectors, which a user may choose in place of the fitted score."""

from __future__ import annotations

from operator import attrgetter, mul

from memflow.recall.candidates import Candidates
from memflow.recall.keywords import length_factor
from memflow.recall.model import Ranking, Scored
from memflow.records.rows import Memory
from memflow.store.keywords.indexing import PLACE_SHIFT
from memflow.store.keywords.postings import Outline

_RRF_OFFSET = 60


def fuse(found: Candidates) -> list[Scored]:
    """Every candidate that may be returned, best first, and newest first among equals."""
    if found.query.fusion == "tuned" and not _is_by_cosine(found):
        ranking = Ranking(found)
        scored = [*ranking.facts, *ranking.messages]
    else:
        scored = _plain(found)
    return sorted(scored, key=attrgetter("score", "row.at"), reverse=True)


def importance(found: Candidates, row: Memory) -> float:
    """What importance after decay adds. It needs the row itself, which `fuse` does not read."""
    query = found.query
    share = 0.2 if query.fusion == "importance" and not _is_by_cosine(found) else 0.0
    return share * row.weight(query.now, query.half_life_days)


def _is_by_cosine(found: Candidates) -> bool:
    return found.query.mode == "vector" and found.scale is not None


def _plain(found: Candidates) -> list[Scored]:
    query, bm25 = found.query, _bm25(found)
    rows: dict[int, Outline | Memory] = {**found.messages, **found.facts}
    best = max(bm25.values(), default=0.0)
    words = {place: score / best for place, score in bm25.items() if score}
    cosines = {place: found.hits[row.id].cosine for place, row in rows.items() if row.id in found.hits}
    # A row that awaits its vector stands in by its words, so that a write can be read back at once.
    waiting = {place: words[place] for place in words if found.scale and rows[place].id not in found.similar}
    if _is_by_cosine(found):
        meaning, words, weights = cosines, waiting, (1.0, max(cosines.values(), default=1.0))
    elif query.fusion == "rrf":
        meaning, words, weights = _reciprocal(_scaled(cosines) | waiting), _reciprocal(words), (1.0, 1.0)
    else:
        share = query.linear_weight if found.scale else 0.0
        meaning = _scaled(cosines) | waiting
        weights = (share, 1 - share) if query.fusion == "linear" else (0.5, 0.3)
    pairs = {
        place: (meaning.get(place, 0.0), words.get(place, 0.0)) for place in meaning.keys() | words.keys()
    }
    return [
        Scored(sum(map(mul, weights, pair)), rows[place], ("meaning", "words"), weights, pair)
        for place, pair in pairs.items()
    ]


def _bm25(found: Candidates) -> dict[int, float]:
    lengths = {place: said.chars for place, said in found.messages.items()}
    lengths |= {place: len(fact.content) for place, fact in found.facts.items()}
    scores = dict.fromkeys(lengths, 0.0)
    for match in (*found.keywords.in_messages, *found.keywords.in_facts):
        for place in lengths.keys() & {key >> PLACE_SHIFT for key in match.keys}:
            scores[place] += match.weight * length_factor(lengths[place])
    return scores


def _scaled(cosines: dict[int, float]) -> dict[int, float]:
    """From 0 for the last hit to 1 for the first. In a small store the last may be as good as the first."""
    best = max(cosines.values(), default=1.0)
    last = min([best / 2, *cosines.values()])
    return {place: (cosine - last) / (best - last) for place, cosine in cosines.items()}


def _reciprocal(scores: dict[int, float]) -> dict[int, float]:
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return {place: 1 / (_RRF_OFFSET + rank) for rank, place in enumerate(ranked, 1)}
