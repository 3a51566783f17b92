"""Fitting the weights of the one score by Newton's method.

The loss has two parts. A listwise one asks that a needed row beats its query's junk, which orders rows well.
A pointwise one, plain logistic regression, makes a score mean the same in every query, as a threshold needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Signal = tuple[str, str]  # its table and its name
_RIDGE = 0.2  # pull on each weight towards 0
_ALIKE = 0.5  # and towards the same signal's other weights
_STEPS, _CLOSE_ENOUGH = 30, 0.05


class Example(NamedTuple):
    """The candidates of one query. The last row stands for "nothing", and its values are 0."""

    values: Array  # for each row, every signal of every table. Those of "nothing" are negated
    is_junk: NDArray[np.bool_]
    listwise: Array  # what each row counts for in that part of the loss
    pointwise: Array
    trust: float


class Problem:
    def __init__(self, examples: Sequence[Example], signals: Sequence[Signal]) -> None:
        sizes = [len(example.values) for example in examples]
        self._firsts, self._query = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
        self._values = np.concatenate([example.values for example in examples]).astype(np.float32)
        self._trust = np.array([example.trust for example in examples], np.float32)[self._query]
        self._junk = np.concatenate([example.is_junk for example in examples])
        self._listwise = np.concatenate([example.listwise for example in examples])
        self._pointwise = np.concatenate([example.pointwise for example in examples])
        names = np.array([name if table != "NOTHING" else f"{table} {name}" for table, name in signals] * 2)
        alike = names[:, None] == names
        self._pull = _RIDGE * np.eye(len(names)) + _ALIKE * (np.diag(alike.sum(axis=1)) - alike)

    def fit(self, counts: NDArray[np.bool_], start: Array | None = None) -> Array:
        """On the examples that count. Gives the weights with a trusted embedder, then those without."""
        weights = np.zeros(len(self._pull)) if start is None else start.copy()
        for _ in range(_STEPS):
            trusted, without = (self._values @ weights.reshape(2, -1).T.astype(np.float32)).T
            odds = np.exp((self._trust * trusted + (1 - self._trust) * without).astype(float))
            listwise = self._listwise_slopes(odds, self._listwise * counts[self._query])
            pointwise = self._pointwise_slopes(odds, self._pointwise * counts[self._query])
            gradient, hessian = listwise[0] + pointwise[0], listwise[1] + pointwise[1]
            step = np.linalg.solve(hessian + self._pull, gradient + self._pull @ weights)
            longest = np.abs(step).max()
            weights -= step / max(1.0, longest / 2)  # far from the optimum it overshoots
            if longest < _CLOSE_ENOUGH:
                break
        return weights

    def _pointwise_slopes(self, odds: Array, worth: Array) -> tuple[Array, Array]:
        chances = odds / (1 + odds)
        errors = (worth * (chances - ~self._junk)).astype(np.float32)
        gradient = np.stack([errors * self._trust, errors * (1 - self._trust)]) @ self._values
        bend = (worth * chances * (1 - chances)).astype(np.float32)
        rows = np.flatnonzero(bend > bend.mean() / 10)  # most junk is too unlikely to bend the loss
        values = self._blended(self._values[rows], rows)
        return gradient.ravel(), (values.T * bend[rows]) @ values

    def _listwise_slopes(self, odds: Array, wanted: Array) -> tuple[Array, Array]:
        rivals = np.add.reduceat(odds * self._junk, self._firsts) + 1e-30
        among_rivals = odds * self._junk / rivals[self._query]
        rows = np.flatnonzero(wanted)
        queries = self._query[rows]
        beaten = rivals[queries] / (rivals[queries] + odds[rows])
        lost = np.bincount(queries, wanted[rows] * beaten, len(rivals))
        usual = np.add.reduceat(self._values * among_rivals[:, None].astype(np.float32), self._firsts)
        behind = self._blended(usual[queries] - self._values[rows], rows)
        gradient = (wanted[rows] * beaten) @ behind
        hessian = (behind.T * (wanted[rows] * beaten * (1 - beaten))) @ behind
        rows = np.flatnonzero(lost[self._query] * among_rivals > 2e-3 * lost.mean())
        spread = self._blended(self._values[rows] - usual[self._query[rows]], rows)
        bend = (lost[self._query[rows]] * among_rivals[rows]).astype(np.float32)
        return gradient, hessian + (spread.T * bend) @ spread

    def _blended(self, values: Array, rows: NDArray[np.intp]) -> Array:
        trust = self._trust[rows, None]
        return np.hstack([trust * values, (1 - trust) * values])
