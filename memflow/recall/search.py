"""One search, from a query to ranked rows. docs/recall.md follows it step by step."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from memflow.hermes import frames
from memflow.recall import corrections, fusions, plans, selection
from memflow.recall.candidates import Candidates
from memflow.recall.excerpts import Excerpts
from memflow.recall.results import Result, of_periods, ordered, read, settle
from memflow.records import times
from memflow.records.public import Row
from memflow.records.query import Nearest, Query, Rerank
from memflow.records.rows import STEPS, Memory
from memflow.store.memory import facets
from memflow.store.memory.public import Moment
from memflow.store.memory.view import View
from memflow.text import quotations
from memflow.text.spans import Span, mark_forgotten

_SPARE_ROWS = 5
_RERANKED = 20
_RERANK_SHARE = 0.5  # of the spread of the first scores
_LINE_TOKENS = {"turn": 90, "fact": 150, "episode": 120}
_PROCEDURE_TOKENS = 450
_REPLY_TOKENS, _STEPS_TOKENS = 130, 250  # they hold the solution, which the message's words do not point at


def search(
    view: View, query: Query, nearest: Nearest | None = None, rerank: Rerank | None = None
) -> list[Row]:
    if query.prefetch:
        selected, weights = selection.select(view, query, nearest)
        return _rows(view, query, selected[: query.limit], Excerpts(weights))
    found = Candidates(view, query)
    if found.question.only_period and (listed := of_periods(found)):
        results = _choose(view, query, len(listed), lambda most: listed[:most], ())
        return _rows(view, query, results[: query.limit], Excerpts({}))
    fused, weights = fusions.fuse(found.gather(nearest)), found.keywords.weights
    least = _RERANKED if rerank else 0
    if query.fusion == "importance":
        least = len(fused)  # it is a fifth of the score, so it can lift any candidate
    results = _choose(view, query, len(fused), lambda most: read(found, fused[: max(most, least)]), weights)
    if query.days:
        results = _with_all_that_happen(view, query, query.days, results)
    excerpts = Excerpts(weights)
    if rerank and len(results) > 1:
        results = _reranked(query, results, excerpts, rerank)
    return _rows(view, query, results[: query.limit], excerpts)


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


def _with_all_that_happen(
    view: View, query: Query, days: tuple[str, str], results: list[Result]
) -> list[Result]:
    """Who asks by days wants all that is on then, in whatever words. The matches lead, and the rest follow by date."""
    matched = {result.memory.id for result in results}
    rest = sorted(filter(query.allows, facets.happening(view, *days)), key=plans.days)
    return results + [Result(fact, {}) for fact in rest if fact.id not in matched]


def _reranked(query: Query, results: list[Result], excerpts: Excerpts, rerank: Rerank) -> list[Result]:
    """Blend the cross-encoder in. Alone it ranks worse, since it sees no speaker, time or neighbour."""
    head = results[:_RERANKED]
    texts = [mark_forgotten(result.memory.content[slice(*_passage(result, excerpts))]) for result in head]
    said = [
        f"{result.memory.speaker}: {text}" if result.memory.speaker else text
        for result, text in zip(head, texts, strict=True)
    ]
    scores = [float(score) for score in rerank(query.text, said)]
    spread = _RERANK_SHARE * (head[0].score - head[-1].score) or 1.0
    for result, score in zip(head, scores, strict=True):
        result.parts["reranker"] = spread * (score - min(scores)) / (max(scores) - min(scores) or 1.0)
    return ordered(results)


def _passage(result: Result, excerpts: Excerpts) -> Span:
    return excerpts.passage(result.memory.content, result.nearest)


def _rows(view: View, query: Query, results: list[Result], excerpts: Excerpts) -> list[Row]:
    zone, found = times.zone(query.zone), [result.memory for result in results]
    spans = [_shown_span(query, result, excerpts) for result in results]
    moment = Moment(query.now, query.as_of, zone)
    outdated = corrections.outdated(view, list(zip(found, spans, strict=True)), moment)
    rows = []
    for result, span, row in zip(
        results, spans, plans.rows(view, found, query.now, zone, query.as_of), strict=True
    ):
        view.check_deadline()
        content, partial = _excerpt(query, result.memory, span, excerpts)
        changed: dict[str, Any] = {
            "content": content,
            "partial": partial,
            "outdated": row.outdated or row.id in outdated,
            "score": result.score,
            "explain": result.parts if query.explain else None,
        }
        if content:
            rows.append(row._replace(**changed))
    return corrections.without_partly_outdated(view, rows, moment) if query.prefetch else rows


def _shown_span(query: Query, result: Result, excerpts: Excerpts) -> Span:
    row, span = result.memory, _passage(result, excerpts)
    if not query.prefetch or row.role == STEPS:
        return span
    if row.category == "procedure":  # some of its steps are of little use
        return excerpts.line(row.content, (0, len(row.content)), _PROCEDURE_TOKENS)
    return excerpts.line(
        row.content, span, _REPLY_TOKENS if "reply" in result.parts else _LINE_TOKENS[row.kind]
    )


def _excerpt(query: Query, row: Memory, span: Span, excerpts: Excerpts) -> tuple[str, bool]:
    """What is shown of a row, and whether that is only a part of it."""
    text = row.content
    if query.prefetch and row.role == STEPS:
        shown = excerpts.steps(text, _STEPS_TOKENS)
        return mark_forgotten(shown), shown != text
    partial = span != (0, len(text))
    if row.role == "user":  # what others wrote is marked, where a cut or a single line would hide its layout
        layout = bool(partial or query.prefetch) and bool(quotations.marked(text).certain)
        if layout or frames.own_spans(text) != [(0, len(text))]:
            return mark_forgotten(frames.excerpt(text, span, layout=layout)), partial
    return mark_forgotten(text[slice(*span)].strip() if partial else text), partial
