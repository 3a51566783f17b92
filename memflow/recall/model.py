"""The one score: the log-odds that a row is what a query needs, against its needing nothing.

It is a logistic regression: a weighted sum of the row's signals, less one of the query's.
`python -m benchmarks.tune` fits the weights.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from operator import attrgetter, mul
from typing import NamedTuple

from memflow.recall import entities, weights
from memflow.recall.candidates import Candidates
from memflow.recall.signals import Columns, Signals, by_relations
from memflow.records.rows import Memory
from memflow.store.keywords.postings import Outline

_LEADERS = 3  # the likeliest messages, which lift the facts drawn from them
_LEADS_NOWHERE = 0.1  # the probability below which a row lifts too little to be followed
_HOPS, _ENTITIES = 2, 3  # from entity to entity, and how many are followed in each hop
_MOST_FACTS = 30  # an entity with more is in all that the user talks about, and leads nowhere
_MESSAGE, _FACT = weights.MESSAGE | weights.ASSUMED, weights.FACT | weights.ASSUMED


class Scored(NamedTuple):
    score: float
    row: Outline | Memory  # a message is read only if it is shown
    names: Sequence[str]
    weights: Sequence[float]
    values: Sequence[float]

    def parts(self) -> dict[str, float]:
        """What each signal adds to the score."""
        weighted = zip(self.names, map(mul, self.weights, self.values), strict=True)
        return {name: part for name, part in weighted if part}


class Ranking:
    """Each list is best first. Facts are scored twice: alone, and then beside the likeliest rows."""

    def __init__(self, found: Candidates) -> None:
        self.found, self.signals = found, Signals(found)
        self.trust = found.scale.trust if found.scale else 0.0
        of_the_query = self.signals.of_the_query()
        self.nothing = sum(map(mul, self._weights(weights.NOTHING, of_the_query), of_the_query.values()))
        self.messages = self._scored(_MESSAGE, *self.signals.of_messages())
        self.facts = self._facts() if found.facts or found.has_cues else []
        self.best = self.log_odds([*self.facts[:1], *self.messages[:1]])

    def log_odds(self, rows: Iterable[Scored]) -> float:
        """Those of the best of these rows."""
        return max([scored.score for scored in rows], default=-math.inf) - self.nothing

    def _weights(self, table: weights.Table, names: Iterable[str]) -> list[float]:
        """Between those for an embedder that can be trusted and those for none."""
        pairs = (table.get(name, (0.0, 0.0)) for name in names)
        return [self.trust * trusted + (1 - self.trust) * without for trusted, without in pairs]

    def _scored(
        self, table: weights.Table, rows: Sequence[Outline | Memory], columns: Columns
    ) -> list[Scored]:
        names, factors = list(columns), self._weights(table, columns)
        scored = [
            Scored(sum(map(mul, factors, values)), row, names, factors, values)
            for row, values in zip(rows, zip(*columns.values(), strict=True), strict=True)
        ]
        return sorted(scored, key=attrgetter("score", "row.at"), reverse=True)

    def _chances(self, ranked: list[Scored]) -> dict[str, float]:
        """A softmax over these rows and "nothing"."""
        highest = max([self.nothing, *(scored.score for scored in ranked[:1])])
        odds = {scored.row.id: math.exp(scored.score - highest) for scored in ranked}
        total = math.exp(self.nothing - highest) + sum(odds.values())
        return {id: odd / total for id, odd in odds.items()}

    def _facts(self) -> list[Scored]:
        found = self.found
        sources = {} if found.query.keep_sources else self._drawn_from()
        found.add_facts(sources)
        if not (facts := list(found.facts.values())):
            return []
        columns = self.signals.of_facts()
        alone = self._scored(_FACT, facts, columns)
        chances, best, linked = self._chances(alone), alone[0], {}
        # Looking entities up is slow, and seldom finds more unless the query names one.
        if isinstance(best.row, Memory) and "entity words" in best.parts() and not found.query.keep_sources:
            linked = self._linked(best.row, chances[best.row.id])
            if found.add_facts(linked):
                facts, columns = list(found.facts.values()), self.signals.of_facts()
        columns |= by_relations(facts, [chances.get(fact.id, 0.0) for fact in facts])
        columns["linked entity"] = [linked.get(fact.id, 0.0) for fact in facts]
        columns["source turn"] = [sources.get(fact.id, 0.0) for fact in facts]
        return self._scored(_FACT, facts, columns)

    def _drawn_from(self) -> dict[str, float]:
        """The facts that quote one of the likeliest messages, each with that message's probability."""
        leaders = self._chances(self.messages[:_LEADERS])
        chances = {id: chance for id, chance in leaders.items() if chance > _LEADS_NOWHERE}
        drawn: dict[str, float] = {}
        for source in self.found.view.sources_in(chances) if chances else ():
            if source.is_provenance and source.stop:
                drawn[source.memory] = max(chances[source.turn], drawn.get(source.memory, 0.0))
        return drawn

    def _linked(self, start: Memory, chance: float) -> dict[str, float]:
        """From a fact to others about the same entities: "my sister" to Anu, and Anu to her husband."""
        view, query = self.found.view, self.found.query
        shares, followed, reached = {start.id: 0.0}, set[str](), [(start, chance)]
        for _ in range(_HOPS):
            names: dict[str, float] = {}
            for fact, share in reached:
                if share > _LEADS_NOWHERE:
                    names |= {
                        name: share for name in entities.names(fact) if name not in followed | names.keys()
                    }
            reached = []
            for name, share in list(names.items())[:_ENTITIES]:
                followed.add(name)
                facts = entities.facts_about(view, name, query.now, _MOST_FACTS)
                # The more facts an entity has, the less each of them follows from it.
                each = share / math.sqrt(max(1, len(facts) - 1))
                reached += [(fact, each) for fact in facts if fact.id not in shares]
            reached.sort(key=lambda pair: -pair[1])
            for fact, share in reached:
                shares.setdefault(fact.id, share)
        return shares
