"""Spans of a text, and erasing them in place so that every offset still holds."""

from collections.abc import Iterable, Sequence

from memflow.text.patterns import compiled

ERASED = "\x7f"  # stands for one erased character. As it is one byte, erasing never makes a record longer
Span = tuple[int, int]


def erase(text: str, spans: Iterable[Sequence[int]], filler: str = ERASED) -> str:
    pieces, done = [], 0
    for start, stop in sorted(map(tuple, spans)):
        start, stop = max(start, done), min(stop, len(text))
        if start < stop:
            pieces += [text[done:start], filler * (stop - start)]
            done = stop
    return "".join(pieces) + text[done:]


def is_blank(text: str) -> bool:
    """Whether erasure left no word."""
    return not any(char.isalnum() for char in text)


def mark_forgotten(text: str) -> str:
    return compiled(f"{ERASED}+").sub("[forgotten]", text) if ERASED in text else text
