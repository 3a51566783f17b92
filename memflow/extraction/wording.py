"""What two texts have in common, in any language. That may raise a doubt, but only a model settles one.

The words that negate come from languages.toml.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cache, lru_cache
from itertools import accumulate, product

from memflow.text import forms, languages
from memflow.text.sentences import sentences
from memflow.text.similarity import gist
from memflow.text.terms import INDIC, UNSPACED, fold, is_unspaced, syllables, term_of, words

_SAME_ROOT = 5  # letters
_FEW_LANGUAGES = 4
_CLAUSE_END = re.compile(r"[,;:.!?](?:\s|$)|[\n，。；：！？、]")
_LETTERS = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W\d_{UNSPACED}]+")
_SHORT = re.compile(rf"(?<![\w{INDIC}])[^\W\d_{UNSPACED}]{{1,3}}(?= \w)")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_ONE_WRITING = {"hiragana": "cjk", "katakana": "cjk", "katakana-hiragana": "cjk", "ideographic": "cjk"}


@lru_cache(maxsize=512)
def _languages_of(text: str) -> frozenset[str]:
    """The languages that a text may be in. Where it gives too few signs, all those of its scripts."""
    said = set(re.findall(r"\w+", text.lower()))
    found = {languages.ENGLISH} if languages.english_markers(said) else set()
    for script in {languages.script_of(letter) for letter in set(text) if letter.isalpha()}:
        marked, signs = languages.marked(said, script)
        if signs > 1:
            found.update(language.name for language in marked)
        elif script != "latin" or not found:
            found.update(
                name for name, language in languages.languages().items() if language.script == script
            )
    return frozenset(found)


@cache
def _pattern(names: frozenset[str], keys: tuple[str, ...]) -> re.Pattern[str]:
    """Matches the words that these languages list under these keys. `*` stands for the rest of a word."""
    tables = languages.data()["languages"]
    listed = {fold(word) for name in names for key in keys for word in tables[name].get(key, "").split()}
    choices = [
        re.escape(word) if is_unspaced(word) else rf"(?<!\w){re.escape(word)}(?!\w)".replace(r"\*", r"\w*")
        for word in sorted(listed, key=len, reverse=True)
    ]
    return re.compile("|".join(choices) or r"(?!)")


def _negations(text: str, about: str, *, strictly: bool = False) -> int:
    """How many a text has, in the language of `about`. Unless `strictly`, words such as "avoid" count too."""
    names, keys = _languages_of(about), ("negations",) if strictly else ("negations", "against")
    found = _pattern(names, (*keys, "lookalikes")).findall(fold(text))
    return sum(1 for word in found if _pattern(names, keys).fullmatch(word))


@lru_cache(maxsize=512)
def key_terms(text: str) -> frozenset[str]:
    """A text's terms, without the small words that any sentence has."""
    names = _languages_of(text)
    if names == {languages.ENGLISH}:
        return gist(text)
    # Common words are short. A short one that names something has a capital, or ends its clause.
    small = {word for word in _SHORT.findall(text) if word.islower() or word.lower() in languages.signs()}
    if len(names) <= _FEW_LANGUAGES:
        small.update(word for name in names for word in languages.languages()[name].markers)
    return gist(text) - {term_of(fold(word)) for word in small}


def shared(fact: str, text: str) -> frozenset[str]:
    """The fact's key terms that the text holds in some form."""
    roots = {word[:_SAME_ROOT] for word in words(text) if len(word) >= _SAME_ROOT and word.isalpha()}
    by_root = {term_of(word) for word in words(fact) if word.isalpha() and word[:_SAME_ROOT] in roots}
    return key_terms(fact) & (by_root | forms.shared_words(fact, text))


def shares_part_of_a_word(fact: str, quote: str) -> bool:
    """As in a compound. In a short Chinese, Japanese or Korean quote one character can be the word."""
    if characters := set(syllables(quote)):
        return 4 * len(characters.intersection(fact)) >= len(characters)
    pairs = (sorted(pair, key=len) for pair in product(key_terms(fact), key_terms(quote)))
    return any(
        len(short) > 2 and len(long) > len(short) + 2 and _is_part(short, long) for short, long in pairs
    )


def _is_part(short: str, long: str) -> bool:
    return long.startswith(short) or (len(short) > 3 and long.endswith(short))


def length(text: str) -> int:
    """In words, where two characters of a script with no spaces count as one."""
    return len(_LETTERS.findall(text))


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))


def _statements(said: str) -> list[str]:
    return [said[start:stop] for start, stop in sentences(said) if not is_question(said[start:stop])]


def keeps_to(text: str, said: str) -> bool:
    """Whether a text adds no key term to what was stated, and no negation comes or goes."""
    drawn_on = [sentence for sentence in _statements(said) if shared(text, sentence)]
    source = " ".join(drawn_on)
    if not drawn_on or shared(text, source) != key_terms(text):
        return False
    parts = [clause for sentence in drawn_on for clause in clauses(sentence)]
    whole = next((clause for clause in parts if shared(text, clause) == key_terms(text)), source)
    return _negations(text, f"{text} {source}") == _negations(whole, f"{text} {source}")


def repeats_statement(text: str, said: str) -> bool:
    """Whether a text is word for word what was stated, not asked, and leaves no negation of it behind."""
    parts = [clause for sentence in _statements(said) for clause in clauses(sentence)]
    wanted, *spelled = ("".join(f" {word}" for word in words(part)) for part in (text, *parts))
    if not wanted or (start := f"{''.join(spelled)} ".find(f"{wanted} ")) < 0:
        return False
    ends = list(accumulate(map(len, spelled)))
    source = " ".join(parts[bisect_right(ends, start) : bisect_left(ends, start + len(wanted)) + 1])
    return _negations(text, source) == _negations(source, source)


def clauses(text: str, start: int = 0, stop: int | None = None) -> list[str]:
    """The clauses that a span of the text touches."""
    ends = [match.end() for match in _CLAUSE_END.finditer(text)]
    spans = zip([0, *ends], [*ends, len(text)], strict=True)
    return [text[low:high] for low, high in spans if high > start and low < (stop or len(text))]


def may_reverse(fact: str, said: list[str]) -> bool:
    """Whether a fact is mostly the words of these clauses, and only one side negates them."""
    source = " ".join(said)
    about, common = f"{fact} {source}", shared(fact, source)
    # Pairs of characters overlap, so an unspaced script has a few more terms for the same words.
    if not common or 2 * len(common) < len(key_terms(fact)) - 3 * is_unspaced(min(common)):
        return False
    for negating, plain in ((said, fact), (clauses(fact), source)):
        negated = " ".join(clause for clause in negating if _negations(clause, about, strictly=True))
        if common <= shared(fact, negated) and not _negations(plain, about):
            return True
    return False


def is_in_another_script(fact: str, source: str) -> bool:
    """Whether most of a fact's words are in a script that its source never used."""
    used = {_script(letter) for letter in set(source) if letter.isalpha()}
    scripts = Counter(_script(word[0]) for word in _LETTERS.findall(fact))
    return (
        bool(used) and 2 * sum(count for name, count in scripts.items() if name not in used) > scripts.total()
    )


def _script(letter: str) -> str:
    return _ONE_WRITING.get(script := languages.script_of(letter), script)


def may_merge(known: str, claim: str) -> bool:
    """Statements that differ in a number or a negation never merge, whatever a model says."""
    about = f"{known} {claim}"
    first, second = (_negations(text, about, strictly=True) for text in (known, claim))
    return first == second and _NUMBER.findall(known) == _NUMBER.findall(claim)
