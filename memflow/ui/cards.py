"""Rows as the page draws them. Marked text is cut up here: JavaScript counts characters differently."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from memflow.records.public import Row
from memflow.text.clean import clip
from memflow.text.spans import Span, mark_forgotten

Card = dict[str, Any]
Piece = tuple[str, bool]  # text, and whether it is marked
_GLIMPSE_CHARS = 600
_CONTEXT_CHARS = 700
_COMPARED_CHARS = 2_000
_MENTION_CHARS = 50_000  # all that a tick would take


def card(row: Row, most: int = _GLIMPSE_CHARS) -> Card:
    cut = len(row.content) > most
    fields: Card = row.to_dict() | {"content": row.content[:most], "partial": row.partial or cut}
    fields["sources"] = len(fields.pop("provenance_turn_ids"))
    return fields


def marked(text: str, spans: Iterable[Span], context: int = _CONTEXT_CHARS) -> list[Piece]:
    """Stored text with its spans marked. A stretch between two keeps `context` characters at most."""
    pieces: list[Piece] = []
    done = 0
    for start, stop in sorted(spans):
        if (start := max(start, done)) < stop:
            pieces += [
                (clip(mark_forgotten(text[done:start]), context), False),
                (mark_forgotten(text[start:stop]), True),
            ]
            done = stop
    pieces.append((clip(mark_forgotten(text[done:]), context), False))
    return [piece for piece in pieces if piece[0]]


def trimmed(row: Row) -> Card:
    """A message as a forget would leave it, with the gaps marked."""
    gaps = (match.span() for match in re.finditer(r"\[forgotten\]", row.content))
    return card(row) | {"pieces": marked(row.content, gaps, 300)}


def mentioning(row: Row) -> Card:
    """Only the sentences that mention what is forgotten."""
    return card(replace(row, content=" … ".join(row.quotes or [row.content]), quotes=None), _MENTION_CHARS)


def compared(old: Row, new: Row) -> tuple[Card, Card]:
    """Two wordings, each with the words marked that the other lacks."""
    before, after = (re.findall(r"\w+|\W", clip(row.content, _COMPARED_CHARS)) for row in (old, new))
    steps = SequenceMatcher(str.isspace, before, after).get_opcodes()
    gone = [("".join(before[a:b]), how != "equal") for how, a, b, _, _ in steps if a < b]
    come = [("".join(after[a:b]), how != "equal") for how, _, _, a, b in steps if a < b]
    return card(old) | {"pieces": gone}, card(new) | {"pieces": come}
