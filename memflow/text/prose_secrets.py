"""Secrets in prose: a name such as "PIN" announces one, and a value near it has the shape of that kind."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from memflow.text import prose_values as values
from memflow.text import secret_words as words
from memflow.text.assignments import is_placeholder
from memflow.text.patterns import compiled, lazy_pattern
from memflow.text.prose_values import Token
from memflow.text.spans import Span

_MOST_TOKENS = 16  # after the name
_CHARS_AFTER, _CHARS_BEFORE = 600, 100
_LAST_SPACED_LETTER = "\u052f"  # past Cyrillic, particles are joined to a word
# Scripts in which a word runs straight into the value: Thai, Japanese, Chinese and Korean.
_UNSPACED = "\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
_TOKEN = lazy_pattern(
    r"(?P<quote>[\"'`“‘«„「]|\*\*)(?P<quoted>[^\n\"`“”«»「」]{1,200}?)(?:(?P=quote)|[”’»“」])(?![A-Za-z0-9])"
    rf"|(?P<sign>->|=>|[:：=]|[-–—→/](?=\s))|(?P<stop>[\n。])|\(?(?P<bare>[^\s{_UNSPACED}]++)|[^\s!-~：。「]++"
)
_NEXT_WORD = lazy_pattern(r" ?([^\W\d_]*)")
_ENDING = lazy_pattern(r"[a-zß-ԯ]{0,5}+")
_CODE = lazy_pattern(r"\w[(\[]|[{}]|==|!=|\\|^[\"']|[\"'][,:)]|\w=|<\w|^#+$|``")
_AFTER_A_VARIABLE = lazy_pattern(r"[a-z0-9_(\[=\"'`@}]|\.\w| =")
_AMBIGUOUS = ("pass", "user")  # mostly a verb, or a person
_BEFORE_A_VALUE = lazy_pattern(
    r"(?: (?:for|to|on)(?: [\w-]{1,20}){1,3})?(?: is |: | -+>? )| [^\s\d#]{0,30}\d| \w{1,30},? (?:/|pass)"
)
_VALUE_FIRST = lazy_pattern(
    r"(?<!\S)[\"'`]?(?P<value>[^\s\"'`]{4,80}+)[\"'`]?,?"
    r" (?:is|was|as|for|ist|als|es|como|est|comme|é|è|—|-|<-+|это|that's)"
    r" (?:the|my|our|your|his|her|das|die|mein|meine|la|mi|le|mon|a|minha|мой|наш) (?:[\w'-]{1,20} ){0,3}$",
    re.I,
)
_LONG_WORD = lazy_pattern(r"(?<![^\s'\"])[^\s'\"`]{7,60}+(?=['\"]?\s)")


def find(text: str) -> Iterator[Span]:
    if text.isascii() and len(text) < 100 and values.is_password_on_its_own(text):
        yield 0, len(text)  # a message that is only a password
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    for name, has_ending, kind in _names(text.isascii()):
        if name not in lowered:
            continue
        mentions = list(_occurrences(lowered, name, has_ending))
        # Each reads only as far as its neighbours, so that a text full of names is still read once.
        for number, (start, stop) in enumerate(mentions):
            first = max(start - _CHARS_BEFORE, mentions[number - 1][1] if number else 0)
            last = stop + _CHARS_AFTER
            if number + 1 < len(mentions):
                last = min(last, _end_of_word(text, mentions[number + 1][1]))
            lead = lowered[max(0, start - 40) : start].rpartition("\n")[2]
            if _announces(kind, lead, lowered[start : stop + 40]):
                yield from _values_after(kind, text, (stop, last), lead + lowered[start:stop])
                yield from _values_before(kind, text, (max(first, text.rfind("\n", first, start) + 1), start))


@cache
def _names(is_ascii: bool) -> list[tuple[str, bool, str]]:
    return [
        (name.rstrip("*"), name.endswith("*"), kind)
        for kind, names in words.NAMES.items()
        for name in names
        if name.isascii() or not is_ascii
    ]


def _occurrences(lowered: str, name: str, has_ending: bool) -> Iterator[Span]:
    """Where a name stands as a word of a sentence, and not within another word or a variable."""
    start = lowered.find(name)
    while start >= 0:
        stop = start + len(name)
        if has_ending and (ending := _ENDING.match(lowered, stop)):
            stop = ending.end()
        if lowered.startswith(("'s ", "’s "), stop):
            stop += 2
        if name[0] > _LAST_SPACED_LETTER or _is_a_word(lowered, name, (start, stop)):
            yield start, stop
        start = lowered.find(name, stop)


def _is_a_word(lowered: str, name: str, span: Span) -> bool:
    before = lowered[span[0] - 1 : span[0]]
    if before.isalnum() and before <= _LAST_SPACED_LETTER and not name.startswith(words.COMPOUNDS):
        return False
    if before in ("_", ".", "$", "{", "(") or _AFTER_A_VARIABLE.match(lowered, span[1]):
        return False
    return name not in _AMBIGUOUS or bool(_BEFORE_A_VALUE.match(lowered, span[1]))


def _end_of_word(text: str, start: int) -> int:
    rest = compiled(r"[!-~]{0,40}").match(text, start)
    return rest.end() if rest else start


def _announces(kind: str, lead: str, rest: str) -> bool:
    """False for a boarding pass, a cache key or an error code. `rest` starts with the name."""
    if kind == "code":
        return not compiled(words.OTHER_CODE).search(lead) and bool(compiled(words.LOCK).search(lead + rest))
    if kind == "key":
        return not compiled(words.OTHER_KEY).search(lead)
    return not (rest.startswith("pass ") and compiled(words.OTHER_PASS).search(lead))


def _values_after(kind: str, text: str, span: Span, lead: str) -> Iterator[Span]:
    if "machine " in lead and "login " in lead + text[span[0] : span[0] + 30]:
        return  # a .netrc file, which has a rule of its own
    for token in _tokens(text, span, lead):
        if token.value.isdigit() or not is_placeholder(token.value):
            yield from values.READERS[kind](token, text)


def _values_before(kind: str, text: str, span: Span) -> Iterator[Span]:
    """As in "hunter2 is my password", and "I typed Hunter#2, but it says wrong password"."""
    if kind not in ("password", "pin", "code", "key") or span[1] - span[0] < 8:
        return
    if (found := _VALUE_FIRST.search(text, *span)) and not is_placeholder(found["value"]):
        token = Token(found["value"].rstrip(","), found.start("value"), "to", "", is_quoted=False, lead="")
        yield from values.READERS[kind](token, text)
    for word in _LONG_WORD.finditer(text, *span) if kind == "password" else ():
        if values.is_password_on_its_own(value := word[0].rstrip(".,")):
            yield word.start(), word.start() + len(value)


def _tokens(text: str, span: Span, lead: str) -> Iterator[Token]:
    """What follows a name in its sentence and the next, up to anything that reads as code."""
    before, sentences = "", 0
    for count, match in enumerate(_TOKEN.finditer(text, *span)):
        if match["stop"] and before != ":" and before not in words.IS:
            sentences, before = sentences + 1, "\n"
        if count >= _MOST_TOKENS or sentences > 1 or (match["sign"] == "=" and sentences):
            return
        part = "quoted" if match["quoted"] else "bare"
        if not (whole := match[part]):  # a sign, or the words of a script without spaces
            before = before if match["stop"] else ":"
            continue
        if before in ("\n", ":") and text.startswith(" = ", match.end()):
            return
        value = whole if match["quoted"] else whole.rstrip(".,;:)?…")
        following = _NEXT_WORD.match(text, match.end(), match.end() + 30) if value == whole else None
        is_code = not match["quoted"] and _CODE.search(value)
        if value and (not is_code or values.may_hold_operators(value)):
            start, after = match.start(part), following[1].lower() if following else ""
            yield Token(value, start, before, after, part == "quoted", lead + text[span[0] : start].lower())
        if is_code:
            return
        sentences += whole.endswith((".", "?"))
        before = {":": ":", ".": "the"}.get(whole[-1], value.lower())  # a new sentence offers no value
