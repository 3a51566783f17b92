"""From ranked candidates to results: one entry for each thing known, and the current before the outdated."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from memflow.hermes import frames
from memflow.recall import fusions
from memflow.recall.candidates import Candidates
from memflow.recall.chat import is_small_talk
from memflow.recall.model import Scored
from memflow.recall.periods import Period
from memflow.records import times
from memflow.records.query import Query
from memflow.records.rows import KINDS, Memory, Source
from memflow.store.memory import facets, listing
from memflow.store.memory.view import View
from memflow.text.spans import ERASED, Span, erase
from memflow.text.terms import content_terms, fold, index_terms

_MARGIN = 0.001
_SPARE_TERMS = 2  # a turn with no more than this beyond its facts adds nothing to them
_READ_CHARS = 20_000
_LONGEST_HISTORY = 50
_ROWS_OF_A_PERIOD = 500  # of each kind, newest first


@dataclass(eq=False)
class Result:
    memory: Memory
    parts: dict[str, float]
    nearest: Span | None = None  # the passage that is nearest in meaning

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def lift_above(self, other: Result, reason: str) -> None:
        if (gap := other.score + _MARGIN - self.score) > 0:
            self.parts[reason] = self.parts.get(reason, 0.0) + gap


def ordered(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: (result.score, result.memory.at), reverse=True)


def read(found: Candidates, ranked: Sequence[Scored]) -> list[Result]:
    """The rows themselves, in the same order. A replaced fact hands its score to the current one."""
    view, query = found.view, found.query
    unread = [scored.row.id for scored in ranked if not isinstance(scored.row, Memory)]
    messages = {row.id: row for row in view.by_ids(unread)} if unread else {}
    results: dict[str, Result] = {}
    for scored in ranked:
        row = scored.row if isinstance(scored.row, Memory) else messages.get(scored.row.id)
        if row is None or _is_false_match(found, row):
            continue
        parts = scored.parts()
        if query.allows(row):
            if importance := fusions.importance(found, row):
                parts["importance"] = importance
            similar = found.similar.get(row.id)
            results.setdefault(row.id, Result(row, parts, similar and (similar.start, similar.stop)))
        elif not query.keep_sources and (current := successor(view, query, row)):
            results.setdefault(current.id, Result(current, {"replaces a match": scored.score}))
    return list(results.values())


def _is_false_match(found: Candidates, row: Memory) -> bool:
    """A notice of Hermes' that an older release stored, or a row that matches by words since erased."""
    if row.role == "user" and not frames.without_machinery(row.content):
        return True
    # Until the worker has caught up with a forget, the indexes still match the erased words.
    stale = ERASED in row.content and (found.view.overlay.changed or found.index.awaits_vector(row))
    return stale and index_terms(row.content).isdisjoint(found.keywords.terms)


def of_periods(found: Candidates) -> list[Result]:
    """The answer to a query that is only a period: what happens then, and what was discussed."""
    listed = (result for period in found.question.periods for result in _of_period(found, period))
    return ordered({result.memory.id: result for result in listed}.values())


def _of_period(found: Candidates, period: Period) -> Iterable[Result]:
    """Facts and episodes, then each session's first message, then each one's second, and so on."""
    view, query = found.view, found.query
    since = max(period.start, -1e18 if query.since is None else query.since)
    until = min(period.end - 0.001, 1e18 if query.until is None else query.until)
    rows = {row.id: row for row in facets.happening(view, *period.days(found.zone)) if query.allows(row)}
    ahead = set(rows) if query.prefetch and period.end > query.now else set()
    for kind in [query.kind] if query.kind else KINDS:
        allowed = filter(query.allows, listing.newest(view, [kind], since, until))
        rows |= {row.id: row for row in islice(allowed, max(_ROWS_OF_A_PERIOD, query.limit))}
    earlier: Counter[tuple[str, str]] = Counter()
    for row in sorted(rows.values(), key=lambda row: (row.at, row.num)):
        parts = {"in period": 2.0 if row.id in ahead else 1.0}
        if row.kind != "turn":
            parts[row.kind] = 1.0 + row.importance
        elif len(row.content) > 30 or not is_small_talk(row.content):
            earlier[row.session, row.role] += 1
            share = 0.1 if row.role == "assistant" else 1.0
            parts["opens session"] = share / earlier[row.session, row.role]
        yield Result(row, parts)


def settle(view: View, query: Query, results: list[Result], terms: Collection[str]) -> list[Result]:
    """Relate the turns among the results to the facts that quote them."""
    turns = {result.memory.id for result in results if result.memory.kind == "turn"}
    sources = [source for source in view.sources_in(turns) if source.is_provenance]
    by_id = {result.memory.id: result for result in results}
    if not query.keep_sources:
        _lead_with_current(view, query, by_id, sources)
        _drop_quoted(by_id, sources, terms)
    return ordered(by_id.values()) if query.keep_sources else _distinct(ordered(by_id.values()))


def _lead_with_current(view: View, query: Query, results: dict[str, Result], sources: list[Source]) -> None:
    """Whatever finds an outdated row also finds the fact that replaced it, and ranks that first."""
    quoting = view.by_ids({source.memory for source in sources}) if sources else []
    closed = {
        fact.id: fact
        for fact in [*quoting, *(result.memory for result in results.values())]
        if fact.replaced_by or fact.gaps
    }
    outdated = [(source.turn, source.memory) for source in sources] + [(id, id) for id in results]
    for id, fact in outdated:
        if fact in closed and (current := successor(view, query, closed[fact])):
            results.setdefault(current.id, Result(current, {})).lift_above(results[id], "replaces a match")


def successor(view: View, query: Query, fact: Memory) -> Memory | None:
    for _ in range(_LONGEST_HISTORY):
        ended = fact.valid_to is not None and (query.as_of is None or fact.valid_to <= query.as_of)
        next_id = fact.replaced_by if ended else None
        if fact.gaps and (gap := fact.gap_on(times.day(query.as_of or query.now, times.zone(query.zone)))):
            next_id = gap.by
        later = view.by_ids({next_id}) if next_id else []
        if not later:
            return None
        fact = later[0]
        if query._replace(history=False).allows(fact):
            return fact
    return None


def _drop_quoted(results: dict[str, Result], sources: list[Source], terms: Collection[str]) -> None:
    """A fact takes its source turn's rank, unless the query is after something else in that turn."""
    quotes: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        if source.memory in results and results[source.memory].memory.kind == "fact":
            quotes[source.turn].append(source)
    for id, quoted in quotes.items():
        turn, facts = results[id], ordered(results[source.memory] for source in quoted)
        stated = {term for fact in facts for term in content_terms(fact.memory.content)}
        rest = erase(turn.memory.content, [(source.start, source.stop) for source in quoted])
        beyond = set(content_terms(rest[:_READ_CHARS])) - stated
        if len(rest) > _READ_CHARS or not beyond.isdisjoint(terms):
            continue
        if len(beyond) <= _SPARE_TERMS or not stated.isdisjoint(terms) or facts[0].score >= turn.score:
            facts[0].lift_above(results.pop(id), "source turn")


def _distinct(results: list[Result]) -> list[Result]:
    """Linked identities can each hold the same fact."""
    firsts: dict[object, Result] = {}
    for result in results:
        row = result.memory
        same = (
            (fold(row.content).rstrip(". "), row.event_date, row.valid_to, row.project)
            if row.kind == "fact"
            else row.id
        )
        firsts.setdefault(same, result)
    return list(firsts.values())
