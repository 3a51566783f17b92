"""Fitting one weight for each signal, and scoring the fit on questions that it has not seen."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
FOLDS = 5
_SHARES = {"LongMemEval": 0.4, "LoCoMo": 0.5, "Everyday": 0.1}  # of the loss
_RIDGE = 0.001
_STEPS = 12


class Sample(NamedTuple):
    """The candidates for one question."""

    dataset: str
    fold: int  # by case, so that no history is on both sides of a split
    k: int
    signals: Array  # a row for each candidate
    is_evidence: Array
    evidence: int  # how many messages hold the answer, among the candidates or not


def fit(samples: Sequence[Sample]) -> Array:
    """Newton's method on a softmax over each question's candidates."""
    samples = [sample for sample in samples if sample.is_evidence.any()]
    sizes = Counter(sample.dataset for sample in samples)
    weights = np.zeros(samples[0].signals.shape[1])
    for step in range(_STEPS):
        gradient, hessian = _RIDGE * weights, _RIDGE * np.eye(len(weights))
        for sample in samples:
            signals, share = sample.signals, _SHARES[sample.dataset] / sizes[sample.dataset]
            scores = signals @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            expected = chances @ signals
            gradient += share * (expected - sample.is_evidence @ signals / sample.is_evidence.sum())
            hessian += share * ((signals.T * chances) @ signals - np.outer(expected, expected))
        # Far from the optimum a full step overshoots.
        weights -= min(1.0, 0.2 * (step + 1)) * np.linalg.solve(hessian, gradient)
    return weights


def recall(sample: Sample, weights: Array) -> float:
    best = np.argsort(-(sample.signals @ weights), kind="stable")[: sample.k]
    return float(sample.is_evidence[best].sum() / sample.evidence)


def mean_recall(samples: Sequence[Sample], by_fold: Sequence[Array]) -> dict[str, float]:
    """For each data set, with each question ranked by the weights of its fold."""
    found = defaultdict(list)
    for sample in samples:
        found[sample.dataset].append(recall(sample, by_fold[sample.fold]))
    return {dataset: float(np.mean(values)) for dataset, values in found.items()}


def cross_validate(samples: Sequence[Sample]) -> dict[str, float]:
    by_fold = [fit([sample for sample in samples if sample.fold != fold]) for fold in range(FOLDS)]
    return mean_recall(samples, by_fold)


def without(samples: Sequence[Sample], column: int) -> list[Sample]:
    return [sample._replace(signals=np.delete(sample.signals, column, axis=1)) for sample in samples]
