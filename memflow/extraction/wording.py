"""What the guards can tell from words alone, in any language.

The words for "no", "yes" and "you" come from languages.toml. A language that lacks them is judged by
structure, and by asking the model.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from difflib import SequenceMatcher
from functools import cache, lru_cache
from itertools import accumulate, product

from memflow.text import forms, languages
from memflow.text.clean import Span, sentences
from memflow.text.similarity import gist
from memflow.text.terms import INDIC, UNSPACED, fold, is_unspaced, syllables, term_of, words

_SAME_ROOT = 5  # letters
_REACH = 4  # words from a negation to the first thing that it negates
_FEW_LANGUAGES = 4
_CLAUSE_END = re.compile(r"[,;:.!?](?:\s|$)|[\n，。；：！？、]")
_WORD = re.compile(
    rf"[{UNSPACED}]|[-+]?\d+(?:[.,:/-]\d+)*|(?:[^\W\d{UNSPACED}]|[{INDIC}])+|[^\w\s.,;:!'’\"。，-]"
)
_LETTERS = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W\d_{UNSPACED}]+")
_SHORT = re.compile(rf"(?<![\w{INDIC}])[^\W\d_{UNSPACED}]{{1,3}}(?= \w)")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_IDENTIFIER = re.compile(
    r"--?[a-z][\w-]+(?<=[a-z])|\w+(?:[_=/]|\.(?=[a-z]))[\w./=]*\w|\b[A-Za-z][a-z]+[A-Z]\w*", re.A
)
_ONE_WRITING = {"hiragana": "cjk", "katakana": "cjk", "katakana-hiragana": "cjk", "ideographic": "cjk"}


@lru_cache(maxsize=512)
def _languages_of(text: str) -> frozenset[str]:
    """The languages that a text may be in. Where it gives too few signs, all those of its scripts."""
    said = set(re.findall(r"\w+", text.lower()))
    found = {languages.ENGLISH} if languages.english_markers(said) else set()
    for script in {languages.script_of(letter) for letter in set(text) if letter.isalpha()}:
        marked, signs = languages.marked(said, script)
        if signs > 1:
            found.update(one.name for one in marked)
        elif script != "latin" or not found:
            found.update(name for name, one in languages.languages().items() if one.script == script)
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


def _find(text: str, about: str, *keys: str) -> list[re.Match[str]]:
    """The listed words in a text, whose language is that of `about`."""
    names = _languages_of(about)
    found = _pattern(names, (*keys, "lookalikes")).finditer(fold(text))
    return [match for match in found if _pattern(names, keys).fullmatch(match[0])]


@lru_cache(maxsize=512)
def telling(text: str) -> frozenset[str]:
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
    """The fact's telling terms that the text holds in some form."""
    roots = {word[:_SAME_ROOT] for word in words(text) if len(word) >= _SAME_ROOT and word.isalpha()}
    by_root = {term_of(word) for word in words(fact) if word.isalpha() and word[:_SAME_ROOT] in roots}
    return telling(fact) & (by_root | forms.shared_words(fact, text))


def shares_part_of_a_word(fact: str, quote: str) -> bool:
    """As in a compound. In a short Chinese, Japanese or Korean quote one character can be the word."""
    if characters := set(syllables(quote)):
        return 4 * len(characters.intersection(fact)) >= len(characters)
    pairs = (sorted(pair, key=len) for pair in product(telling(fact), telling(quote)))
    return any(
        len(short) > 2 and len(long) > len(short) + 2 and _is_part(short, long) for short, long in pairs
    )


def _is_part(short: str, long: str) -> bool:
    return long.startswith(short) or (len(short) > 3 and long.endswith(short))


def particulars(fact: str, text: str) -> set[str]:
    """The numbers and identifiers that a fact takes from a text. A result has them; a guess seldom does."""
    return (set(_NUMBER.findall(fact)) & set(_NUMBER.findall(text))) | identifiers(fact, text)


def identifiers(fact: str, text: str) -> set[str]:
    return {name for name in _IDENTIFIER.findall(fact) if name in text and name[0] != "-"}


def length(text: str) -> int:
    """In words, where two characters of a script with no spaces count as one."""
    return len(_LETTERS.findall(text))


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))


def _statements(said: str) -> list[str]:
    return [one for span in sentences(said) if not is_question(one := said[slice(*span)])]


def keeps_to(text: str, said: str) -> bool:
    """Whether a text adds no telling word to what was stated, and no negation comes or goes."""
    drawn_on = [sentence for sentence in _statements(said) if shared(text, sentence)]
    source = " ".join(drawn_on)
    if not drawn_on or shared(text, source) != telling(text):
        return False
    parts = [clause for sentence in drawn_on for clause in clauses(sentence)]
    whole = next((clause for clause in parts if shared(text, clause) == telling(text)), source)
    return len({len(_find(one, f"{text} {source}", "negations", "against")) for one in (text, whole)}) == 1


def repeats_statement(text: str, said: str) -> bool:
    """Whether a text is word for word what was stated, not asked, and leaves no negation of it behind."""
    parts = [clause for sentence in _statements(said) for clause in clauses(sentence)]
    wanted, *spelled = ("".join(f" {word}" for word in words(one)) for one in (text, *parts))
    if not wanted or (start := f"{''.join(spelled)} ".find(f"{wanted} ")) < 0:
        return False
    ends = list(accumulate(map(len, spelled)))
    source = " ".join(parts[bisect_right(ends, start) : bisect_left(ends, start + len(wanted)) + 1])
    return len({len(_find(one, source, "negations", "against")) for one in (text, source)}) == 1


def addresses_someone(text: str) -> bool:
    return bool(_find(text, text, "you"))


def answers(reply: str, fact: str) -> bool:
    """Whether a reply opens with a yes, or with a no that the fact keeps."""
    about = f"{reply} {fact}"
    keys = ("yes", "negations") if _find(fact, about, "negations", "against") else ("yes",)
    opening = _CLAUSE_END.split(reply.strip())[0]
    found = _find(opening, about, *keys)
    is_denied = keys == ("yes",) and _find(opening, about, "negations")
    return bool(found) and not is_denied and (found[0].start() == 0 or length(opening) <= 3)


def clause_spans(text: str) -> list[Span]:
    ends = [match.end() for match in _CLAUSE_END.finditer(text)]
    return list(zip([0, *ends], [*ends, len(text)], strict=True))


def clauses(text: str, start: int = 0, stop: int | None = None) -> list[str]:
    """The clauses that a span of the text touches."""
    return [text[low:high] for low, high in clause_spans(text) if high > start and low < (stop or len(text))]


def is_opposite(fact: str, said: list[str], *, is_update: bool = False) -> bool:
    """Whether one side negates all that the two share, and the other negates nothing. `said` is clauses.

    An update may negate what held before: "mornings are fine now" means "no longer avoids mornings".
    """
    source = " ".join(said)
    about, common = f"{fact} {source}", shared(fact, source)
    # Pairs of characters overlap, so an unspaced script has a few more terms for the same words.
    if not common or 2 * len(common) < len(telling(fact)) - 3 * is_unspaced(min(common)):
        return False  # the fact says much else, so it is no plain reversal
    sides = [(said, [fact])] if is_update else [(said, [fact]), (clauses(fact), said)]
    return any(
        not _find(" ".join(plain), about, "negations", "against")
        and common <= {term for clause in negating for term in _negated(fact, clause, about)}
        for negating, plain in sides
    )


def _negated(fact: str, clause: str, about: str) -> frozenset[str]:
    """The fact's terms that a clause negates. Languages put the word before the verb, after it, or last."""
    if not (found := _find(clause, about, "negations")):
        return frozenset()
    before, after = found[0].string[: found[0].start()], found[0].string[found[0].end() :]
    if _find(" ".join(after.split()[:2]), about, "against"):
        return frozenset()  # two negatives, as in "does not mind"
    if not telling(after):
        return shared(fact, clause)
    if not shared(fact, " ".join(after.split()[:_REACH])):
        return frozenset()
    return shared(fact, " ".join([*before.split()[-1:], after]))


def is_in_another_script(fact: str, source: str) -> bool:
    """Whether most of a fact's words are in a script that its source never used."""
    used = {_script(letter) for letter in set(source) if letter.isalpha()}
    scripts = Counter(_script(word[0]) for word in _LETTERS.findall(fact))
    return (
        bool(used) and 2 * sum(count for name, count in scripts.items() if name not in used) > scripts.total()
    )


def _script(letter: str) -> str:
    return _ONE_WRITING.get(script := languages.script_of(letter), script)


def is_reworded(one: str, other: str) -> bool:
    """The same words in the same order, but for case, punctuation and words that carry nothing."""
    return _carrying(one, f"{one} {other}") == _carrying(other, f"{one} {other}")


def may_merge(known: str, claim: str) -> bool:
    """Statements that differ in a number or a negation never merge, whatever a model says."""
    about = f"{known} {claim}"
    first, second = ((_NUMBER.findall(one), len(_find(one, about, "negations"))) for one in (known, claim))
    return first == second


def is_paraphrase(known: str, claim: str, source: str) -> bool:
    """Whether a claim only swaps one of a fact's words for a word of the model's own.

    A word that was added or dropped may be a negation. One that comes from the source may be news.
    """
    about = f"{known} {claim}"
    old, new = _carrying(known, about), _carrying(claim, about)
    changes = [
        one for one in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if one[0] != "equal"
    ]
    if len(changes) != 1 or len(old) != len(new):
        return not changes
    _, start, stop, _, _ = changes[0]
    was, now = old[start], new[start]
    is_name = any(word.title() in text[1:] for word, text in ((was, known), (now, claim)))
    is_affixed = was[:2] == now[:2] or was[-3:] == now[-3:]  # as many languages negate
    is_against = len(_find(was, about, "against")) != len(_find(now, about, "against"))
    is_own = now not in words(source) and not shared(now, source)
    is_doubtful = is_name or is_affixed or is_against or is_unspaced(now) or not (was + now).isalpha()
    # In a language that memflow has no words for, the swap may be how it says no.
    is_known = all("negations" in languages.data()["languages"][name] for name in _languages_of(about))
    return is_known and stop - start == 1 and not is_doubtful and is_own and may_merge(known, claim)


def _carrying(text: str, about: str) -> list[str]:
    fillers = _pattern(_languages_of(about), ("fillers",))
    found = _WORD.findall(text)
    # Inside a sentence a capital makes a name, as in "vitamin A".
    return [fold(word) for n, word in enumerate(found) if not fillers.fullmatch(word if n else fold(word))]
