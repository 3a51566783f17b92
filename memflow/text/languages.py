"""Reads languages.toml, and guesses which languages a sentence is in. There is no language setting."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from memflow.text.terms import fold

ENGLISH = "english"
USUAL_ENDING = 5  # letters


class Language(NamedTuple):
    name: str
    script: str
    letters: str
    markers: frozenset[str]
    prefixes: tuple[tuple[str, str], ...]  # each with the letters that it replaced
    alternations: tuple[tuple[str, str], ...]
    longest_ending: int


@cache
def data() -> dict[str, Any]:
    import tomllib  # here, because a process that never searches need not load it

    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def languages() -> dict[str, Language]:
    return {name: _language(name, table) for name, table in data()["languages"].items()}


def _language(name: str, table: dict[str, Any]) -> Language:
    def pairs(key: str) -> tuple[tuple[str, str], ...]:
        return tuple(pair.partition(":")[::2] for pair in fold(table.get(key, "")).split())

    return Language(
        name,
        table["script"],
        table.get("letters", ""),
        frozenset(table.get("markers", "").split()),
        pairs("prefixes"),
        (*pairs("alternations"), *((new, old) for old, new in pairs("alternations"))),
        table.get("longest_ending", USUAL_ENDING),
    )


@lru_cache(maxsize=4_096)
def script_of(letter: str) -> str:
    """The first word of a letter's Unicode name: "latin", "cyrillic", "cjk"."""
    return unicodedata.name(letter, "").partition(" ")[0].lower()


def is_vowel(letter: str) -> bool | None:
    """For a folded letter. None in a script that does not write its vowels as letters."""
    vowels = data()["scripts"].get(script_of(letter))
    return None if vowels is None else letter in vowels


@cache
def written_in(script: str) -> tuple[Language, ...]:
    """The languages of a script, but for English."""
    others = (language for language in languages().values() if language.name != ENGLISH)
    return tuple(language for language in others if language.script == script)


@cache
def signs() -> dict[str, tuple[str, ...]]:
    """Each marker word and each distinctive letter, with the languages other than English that have it."""
    found: dict[str, tuple[str, ...]] = {}
    for language in languages().values():
        for sign in {*language.markers, *language.letters} if language.name != ENGLISH else ():
            found[sign] = (*found.get(sign, ()), language.name)
    return found


def english_markers(words: Collection[str]) -> int:
    """How many of these lower-case words show that a text is English."""
    return len(languages()[ENGLISH].markers.intersection(words))


def marked(words: Iterable[str], script: str) -> tuple[tuple[Language, ...], int]:
    """The languages of a script that these lower-case words point to, and the signs for the likeliest."""
    distinct = set(words)
    letters = {letter for word in distinct if not word.isascii() for letter in word}
    votes = Counter(name for sign in signs().keys() & (distinct | letters) for name in signs()[sign])
    most = max((votes[language.name] for language in written_in(script)), default=0)
    likely = (language for language in written_in(script) if most and 3 * votes[language.name] >= 2 * most)
    return tuple(likely), most
