"""Making text fit to store."""

from __future__ import annotations

import re

from memflow.text.patterns import lazy_pattern
from memflow.text.spans import ERASED

_UNSTORABLE = lazy_pattern("[\x00\x7f\ud800-\udfff]")
_OPENING, _CLOSING = r"<\s*+memory-context\s*+>", r"</\s*+memory-context\s*+>"
_INSIDE = r"(?:[^<]++|<(?!/?\s*+memory-context))*+"
# Hermes opens a block with a note, and a cut may have taken its end. Any other block is closed, and its tags
# stand against its text or on lines of their own. In a sentence about the tags they do neither.
_CONTEXT_BLOCK = lazy_pattern(
    rf"{_OPENING}(?:\s*+\[System note:.*?(?:{_CLOSING}|\Z)|(?=[A-Za-z0-9\r\n\[]){_INSIDE}(?<![ `'\"]){_CLOSING})",
    re.I | re.S,
)
_BASE64 = "[A-Za-z0-9+/_-]"
_DATA_URL = lazy_pattern(
    r"\bdata:(?P<type>[\w.+-]{1,40}+/[\w.+-]{1,100}+)?(?:;[\w.-]{1,20}+=[\w.%-]{1,100}+){0,4}+"
    rf"(?:;base64,(?={_BASE64}{{60}})(?:{_BASE64}{{60,}}+(?:(?:\r?\n|\\n)(?={_BASE64}{{60}}))?|\\/{_BASE64}*+|%[23][BFD]{_BASE64}*+)++"
    rf"(?:\r?\n{_BASE64}++(?==|[\"')]))?=*+|(?:;utf8)?,[^\s\"]{{1000,}}+)"
)
_ENCODED = lazy_pattern(rf"(?<!{_BASE64})(?:{_BASE64}{{60,}}+(?:\r?\n(?={_BASE64}{{60}}))?)++=*+")
_MOST_ENCODED_CHARS = 8_000  # more than any key or certificate


def scrub(text: str) -> str:
    """Replace what SQLite, Arrow or an HTTP body cannot hold."""
    if text.isascii() and "\0" not in text and ERASED not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def without_context(text: str) -> str:
    """Drop Hermes' blocks of recalled memory, so that recall never feeds on itself."""
    return _CONTEXT_BLOCK.sub("", text) if "<" in text else text


def without_encoded_data(text: str) -> str:
    """With a placeholder for each file that was pasted as a data URL, or as bare Base64 or hex."""
    if "data:" in text:
        text = _DATA_URL.sub(
            lambda url: f"[{url['type'] or 'file'}, {len(url[0]):,} characters left out]", text
        )
    return _ENCODED.sub(_placeholder, text) if len(text) > _MOST_ENCODED_CHARS else text


def _placeholder(match: re.Match[str]) -> str:
    run = match[0]
    # Lines of one case are a list of hashes, and letters alone may be a gene or a word held down.
    is_list = "\n" in run and run in (run.lower(), run.upper())
    is_file = (
        len(run) > _MOST_ENCODED_CHARS
        and not is_list
        and re.search(r"\d", run)
        and re.search("[A-Za-z]", run)
    )
    return f"[encoded data, {len(run):,} characters left out]" if is_file else run


def clip(text: str, most: int) -> str:
    """Keep the head and the tail, with a mark between them."""
    if len(text) <= most:
        return text
    half = max(1, (most - 60) // 2)
    return f"{text[:half]} [… {len(text) - 2 * half:,} characters truncated …] {text[-half:]}"


def one_line(text: str) -> str:
    return " ".join(text.split())
