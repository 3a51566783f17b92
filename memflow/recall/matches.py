"""Keyword matches: BM25 from the postings of a query's rarest terms, with a bound on what is read."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from memflow.recall.pending import Pending
from memflow.recall.question import Question
from memflow.store.keywords import ASSISTANT_BIT, PLACE_SHIFT, POSITION_BITS, chars_of
from memflow.store.postings import Index

_MOST_TERMS = 16
_POSTINGS = 4_000  # read in full, rarest term first
_POSTINGS_OF_COMMON = 600  # for each term after that, among the rows that have a rarer one
_RELATIVES = 300  # the most rows that a term's relatives may have between them
_OPENING = 5  # letters that relatives share
_HALF = 0.5  # what a relative or an extra term is worth
_PRIOR_ROWS = 30  # in a store of two rows, a term in both is still not a common term

_KEY_KINDS = 1 << PLACE_SHIFT
# BM25's length factor, for a term that occurs once, by the low bits of a key.
_BY_LENGTH = [2.2 / (1.6 + 0.6 * min(chars_of(key), 1_500) / 300) for key in range(_KEY_KINDS)]


class Match(NamedTuple):
    """One term, and the rows that hold it."""

    term: str
    stands_for: str | None  # the question's term that it counts as; None for an extra
    weight: float
    rows: int  # how many hold it, read or not
    keys: list[int]

    def gains(self) -> dict[int, float]:
        """What the term adds to each place."""
        by_kind = [self.weight * factor for factor in _BY_LENGTH]
        return {key >> PLACE_SHIFT: by_kind[key % _KEY_KINDS] for key in self.keys}


class Matches:
    def __init__(self, index: Index, pending: Pending, question: Question, most: int = _MOST_TERMS) -> None:
        self.index, self.most = index, most
        self.rows = index.rows + len(pending.rows)
        self.threads = index.threads + pending.threads
        self.terms = question.terms
        extras = [term for term in dict.fromkeys(question.extras) if term not in self.terms]
        self._unstored = pending.keys({*self.terms, *extras, *question.fallback})
        self.counts = self._count(self.terms, extras)
        if question.fallback and not any(self.counts[term] for term in self.terms):
            self.terms = question.fallback
            self.counts = self._count(self.terms, extras)
        self._held = sorted(filter(self.counts.get, [*self.terms, *extras]), key=self.counts.__getitem__)
        self.found = self.read()
        self.found += self._relatives()

    def rarity(self, rows: int) -> float:
        """Inverse document frequency, steepened: one rare word says more than several common ones."""
        return float(math.log(1 + (max(0, self.rows - rows) + _PRIOR_ROWS) / (max(rows, 1) + 0.5)) ** 1.3)

    def _count(self, wanted: list[str], extras: list[str]) -> Counter[str]:
        stems = [term for term in wanted if _has_relatives(term)] if len(wanted) <= _MOST_TERMS else []
        plain = [term for term in (*wanted, *extras) if term not in stems]
        counts = self.index.counts(plain, {term[:_OPENING] for term in stems})
        counts.update({term: len(keys) for term, keys in self._unstored.items()})
        return counts

    def read(self, about: tuple[float, float] | None = None) -> list[Match]:
        """A common term counts only beside a rarer one, so the work does not grow with the store."""
        left = _POSTINGS
        keys: dict[str, list[int]] = {}
        anchors: list[str] = []
        for term in self._held[: self.most]:
            self.index.view.check_deadline()
            if self.counts[term] <= left or not anchors:
                keys[term] = self.index.keys([[term]], left, about)
                left -= len(keys[term])
                anchors.append(term)
                continue
            keys[term] = self.index.keys([[term], anchors], _POSTINGS_OF_COMMON, about)
            if left <= 0:
                keys[anchors[0]] += keys[term] if len(anchors) == 1 else []
        if len(keys) > len(anchors):
            self._read_together(keys, about)
        return [self._match(term, found, about is None) for term, found in keys.items()]

    def merge(self, more: list[Match]) -> None:
        """Take in a second `read`, which may have reached rows that the first stopped short of."""
        for at, match in enumerate(more):
            self.found[at] = match._replace(keys=list({*match.keys, *self.found[at].keys}))

    def _read_together(self, keys: dict[str, list[int]], about: tuple[float, float] | None) -> None:
        """Reads that were cut short kept the newest rows. An older one with all the rarest terms is added."""
        if len(keys) > 2:
            rarest = list(keys)[:3]
            shared = self.index.keys([[term] for term in rarest], _POSTINGS_OF_COMMON, about)
            for term in rarest:
                keys[term] += shared

    def _match(self, term: str, keys: list[int], with_pending: bool) -> Match:
        weight, rows = self.rarity(self.counts[term]), self.counts[term]
        keys = list({*keys, *(self._unstored.get(term, ()) if with_pending else ())})
        return (
            Match(term, term, weight, rows, keys)
            if term in self.terms
            else Match(term, None, _HALF * weight, rows, keys)
        )

    def _relatives(self) -> list[Match]:
        """Words that a stemmer keeps apart: "postgres" and "postgresql", "mentor" and "mentorship"."""
        found = []
        held = {match.term: match.keys for match in self.found}
        for term in filter(_has_relatives, self.terms):
            kin = [other for other in self.counts if other not in self.terms and _are_related(term, other)]
            rows = sum(self.counts[other] for other in kin)
            if kin and rows <= _RELATIVES and self.counts[term] <= _RELATIVES:
                keys = set(self.index.keys([kin], _RELATIVES)).difference(held.get(term, ()))
                rows += self.counts[term]
                found.append(Match(kin[0], term, _HALF * self.rarity(rows), rows, list(keys)))
        return found

    def by_thread(self, threads: Collection[int]) -> dict[int, float]:
        """BM25 of whole threads: a term counts by how few threads have it, and how often this one does."""
        scores = dict.fromkeys(threads, 0.0)
        for match in self.found:
            held = Counter([key >> PLACE_SHIFT + POSITION_BITS for key in match.keys])
            having = min(self.threads, len(held) * match.rows / max(1, len(match.keys)))
            rarity = math.log(1 + (self.threads - having + 1) / (having + 0.5))
            weight = rarity * match.weight / self.rarity(match.rows)
            for thread in held.keys() & scores.keys():
                scores[thread] += weight * held[thread] / (held[thread] + 1.2)
        return scores


def best_places(found: list[Match], most: int, assistant: float, skipped: Collection[int]) -> list[int]:
    """The places that match best, newest first among equals. The assistant's count `assistant` times."""
    by_kind = [factor * (assistant if key & ASSISTANT_BIT else 1) for key, factor in enumerate(_BY_LENGTH)]
    sums: dict[int, float] = {}
    so_far = sums.get
    for match in found:
        gains = [match.weight * factor for factor in by_kind]
        for key in match.keys:
            sums[key] = so_far(key, 0.0) + gains[key % _KEY_KINDS]
    best = heapq.nlargest(most + len(skipped), zip(sums.values(), sums, strict=True))
    return [place for _, key in best if (place := key >> PLACE_SHIFT) not in skipped][:most]


def _has_relatives(term: str) -> bool:
    return len(term) >= _OPENING - 1 and term.isascii() and term.isalpha()


def _are_related(term: str, other: str) -> bool:
    if other[:4] != term[:4]:
        return False
    shared = max(_OPENING, min(len(term), len(other)) - 1)
    return other.startswith(term) or other[:shared] == term[:shared]
