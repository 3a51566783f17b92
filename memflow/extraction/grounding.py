"""Finding a claim's quote in the turns. No quote found, no fact."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from memflow.extraction.prompts import EXTRACT, Part
from memflow.extraction.replies import Claim
from memflow.likeness import gist
from memflow.rows import Memory
from memflow.text import ERASED, Span, count_tokens

_PIECE = re.compile(r"\w+")
_ABOUT_THE_USER = re.compile(r"\buser\b", re.I)
_CREDITED = re.compile(r"\bassistant\b", re.I)
_SECOND_PERSON = re.compile(r"\byou(?:r|rs|'re|’re)?\b|[你您]", re.I)


class Grounded(NamedTuple):
    claim: Claim
    quotes: list[Part]  # earliest first, all of one role

    @property
    def turn(self) -> Memory:
        return self.quotes[0].turn

    @property
    def by_user(self) -> bool:
        return self.turn.role == "user"


def ground(claim: Claim, parts: Sequence[Part]) -> Grounded | None:
    found = [
        Part(part.turn, part.start + span[0], part.start + span[1])
        for part in parts
        if (span := _find(claim.quote, part.text))
    ]
    quotes = [quote for quote in found if quote.turn.role == "user"] or found
    if not quotes or _copies_the_prompt(claim):
        return None
    if count_tokens(claim.quote) <= 3 and len(claim.quote.split()) <= 2:
        # "ok" is in many turns and shows nothing, so the fact's own words must be there too.
        return (
            Grounded(claim, quotes[:1])
            if any(gist(claim.content) & gist(part.text) for part in parts)
            else None
        )
    return Grounded(claim, quotes)


def _copies_the_prompt(claim: Claim) -> bool:
    """A small model pairs a line of its instructions with a real quote."""
    stated = gist(claim.content)
    return stated <= gist(EXTRACT) and stated.isdisjoint(gist(claim.quote))


def is_guess(found: Grounded) -> bool:
    """Whether the assistant alone said this about the user."""
    claim = found.claim
    if found.by_user:
        return False
    if claim.category == "preference" or found.quotes[0].text.rstrip().endswith(("?", "？")):
        return True
    personal = _ABOUT_THE_USER.search(claim.content) or _SECOND_PERSON.search(_sentence(found.quotes[0]))
    return bool(personal) and not _CREDITED.search(claim.content)


def _sentence(quote: Part) -> str:
    before = re.split(r"[.!?\n。]", quote.turn.content[max(0, quote.start - 200) : quote.start])[-1]
    return before + quote.text


def _find(quote: str, text: str) -> Span | None:
    """Word for word. Models change case, spacing and punctuation, so those may differ."""
    pieces = _PIECE.findall(quote)
    if not pieces:
        return None
    if (start := text.find(quote)) >= 0:
        return start, start + len(quote)
    match = re.search(rf"[^\w{ERASED}]{{1,12}}".join(map(re.escape, pieces[:400])), text, re.I)
    return match.span() if match and len(pieces) <= 400 else None
