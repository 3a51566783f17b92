"""The one score: the log-odds that a row is what a query needs, against its needing nothing.

It is a conditional logit. Each candidate, and "nothing" too, gets a weighted sum of its signals, and a
softmax over them gives probabilities. `python -m benchmarks.tune` fits the weights.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter, mul
from typing import NamedTuple

from memflow.recall import entities, weights
from memflow.recall.candidates import Candidates
from memflow.recall.signals import Columns, Signals
from memflow.records.rows import Memory
from memflow.store.keywords.postings import Outline

_SURE = 30.0  # log-odds beyond which nothing changes, and `exp` could overflow
_LEADERS = 3  # the likeliest rows of each kind, which lift the facts that go with them
_LEADS_NOWHERE = 0.1  # the probability below which a row lifts too little to be followed
_HOPS, _ENTITIES = 2, 3  # from entity to entity, and how many are followed in each hop
_MOST_FACTS = 30  # an entity with more is in all that the user talks about, and leads nowhere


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
        self.messages = self._scored(weights.MESSAGE, *self.signals.of_messages())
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

    def _leaders(self, ranked: list[Scored]) -> list[tuple[Scored, float]]:
        """With the probability of each, were there no other."""
        odds = (math.exp(min(_SURE, scored.score - self.nothing)) for scored in ranked[:_LEADERS])
        leaders = [(scored, odd / (1 + odd)) for scored, odd in zip(ranked, odds, strict=False)]
        return [(scored, chance) for scored, chance in leaders if chance > _LEADS_NOWHERE]

    def _facts(self) -> list[Scored]:
        found, signals = self.found, self.signals
        sources = {} if found.query.keep_sources else self._drawn_from()
        found.add_facts(sources)
        columns = signals.of_facts(found.facts)
        alone = self._scored(weights.FACT, list(found.facts.values()), columns)
        leaders = [
            (scored.row, chance) for scored, chance in self._leaders(alone) if isinstance(scored.row, Memory)
        ]
        linked: dict[str, float] = {}
        if leaders and not found.query.keep_sources:
            # Looking entities up is slow, and seldom finds more unless the query names one.
            is_named = "entity words" in alone[0].parts()
            linked = (
                self._linked(*leaders[0])
                if is_named
                else _sharing_an_entity(found.facts.values(), *leaders[0])
            )
        if added := found.add_facts(linked):
            more = signals.of_facts(added)
            columns = {name: [*column, *more[name]] for name, column in columns.items()}
        facts = list(found.facts.values())
        columns |= signals.beside_leaders(facts, leaders)
        columns["same entity"] = [linked.get(fact.id, 0.0) for fact in facts]
        columns["only the entity"] = [
            0.0 if words else share
            for share, words in zip(columns["same entity"], columns["words"], strict=True)
        ]
        columns["source turn"] = [sources.get(fact.id, 0.0) for fact in facts]
        return self._scored(weights.FACT, facts, columns)

    def _drawn_from(self) -> dict[str, float]:
        """The facts that quote one of the likeliest messages, each with that message's probability."""
        chances = {scored.row.id: chance for scored, chance in self._leaders(self.messages)}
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


def _sharing_an_entity(facts: Collection[Memory], leader: Memory, chance: float) -> dict[str, float]:
    """One hop of `_linked`, among the candidates alone."""
    shares: dict[str, float] = {}
    for written in leader.entity_list[:_ENTITIES]:
        opening = f'"{entities.parse(written)[0]}'  # as the column's JSON has it
        others = [fact.id for fact in facts if opening in fact.entities and fact is not leader]
        shares |= {id: max(shares.get(id, 0.0), chance / math.sqrt(len(others))) for id in others}
    return shares
