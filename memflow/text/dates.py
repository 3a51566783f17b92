"""Puts the date words of any language into one small vocabulary, so that one grammar reads them all.

"vor drei Tagen" becomes "ago_before 3 day", and "3日前" becomes "3 day ago". The words are in languages.toml.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memflow.text import languages
from memflow.text.terms import STOP_WORDS, UNSPACED, fold, is_unspaced

WORD = "_"  # stands for a word with a meaning of its own, such as "floor" in "the 2nd floor"
GAP = ";"  # stands for anything else that is no part of a date

_LISTS = {"months": "month{}", "weekdays": "weekday{}", "seasons": "season{}", "numbers": "{}"}
_NUMBER = r"[0-9]+(?:[./-][0-9]+)*"
_ASCII_TOKEN = re.compile(rf"{_NUMBER}|[a-z]+|\S")
_TOKEN = rf"{_NUMBER}|[^\W\d_{UNSPACED}]+|\S"
# Every date that is not all digits has one of these.
_ANCHOR = re.compile("day|morrow|week|night|month|year|season")
_LONGEST_PHRASE = 5  # tokens
_LEADS = {"last_after": "last", "next_after": "next"}


class Token(NamedTuple):
    meaning: str
    start: int
    stop: int


class _Vocabulary(NamedTuple):
    meanings: dict[str, str]
    anchors: frozenset[str]  # the first tokens of the phrases that a date needs one of


def translations(text: str) -> Iterator[list[Token]]:
    """A folded text's tokens, once for each language in which it may name a date."""
    spans = [match.span() for match in _tokens(text)]
    written = {text[start:stop] for start, stop in spans}
    scripts = {languages.script_of(token[0]) for token in written}
    scripts |= {"hiragana"} if "cjk" in scripts else set()  # Japanese may be all kanji
    marked = {language.name for language in languages.marked(written, "latin")[0]}
    for name in languages.data()["dates"]:
        language, is_english = languages.languages()[name], name == languages.ENGLISH
        # "hier" is "yesterday" in French and "here" in German.
        is_other = language.script == "latin" and marked and written.isdisjoint(map(fold, language.markers))
        if not is_english and (language.script not in scripts or is_other):
            continue
        anchors = _vocabulary(name).anchors & written
        if not is_english and name not in marked and not written.isdisjoint(STOP_WORDS):
            anchors -= _vocabulary(languages.ENGLISH).anchors  # "April" does not make "I am 29" German
        if anchors or ("digit" in scripts and (is_english or name in marked)):
            yield list(_translate(text, spans, _vocabulary(name).meanings))


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return _ASCII_TOKEN.finditer(text) if text.isascii() else re.finditer(_TOKEN, text)


@cache
def _vocabulary(language: str) -> _Vocabulary:
    meanings: dict[str, str] = {}
    for key, value in languages.data()["dates"][language].items():
        for number, group in enumerate(fold(value).split(", "), 1):
            for phrase in group.split("|"):
                # A word such as "pasado" may stand on either side of its noun.
                both = key in _LEADS and meanings.get(phrase) == _LEADS[key]
                meanings[phrase] = f"{_LEADS[key]}_either" if both else _LISTS.get(key, key).format(number)
    anchors = (next(_tokens(phrase))[0] for phrase, meaning in meanings.items() if _ANCHOR.search(meaning))
    return _Vocabulary(meanings, frozenset(anchors))


def _translate(text: str, spans: list[tuple[int, int]], meanings: dict[str, str]) -> Iterator[Token]:
    """The longest phrase wins."""
    at = 0
    while at < len(spans):
        start = spans[at][0]
        ends = range(min(len(spans), at + _LONGEST_PHRASE), at, -1)
        at = next((end for end in ends if text[start : spans[end - 1][1]] in meanings), at + 1)
        phrase = text[start : spans[at - 1][1]]
        yield Token(meanings.get(phrase) or _untranslated(phrase), start, spans[at - 1][1])


def _untranslated(token: str) -> str:
    if token[0] in "0123456789.,'-":
        return token
    is_slight = token in STOP_WORDS or token in languages.signs() or is_unspaced(token)
    return WORD if token.isalpha() and not is_slight else GAP
