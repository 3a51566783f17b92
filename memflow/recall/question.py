"""What a query's wording says: its terms, whom it names, and when."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from memflow.recall.periods import Period, find_periods
from memflow.records.times import Zone
from memflow.text import languages
from memflow.text.terms import STOP_WORDS, compounds, content_terms, fold, syllables, term_of, terms, words

_MOST_TERMS = 64
_MOST_PERIODS = 4  # each costs a search of its own, and a pasted log names many
_READ_CHARS = 1_000  # of each end of a query, for everything but its terms

# Words for having talked, which leave "what did we discuss yesterday?" with nothing but its period.
_TALK = """
    anything ask chat conversation cover discuss everything go happen list mention recap remind say show
    something speak stuff summarise summarize summary talk tell thing topic work
"""
_TALK_TERMS = frozenset(terms(_TALK))

_SUBJECT = "(?:i|you|we|he|she|it|they|that|this|there)"
_MODAL = re.compile(
    rf"\b(?:{_SUBJECT}|what|who|when|where|how) (?:will|may)\b(?! 20)"
    rf"|\b(?:will|may)(?= (?:{_SUBJECT}|be|not|the|my)\b)"
)
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+")
# "You said" or "did you", but not "can you".
_ASSISTANT_SAID = re.compile(
    r"\byou(?:'ve| have| had)? (?:[a-z]+ly |also |once )?(?:[a-z]+[^e\W]ed|said|told|gave|wrote|made)\b"
    r"|\b(?:did|have) you\b"
)
_EARLIER_CHAT = re.compile(
    r"\bremind me (?!to\b)|\bwe (?:discussed|talked)|\b(?:your|our) (?:[a-z]+ )?(?:chat|conversation|discussion)"
)


class Question(NamedTuple):
    terms: list[str]
    extras: list[str]  # help to rank, but a row is no less relevant for lacking them
    fallback: list[str]  # searched for when no row has any of `terms`
    meaning: str  # the text to embed
    speaker: str | None  # the term of the first speaker it names
    periods: list[Period]  # a phrase with two readings gives both
    only_period: bool
    asks_assistant: bool  # is about what the assistant said
    recalls_a_chat: bool  # is about what either of the two said
    personal: bool  # is about the user


def read_question(text: str, now: float, zone: Zone, is_speaker: Callable[[str], bool]) -> Question:
    ends = text if len(text) <= 2 * _READ_CHARS else f"{text[:_READ_CHARS]} {text[-_READ_CHARS:]}"
    ends = " ".join(ends.split())
    lower = fold(ends).replace("'d ", " ")
    periods = find_periods(ends, now, zone)[:_MOST_PERIODS]
    dated = [term for phrase in {period.phrase for period in periods} for term in content_terms(phrase)]
    wanted = [term for term in _wanted(text) if term not in dated]
    names = _speakers(ends, wanted, is_speaker)
    # A name in lower case may be a plain word ("mark", "rose"), so it stays a term too.
    dropped = {term for name, term in names.items() if not name.islower()}
    subject = [term for term in wanted if term not in dropped]
    return Question(
        terms=subject or wanted or dated or _ends(terms(text)),
        extras=[*compounds(ends)[:8], *dated],
        fallback=_ends(syllables(ends)),
        meaning=_as_said(ends, list(names)) if subject else ends,
        speaker=next(iter(names.values()), None),
        periods=periods,
        only_period=bool(periods) and _TALK_TERMS.issuperset(subject),
        asks_assistant=_ASSISTANT_SAID.search(lower) is not None,
        recalls_a_chat=_EARLIER_CHAT.search(lower) is not None,
        personal=not _first_person().isdisjoint(words(lower)),
    )


@cache
def _first_person() -> frozenset[str]:
    return frozenset(fold(" ".join(languages.data()["first_person"].values())).split())


def _wanted(text: str) -> list[str]:
    """Content terms, and stop words that are written as names: "in the US", "my cousin An"."""
    capitalised = _CAPITALISED.findall(text)
    named = [word.lower() for word in capitalised if word.lower() in STOP_WORDS]
    # Case tells "who is Will" from "who will"; the pattern is lower case, but for its first word.
    plain = _MODAL.sub(" ", text[:1].lower() + re.sub(r"\bI\b", "i", text[1:]))
    found = [term_of(word) for word in words(plain) if word not in STOP_WORDS]
    return _ends(found + [term_of(word) for word in named if len(named) <= 2])


def _ends(found: list[str]) -> list[str]:
    """Distinct terms. A long paste has its request at one end or the other."""
    distinct = list(dict.fromkeys(found))
    half = _MOST_TERMS // 2
    return distinct if len(distinct) <= _MOST_TERMS else distinct[:half] + distinct[-half:]


def _speakers(text: str, wanted: list[str], is_speaker: Callable[[str], bool]) -> dict[str, str]:
    """The words that name a speaker, as written, each with its term."""
    written = list(dict.fromkeys(re.findall(r"[^\W\d_]{2,}", text)))
    capitalised = [word for word in written[1:] if not word.islower()]
    suspects = [*written[:1], *capitalised] if capitalised else written
    named = ((word, term_of(fold(word))) for word in suspects[:16])
    return {word: term for word, term in named if term in wanted and is_speaker(term)}


def _as_said(text: str, names: list[str]) -> str:
    """People call themselves "I", so "Where does Ann work?" is nearer its answer as "Where does I work?"."""
    for index, name in enumerate(name for name in names if not name.islower()):
        owner, subject = ("your", "you") if index else ("my", "I")
        text = re.sub(rf"\b{name}\b", subject, re.sub(rf"\b{name}['’]s\b", owner, text))
    return text
