"""What one search returned, scored against a question's evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks.recall.datasets import Case, Question
from memflow.text.passages import count_tokens

LIMIT = 10


class Result(NamedTuple):
    refs: list[str]  # a message's own ref, or those of the messages that a fact quotes
    text: str


class Search(NamedTuple):
    results: list[Result]
    seconds: float


class Score(NamedTuple):
    type: str
    recall_5: float
    recall_10: float
    reciprocal_rank: float
    all_sessions_5: bool
    tokens: int
    seconds: float
    correct: bool | None


def score(case: Case, question: Question, search: Search, correct: bool | None = None) -> Score:
    def refs(most: int) -> set[str]:
        return {ref for result in search.results[:most] for ref in result.refs}

    def sessions(wanted: set[str] | frozenset[str]) -> set[str]:
        return {message.session for message in case.messages if message.ref in wanted}

    evidence = question.evidence
    ranks = (rank for rank, result in enumerate(search.results, 1) if evidence.intersection(result.refs))
    return Score(
        question.type,
        recall_5=len(evidence & refs(5)) / len(evidence),
        recall_10=len(evidence & refs(10)) / len(evidence),
        reciprocal_rank=1 / next(ranks, math.inf),
        all_sessions_5=sessions(evidence) <= sessions(refs(5)),
        tokens=sum(count_tokens(result.text) for result in search.results),
        seconds=search.seconds,
        correct=correct,
    )


def summary(scores: Sequence[Score]) -> dict[str, float]:
    milliseconds = sorted(1000 * one.seconds for one in scores)
    judged = [one.correct for one in scores if one.correct is not None]
    return {
        "questions": len(scores),
        "recall@5": fmean(one.recall_5 for one in scores),
        "recall@10": fmean(one.recall_10 for one in scores),
        "MRR": fmean(one.reciprocal_rank for one in scores),
        "sessions@5": fmean(one.all_sessions_5 for one in scores),
        "tokens": fmean(one.tokens for one in scores),
        "p50 ms": milliseconds[math.ceil(0.5 * len(scores)) - 1],
        "p95 ms": milliseconds[math.ceil(0.95 * len(scores)) - 1],
    } | ({"accuracy": fmean(judged)} if judged else {})


def by_type(scores: Sequence[Score]) -> dict[str, dict[str, float]]:
    types = sorted({one.type for one in scores})
    return {"all": summary(scores)} | {
        type: summary([one for one in scores if one.type == type]) for type in types
    }
