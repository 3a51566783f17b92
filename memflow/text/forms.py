"""The forms of a word in languages other than English, with the standard library alone.

The worker stores the stems that Snowball gives each word (snowball.py). A query's word is not stemmed: it
is a form of a stored word if it starts with one of that word's stems, and what is left can be an ending.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from memflow.text import languages
from memflow.text.languages import USUAL_ENDING, Language, is_vowel
from memflow.text.patterns import lazy_pattern
from memflow.text.sentences import sentences
from memflow.text.terms import INDIC, STOP_WORDS, UNSPACED, fold, index_terms, term_of, terms

NO_FIT, LOOSE, CLOSE = 0, 1, 2
OPENING = 3  # the letters that a word and its stem have in common at least
UNSURE = 0  # in place of the longest ending, for a word that may just as well be English
_CHAINS_ENDINGS = 7  # a language with endings this long strings them together, after any letter
_SURE_SIGNS = 3
_LONGEST_WORD = 40
_ASCII_WORD = lazy_pattern(r"[a-z]+")
_WORD = rf"(?:[^\W\d_{UNSPACED}]|[{INDIC}\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f])+"


class Word(NamedTuple):
    """A word in lower case, with its accents, and the languages that it may be in."""

    text: str
    languages: tuple[Language, ...]
    unsure: bool  # nothing says that it is not English


class Stem(NamedTuple):
    """Both strings are folded."""

    stem: str
    word: str
    longest_ending: int


# Gives a word's stem in a language, or None if it has no stemmer for that language.
Stemmer = Callable[[str, str], str | None]


def foreign_words(text: str) -> set[Word]:
    """The words that may not be English. Each sentence is judged by itself, since people mix languages."""
    text = text.lower() if text.isascii() else unicodedata.normalize("NFC", text).replace("İ", "i").lower()
    everything = _words(text)
    in_english = bool(languages.english_markers(everything))
    if in_english and all(map(str.isascii, everything)) and everything.isdisjoint(languages.signs()):
        return set()
    return {word for span in sentences(text) for word in _foreign(_words(text[slice(*span)]), in_english)}


def is_foreign(text: str) -> bool:
    """Whether most of a text is surely not English."""
    text = text.lower()
    unspaced = len(re.findall(f"[{UNSPACED}]", text)) / 2  # about two characters make a word
    return 2 * (unspaced + sum(not word.unsure for word in foreign_words(text))) > unspaced + len(
        _words(text) - languages.signs().keys()
    )


def _words(text: str) -> set[str]:
    return set(_ASCII_WORD.findall(text) if text.isascii() else re.findall(_WORD, text))


def _foreign(words: set[str], in_english: bool) -> Iterator[Word]:
    by_script: dict[str, list[str]] = {}
    for word in words:
        by_script.setdefault(languages.script_of(word[0]), []).append(word)
    for script, written in by_script.items():
        marked, signs = languages.marked(written, script)
        is_latin, everyone = script == "latin", languages.written_in(script)
        # An English sentence may have one sign of another language, as in "Los Angeles" or "café".
        hardly_foreign = is_latin and max(signs, sum(not word.isascii() for word in written)) < 2
        english = hardly_foreign and (languages.english_markers(written) or (in_english and not signs))
        for word in written:
            is_own = not (word.isascii() and (english or word in STOP_WORDS))
            if is_own and 2 <= len(word) <= _LONGEST_WORD and word not in languages.signs():
                yield Word(word, marked or everyone, unsure=is_latin and not signs)
                if is_latin and 0 < signs < _SURE_SIGNS and not in_english:  # they may mislead
                    yield Word(word, everyone, unsure=True)


def stems_in(text: str, stemmer: Stemmer | None = None) -> set[Stem]:
    """What a text's words are found by. With no stemmer, a word's last letters are taken for an ending."""
    return {stem for word in foreign_words(text) for stem in _stems(word, stemmer)}


@lru_cache(maxsize=16_384)
def _stems(word: Word, stemmer: Stemmer | None) -> tuple[Stem, ...]:
    if not (folded := fold(word.text)):
        return ()
    found = set() if word.languages else set(_guessed(folded, USUAL_ENDING))
    for language in word.languages:
        # A prefix is too often the word's own first letters to be taken off in a language that is a guess.
        bare = [folded] if word.unsure else _without_prefixes(folded, (language,))
        stem = stemmer(language.name, word.text) if stemmer else None
        longest = USUAL_ENDING if word.unsure else language.longest_ending
        stems = {fold(stem), *bare[1:]} if stem else {cut for base in bare for cut in _guessed(base, longest)}
        found |= stems
        for old, new in language.alternations:
            found |= {stem[:-1] + new for stem in stems if stem.endswith(old) and not word.unsure}
    found = {stem for stem in found if len(stem) >= 2}
    if not any(stem[:OPENING] == folded[:OPENING] for stem in found):
        found.add(folded)
    longest = max((language.longest_ending for language in word.languages), default=USUAL_ENDING)
    # With no stemmer, three letters of a long word are too few to be sure of.
    slight = {stem for stem in found if not stemmer and len(stem) == OPENING <= len(folded) - OPENING}
    return tuple(Stem(stem, folded, UNSURE if word.unsure or stem in slight else longest) for stem in found)


def _guessed(word: str, longest_ending: int) -> Iterator[str]:
    """The word, and its beginnings. A long ending is cut off beside a vowel, unless endings are chained."""
    yield word
    for cut in range(max(OPENING, len(word) - longest_ending), len(word)):
        ending, chains = len(word) - cut, longest_ending >= _CHAINS_ENDINGS and cut > OPENING
        at_vowel = is_vowel(word[cut]) is not False or (cut > OPENING and is_vowel(word[cut - 1]))
        if ending == 1 or chains or (ending <= cut and at_vowel):
            yield word[:cut]


def _without_prefixes(word: str, among: tuple[Language, ...]) -> list[str]:
    """The word, and what is left of it behind each article or prefix that it may start with."""
    prefixes = (pair for language in among for pair in language.prefixes)
    bare = (replaced + word[len(prefix) :] for prefix, replaced in prefixes if word.startswith(prefix))
    return list(dict.fromkeys([word, *(base for base in bare if len(base) >= OPENING)]))


class Sought(NamedTuple):
    """A word whose other forms are wanted."""

    spellings: tuple[str, ...]  # folded: as written, then without each possible prefix
    is_english: bool

    @property
    def openings(self) -> set[str]:
        """A stem that fits starts with one of these, or is its first two letters."""
        return {spelling[:OPENING] for spelling in self.spellings}

    def fit(self, stored: Stem) -> int:
        """NO_FIT, LOOSE or CLOSE: how surely the stored word is a form of this one."""
        unsure = stored.longest_ending == UNSURE
        if unsure and self.is_english:
            return NO_FIT
        longest, best = stored.longest_ending or USUAL_ENDING, NO_FIT
        for index, spelling in enumerate(self.spellings):
            fit = max(_fit(spelling, stored.stem, longest), _fit(spelling, stored.word, longest))
            fit = fit or LOOSE * _differ_at_the_end(spelling, stored.word)
            best = max(best, NO_FIT if index and fit == LOOSE else fit)  # two guesses are one too many
        return min(best, LOOSE) if unsure or self.is_english else best


def sought_in(text: str) -> dict[str, Sought]:
    """The words of a query, by their terms."""
    found = {word: Sought((word,), True) for word in _words(fold(text)) if 2 <= len(word) <= _LONGEST_WORD}
    for word in sorted(foreign_words(text), key=lambda word: (not word.unsure, word)):  # the surest last
        if folded := fold(word.text):
            found[folded] = Sought(tuple(_without_prefixes(folded, word.languages)), False)
    return {term_of(word): found[word] for word in sorted(found)}


def forms_among(stems: Iterable[Stem], sought: Mapping[str, Sought]) -> dict[str, dict[str, int]]:
    """For each sought term, the terms of its other forms, and how surely each is one."""
    by_opening: dict[str, list[Stem]] = {}
    for stem in stems:
        by_opening.setdefault(stem.stem[:OPENING], []).append(stem)
    found: dict[str, dict[str, int]] = {term: {} for term in sought}
    for term, word in sought.items():
        for opening in word.openings | {opening[:2] for opening in word.openings}:
            for stem in by_opening.get(opening, ()):
                if (fit := word.fit(stem)) and (form := term_of(stem.word)) != term:
                    found[term][form] = max(fit, found[term].get(form, NO_FIT))
    return found


def _differ_at_the_end(word: str, other: str) -> bool:
    """For a word whose stem is too short to tell anything: "válidos" has the stem "val"."""
    shared = next((at for at, pair in enumerate(zip(word, other, strict=False)) if pair[0] != pair[1]), 0)
    endings = word[shared:], other[shared:]
    at_vowels = all(is_vowel(ending[0]) is not False for ending in endings)
    return shared > OPENING + (not at_vowels) and max(map(len, endings)) <= shared - 2


def _fit(word: str, stem: str, longest_ending: int) -> int:
    if word == stem:
        return CLOSE
    shared, chains = len(stem) - (not word.startswith(stem)), longest_ending >= _CHAINS_ENDINGS
    lost, ending = stem[shared:], word[shared:]  # only the stem's last letter can be lost
    if len(ending) > longest_ending or not word.startswith(stem[:shared]):
        return NO_FIT
    if shared < OPENING:
        return LOOSE if chains and not lost else NO_FIT
    opens = is_vowel(ending[0]) if ending else True
    if lost and not (is_vowel(lost) and opens and (shared > OPENING or len(ending) <= 1)):
        # One vowel often gives way to another. Any other change of the stem's last letter needs more in common.
        if is_vowel(lost) is None:
            return LOOSE if shared > OPENING or chains or not ending else NO_FIT
        return LOOSE if shared > OPENING + (not (opens or is_vowel(lost))) else NO_FIT
    if shared == OPENING and not chains:
        follows = opens is not False or is_vowel(stem[-1]) or len(ending) == 1
        if not follows or len(ending) > 3:
            return NO_FIT
    return CLOSE if len(ending) <= max(2, shared - 2) else LOOSE


def shared_words(text: str, other: str) -> set[str]:
    """The terms of `text` that `other` holds, as they are or in another form."""
    forms = forms_among(stems_in(other), sought_in(text))
    return set(terms(text)) & {*index_terms(other), *(term for term, found in forms.items() if found)}
