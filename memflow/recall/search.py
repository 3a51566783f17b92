"""One search, from a query to ranked rows. docs/recall.md follows it step by step."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from memflow.hermes import frames
from memflow.recall import fusions, links, period_listing, plans, selection
from memflow.recall.evidence import Evidence
from memflow.recall.excerpts import Excerpts
from memflow.recall.related import related_facts
from memflow.recall.results import Result, ordered, read, settle
from memflow.records import times
from memflow.records.public import Row
from memflow.records.query import Nearest, Query, Rerank
from memflow.records.rows import STEPS
from memflow.store.memory import facets
from memflow.store.memory.view import View
from memflow.text import quotations
from memflow.text.clean import Span, mark_forgotten

__all__ = ["related_facts", "search"]

_SPARE_ROWS = 5
_RERANKED = 20
_RERANK_SHARE = 0.5  # of the spread of the first scores
_LINE_TOKENS = {"turn": 90, "fact": 150, "episode": 120}
_REPLY_TOKENS, _STEPS_TOKENS = 130, 250  # they hold the solution, which the message's words do not point at
_BY_ENTITY = 0.6  # the most that a fact gets of the best one's score


def search(
    view: View, query: Query, nearest: Nearest | None = None, rerank: Rerank | None = None
) -> list[Row]:
    if query.prefetch:
        selected, weights = selection.select(view, query, nearest)
        return _rows(view, query, selected[: query.limit], Excerpts(weights))
    evidence = Evidence(view, query)
    if listed := _listed(view, evidence):
        results = _choose(view, query, len(listed), lambda most: listed[:most], ())
        return _rows(view, query, results[: query.limit], Excerpts({}))
    evidence.gather(nearest)
    fused = fusions.fuse(evidence)
    weights = {match.term: match.weight for match in evidence.matches.found}
    reranks = rerank is not None
    # Importance is a fifth of the score in its own fusion, so there it can lift any candidate.
    least = len(fused) if query.fusion == "importance" else _RERANKED * reranks
    results = _choose(
        view,
        query,
        len(fused),
        lambda most: read(view, evidence, fused[: max(most, least)]),
        weights,
    )
    if query.fusion == "tuned" and query.mode != "vector" and not query.keep_sources:
        results = _with_linked(view, query, results)
    if query.days:
        results = _with_all_that_happen(view, query, query.days, results)
    excerpts = Excerpts(weights)
    if rerank and len(results) > 1:
        results = _reranked(query, results, excerpts, rerank)
    return _rows(view, query, results[: query.limit], excerpts)


def _listed(view: View, evidence: Evidence) -> list[Result]:
    """For a query that is only a period."""
    periods = evidence.question.periods if evidence.question.only_period else []
    found = (one for period in periods for one in period_listing.discussed(view, evidence.query, period))
    return ordered({one.memory.id: one for one in found}.values())


def _choose(
    view: View,
    query: Query,
    candidates: int,
    best: Callable[[int], list[Result]],
    terms: Collection[str],
) -> list[Result]:
    """Read as few of the `best` candidates as it takes to fill the limit."""
    most = query.limit + _SPARE_ROWS
    while True:
        view.check_deadline()
        results = settle(view, query, best(most), terms)
        if len(results) >= query.limit or most >= candidates:
            return results
        most *= 3


def _with_linked(view: View, query: Query, results: list[Result]) -> list[Result]:
    """The best fact leads to the others about its entities, which may share no word with the query."""
    best = next((one for one in results[:_SPARE_ROWS] if one.memory.entities), None)
    if best is None:
        return results
    found = {one.memory.id: one for one in results}
    for fact, share in links.linked(view, best.memory, query.now):
        if query.allows(fact):
            one = found.setdefault(fact.id, Result(fact, {}))
            if (gain := _BY_ENTITY * share * (best.score - one.score)) > 0:
                one.parts["same entity"] = gain
    return ordered(found.values())


def _with_all_that_happen(
    view: View, query: Query, days: tuple[str, str], results: list[Result]
) -> list[Result]:
    """Who asks by days wants all that is on then, in whatever words. The matches lead, and the rest follow by date."""
    matched = {one.memory.id for one in results}
    rest = sorted(filter(query.allows, facets.happening(view, *days)), key=plans.days)
    return results + [Result(fact, {}) for fact in rest if fact.id not in matched]


def _reranked(query: Query, results: list[Result], excerpts: Excerpts, rerank: Rerank) -> list[Result]:
    """Blend the cross-encoder in. Alone it ranks worse, since it sees no speaker, time or neighbour."""
    head = results[:_RERANKED]
    texts = [mark_forgotten(one.memory.content[slice(*_passage(one, excerpts))]) for one in head]
    said = [
        f"{one.memory.speaker}: {text}" if one.memory.speaker else text
        for one, text in zip(head, texts, strict=True)
    ]
    scores = [float(score) for score in rerank(query.text, said)]
    spread = _RERANK_SHARE * (head[0].score - head[-1].score) or 1.0
    for result, score in zip(head, scores, strict=True):
        result.parts["reranker"] = spread * (score - min(scores)) / (max(scores) - min(scores) or 1.0)
    return ordered(results)


def _passage(result: Result, excerpts: Excerpts) -> Span:
    return excerpts.passage(result.memory.content, result.hit and (result.hit.start, result.hit.stop))


def _rows(view: View, query: Query, results: list[Result], excerpts: Excerpts) -> list[Row]:
    rows = []
    for result, row in zip(results, view.rows([one.memory for one in results], query.as_of), strict=True):
        view.check_deadline()
        content, partial = _excerpt(query, result, excerpts)
        explain = result.parts if query.explain else None
        found: dict[str, Any] = {
            "content": content,
            "partial": partial,
            "score": result.score,
            "explain": explain,
        }
        if content:
            rows.append(Row(**vars(row) | found))
    return plans.marked(rows, query.now, times.zone(query.zone))


def _excerpt(query: Query, result: Result, excerpts: Excerpts) -> tuple[str, bool]:
    """What is shown of a row, and whether that is only a part of it."""
    row, text = result.memory, result.memory.content
    span = _passage(result, excerpts)
    if query.prefetch and row.role == STEPS:
        shown = excerpts.steps(text, _STEPS_TOKENS)
        return mark_forgotten(shown), shown != text
    if query.prefetch:
        span = excerpts.line(text, span, _REPLY_TOKENS if "reply" in result.parts else _LINE_TOKENS[row.kind])
    partial = span != (0, len(text))
    if row.role == "user":  # what others wrote is marked, where a cut or a single line would hide its layout
        layout = bool(partial or query.prefetch) and bool(quotations.find(text).certain)
        if layout or frames.own_spans(text) != [(0, len(text))]:
            return mark_forgotten(frames.excerpt(text, span, layout=layout)), partial
    return mark_forgotten(text[slice(*span)].strip() if partial else text), partial
