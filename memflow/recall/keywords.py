"""Keyword matches: BM25 from the postings of a query's rarest terms, with a bound on what is read."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from memflow.recall.question import Question
from memflow.records.rows import Memory
from memflow.store.keywords import indexing
from memflow.store.keywords.indexing import ASSISTANT_BIT, PLACE_SHIFT, POSITION_BITS, THREAD_LENGTH
from memflow.store.keywords.postings import Index
from memflow.store.keywords.tables import indexed_text
from memflow.store.memory.view import View
from memflow.text.forms import CLOSE, LOOSE, Sought, Stem, forms_among, sought_in, stems_in
from memflow.text.stems import spellings
from memflow.text.terms import fold, index_terms, is_unspaced, terms

# Bounds on the work of one search, whatever the size of the store.
_MOST_TERMS = 16
_MOST_UNSPACED = 64  # characters and pairs of them, of which a word has several
_POSTINGS = 1_000  # read in full, rarest term first
_COMMON_TERMS = 3  # read after that, and only among the rows that have a rarer term
_RELATIVES = 300  # the most rows that a term, or its relatives between them, may have
# Characters tokenised, newest row first. A row past the bound is found once it is ingested.
_PENDING_CHARS, _PENDING_CHARS_IN_A_HURRY = 500_000_000, 150_000

_OPENING = 5  # letters that relatives share
_HALF = 0.5  # what a relative or an extra term is worth
_PRIOR_ROWS = 30  # in a store of two rows, a term in both is still not a common term
_KEY_KINDS = 1 << PLACE_SHIFT


def length_factor(chars: float) -> float:
    """BM25's, for a term that occurs once."""
    return 2.2 / (1.6 + (0.002 * chars if chars < 1_500 else 3.0))


_BY_LENGTH = [length_factor(indexing.chars_of(key)) for key in range(_KEY_KINDS)]


class Match(NamedTuple):
    """One term, and the rows that hold it."""

    term: str
    stands_for: str | None  # the question's term that it counts as; None for an extra
    share: float  # of the term's worth: less than 1 for a relative or an extra
    weight: float  # in BM25
    rows: int  # how many of this kind hold it, read or not
    keys: list[int]  # distinct


class Keywords:
    """Messages far outnumber facts, so each kind has its own share of the postings that are read."""

    def __init__(self, index: Index, pending: Pending, question: Question) -> None:
        self._index, self._pending = index, pending
        self.rows = index.rows + len(pending.rows)
        self.threads = index.threads + pending.threads
        self.terms = question.terms
        # A single Han or Hangul character is often a word, which no pair of characters matches.
        extras = [term for term in {*question.extras, *question.fallback} if term not in self.terms]
        sought = {term: word for term, word in sought_in(question.meaning).items() if term in self.terms}
        self._forms = forms_among([*index.stems(sought.values()), *pending.stems(sought.values())], sought)
        forms = {form for found in self._forms.values() for form in found}
        self._unstored = pending.keys({*self.terms, *extras, *question.fallback, *forms})
        self.counts = self._count(extras)
        if question.fallback and not any(self.counts[term] for term in self.terms):
            self.terms = question.fallback
            self.counts = self._count(extras)
        held = sorted(
            filter(self.counts.get, {*self.terms, *extras}), key=lambda term: (self.counts[term], term)
        )
        unspaced = list(filter(is_unspaced, held))
        rarest = {*[term for term in held if term not in unspaced][:_MOST_TERMS], *unspaced[:_MOST_UNSPACED]}
        self._held = [term for term in held if term in rarest]
        relatives = {term: kin for term in self.terms if (kin := self._relatives_of(term))}
        self.in_messages, self.in_facts = (
            self._with_relatives(self.read(turns), relatives, turns) for turns in (True, False)
        )

    @property
    def weights(self) -> dict[str, float]:
        return {match.term: match.weight for match in (*self.in_facts, *self.in_messages)}

    def idf(self, rows: int) -> float:
        """Inverse document frequency, steepened: one rare word says more than several common ones."""
        return float(math.log(1 + (max(0, self.rows - rows) + _PRIOR_ROWS) / (max(rows, 1) + 0.5)) ** 1.3)

    def forms_of(self, term: str) -> set[str]:
        return {term, *self._forms.get(term, ())}

    def read(self, turns: bool, about: tuple[float, float] | None = None) -> list[Match]:
        """A common term counts only beside a rarer one, so the work does not grow with the store."""
        index, left = self._index, _POSTINGS
        groups = {term: self._group(term) for term in self._held}
        counts = {term: index.count(group, turns) for term, group in groups.items()}
        keys: dict[str, list[int]] = {}
        common: list[str] = []
        for term in filter(counts.get, groups):
            index.view.check_deadline()
            if keys and counts[term] > left:
                common.append(term)
            elif found := index.keys([groups[term]], turns, left, about):
                keys[term], left = found, left - len(found)
        rare = list(keys)
        any_rare = [form for term in rare for form in groups[term]]
        for term in common[:_COMMON_TERMS]:
            keys[term] = index.keys([groups[term], any_rare], turns, _POSTINGS // 2, about)
        if common and counts[rare[0]] > _POSTINGS:
            # Even the rarest term was cut short, at its newest rows. Older ones with more terms are added.
            rarest = list(keys)[:_COMMON_TERMS]
            shared = index.keys([groups[term] for term in rarest], turns, _POSTINGS // 2, about)
            keys[rare[0]] += [key for term in common[:_COMMON_TERMS] for key in keys[term]]
            keys |= {term: list({*keys[term], *shared}) for term in rarest}
        matches = []
        for term, group in groups.items():
            unstored = [] if about else self._pending_keys(group, turns)
            if held := keys.get(term, []) + unstored:
                own, share = (term, 1.0) if term in self.terms else (None, _HALF)
                weight = share * self.idf(self.counts[term])
                matches.append(Match(term, own, share, weight, counts[term] + len(unstored), held))
        return matches

    def _count(self, extras: list[str]) -> Counter[str]:
        """One look-up counts a term and its relatives."""
        stems = list(filter(_has_relatives, self.terms)) if len(self.terms) <= _MOST_TERMS else []
        forms = (form for found in self._forms.values() for form in found)
        plain = {*self.terms, *extras, *forms}.difference(stems)
        counts = self._index.counts(plain, {term[:_OPENING] for term in stems})
        counts.update({term: len(keys) for term, keys in self._unstored.items()})
        self._own_counts = counts.copy()
        for term in self._forms:
            counts[term] = min(self.rows, sum(self._own_counts[form] for form in self._group(term)))
        return counts

    def _group(self, term: str) -> list[str]:
        """A term and its close forms, which count as one."""
        return [term, *(form for form, fit in self._forms.get(term, {}).items() if fit == CLOSE)]

    def _pending_keys(self, group: list[str], turns: bool) -> list[int]:
        keys = {key for term in group for key in self._unstored.get(term, ())}
        return [key for key in keys if (self._pending.rows[key >> PLACE_SHIFT].kind == "turn") == turns]

    def _relatives_of(self, term: str) -> list[str]:
        """Words that a stemmer keeps apart, as "postgres" and "postgresql", and words that may be its forms."""
        forms = self._forms.get(term, {})
        kin = [form for form, fit in forms.items() if fit == LOOSE]
        if _has_relatives(term):
            alike = sorted(other for other in self.counts if other[:4] == term[:4] and other not in forms)
            kin += [other for other in alike if other not in self.terms and _are_related(term, other)]
        rows = sum(self._own_counts[other] for other in kin)
        return kin if rows and max(rows, self.counts[term]) <= _RELATIVES else []

    def _with_relatives(
        self, found: list[Match], relatives: dict[str, list[str]], turns: bool
    ) -> list[Match]:
        held = {match.term: match.keys for match in found}
        for term, kin in relatives.items():
            own = held.get(term, ())
            keys = {*self._index.keys([kin], turns, _RELATIVES), *self._pending_keys(kin, turns)}.difference(
                own
            )
            weight = _HALF * self.idf(self.counts[term] + sum(self._own_counts[other] for other in kin))
            if keys:
                found.append(Match(kin[0], term, _HALF, weight, len(keys) + len(own), list(keys)))
        return found


def merged(found: list[Match], more: list[Match]) -> list[Match]:
    """With a second `read`, which may have reached rows that the first stopped short of."""
    matches = {(match.term, match.share): match for match in found}
    for match in more:
        before = matches.get(same := (match.term, match.share), match)
        matches[same] = before._replace(keys=list({*match.keys, *before.keys}))
    return list(matches.values())


def best_places(
    found: list[Match], most: int, assistant: float = 1.0, skipped: Collection[int] = ()
) -> list[int]:
    """The places that match best, newest first among equals. The assistant's count `assistant` times."""
    by_kind = [factor * (assistant if key & ASSISTANT_BIT else 1) for key, factor in enumerate(_BY_LENGTH)]
    sums: dict[int, float] = {}
    for match in found:
        # Most rows hold one term only, and those are added without a loop in Python.
        again = {key: sums[key] + match.weight for key in sums.keys() & match.keys}
        sums |= dict.fromkeys(match.keys, match.weight)
        sums |= again
    scores = [total * by_kind[key % _KEY_KINDS] for key, total in sums.items()]
    least = min(sorted(scores)[-most - len(skipped) :], default=0.0)
    best = sorted([pair for pair in zip(scores, sums, strict=True) if pair[0] >= least], reverse=True)
    return [place for _, key in best if (place := key >> PLACE_SHIFT) not in skipped][:most]


def _has_relatives(term: str) -> bool:
    return len(term) >= _OPENING - 1 and term.isascii() and term.isalpha()


def _are_related(term: str, other: str) -> bool:
    shared = max(_OPENING, min(len(term), len(other)) - 1)
    return other.startswith(term) or other[:shared] == term[:shared]


class Pending:
    """The rows that the worker has not reached. Their places are negative, and in threads as stored ones are."""

    def __init__(self, view: View, rows: list[Memory], hurried: bool) -> None:
        self.view = view
        self.budget = _PENDING_CHARS_IN_A_HURRY if hurried else _PENDING_CHARS
        self.rows: dict[int, Memory] = {}
        last: dict[object, int] = {}
        for row in rows:
            thread = (row.scope, row.session) if row.kind == "turn" else row.id
            place = last.get(thread, -1) + 1
            if not 0 < place % (1 << POSITION_BITS) < THREAD_LENGTH:
                place = row.num << POSITION_BITS
            last[thread] = place
            self.rows[place] = row
        self.threads = len(last)
        self.speakers = {term for speaker in {row.speaker for row in rows} for term in terms(speaker)}

    def stems(self, sought: Collection[Sought]) -> set[Stem]:
        """The stems that may fit these words. They are guessed, since Snowball is the worker's."""
        needles = {opening for word in sought for opening in word.openings}
        return {stem for _, text in self._texts_with(needles) for stem in stems_in(text)}

    def keys(self, wanted: Collection[str]) -> dict[str, list[int]]:
        """The keys of the rows that hold each term."""
        found: dict[str, list[int]] = defaultdict(list)
        if not self.rows:
            return found
        # Three letters survive in a joined compound.
        needles = {spelling[:3] for term in wanted for spelling in spellings(term)}
        for place, text in self._texts_with(needles):
            for term in index_terms(text).intersection(wanted):
                found[term].append(indexing.key(place, self.rows[place]))
        return found

    def _texts_with(self, needles: Collection[str]) -> Iterator[tuple[int, str]]:
        """Places and their texts, newest first. Looking for a few letters is far cheaper than tokenising."""
        left = self.budget if needles else 0
        for place, row in reversed(self.rows.items()):
            if left <= 0:
                break
            self.view.check_deadline()
            text = indexed_text(row)[: min(left, self.budget * 2 // 3)]
            folded = fold(text).replace("-", "")
            if any(needle in folded for needle in needles):
                yield place, text
                left -= len(text)
            else:
                left -= len(text) // 10
