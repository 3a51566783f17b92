"""Measuring text in tokens, and cutting a long message into passages that an embedder can read whole."""

from __future__ import annotations

from memflow.text.spans import ERASED, Span

_MOST_CHARS = 1_000
_MOST_TOKENS = 280  # by an estimate that errs high; 1,000 characters of prose are about 210
_BREAKS = (("\n",), (". ", "? ", "! ", "。", "？", "！"), (" ",))
_LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ \n\t\x7f"
_ASCII = bytes(range(128))
_WIDE_LEAD_BYTES = bytes(range(0xE3, 0xF0))  # in UTF-8 these begin U+3000 to U+FFFF


def count_tokens(text: str) -> int:
    """An estimate: four bytes of UTF-8 to a token, and a whole one for a Chinese, Japanese or Korean character."""
    if text.isascii():
        return (len(text) + 3) // 4
    encoded = text.encode(errors="replace")
    wide = len(encoded) - len(encoded.translate(None, _WIDE_LEAD_BYTES))
    return (len(encoded) + wide + 3) // 4


def passages(text: str) -> list[Span]:
    """Spans of about equal size that cover the text, cut at a line, else a sentence, else a word."""
    spans, start = [], 0
    while len(text) - start > (limit := _chars_that_fit(text, start)):
        left = len(text) - start
        # Aiming below the limit leaves slack to reach a break, and no sliver at the end.
        aim = left // -(-left // (limit * 9 // 10))
        stop = _break(text, start + aim * 3 // 4, start + min(limit, aim * 5 // 4))
        spans.append((start, stop))
        start = stop
    return [*spans, (start, len(text))] if text else []


def parts(text: str, tokens: int) -> list[Span]:
    """A text as spans of whole passages, each of at most `tokens`."""
    if count_tokens(text) <= tokens:
        return [(0, len(text))]
    spans: list[Span] = []
    budget = 0
    for start, stop in passages(text):
        size = count_tokens(text[start:stop])
        if size > budget:
            spans.append((start, stop))
            budget = tokens
        spans[-1] = spans[-1][0], stop
        budget -= size
    return spans


def embedded_text(passage: str) -> str:
    """What the embedder reads; never empty."""
    return passage.replace(ERASED, "").strip() or "."


def _chars_that_fit(text: str, start: int) -> int:
    chars = _MOST_CHARS
    while (tokens := _tokens(window := text[start : start + chars])) > _MOST_TOKENS:
        chars = int(len(window) * 0.95 * _MOST_TOKENS / tokens)
    return chars


def _tokens(text: str) -> float:
    """Letters share tokens. Digits, punctuation and other scripts seldom do."""
    encoded = text.encode(errors="replace")
    others = encoded.translate(None, _LETTERS)
    wide = len(others.translate(None, _ASCII))
    return 0.22 * (len(encoded) - len(others)) + 0.7 * (len(others) - wide) + 0.4 * wide


def _break(text: str, low: int, high: int) -> int:
    for marks in _BREAKS:
        if (at := max(text.rfind(mark, low, high) for mark in marks)) >= 0:
            return at + 1
    return high
