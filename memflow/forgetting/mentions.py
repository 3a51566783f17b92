"""The sentences that may restate what is being forgotten, ranked by rare words and vectors. A person or LLM decides."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

from memflow.records.query import Likeness
from memflow.records.removals import Removal
from memflow.records.rows import LIVE, Memory
from memflow.store.keywords.holders import Holders
from memflow.store.memory.view import View
from memflow.text.sentences import whole_sentences
from memflow.text.similarity import gist
from memflow.text.spans import Span, is_blank
from memflow.text.terms import fold, index_terms

_LEAST_ROWS = 200  # a smaller store says too little of how common a word is
_READS_BEFORE_INDEXING = 8
_MESSAGE_THRESHOLD = (
    0.6  # most of a message is about nothing private, so only a sentence much like one counts
)


class Thresholds(NamedTuple):
    """What counts as a mention."""

    rare_rows: int  # a word is rare in this many rows, or in this many of every 4,000
    share: float  # of the weight of a fact's words, in a sentence with no rare one
    likeness: float  # from 0 for an unrelated passage to 1 for the same text
    passages: int  # the nearest that are read


FOR_A_PERSON = Thresholds(rare_rows=8, share=0.35, likeness=0.4, passages=10)
FOR_A_JUDGE = Thresholds(rare_rows=24, share=0.2, likeness=-math.inf, passages=40)


class Subject(NamedTuple):
    """Something that is being forgotten."""

    text: str
    quotes: Sequence[str] = ()  # the user's own words for a fact
    is_fact: bool = True
    turns: Sequence[str] = ()  # the messages that those are in
    everywhere: bool = False  # it is looked for in all of the user's workspaces


class Mention(NamedTuple):
    row: Memory
    span: Span  # a sentence of its content, unless there is a `phrase`
    phrase: str
    score: float
    about: str  # the fact, or the sentence of a message, that it may tell

    @property
    def text(self) -> str:
        return self.phrase or self.row.content[slice(*self.span)]


class _Words:
    """The words of one wording, weighed by how rare they are."""

    def __init__(
        self, forms: Mapping[str, frozenset[str]], holders: Holders, thresholds: Thresholds, is_fact: bool
    ) -> None:
        total = max(_LEAST_ROWS, holders.total)
        few = thresholds.rare_rows * max(1, total / 4_000)
        self.forms, self._is_fact = forms, is_fact
        self.nums = {term: holders.nums(its_forms) for term, its_forms in forms.items()}
        # All rare words weigh the same, so that one which nobody repeats does not outweigh the rest.
        self._weights = {term: math.log(1 + total / max(len(nums), few)) for term, nums in self.nums.items()}
        self._rare = {term for term, nums in self.nums.items() if len(nums) <= (few if is_fact else 4 * few)}
        self._whole = sum(self._weights.values())
        self._least = self._whole * (thresholds.share if is_fact else _MESSAGE_THRESHOLD)
        # A stem may end in a letter that its word lacks.
        self._prefixes = {term: {form[: max(3, len(form) - 1)] for form in forms[term]} for term in forms}
        self._needed = {prefix for term in self.needed(self.nums) for prefix in self._prefixes[term]}

    def share(self, terms: Sequence[str]) -> float:
        """Their share of all the weight, or 0. A fact needs a rare word or enough weight; a message needs both."""
        weight = sum(map(self._weights.__getitem__, terms))
        signs = weight >= self._least > 0, not self._rare.isdisjoint(terms)
        return weight / self._whole if (any(signs) if self._is_fact else all(signs)) else 0

    def needed(self, postings: Mapping[str, Collection[int]]) -> list[str]:
        """The rarest words, without all of which the others cannot be enough."""
        terms = sorted(postings, key=lambda term: len(postings[term]))
        return [term for n, term in enumerate(terms) if self.share(terms[n:])]

    def holders(self, postings: Mapping[str, Collection[int]]) -> list[int]:
        found = {key for term in self.needed(postings) for key in postings[term]}
        return [key for key in found if self.share([term for term in postings if key in postings[term]])]

    def may_be_in(self, folded: str) -> bool:
        """A quick look, which saves cutting most text into words."""
        return any(map(folded.__contains__, self._needed)) and bool(
            self.share(
                [term for term, prefixes in self._prefixes.items() if any(map(folded.__contains__, prefixes))]
            )
        )

    def share_of(self, terms: set[str]) -> float:
        return self.share([term for term, forms in self.forms.items() if not terms.isdisjoint(forms)])


class _Sentences:
    """The sentences and phrases of one row. A row that many wordings read is indexed."""

    def __init__(self, row: Memory) -> None:
        self.row, self._reads = row, 0
        lines = row.content.split("\n")
        starts = accumulate((len(line) + 1 for line in lines), initial=0)
        self._lines = list(zip(starts, lines, fold(row.content).split("\n"), strict=False))

    def matching(self, words: _Words) -> Iterator[tuple[Span, str, float]]:
        self._reads += 1
        for span in (
            self._by_index(words) if self._reads > _READS_BEFORE_INDEXING else self._by_reading(words)
        ):
            if share := words.share_of(index_terms(self.row.content[slice(*span)])):
                yield span, "", share
        for phrase in self.row.phrases if self.row.content else ():
            if share := words.share_of(index_terms(phrase)):
                yield (0, 0), phrase, share

    def _by_reading(self, words: _Words) -> Iterator[Span]:
        for offset, line, folded in self._lines:
            for start, stop in whole_sentences(line) if words.may_be_in(folded) else ():
                if words.may_be_in(fold(line[start:stop])):
                    yield offset + start, offset + stop

    def _by_index(self, words: _Words) -> list[Span]:
        spans, index = self._index
        found = {
            term: [index[form] for form in forms if form in index] for term, forms in words.forms.items()
        }
        postings = {term: sets[0] if len(sets) == 1 else set().union(*sets) for term, sets in found.items()}
        return [spans[n] for n in words.holders(postings)]

    @cached_property
    def _index(self) -> tuple[list[Span], dict[str, set[int]]]:
        spans, index = whole_sentences(self.row.content), defaultdict(set)
        for n, (start, stop) in enumerate(spans):
            for term in index_terms(self.row.content[start:stop]):
                index[term].add(n)
        return spans, index


class Finder:
    def __init__(self, view: View, thresholds: Thresholds) -> None:
        self.view, self._thresholds, self._holders = view, thresholds, Holders(view)
        self._unindexed = list(map(_Sentences, (*view.notes(), *view.claims())))
        self._read: dict[int, _Sentences | None] = {}

    def mentions(self, subject: Subject, near: Sequence[Likeness], removal: Removal) -> list[Mention]:
        """Likeliest first. `near` are the passages nearest to the subject. What `removal` takes is not read."""
        found: dict[tuple[str, Span, str], Mention] = {}
        for mention in sorted(self._by_words(subject, removal), key=lambda mention: mention.score):
            found[mention.row.id, mention.span, mention.phrase] = mention
        least = self._thresholds.likeness if subject.is_fact else _MESSAGE_THRESHOLD
        near = [hit for hit in near if hit.likeness >= least]
        rows = {row.id: removal.cut(row) for row in self.view.by_ids({hit.id for hit in near})}
        for hit in (hit for hit in near if hit.id in rows):
            spans = [
                (a, b) for a, b in whole_sentences(rows[hit.id].content) if a < hit.stop and hit.start < b
            ]
            for span in spans:
                known = found.get((hit.id, span, ""), Mention(rows[hit.id], span, "", 0, subject.text))
                found[hit.id, span, ""] = known._replace(score=known.score + hit.likeness / len(spans))
        reached = (
            mention for mention in found.values() if subject.everywhere or self.view.is_here(mention.row)
        )
        return sorted(
            (mention for mention in reached if mention.row.shelf == LIVE and not is_blank(mention.text)),
            key=lambda mention: (-mention.score, mention.row.id, mention.span),
        )

    def _by_words(self, subject: Subject, removal: Removal) -> Iterator[Mention]:
        text = subject.text
        wordings = (
            [text, *subject.quotes] if subject.is_fact else [text[a:b] for a, b in whole_sentences(text)]
        )
        left = cache(lambda whole: whole if (row := removal.cut(whole.row)) is whole.row else _Sentences(row))
        other_forms = self._holders.forms("\n".join(wordings))
        for wording in dict.fromkeys(wordings):
            forms = {term: frozenset({term, *other_forms.get(term, ())}) for term in gist(wording)}
            words = _Words(forms, self._holders, self._thresholds, subject.is_fact)
            for sentences in map(left, (*self._rows(words.holders(words.nums)), *self._unindexed)):
                for span, phrase, share in sentences.matching(words):
                    yield Mention(sentences.row, span, phrase, share, text if subject.is_fact else wording)

    def _rows(self, nums: Sequence[int]) -> list[_Sentences]:
        if unread := [num for num in nums if num not in self._read]:
            self._read |= dict.fromkeys(unread) | {
                row.num: _Sentences(row) for row in self._holders.rows(unread)
            }
        return [row for num in nums if (row := self._read[num])]
