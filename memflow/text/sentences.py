"""The sentences of a text, in any script."""

import re
from collections.abc import Iterable
from itertools import pairwise

from memflow.text.patterns import lazy_pattern
from memflow.text.spans import Span

_LONGEST = 600  # characters. A longer one is data, and is forgotten a piece at a time.
_COMMON_END = lazy_pattern(r"[.!?]\s+|[\n。！？]\s*")
_END = lazy_pattern(r"[.!?]\s+|[\n。！？।؟۔]\s*")
_ABBREVIATED = lazy_pattern(r"(?:(?<![^\s.])[^\W\d_]|(?<!\S)(?:Mrs?|Ms|Dr|Prof|St|Sra?|Nr))\. \Z")
_PIECE = lazy_pattern(
    rf".{{1,{_LONGEST // 2}}}(?:[,;}}\]]\s*+(?!\d)|\Z)|.{{1,{_LONGEST // 2}}}\s(?!\d)|\S+", re.S
)


def sentences(text: str) -> list[Span]:
    """A quick cut at each full stop, for search."""
    ends = [end.end() for end in _COMMON_END.finditer(text)]
    return _trimmed(text, pairwise([0, *ends, len(text)]))


def whole_sentences(text: str) -> list[Span]:
    """As a forget takes them: the full stop of an initial or a title ends none."""
    ends = [
        end.end()
        for end in _END.finditer(text)
        if not _ABBREVIATED.search(text, max(0, end.start() - 4), end.end())
    ]
    spans: list[Span] = []
    for start, stop in pairwise([0, *ends, len(text)]):
        if stop - start > _LONGEST:
            spans += [piece.span() for piece in _PIECE.finditer(text, start, stop)]
        else:
            spans.append((start, stop))
    return _trimmed(text, spans)


def _trimmed(text: str, spans: Iterable[Span]) -> list[Span]:
    return [(start, start + len(part)) for start, stop in spans if (part := text[start:stop].rstrip())]
