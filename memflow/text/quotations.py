"""What a message's layout shows to be pasted into it. Time is linear in its length.

A fence, a block quote and the head of a mail are certain. Other layout only raises a doubt, which a model settles.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from memflow.text.patterns import compiled, lazy_pattern
from memflow.text.spans import Span, erase

# A field that names the sender, as mail programs write it. Other fields need no list: they stand beside it.
_SENDER = r"(?:from|von|de|da|van|från|fra|od|от|від|kimden|من|发件人|寄件者|差出人|보낸 ?사람)"
_FIELD = r"[ \t*]*+[\w][\w -]{0,24}+[:：]"
_MAIL_HEAD = (
    rf"^[ \t*]*+{_SENDER} ?[:：][^\n]++(?:\n{_FIELD}[^\n]*+)++"
    rf"|^(?:[ \t*]*+subject:[^\n]++\n)?[ \t*]*+{_SENDER} ?[:：][^\n@]*+@[^\n]++"
    r"|^[ \t]*+(?:-{2,}+ ?(?:forwarded|original) message ?-{2,}+|begin forwarded message:)"
)
_OPENING = lazy_pattern(
    r"(?P<fence>`{3,}+|~{3,}+|\"{3}|'{3})"
    r"|(?P<quote>^(?:[ \t]*+(?:>|&gt;)[^\n]*+\n?)++)"
    r"|^[ \t]*+<(?P<tag>[a-z][\w-]{0,40}+)(?: [^<>\n]{0,200}+)?>"
    rf"|(?P<mail>{_MAIL_HEAD})",
    re.I | re.M,
)
_PARAGRAPH = lazy_pattern(rf"(?:\s*+{_FIELD}[^\n]*+)*+\s*+(?:[^\n]++(?:\n(?![ \t\r]*+\n))?)*+")
_MAIL_END = r"(?im)^[ \t]*+-{2,}+ ?end(?: of)? (?:forwarded|original) message[^\n]*+"
# What may lead into someone else's text, with no mark at its end: a colon that ends a line, unless a list
# follows; a rule, with or without a title; a mail's subject; the time stamp of a chat log.
_LEAD_IN = lazy_pattern(
    r"(?<=[:：])[ \t\r]*+\n(?=\s*+\S)(?!\s*+(?:[-*•]|\d++[.)]) )"
    r"|^[ \t]*+(?:[-=_*—]{3}|subject:|fwd?:|\[[^\]\n]{0,24}\d:\d\d[^\]\n]{0,24}\])",
    re.I | re.M,
)
_IN_MARKS = lazy_pattern(
    r'"[^"]*+"|“[^“”]*+”|„[^„“”]*+[“”]|«[^«»]*+»|「[^「」]*+」'
    r"|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w))*+['’]"
)
_MOST_IN_A_NAME = 3  # words. Quotation marks round so few hold a name or a term
_MOST_IN_A_NAME_BYTES = 30  # the same, for scripts with no spaces
_MOST_UNCLOSED = 50


class Quotations(NamedTuple):
    certain: list[Span]
    doubtful: list[Span]


def find(text: str) -> Quotations:
    """Each list is in order. A doubtful span may overlap others."""
    certain, doubtful = marked(text)
    return Quotations(certain, sorted([*doubtful, *_doubts(text, certain)]))


def marked(text: str) -> Quotations:
    """Only those that the layout shows, as a fence or a mail's headers do."""
    certain: list[Span] = []
    doubtful: list[Span] = []
    absent: set[str] = set()
    at = 0
    while opening := _OPENING.search(text, at):
        sure, unsure = _ends(text, opening, absent)
        if sure:
            certain.append((opening.start(), sure))
        if unsure and not doubtful:
            doubtful.append((opening.start(), len(text)))
        at = sure or opening.end()
    return Quotations(certain, doubtful)


def _ends(text: str, opening: re.Match[str], absent: set[str]) -> tuple[int, bool]:
    """Where a quotation surely reaches to, or 0, and whether it may go on. `absent` are ends that the text lacks."""
    if opening["quote"]:
        return opening.end(), False
    if fence := opening["fence"]:
        # Only a mark that stands alone ends a block, so that one inside its text cannot.
        alone = rf"(?m)^[ \t]*+{re.escape(fence)}{re.escape(fence[0])}*+[ \t\r]*+$"
        is_block = compiled(r"[\w+-]*+[ \t\r]*+\n").match(text, opening.end())
        closing = is_block and _next(alone, text, opening.end(), absent)
        closing = closing or _next(re.escape(fence), text, opening.end(), absent)
        return (closing.end(), False) if closing else (len(text) if is_block else 0, True)
    if tag := opening["tag"]:
        closing = _next(f"</{tag}>", text, opening.end(), absent)
        return (closing.end(), False) if closing else (0, True)
    if not compiled(r"(?i)@|subject|message").search(opening["mail"]):
        return 0, True  # a journey has a From and a To as well
    if closing := _next(_MAIL_END, text, opening.end(), absent):
        return closing.end(), False
    first = _PARAGRAPH.match(text, opening.end())
    return (first or opening).end(), True


def _next(pattern: str, text: str, start: int, absent: set[str]) -> re.Match[str] | None:
    if len(absent) >= _MOST_UNCLOSED:
        return None  # each costs a pass over the text, and after the first the rest is in doubt anyway
    found = None if pattern in absent else re.compile(pattern).search(text, start)
    if not found:
        absent.add(pattern)
    return found


def _doubts(text: str, certain: list[Span]) -> Iterator[Span]:
    rest = erase(text, certain, "\0")
    for lead_in in _LEAD_IN.finditer(rest):
        if not compiled(r"\s*+\0").match(rest, lead_in.end()):  # else it led into a quotation that has an end
            yield lead_in.start(), len(text)
            break
    for quoted in _IN_MARKS.finditer(rest):
        if len(quoted[0].split()) > _MOST_IN_A_NAME or (
            not quoted[0][1:-1].isascii() and len(quoted[0].encode()) > _MOST_IN_A_NAME_BYTES
        ):
            yield quoted.span()


def own_text(text: str) -> str:
    """What the writer of a message surely wrote, with line breaks in place of the rest."""
    found = find(text)
    return erase(text, [*found.certain, *found.doubtful], "\n")
