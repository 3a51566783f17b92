"""Text as terms: the words of any script, folded and stemmed. Time is linear in the text."""

from __future__ import annotations

import re
import unicodedata
import zlib
from functools import lru_cache

from memflow.text.patterns import lazy_pattern
from memflow.text.stems import stem

_LONGEST = 64

# "will" and "may" are absent because they are also names. A query drops them where they are verbs.
_STOP_WORDS = """
    a about above after again against all also am an and any are as at be because been before being
    below between both but by can could did do does doing down during each either else ever few for
    from further had has have having he her here hers herself him himself his how i if in into is it
    its itself just many me might more most much must my myself no nor not of off on once only or other
    our ours ourselves out over own please same shall she should so some such than that the their theirs
    them themselves then there these they this those through to too under until up upon us very was we
    were what when where whether which while who whom whose why with would yet you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Scripts written without spaces. Korean has spaces, but its particles stick to the noun.
_HANGUL, _KATAKANA = "\uac00-\ud7a3", "\u30a1-\u30fa"
_SYLLABIC = f"\u3400-\u4dbf\u4e00-\u9fff{_HANGUL}\U00020000-\U000323af"
UNSPACED = f"{_SYLLABIC}\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc"
INDIC = "\u0900-\u0963\u0966-\u0dff"  # \w leaves out their vowel signs
_ENDING = r"(?:\+\+|#)(?![a-z0-9])"  # C++, F#
_CLITIC = r"(?:'(?:s|m|d|ll|re|ve)\b)?"

# Patterns with wide ranges take milliseconds to compile, so they stay strings until they are needed.
_ASCII_WORD = lazy_pattern(rf"([a-z0-9]+(?:(?<=[a-z]){_ENDING})?){_CLITIC}")
_ANY_WORD = rf"((?:[^\W_]|[{INDIC}])++(?:(?<=[a-z]){_ENDING})?|[\U0001f300-\U0001faff]){_CLITIC}"
_UNSPACED_RUN = f"([{UNSPACED}]+)"
_ACCENTS = "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\ufe00-\ufe0f]"
# Normalising is quadratic in a run of combining marks, so it gets a bounded piece at a time.
_NON_ASCII = lazy_pattern(r"[^\x00-\x7f]{1,256}")
# Letters that people write for one another, and that Unicode does not take apart.
_PLAIN = str.maketrans({"æ": "ae", "œ": "oe"} | dict(zip("øłđı’ةىیکךםןףץ", "oldi'هييكכמנפצ", strict=True)))
_COMPOUND = lazy_pattern(r"(?<![a-z0-9])[a-z0-9]++(?:[-_.][a-z0-9]++)+")
_HUMP = lazy_pattern(r"[a-z][A-Z]")
_HUMPED_PART = lazy_pattern(r"[A-Z]?[a-z]{2,}")


def fold(text: str) -> str:
    """Lower case, with no accents and one spelling for each letter."""
    return (text if text.isascii() else _NON_ASCII.sub(_fold_run, text)).lower()


def _fold_run(match: re.Match[str]) -> str:
    if match[0] == "’":
        return "'"
    letters = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", match[0]).casefold())
    return unicodedata.normalize("NFC", letters).translate(_PLAIN)


def words(text: str) -> list[str]:
    """Folded words, not yet stemmed. An unspaced script gives each pair of adjacent characters."""
    return _words(fold(text))


def _words(folded: str) -> list[str]:
    if "n't" in folded:
        folded = folded.replace("won't", "would not").replace("can't", "can not").replace("n't", " not")
    if folded.isascii():
        return _ASCII_WORD.findall(folded)
    found: list[str] = []
    for index, part in enumerate(re.split(_UNSPACED_RUN, folded)):
        if index % 2:
            found += [part[at : at + 2] for at in range(max(1, len(part) - 1))]
        else:
            found += _ASCII_WORD.findall(part) if part.isascii() else re.findall(_ANY_WORD, part)
    return found


def count_words(text: str) -> float:
    """Fair to any script, as tokens are not. In an unspaced one, a word is about two characters."""
    return sum(1 / 2 if is_unspaced(word) else 1 for word in words(text))


@lru_cache(maxsize=16_384)
def term_of(word: str) -> str:
    if len(word) > _LONGEST:
        return f"{word[: _LONGEST - 8]}{zlib.crc32(word.encode()):08x}"
    return stem(word)


def terms(text: str) -> list[str]:
    """Every term, in order."""
    return list(map(term_of, words(text)))


def content_terms(text: str) -> list[str]:
    """The terms that carry meaning, in order."""
    return [term_of(word) for word in words(text) if word not in STOP_WORDS]


def compounds(text: str) -> list[str]:
    """Identifiers with their parts run together, so that `node.js` and `nodejs` share a term."""
    return _compounds(fold(text))


def _compounds(folded: str) -> list[str]:
    joined = (re.sub(r"[-_]|(?<![0-9])\.|\.(?![0-9])", "", found) for found in _COMPOUND.findall(folded))
    return list(map(term_of, joined))


def syllables(text: str) -> list[str]:
    """Han and Hangul characters, each of which can be a word."""
    return [] if text.isascii() else re.findall(f"[{_SYLLABIC}]", text)


def letters(term: str) -> int:
    """How long a term is, as a sign of how rare it may be. A syllable is worth several letters.

    Hiragana is not, since it writes Japanese's grammar.
    """
    return len(term) if term.isascii() else len(term) + 2 * len(re.findall(f"[{_SYLLABIC}{_KATAKANA}]", term))


def endings(text: str) -> set[str]:
    """The terms that only close words of Hangul. Korean's particles and verb endings stand there."""
    runs = [] if text.isascii() else re.findall(f"[{_HANGUL}]{{2,}}", fold(text))
    return {run[at : at + 2] for run in runs for at in (max(0, len(run) - 3), len(run) - 2)} - {
        run[:2] for run in runs
    }


def is_unspaced(term: str) -> bool:
    return not term.isascii() and re.match(_UNSPACED_RUN, term) is not None


def index_terms(text: str) -> set[str]:
    """Every term by which a text can be found. Stop words are among them, since some are names."""
    folded = fold(text)
    found = set(_words(folded))
    if _HUMP.search(text):
        humped = (word for word in set(re.findall("[A-Za-z]+", text)) if _HUMP.search(word))
        found.update(part.lower() for word in humped for part in _HUMPED_PART.findall(word))
    return {*map(term_of, found), *_compounds(folded), *syllables(folded)}
