"""The sentences that may tell what is being forgotten, ranked by rare words and by vectors. None goes on that alone."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from memflow.records.bodies import Removal
from memflow.records.query import Likeness
from memflow.records.rows import LIVE, Memory
from memflow.store.keywords.holders import Holders
from memflow.store.memory.view import View
from memflow.text.clean import Span, is_blank
from memflow.text.sentences import whole_sentences
from memflow.text.similarity import gist
from memflow.text.terms import fold, index_terms

_LEAST_ROWS = 200  # a smaller store says too little of how common a word is
_LONG_ROW = 100  # sentences
_OPENING = 4  # letters of a term, by which the sentences that may hold it are picked out
_OF_A_MESSAGE = 0.6  # most of a message is about nothing private, so only a sentence much like one counts


class Net(NamedTuple):
    """How widely to look."""

    rare_rows: int  # a word is rare in this many rows, or in this many of every 4,000
    share: float  # of the weight of a fact's words, in a sentence with no rare one
    likeness: float  # from 0 for an unrelated passage to 1 for the same text
    passages: int  # the nearest that are read


FOR_A_PERSON = Net(rare_rows=8, share=0.35, likeness=0.4, passages=10)
FOR_A_JUDGE = Net(rare_rows=24, share=0.2, likeness=-math.inf, passages=40)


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

    def __init__(self, wording: str, holders: Holders, net: Net, is_fact: bool) -> None:
        other_forms, total = holders.forms(wording), max(_LEAST_ROWS, holders.total)
        few = net.rare_rows * max(1, total / 4_000)
        self.forms = {term: {term, *other_forms.get(term, ())} for term in gist(wording)}
        self.nums = {term: holders.nums(frozenset(forms)) for term, forms in self.forms.items()}
        # All rare words weigh the same, so that one which nobody repeats does not outweigh the rest.
        self._weights = {term: math.log(1 + total / max(len(nums), few)) for term, nums in self.nums.items()}
        self._rare = {term for term, nums in self.nums.items() if is_fact and len(nums) <= few}
        self._whole = sum(self._weights.values())
        self._least = self._whole * (net.share if is_fact else _OF_A_MESSAGE)
        self.openings = {
            term: {form[:_OPENING].removesuffix("i") for form in forms} for term, forms in self.forms.items()
        }

    def share(self, terms: Sequence[str]) -> float:
        """Of all the weight, or 0 if these terms are not enough for a mention."""
        weight = sum(map(self._weights.__getitem__, terms))
        return (
            weight / self._whole if terms and (weight >= self._least or self._rare.intersection(terms)) else 0
        )

    def holders(self, postings: Mapping[str, Collection[int]]) -> list[int]:
        """Those that have enough of the words. The commonest words cannot be enough alone, so they are not walked."""
        terms = sorted(postings, key=lambda term: len(postings[term]))
        found = {key for n, term in enumerate(terms) if self.share(terms[n:]) for key in postings[term]}
        return [key for key in found if self.share([term for term in terms if key in postings[term]])]


class _Sentences:
    """The sentences and phrases of one row. A long row is indexed, so that many wordings read it once."""

    def __init__(self, row: Memory) -> None:
        self.row = row
        self._parts = [(span, "") for span in whole_sentences(row.content)]
        self._parts += [((0, 0), phrase) for phrase in row.phrases if phrase and row.content]
        self._folded = [fold(phrase or row.content[slice(*span)]) for span, phrase in self._parts]
        self._terms = cache(lambda n: index_terms(self._folded[n]))
        self._index: dict[str, set[int]] = defaultdict(set)
        for n in range(len(self._parts)) if len(self._parts) > _LONG_ROW else ():
            for term in self._terms(n):
                self._index[term].add(n)

    def matching(self, words: _Words) -> Iterator[tuple[Span, str, float]]:
        for n in self._likely(words):
            if share := words.share([term for term, forms in words.forms.items() if forms & self._terms(n)]):
                yield *self._parts[n], share

    def _likely(self, words: _Words) -> Iterable[int]:
        if self._index:
            found = {
                term: [self._index.get(form, set()) for form in forms] for term, forms in words.forms.items()
            }
            return words.holders(
                {term: set().union(*some) if some[1:] else some[0] for term, some in found.items()}
            )
        starts = words.openings.items()
        return (
            n
            for n, text in enumerate(self._folded)
            if words.share([term for term, openings in starts if any(map(text.__contains__, openings))])
        )


class Finder:
    def __init__(self, view: View, net: Net) -> None:
        self.view, self._net, self._holders = view, net, Holders(view)
        self._unindexed = list(map(_Sentences, (*view.notes(), *view.claims())))
        self._read: dict[int, _Sentences | None] = {}

    def mentions(self, subject: Subject, near: Sequence[Likeness], going: Removal) -> list[Mention]:
        """Likeliest first. `near` are the passages nearest to the subject. What is `going` is not read."""
        found: dict[tuple[str, Span, str], Mention] = {}
        for mention in sorted(self._by_words(subject, going), key=lambda mention: mention.score):
            found[mention.row.id, mention.span, mention.phrase] = mention
        least = self._net.likeness if subject.is_fact else _OF_A_MESSAGE
        near = [hit for hit in near if hit.likeness >= least]
        rows = {row.id: going.cut(row) for row in self.view.by_ids({hit.id for hit in near})}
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

    def _by_words(self, subject: Subject, going: Removal) -> Iterator[Mention]:
        text = subject.text
        wordings = (
            [text, *subject.quotes] if subject.is_fact else [text[a:b] for a, b in whole_sentences(text)]
        )
        left = cache(lambda whole: whole if (row := going.cut(whole.row)) is whole.row else _Sentences(row))
        for wording in dict.fromkeys(wordings):
            words = _Words(wording, self._holders, self._net, subject.is_fact)
            for sentences in map(left, (*self._rows(words.holders(words.nums)), *self._unindexed)):
                for span, phrase, share in sentences.matching(words):
                    yield Mention(sentences.row, span, phrase, share, text if subject.is_fact else wording)

    def _rows(self, nums: Sequence[int]) -> list[_Sentences]:
        if unread := [num for num in nums if num not in self._read]:
            self._read |= dict.fromkeys(unread) | {
                row.num: _Sentences(row) for row in self._holders.rows(unread)
            }
        return [row for num in nums if (row := self._read[num])]
