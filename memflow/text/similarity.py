"""Whether two statements say the same thing. Words decide; vector similarity never does."""

from __future__ import annotations

from functools import lru_cache

from memflow.text.sentences import sentences
from memflow.text.spans import Span
from memflow.text.terms import content_terms, terms

REWRITTEN = 0.5  # from this overlap on, a note's new line is taken for an edit of one that went
_SUBJECT = frozenset(terms("user user's assistant"))


@lru_cache(maxsize=512)
def gist(text: str) -> frozenset[str]:
    """The terms that tell a statement from others."""
    return frozenset(content_terms(text)) - _SUBJECT


def overlap(one: str, other: str) -> float:
    """The share of the shorter statement's terms that the other has too."""
    first, second = gist(one), gist(other)
    return len(first & second) / min(len(first), len(second)) if first and second else 0.0


def best_sentences(statement: str, text: str) -> tuple[list[Span], int]:
    """The sentences of a text that share most terms with a statement, and how many they share."""
    wanted = gist(statement)
    shared = {span: len(gist(text[slice(*span)]) & wanted) for span in sentences(text)}
    most = max(shared.values(), default=0)
    return [span for span, count in shared.items() if count == most], most
