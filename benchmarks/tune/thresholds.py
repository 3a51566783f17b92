"""Prefetch's choice, on arrays so that many thresholds can be tried. It leaves out the rules that are not fitted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.tune.examples import Labelled
from benchmarks.tune.fitting import Array
from benchmarks.tune.queries import MULTILINGUAL_GROUP
from memflow.recall.selection import MOST_FACTS, SURE

Thresholds = dict[str, tuple[float, float, float]]
KINDS = (
    "fact",
    "fact, by keywords",
    "message",
    "fact, with no cues",
    "unread message",
    "unread, by keywords",
)
_OF_LIVES = KINDS[:3]
# The most junk, and the fewest idle messages left alone, that a group may have, with vectors or without.
_LIMITS = {
    ("English", True): (0.35, 0.65),
    ("Crowded", True): (0.40, 0.50),
    (MULTILINGUAL_GROUP, True): (0.35, 0.65),
    ("Other languages", True): (0.45, 0.50),
    ("Bilingual", True): (0.45, 0.50),
    ("English", False): (0.40, 0.65),
}
# Of equally good thresholds the first is taken, so the strictest come first.
_FOR_ANY, _FOR_EACH = np.arange(1, -5, -0.25).tolist(), np.arange(1, -8, -0.25).tolist()
# Set, not fitted: the stores whose facts have no cues are too few and too small to place it.
_ONE_IN_THREE = -0.7
_RIVALRY = (0.2, 0.4, 0.6, 0.8)
_QUIET_WITHOUT_CUES = 0.9
_COST_OF_A_LINE = 0.005  # of the needs. A line that is relevant but not needed costs the prompt its room too
_COST_WITHOUT_CUES = 0.03  # more, since one fact mostly holds it
_MOST_LINES, _MOST_BYTES, _LABEL_BYTES = 16, 3_000, 50


class Figures(NamedTuple):
    met: float  # the share of needy queries that got all that they need
    evidence: float  # the mean share of a query's needs that were met
    junk: float
    quiet: float
    lines: float


class Choice:
    """Some queries, each with the log-odds of its rows."""

    def __init__(self, scored: Sequence[tuple[Labelled, Array]]) -> None:
        parts, first, needs = defaultdict(list), 0, 0
        for number, (query, scores) in enumerate(scored):
            is_fact = query.kinds != "turn"
            order = np.argsort(-scores)
            order = order[~query.is_shown[order] & (scores[order] > _FOR_EACH[-1])]
            fits = np.cumsum(is_fact[order]) * is_fact[order] <= MOST_FACTS
            if not is_fact.any():
                fits = (np.cumsum(query.sizes[order] + _LABEL_BYTES) <= _MOST_BYTES) & (
                    np.arange(len(order)) < _MOST_LINES
                )
            order = order[fits]
            at = {row: first + rank for rank, row in enumerate(order.tolist())}
            best = np.where(is_fact, scores[is_fact].max(initial=-99), scores[~is_fact].max(initial=-99))
            rivals = np.where(is_fact, best.clip(max=SURE), scores.max(initial=-99))
            by_keywords = query.trust < 1 / 2
            of_messages = np.where(query.is_extracted, 2, 4 + by_keywords)
            kinds = np.where(is_fact, by_keywords if query.has_cues else 3, of_messages)  # places in KINDS
            # A message that facts could stand for brings its reply, which is junk as often as not.
            junk = ~query.is_relevant + query.is_extracted / 2
            kinds[query.kinds == "episode"] = KINDS.index("message")
            columns = {
                "score": scores,
                "of its kind": np.where(is_fact, np.logaddexp.reduce(scores[is_fact], initial=-99), best),
                "rival": np.logaddexp(0, rivals),
            }
            for name, column in (columns | {"kind": kinds, "junk": junk}).items():
                parts[name] += column[order].tolist()
            parts["query"] += [number] * len(order)
            parts["quotes"] += [
                (at[fact], at[turn]) for fact, turn in query.quotes if fact in at and turn in at
            ]
            for need in query.needs:
                parts["holders"] += [(needs, at[row]) for row in np.flatnonzero(need).tolist() if row in at]
                parts["asker"].append(number)
                needs += 1
            first += len(order)
        self._floats = {name: np.array(parts[name]) for name in ("score", "of its kind", "rival", "junk")}
        self._ints = {
            name: np.array(parts[name], int) for name in ("kind", "query", "quotes", "holders", "asker")
        }
        self._idle = np.array([query.is_idle for query, _ in scored])

    def figures(self, thresholds: Thresholds) -> Figures:
        floats, ints, idle = self._floats, self._ints, self._idle
        for_any, for_each, rivalry = np.array([thresholds[kind] for kind in KINDS])[ints["kind"]].T
        chosen = (floats["of its kind"] >= for_any) & (
            floats["score"] >= for_each + rivalry * floats["rival"]
        )
        (facts, turns), (needs, holders) = ints["quotes"].reshape(-1, 2).T, ints["holders"].reshape(-1, 2).T
        chosen[turns[chosen[facts]]] = False
        lines, junk = (
            np.bincount(ints["query"], chosen * counts, len(idle)) for counts in (1, floats["junk"])
        )
        is_met = np.bincount(needs, chosen[holders], len(ints["asker"])) > 0
        missed, asked = (np.bincount(ints["asker"], counts, len(idle))[~idle] for counts in (~is_met, None))
        junk_share = junk[~idle].sum() / max(1, lines[~idle].sum())
        evidence = 1 - missed / asked.clip(min=1)
        return Figures(
            _mean(missed == 0), _mean(evidence), junk_share, _mean(junk[idle] == 0), _mean(lines[~idle])
        )


def fit(
    choices: Mapping[tuple[str, bool], Choice], public: Sequence[Choice], start: Thresholds
) -> Thresholds:
    """Meet the most needs of the lives, at a cost for passing the limits. Then the same for stores with no cues."""

    def of_lives(thresholds: Thresholds) -> float:
        total = 0.0
        for key in filter(choices.__contains__, _LIMITS):
            got, (junk, quiet) = choices[key].figures(thresholds), _LIMITS[key]
            cost = _COST_OF_A_LINE * got.lines + max(0, got.junk - junk) + max(0, quiet - got.quiet) / 2
            total += (got.met - cost) * (2 if key[0] == "English" else 1)  # the commonest use
        return total

    def of_public(thresholds: Thresholds) -> float:
        cost = _COST_WITHOUT_CUES if kind == "fact, with no cues" else _COST_OF_A_LINE
        found = [choice.figures(thresholds) for choice in public]
        return sum(got.evidence - cost * got.lines - max(0, _QUIET_WITHOUT_CUES - got.quiet) for got in found)

    best = dict(start)
    for kind in 2 * (KINDS if public else _OF_LIVES):
        worth = of_lives if kind in _OF_LIVES else of_public
        tried = product(best[kind][:1], _FOR_EACH, _RIVALRY)
        best[kind] = max(tried, key=lambda three: worth(best | {kind: three}))
        for_any = [_ONE_IN_THREE] if kind == "fact, with no cues" else _FOR_ANY
        tried = product(for_any, best[kind][1:2], best[kind][2:])
        best[kind] = max(tried, key=lambda three: worth(best | {kind: three}))
    return best


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else 1.0
