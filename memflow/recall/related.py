"""The known facts that a stretch of conversation may repeat or replace."""

from __future__ import annotations

import math
from collections import Counter

from memflow.records.query import Nearest
from memflow.records.rows import Memory
from memflow.store.keywords.indexing import PLACE_SHIFT
from memflow.store.keywords.postings import Filters, Index
from memflow.store.memory.view import View
from memflow.text.passages import passages
from memflow.text.terms import content_terms

_TERMS = 1_000
_ROWS_OF_A_TERM = 200
_PASSAGES = 16
_RRF_OFFSET = 5


def related_facts(view: View, text: str, most: int, nearest: Nearest | None = None) -> list[Memory]:
    """Best first, closed ones included. Each passage has its own ranking, as a batch has many subjects."""
    rankings = [_by_words(view, text, 2 * most)]
    for start, stop in passages(text)[:_PASSAGES] if nearest else ():
        hits = nearest(text[start:stop], most, kind="fact") if nearest and text[start:stop].strip() else []
        if hits is None:
            break
        rankings.append(list(dict.fromkeys(hit.id for hit in hits)))
    scores: dict[str, float] = {}
    for ranking in rankings:
        for rank, id in enumerate(ranking):
            # The best rank decides and the others add little, or a vague fact would beat a precise one.
            score, before = 1 / (_RRF_OFFSET + rank), scores.get(id, 0.0)
            scores[id] = max(score, before) + 0.1 * min(score, before)
    facts = [row for row in view.by_ids(scores) if row.kind == "fact"]
    return sorted(facts, key=lambda row: (scores[row.id], row.at), reverse=True)[:most]


def _by_words(view: View, text: str, most: int) -> list[str]:
    index = Index(view, Filters(kind="fact"))
    wanted = list(dict.fromkeys(content_terms(text)))[:_TERMS]
    pending = {row.id: set(content_terms(row.content)) for row in view.pending if row.kind == "fact"}
    counts = index.counts(wanted)
    by_place: Counter[int] = Counter()
    by_id: dict[str, float] = {}
    for term in wanted:
        unstored = [id for id, held in pending.items() if term in held]
        if rows := counts[term] + len(unstored):
            rarity = math.log(1 + _ROWS_OF_A_TERM / rows)
            keys = index.keys([[term]], False, _ROWS_OF_A_TERM) if counts[term] else []
            by_place.update(dict.fromkeys((key >> PLACE_SHIFT for key in keys), rarity))
            by_id |= {id: by_id.get(id, 0.0) + rarity for id in unstored}
    best = [place for place, _ in by_place.most_common(4 * most)]
    by_id |= {fact.id: by_place[place] for place, fact in index.facts(places=best).items()}
    return sorted(by_id, key=by_id.__getitem__, reverse=True)[:most]
