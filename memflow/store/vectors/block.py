"""One scope's vectors of one kind of row, as arrays in the worker's memory.

A vector is kept as one byte for each dimension, and again as one bit. Comparing bits is some ten times
quicker than a product, so they pick a shortlist, and only that is multiplied.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from memflow.records.query import Matrix, Similarity, VectorHit
from memflow.store.vectors.calibration import script_of
from memflow.store.vectors.passages import Entry, Filter, unblended

_SHORTLIST = 768  # vectors, or `_LONGER` times as many as are asked for
_LONGER = 8
_CODED_AT_ONCE = 2_048
_DETAILS = np.dtype([("start", "i4"), ("stop", "i4"), ("scale", "f4"), ("at", "f8"), ("script", "S4")], True)
Indexes = NDArray[np.intp]


class Block:
    """One thread may extend it while others search."""

    def __init__(self, dimensions: int) -> None:
        self.ids: list[str] = []
        self._indexes: dict[str, list[int]] = {}
        self._bytes = np.empty((0, dimensions), np.int8)
        self._details = np.empty(0, _DETAILS)
        # A bit says on which side of the centre a vector lies. Each row holds one word of every vector.
        self._bits = np.empty((-(-dimensions // 64), 0), np.uint64)
        self._centre: Matrix | None = None

    def extend(self, entries: Sequence[Entry], vectors: Matrix) -> None:
        used, needed = len(self.ids), len(self.ids) + len(entries)
        if needed > len(self._bytes):
            self._keep(np.arange(used), needed + needed // 2)
        rounded = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-12)))
        scales = (1 / np.linalg.norm(rounded, axis=1).clip(min=1)).tolist()
        self._bytes[used:needed] = rounded
        self._details[used:needed] = [
            (start, stop, scale, at, script_of(content))
            for (_, start, stop, at, content), scale in zip(entries, scales, strict=True)
        ]
        if self._centre is not None:
            self._encode(used, needed)
        elif needed > _SHORTLIST:
            self._centre = self._vectors(np.arange(needed)).mean(axis=0)
            self._encode(0, needed)
        self._publish([entry[0] for entry in entries])

    def _publish(self, ids: Sequence[str]) -> None:
        """Last, since it is what makes the vectors visible."""
        for index, id in enumerate(ids, len(self.ids)):
            self._indexes.setdefault(id, []).append(index)
        self.ids.extend(ids)

    def _keep(self, indexes: Indexes, capacity: int) -> None:
        """Move these vectors to new arrays. A search that is under way goes on in the old ones."""
        values = np.empty((capacity, self._bytes.shape[1]), np.int8)
        details, bits = np.empty(capacity, _DETAILS), np.empty((len(self._bits), capacity), np.uint64)
        size = len(indexes)
        values[:size], details[:size] = self._bytes[indexes], self._details[indexes]
        bits[:, :size] = self._bits[:, indexes]
        self._bytes, self._details, self._bits = values, details, bits

    def _encode(self, start: int, stop: int) -> None:
        for first in range(start, stop, _CODED_AT_ONCE):
            indexes = np.arange(first, min(stop, first + _CODED_AT_ONCE))
            self._bits[:, indexes] = self._as_bits(self._vectors(indexes)).T

    def _as_bits(self, vectors: Matrix) -> NDArray[np.uint64]:
        assert self._centre is not None
        sides = np.zeros((len(vectors), 64 * len(self._bits)), bool)
        sides[:, : vectors.shape[1]] = vectors > self._centre
        return np.packbits(sides, axis=1).view(np.uint64)

    def without(self, ids: Collection[str]) -> Block:
        if not any(id in self._indexes for id in ids):
            return self
        stay = [index for index, id in enumerate(self.ids) if id not in ids]
        rest = Block(self._bytes.shape[1])
        rest._bytes, rest._details, rest._bits = self._bytes, self._details, self._bits
        rest._centre = self._centre
        rest._keep(np.array(stay, np.intp), len(stay))
        rest._publish([self.ids[index] for index in stay])
        return rest

    def search(self, vector: Matrix, k: int, only: Filter) -> list[VectorHit]:
        indexes = self._shortlist(vector, max(_SHORTLIST, _LONGER * k), only)
        details = self._details.take(indexes)
        cosines = (self._bytes.take(indexes, axis=0).astype(np.float32) @ vector) * details["scale"]
        best = np.argpartition(cosines, -k)[-k:] if len(cosines) > k else slice(None)
        columns = (column[best].tolist() for column in (details["start"], details["stop"], cosines))
        return list(map(VectorHit, map(self.ids.__getitem__, indexes[best].tolist()), *columns))

    def _shortlist(self, vector: Matrix, most: int, only: Filter) -> Indexes:
        size, allowed = len(self.ids), None
        if only.since is not None or only.until is not None:
            at = self._details["at"][:size]
            since = -np.inf if only.since is None else only.since
            allowed = np.flatnonzero((at >= since) & (at <= (np.inf if only.until is None else only.until)))
        if (size if allowed is None else len(allowed)) <= most:
            return np.arange(size) if allowed is None else allowed
        bits = self._bits[:, :size] if allowed is None else self._bits[:, allowed]
        distances = np.zeros(bits.shape[1], np.uint16)
        for words, word in zip(bits, self._as_bits(vector[None])[0], strict=True):
            distances += np.bitwise_count(words ^ word)
        nearest = np.flatnonzero(distances <= np.partition(distances, most)[most])
        return nearest if allowed is None else allowed[nearest]

    def similarities(self, vector: Matrix, typical: Matrix, ids: Iterable[str]) -> dict[str, Similarity]:
        """For those of the rows that are here. `typical` is the mean of the scope's vectors."""
        held = {id: some[:] for id in ids if (some := self._indexes.get(id))}
        if not held:
            return {}
        indexes, sizes = np.fromiter(chain(*held.values()), np.intp), list(map(len, held.values()))
        owners, last = np.repeat(np.arange(len(held)), sizes), np.cumsum(sizes) - 1
        values, details = self._bytes.take(indexes, axis=0).astype(np.float32), self._details.take(indexes)
        cosines, is_cue = (values @ vector) * details["scale"], details["stop"] == 0
        own, cues = np.where(is_cue, -1, cosines), np.where(is_cue, cosines, -1)
        # Sorted by row and then by cosine, each row's best vector is its last.
        best_own, best_cue, best = (np.lexsort((column, owners))[last] for column in (own, cues, cosines))
        usual = (values[best] @ typical) * details["scale"][best]
        columns = own[best_own], details["start"][best_own], details["stop"][best_own], cues[best_cue], usual
        return dict(zip(held, map(Similarity, *(column.tolist() for column in columns)), strict=True))

    def sample(self, script: str, most: int) -> Matrix:
        """The vectors of passages in a script, or with none in any, evenly spread through the block."""
        scripts = self._details["script"][: len(self.ids)]
        wanted = scripts == script[:4].encode() if script else scripts != b""
        return self._vectors(_spread(np.flatnonzero(wanted), most))

    def cued(self, script: str, most: int) -> tuple[Matrix, Matrix, Matrix]:
        """For some cues of facts in a script: their stored blends, their own vectors, and their facts'."""
        details = self._details[: len(self.ids)]
        cues = np.flatnonzero(details["stop"] == 0)
        facts = np.array([self._indexes[self.ids[index]][0] for index in cues.tolist()], np.intp)
        chosen = _spread(np.flatnonzero(details["script"][facts] == script[:4].encode()), most)
        blends, own = self._vectors(cues[chosen]), self._vectors(facts[chosen])
        return blends, unblended(blends, own), own

    def _vectors(self, indexes: Indexes) -> Matrix:
        vectors: Matrix = self._bytes.take(indexes, axis=0) * self._details["scale"][indexes][:, None]
        return vectors


def _spread(indexes: Indexes, most: int) -> Indexes:
    return indexes[:: max(1, -(-len(indexes) // most))]
