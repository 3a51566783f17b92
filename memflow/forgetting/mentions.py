"""The sentences that may tell what is being forgotten, ranked by rare words and by vectors. None goes on that alone."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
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


class Finder:
    def __init__(self, view: View, net: Net) -> None:
        self.view, self._net, self._holders = view, net, Holders(view)
        self._unindexed = [*view.notes(), *view.claims()]
        self._total = max(_LEAST_ROWS, self._holders.total)
        self._rare = net.rare_rows * max(1, self._total / 4_000)
        self._rows: dict[int, Memory | None] = {}
        self._pieces: dict[tuple[str, str], list[tuple[Span, str, str]]] = {}
        self._terms: dict[str, set[str]] = {}

    def mentions(self, subject: Subject, near: Sequence[Likeness], going: Removal) -> list[Mention]:
        """Likeliest first. `near` are the passages nearest to the subject. What is `going` is not read."""
        text = subject.text
        found: dict[tuple[str, Span, str], Mention] = {}
        wordings = (
            [text, *subject.quotes] if subject.is_fact else [text[a:b] for a, b in whole_sentences(text)]
        )
        for wording in dict.fromkeys(wordings):
            for mention in self._by_words(wording, subject, going):
                key = mention.row.id, mention.span, mention.phrase
                found[key] = max(mention, found.get(key, mention), key=lambda one: one.score)
        least = self._net.likeness if subject.is_fact else _OF_A_MESSAGE
        rows = {row.id: going.cut(row) for row in self.view.by_ids({hit.id for hit in near})}
        for hit in near[: self._net.passages]:
            if (row := rows.get(hit.id)) and hit.likeness >= least:
                spans = [(a, b) for a, b in whole_sentences(row.content) if a < hit.stop and hit.start < b]
                for span in spans:
                    known = found.get((row.id, span, ""), Mention(row, span, "", 0, text))
                    found[row.id, span, ""] = known._replace(score=known.score + hit.likeness / len(spans))
        reached = (one for one in found.values() if subject.everywhere or self.view.is_here(one.row))
        return sorted(
            (one for one in reached if one.row.shelf == LIVE and not is_blank(one.text)),
            key=lambda one: (-one.score, one.row.id, one.span),
        )

    def _by_words(self, wording: str, subject: Subject, going: Removal) -> Iterator[Mention]:
        other_forms = self._holders.forms(wording)
        forms = {term: {term, *other_forms.get(term, ())} for term in gist(wording)}
        nums = {term: set().union(*map(self._holders.nums, found)) for term, found in forms.items()}
        # All rare words weigh the same, so that one which nobody repeats does not outweigh the rest.
        weights = {term: math.log(1 + self._total / max(len(nums[term]), self._rare)) for term in forms}
        rare = {term for term in forms if len(nums[term]) <= self._rare and subject.is_fact}
        whole = sum(weights.values())
        least = whole * (self._net.share if subject.is_fact else _OF_A_MESSAGE)
        held: Counter[int] = Counter()
        for term, found in nums.items():
            held.update(dict.fromkeys(found, whole if term in rare else weights[term]))
        openings = {term: {form[:_OPENING].removesuffix("i") for form in forms[term]} for term in forms}
        rows = self._read([num for num, weight in held.items() if weight >= least])
        for row in map(going.cut, (*rows, *self._unindexed)):
            for span, phrase, folded in self._pieces_of(row):
                shared = [term for term in forms if any(map(folded.__contains__, openings[term]))]
                if shared and (sum(map(weights.__getitem__, shared)) >= least or not rare.isdisjoint(shared)):
                    terms = self._terms.get(folded) or self._terms.setdefault(folded, index_terms(folded))
                    shared = [term for term in shared if not terms.isdisjoint(forms[term])]
                    if (weight := sum(map(weights.__getitem__, shared))) >= least or not rare.isdisjoint(
                        shared
                    ):
                        yield Mention(
                            row, span, phrase, weight / whole, subject.text if subject.is_fact else wording
                        )

    def _read(self, nums: Sequence[int]) -> list[Memory]:
        unread = {num for num in nums if num not in self._rows}
        self._rows |= dict.fromkeys(unread) | {row.num: row for row in self._holders.rows(unread)}
        return [row for num in nums if (row := self._rows[num])]

    def _pieces_of(self, row: Memory) -> list[tuple[Span, str, str]]:
        """(span, phrase, folded text) of each sentence and phrase."""
        if (key := (row.id, row.all_text)) not in self._pieces:
            sentences = [((a, b), "", fold(row.content[a:b])) for a, b in whole_sentences(row.content)]
            phrases = [((0, 0), phrase, fold(phrase)) for phrase in row.phrases if phrase and row.content]
            self._pieces[key] = sentences + phrases
        return self._pieces[key]
