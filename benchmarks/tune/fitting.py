"""Fitting the weights of the one score by Newton's method.

A row that is needed should beat the junk and "nothing", and where no memory is needed "nothing" should beat the junk.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Signal = tuple[str, str]  # its table and its name
_RIDGE = 0.08  # pull on each weight towards 0
_ALIKE = 0.3  # and towards the same signal's other weights
_STEPS, _CLOSE_ENOUGH = 30, 0.02


class Example(NamedTuple):
    """The candidates of one query. The last row stands for "nothing"."""

    values: Array  # for each row, every signal of every table
    wanted: Array  # what each row counts for if it is beaten. 0 for junk
    junk: NDArray[np.bool_]
    trust: float


class Problem:
    def __init__(self, examples: Sequence[Example], signals: Sequence[Signal]) -> None:
        sizes = [len(example.values) for example in examples]
        self._firsts, self._query = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
        self._values = np.concatenate([example.values for example in examples]).astype(np.float32)
        self._trust = np.array([example.trust for example in examples], np.float32)[self._query]
        self._wanted = np.concatenate([example.wanted for example in examples])
        self._junk = np.concatenate([example.junk for example in examples])
        names = np.array([name if table != "NOTHING" else f"{table} {name}" for table, name in signals] * 2)
        alike = names[:, None] == names
        self._pull = _RIDGE * np.eye(len(names)) + _ALIKE * (np.diag(alike.sum(axis=1)) - alike)

    def fit(self, shares: Array, start: Array | None = None) -> Array:
        """`shares` is what each example counts for. Gives the weights with a trusted embedder, then those without."""
        weights = np.zeros(len(self._pull)) if start is None else start.copy()
        for _ in range(_STEPS):
            gradient, hessian = self._slopes(weights, self._wanted * shares[self._query])
            step = np.linalg.solve(hessian + self._pull, gradient + self._pull @ weights)
            weights -= step / max(
                1.0, (longest := np.abs(step).max()) / 2
            )  # far from the optimum it overshoots
            if longest < _CLOSE_ENOUGH:
                break
        return weights

    def _slopes(self, weights: Array, wanted: Array) -> tuple[Array, Array]:
        trusted, without = (self._values @ weights.reshape(2, -1).T.astype(np.float32)).T
        odds = np.exp((self._trust * trusted + (1 - self._trust) * without).astype(float))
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
        # Most junk is too unlikely to bend the loss.
        rows = np.flatnonzero(lost[self._query] * among_rivals > 1e-3 * lost.mean())
        spread = self._blended(self._values[rows] - usual[self._query[rows]], rows)
        bend = (lost[self._query[rows]] * among_rivals[rows]).astype(np.float32)
        return gradient, hessian + (spread.T * bend) @ spread

    def _blended(self, values: Array, rows: NDArray[np.intp]) -> Array:
        trust = self._trust[rows, None]
        return np.hstack([trust * values, (1 - trust) * values])
