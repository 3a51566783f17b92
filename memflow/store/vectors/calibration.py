"""What a cosine is worth, learnt from how the user's own passages score against each other.

Every embedder has its own scale, and one that does not know a script finds all text in it alike. So
passages are compared only with those of the same script.
"""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from memflow.records.query import Matrix, Scale

SAMPLE, CUE_SAMPLE = 64, 256  # passages of each kind of row, and cues
_FEWEST = 12  # with fewer passages, most may be about the query
_LETTERS = 60  # read to tell a text's script
# Not the median: in a store of two languages, half of the rows are far from a query for that reason alone.
_USUAL_QUANTILE = 0.75
# Room is how many standard deviations lie between the cosine of two unrelated passages and 1. With
# little of it, a chance pair scores as high as a true one.
_NO_TRUST, _FULL_TRUST = 3.5, 5.5
# Assumed of a store that is too small to tell, and worth as much as this many pairs of passages.
_USUAL, _ROOM, _PRIOR_PAIRS = 0.3, 7.0, 20
# How often a cue is nearer its own fact than another. With the default embedder, it is under 0.6 in the
# lives that are not in English and near 0.9 in those that are. A store with few cues is given the benefit.
_GUESSES, _KNOWS, _PRIOR_CUES = 0.62, 0.78, 16
_NEAREST_CUES = 24  # or a third of the sample


def script_of(text: str) -> str:
    """The script of most of a text's first letters, by bytes. Empty if it has none."""
    if (opening := text[:_LETTERS]).isascii():
        return "LATIN" if opening else ""
    sizes: Counter[str] = Counter()
    for letter in filter(str.isalpha, opening):
        sizes[_script(letter)] += len(letter.encode())
    return max(sizes, key=sizes.__getitem__, default="")


@lru_cache(maxsize=8_192)
def _script(letter: str) -> str:
    name = unicodedata.name(letter, "").partition(" ")[0]
    return "CJK" if name.startswith(("HIRAGANA", "KATAKANA")) else name  # one sentence has all three


class Calibration:
    def __init__(self, samples: Sequence[Matrix], blends: Matrix, cues: Matrix, facts: Matrix) -> None:
        """`samples` has passages of each kind of row. `cues` and `facts` are pairs, and `blends` their mixtures."""
        # "Noted." counts once.
        samples = [
            sample[list({row.tobytes(): at for at, row in enumerate(sample)}.values())] for sample in samples
        ]
        self._sample, self._blends, self._facts = np.concatenate(samples), blends, facts
        self.typical: Matrix = self._sample.sum(axis=0) / (len(self._sample) + _FEWEST)
        # Facts are worded alike, so messages are the fairer test where there are both.
        large = [sample for sample in samples if len(sample) >= _FEWEST] or [self._sample]
        room = max(map(_room, large)) if len(self._sample) >= _FEWEST else _ROOM
        self._trust = (room - _NO_TRUST) / (_FULL_TRUST - _NO_TRUST)
        cosines, self._is_other = cues @ facts.T, facts @ facts.T < 0.999
        self._wins = (cosines.diagonal()[:, None] > cosines) & self._is_other

    def scale(self, query: Matrix, nonsense: Callable[[], Matrix]) -> Scale:
        """Most rows have nothing to do with a query. Where there are too few for that, nonsense stands in for it."""
        trust = max(0.0, min(1.0, self._trust, self._earned_trust(query)))
        if not len(self._sample):
            return Scale(_USUAL, _USUAL, _USUAL, trust)
        median, usual = _quantiles(self._sample @ query)
        if len(self._sample) < _FEWEST:
            median, usual = map(min, (median, usual), _quantiles(self._sample @ nonsense()))
        # A blend of a cue and its fact lies nearer the middle of all vectors, so it has its own usual cosine.
        for_cues = _quantiles(self._blends @ query)[1] if len(self._blends) >= 3 * _FEWEST else usual
        return Scale(median, usual, max(usual, for_cues), trust)

    def _earned_trust(self, query: Matrix) -> float:
        """A cue is about its fact in other words, so an embedder that knows the language finds the two close.

        It is tried on the facts nearest to the query. If it does not know the query's language, they are in it.
        """
        nearest = np.argsort(self._facts @ query)[-max(_NEAREST_CUES, len(self._facts) // 3) :]
        wins, pairs = (int(table[nearest][:, nearest].sum()) for table in (self._wins, self._is_other))
        cues = len(nearest) if pairs else 0
        share = (cues * wins / max(1, pairs) + _PRIOR_CUES * _KNOWS) / (cues + _PRIOR_CUES)
        return (share - _GUESSES) / (_KNOWS - _GUESSES)


def _room(sample: Matrix) -> float:
    pairs = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    # From quartiles, because a few of the pairs are related.
    low, alike, high = map(float, np.quantile(pairs, (0.25, 0.5, 0.75)))
    spread = (high - low) / 1.35 / max(1 - alike, 1e-6)
    return (len(pairs) + _PRIOR_PAIRS) / (len(pairs) * spread + _PRIOR_PAIRS / _ROOM)


def _quantiles(cosines: Matrix) -> list[float]:
    """The median and the usual cosine. Both stop short of 1, so that there is room above them."""
    ordered = np.sort(cosines)
    return [min(0.99, float(ordered[int((len(ordered) - 1) * share)])) for share in (0.5, _USUAL_QUANTILE)]
