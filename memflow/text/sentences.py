"""The sentences of a text as a forget takes them, in any script."""

from __future__ import annotations

import re

from memflow.text.clean import Span

_LONGEST = 600  # characters. A longer one is data, and goes a piece at a time.
_END = re.compile(r"[.!?]\s+|[\n。！？।؟۔]\s*")
_ABBREVIATED = re.compile(r"(?:(?<![^\s.])[^\W\d_]|(?<!\S)(?:Mrs?|Ms|Dr|Prof|St|Sra?|Nr))\. \Z")
_PIECE = re.compile(
    rf".{{1,{_LONGEST // 2}}}(?:[,;}}\]]\s*+(?!\d)|\Z)|.{{1,{_LONGEST // 2}}}\s(?!\d)|\S+", re.S
)


def whole_sentences(text: str) -> list[Span]:
    """The full stop of an initial or a title ends none."""
    ends = [
        end.end()
        for end in _END.finditer(text)
        if not _ABBREVIATED.search(text, max(0, end.start() - 4), end.end())
    ]
    spans: list[Span] = []
    for start, stop in zip([0, *ends], [*ends, len(text)], strict=True):
        is_data = stop - start > _LONGEST
        spans += (
            [piece.span() for piece in _PIECE.finditer(text, start, stop)] if is_data else [(start, stop)]
        )
    return [(start, start + len(part)) for start, stop in spans if (part := text[start:stop].rstrip())]
