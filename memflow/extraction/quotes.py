"""Finding a model's quote in a message."""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from memflow.text.spans import ERASED, Span
from memflow.text.terms import UNSPACED, fold

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_ELLIPSIS = re.compile(r"\.{3}|…")
_MOST_WORDS = 400
_LEAST_NEAR = 3  # words
_NEAR = 0.75  # the share of the words, of the quote and of the passage, that must agree


def exactly(quote: str, text: str) -> Span | None:
    """Word for word. Models change case, spacing and punctuation, so those may differ."""
    words = _WORD.findall(quote)
    if not words:
        return None
    if (start := text.find(quote)) >= 0:
        return start, start + len(quote)
    if len(words) > _MOST_WORDS:
        return None
    match = re.search(rf"[^\w{ERASED}]{{0,12}}".join(map(re.escape, words)), text, re.I)
    return match.span() if match else None


def nearly(quote: str, text: str, fact: str) -> Span | None:
    """With a few words dropped, added or changed. A word that the fact rests on must be there."""
    if len(pieces := _ELLIPSIS.split(quote)) > 1:
        spans = [exactly(piece.strip(), text) for piece in pieces if _WORD.search(piece)]
        if spans and all(spans):
            return max(filter(None, spans), key=lambda span: span[1] - span[0])
    wanted = [fold(word) for word in _WORD.findall(quote)]
    if not _LEAST_NEAR <= len(wanted) <= _MOST_WORDS:
        return None
    found = list(_WORD.finditer(text))
    said = [fold(match[0]) for match in found]
    anchor = SequenceMatcher(None, said, wanted, autojunk=False).find_longest_match()
    slack = max(1, len(wanted) // 3)
    low = max(0, anchor.a - anchor.b - slack)
    window = said[low : anchor.a - anchor.b + len(wanted) + slack]
    *blocks, _ = SequenceMatcher(None, window, wanted, autojunk=False).get_matching_blocks()
    if (agreed := sum(block.size for block in blocks)) < _LEAST_NEAR:
        return None
    first, last = low + blocks[0].a, low + blocks[-1].a + blocks[-1].size - 1
    invented = set(wanted) - set(window)
    if agreed < _NEAR * max(len(wanted), last - first + 1) or invented & set(_WORD.findall(fold(fact))):
        return None
    span = found[first].start(), found[last].end()
    return None if ERASED in text[slice(*span)] else span
