"""The part of a long row that a query is after."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from memflow.text.forms import OPENING
from memflow.text.passages import count_tokens, passages
from memflow.text.sentences import sentences
from memflow.text.spans import Span
from memflow.text.stems import spellings
from memflow.text.terms import fold

_BLOCK = 8_000
_OVERLAP = 100
_PIECE = re.compile(r"\S(?:[ -~]{0,120}(?!\S)|.{0,40})", re.S)


class Excerpts:
    """Looks for the letters of the query's terms, which is far cheaper than stemming every word."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        total = sum(weights.values())
        self._terms = [(_letters(term[:40]), weight / total) for term, weight in weights.items()]

    def passage(self, text: str, hit: Span | None) -> Span:
        """The passage with most of the terms. The one nearest in meaning has a head start."""
        start, stop = self._block(text, hit) if len(text) > _BLOCK else (0, len(text))
        spans = [(start + low, start + high) for low, high in passages(text[start:stop])]
        if len(spans) == 1:
            return spans[0]
        if hit and hit[0] < hit[1] <= len(text):
            spans.insert(0, hit)
        return max(spans, key=lambda span: self._share(fold(text[span[0] : span[1]])) + 0.25 * (span == hit))

    def line(self, text: str, within: Span, most_tokens: int) -> Span:
        """The best sentence in a passage, with what follows it and then what precedes it, as far as fits."""
        offset, text = within[0], text[within[0] : within[1]]
        if count_tokens(text) <= most_tokens:
            return within
        pieces = [
            piece for sentence in sentences(text) for piece in _pieces(text, sentence, most_tokens // 2)
        ]
        if not pieces:
            return within
        first = last = max(range(len(pieces)), key=lambda at: self._share(fold(text[slice(*pieces[at])])))

        def fits(low: int, high: int) -> bool:
            return count_tokens(text[pieces[low][0] : pieces[high][1]]) <= most_tokens

        while last + 1 < len(pieces) and fits(first, last + 1):
            last += 1
        while first and fits(first - 1, last):
            first -= 1
        return offset + pieces[first][0], offset + pieces[last][1]

    def steps(self, text: str, most_tokens: int) -> str:
        """The step that matches best, and what was done after it. Their outputs are the first to go."""
        if count_tokens(text) <= most_tokens:
            return text
        lines = text.splitlines()
        first = max(range(len(lines)), key=lambda at: self._share(fold(lines[at])))
        after = lines[first + 1 :]
        if count_tokens("\n".join(lines[first:])) > most_tokens:
            after = [line.partition(" -> ")[0] for line in after]
        shown = lines[first]
        for line in after:
            if count_tokens(longer := f"{shown}\n{line}") <= most_tokens:
                shown = longer
        return shown

    def _block(self, text: str, hit: Span | None) -> Span:
        """Narrow a very long text first. Folding it is slow, and needed only if lower case finds nothing."""
        starts = range(0, len(text), _BLOCK - _OVERLAP)
        plain: Callable[[str], str]
        for plain in (str.lower, fold):
            share, start = max((self._share(plain(text[at : at + _BLOCK])), -at) for at in starts)
            if share or hit:
                break
        return -start, min(len(text), _BLOCK - start)

    def _share(self, folded: str) -> float:
        return sum([weight for forms, weight in self._terms if any(map(folded.__contains__, forms))])


def _letters(term: str) -> list[str]:
    """Strings of which a form of the term holds one. Outside English, its ending may be another."""
    return spellings(term) if term.isascii() else [term[: max(OPENING, len(term) - 2)]]


def _pieces(text: str, sentence: Span, most_tokens: int) -> list[Span]:
    if count_tokens(text[sentence[0] : sentence[1]]) <= most_tokens:
        return [sentence]
    return [match.span() for match in _PIECE.finditer(text, *sentence)]
