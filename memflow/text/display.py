"""Making stored text safe to show."""

import re

from memflow.text.patterns import lazy_pattern
from memflow.text.spans import mark_forgotten

_CONTROL = lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TAG_START = lazy_pattern(r"<(?=\s*+/|\s*+memory|[^\s\d=<-])", re.I)
_ROLE_LABEL = lazy_pattern(r"\[(?=\s*+(?:system|important|/?inst|assistant|developer))", re.I)


def printable(text: str) -> str:
    """For a terminal: no escape sequence and no change of direction."""
    return text if text.isprintable() else _CONTROL.sub("\ufffd", mark_forgotten(text))


def defused(text: str) -> str:
    """For a prompt: unable to open or close a tag, or to pass for a note from the system."""
    text = printable(text)
    return _ROLE_LABEL.sub("(", _TAG_START.sub("‹", text)) if "<" in text or "[" in text else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
