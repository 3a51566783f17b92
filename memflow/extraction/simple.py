"""The simple exchange, for a model too small for the full one: one of the user's messages to a call.

The model sees no known facts and nobody else's words, and learns the task from invented examples. It first
says what kind of message it is, because a small model never leaves a list empty by itself. Such a model can
tell which sentences matter better than it can reword them, so where it strays the user's own words are kept.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby

from memflow.extraction import replies
from memflow.extraction.conversation import Part, by_voice, halves
from memflow.extraction.exchange import Extraction
from memflow.extraction.prompts import array, record, string
from memflow.extraction.replies import Claim
from memflow.extraction.wording import clauses, is_question, key_terms, length, may_reverse, shared
from memflow.models.base import Prompt
from memflow.models.caller import Caller
from memflow.text.clean import one_line
from memflow.text.passages import count_tokens
from memflow.text.sentences import sentences
from memflow.text.spans import ERASED, Span, mark_forgotten

_MOST_TOKENS = 150  # of one call's message
_NOT_PROSE = re.compile(r"[!-@\[-`{-~]")  # digits and signs
_MOST_SYMBOLS = 0.35  # of a line; a pasted log has more
_COVERED = 0.6  # the share of a sentence's words that its rewordings must keep
_SHORT = 9  # words, with two more for each clause

_SYSTEM = """You take notes on a user from their messages to an assistant. Do not answer a message. Say what \
kind it is: "question" if it only asks for information or help, "chat" if it is small talk, "rule" if it \
says how things should always be done, "news" if any part of it tells about the user's life, people, things, \
plans or work. For a rule or news, list the facts that it states, in the message's own words and language."""

_KINDS = ("question", "chat", "rule", "news")
_EXAMPLES: Sequence[tuple[str, ...]] = (
    ("how do I rename a column in pandas", "question"),
    (
        "I'm Oskar, a nurse in Ghent. my brother Piet keeps goats and he turns 40 in May",
        "news",
        "The user is Oskar, a nurse in Ghent.",
        "The user's brother Piet keeps goats and turns 40 in May.",
    ),
    ("done, works great", "chat"),
    (
        "argh no. never use bullet points, they annoy me. and always cc Ulla on invoices",
        "rule",
        "Never use bullet points.",
        "Always cc Ulla on invoices.",
    ),
    ("who painted the night watch", "question"),
    ("I play a Marigaux oboe, which reeds does it need", "news", "The user plays a Marigaux oboe."),
    ("turn this into a packing list: tent, stove, rope", "question"),
    (
        "Piet's wife Saar sold their canoe because it leaks. eye test on the 3rd at 11",
        "news",
        "Piet's wife Saar sold their canoe because it leaks.",
        "The user has an eye test on the 3rd at 11.",
    ),
    ("my screen keeps flickering and I have a call soon", "question"),
    (
        "cheers. we buy our flour from Dewulf, 19 a sack. what's 12 sacks",
        "news",
        "The user buys flour from Dewulf, at 19 a sack.",
    ),
    ("brilliant", "chat"),
    ("is the pool open on sundays", "question"),
)
# The examples are English, so the model's wording is too: how it gives a rule, and whom it calls "the user".
_RULE = re.compile(r"(?:Always|Never) ")
_OWNED = re.compile(r"user's (\w+)", re.I)
_OWNERS = ("my", "our")
_SOMEONE_ELSE = re.compile(r"(?:\w+ )?(?:he|she|they|his|her|their)\b", re.I)
_ONLY_ASKS = re.compile(r"The user (?:asks|asked|is asking|wants to know) (?:wh|how|if|about)")


def prompt(message: str) -> Prompt:
    examples = [
        (f"Message: {said}", json.dumps({"kind": kind, "facts": [{"content": fact} for fact in facts]}))
        for said, kind, *facts in _EXAMPLES
    ]
    facts = array(record({"content": string(240)}, "content"), min(6, 2 + count_tokens(message) // 12))
    schema = record({"kind": {"type": "string", "enum": list(_KINDS)}, "facts": facts}, "kind", "facts")
    return Prompt(_SYSTEM, f"Message: {mark_forgotten(message)}", schema, examples, temperature=0.0)


async def read(caller: Caller, parts: Sequence[Part]) -> Extraction:
    claims: list[Claim | None] = []
    waiting = [run for part in by_voice(parts) if part.voice == "user" for run in _prose(part)]
    while waiting:
        part = waiting.pop(0)
        if count_tokens(part.text) > _MOST_TOKENS:
            waiting[:0] = [half for (half,) in halves([part])]
        else:
            claims += settled(await caller.ask(prompt(part.text), _claims), part.text)
    return Extraction(claims, is_full=False)


def _prose(part: Part) -> Iterator[Part]:
    """The runs of lines that a person wrote."""

    def is_prose(line: re.Match[str]) -> bool:
        return len(_NOT_PROSE.findall(line[0])) <= _MOST_SYMBOLS * len(line[0])

    lines = list(re.finditer(r"[^\n\0]+|\0+", part.unquoted(surely=False, filler="\0")))
    for kept, run in groupby(
        lines, key=lambda line: "\0" not in line[0] and (len(lines) == 1 or is_prose(line))
    ):
        if kept and (spans := [line.span() for line in run if line[0].strip()]):
            yield part._replace(start=part.start + spans[0][0], stop=part.start + spans[-1][1])


def _claims(reply: str) -> list[Claim | None]:
    return [] if replies.kind(reply) == "chat" else replies.claims(reply)


def settled(claims: Sequence[Claim | None], message: str) -> list[Claim | None]:
    """The model's claims, each with its sentence as its quote, or the user's own words in their place."""
    found: list[Claim | None] = []
    by_sentence: dict[Span, list[str]] = defaultdict(list)
    for claim in claims:
        if claim and _ONLY_ASKS.match(claim.content):
            continue
        if claim is None or claim.quote:  # a model that quotes is judged as in the full exchange
            found.append(claim and claim.model_copy(update={"replaces": [], "repeats": []}))
        elif shared(claim.content, message):
            best = max(sentences(message), key=lambda span: len(shared(claim.content, message[slice(*span)])))
            by_sentence[best].append(claim.content)
        else:
            found.append(
                _claim(claim.content, message, [claim.content])
            )  # grounding rejects it, and says why
    return [*found, *_reworded_or_as_said(by_sentence, message)]


def _reworded_or_as_said(by_sentence: Mapping[Span, Sequence[str]], message: str) -> list[Claim]:
    reworded: dict[str, Claim] = {}
    has_strayed = False
    for span, facts in sorted(by_sentence.items()):
        sentence = message[slice(*span)]
        faithful = [fact for fact in facts if _is_faithful(fact, sentence, message)]
        reworded |= {fact: _claim(fact, sentence, [fact]) for fact in faithful}
        is_whole = len(shared(sentence, " ".join(faithful))) >= _COVERED * len(key_terms(sentence))
        has_strayed |= not is_question(sentence) and not (is_whole and faithful == facts)
    # A few words that the model had to add to are a request, which it tried to answer.
    if not has_strayed or length(message) + 2 * len(clauses(message)) < _SHORT or ERASED in message:
        return list(reworded.values())
    said = message[min(by_sentence)[0] : max(by_sentence)[1]]
    return [_claim(f"User: {one_line(said)}", said, chain(*by_sentence.values()))]


def _claim(content: str, quote: str, wordings: Iterable[str]) -> Claim:
    is_rule = any(map(_RULE.match, wordings))
    return Claim(content=content, quote=quote, category="instruction" if is_rule else "general")


def _is_faithful(fact: str, sentence: str, message: str) -> bool:
    """Whether a fact keeps to its sentence. A longer one may have one word of the model's own."""
    added = key_terms(fact) - shared(fact, sentence)
    if len(added) > (len(key_terms(fact)) > 3) or added & shared(fact, message):
        return False
    if _SOMEONE_ELSE.match(sentence):
        return False  # the model cannot know whom a pronoun stands for
    has_subject = _RULE.match(fact) or fact.startswith("The user") or shared(fact.split()[0], sentence)
    owners = (re.search(rf"([\w'’]+) {thing}\b", sentence, re.I) for thing in _OWNED.findall(fact))
    is_theirs = all(not owner or owner[1].lower() in _OWNERS for owner in owners)
    return bool(has_subject) and is_theirs and not may_reverse(fact, clauses(sentence))
