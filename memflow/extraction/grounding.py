"""Whether a claim rests on what was said. Code finds its quote and whose it is; any doubt is for the model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from memflow.extraction import quotes, wording
from memflow.extraction.conversation import Part, by_voice
from memflow.extraction.replies import Claim
from memflow.extraction.wording import key_terms, shared
from memflow.records.fact import DEFAULT_IMPORTANCE
from memflow.records.rows import Memory
from memflow.text.spans import ERASED
from memflow.text.terms import content_terms, words

_NEARBY = 500  # characters
WISHES = ("instruction", "preference")  # categories on which only the user can speak
WORK = ("case", "procedure")
_USER, _ASSISTANT = content_terms("user assistant")  # as the prompt calls them
_USER_AS_SUBJECT = re.compile(r"(?:\w+ )?user ", re.I)


class Reason(StrEnum):
    """Why a claim did not become a fact, as the user reads it."""

    MALFORMED = "It is not a fact with content and a quote."
    NO_QUOTE = "Its quote is in no message."
    SCRIPT = "It is in a script that the conversation never used."
    UNRELATED = "It has nothing in common with the message that it quotes."
    OPPOSITE = "It says the opposite of the message that it quotes."
    BORROWED = "It rests on words that are not the user's own."
    CONTEXT = "It quotes someone else's words in the user's message."
    PASTED = "It rests on text that the user pasted or quoted."
    GUESS = "Only the assistant said it, not as a result of its work, and the user did not confirm it."
    STEPS = "It quotes a tool call, which can show only what was done or found."
    FORGOTTEN = "It was forgotten on request."


class Grounded(NamedTuple):
    claim: Claim
    quotes: list[Part]  # earliest first, all in one voice
    passage: str  # the first, with the words round it
    doubt: Reason | None = None  # why it is rejected, unless the model stands by it
    is_pasted: bool = False  # it tells of a document in the user's message

    @property
    def turn(self) -> Memory:
        return self.quotes[0].turn

    @property
    def project(self) -> str | None:
        return None if self.claim.everywhere else self.turn.project

    @property
    def by_user(self) -> bool:
        return self.quotes[0].voice == "user" and not self.is_pasted


def ground_all(
    claims: Sequence[Claim | None], parts: Sequence[Part], known: Sequence[Memory], any_script: bool
) -> list[Grounded | Reason]:
    """What a change in part leaves standing has no quote of its own, so it takes that of the change."""
    texts = {f"F{n}": fact.content for n, fact in enumerate(known, 1)}

    def judged(claim: Claim | None) -> Grounded | Reason:
        replaced = " ".join(texts.get(label, "") for label in claim.replaces) if claim else ""
        return ground(claim, parts, replaced.strip(), any_script=any_script)

    verdicts = list(map(judged, claims))
    changes = [found for found in verdicts if isinstance(found, Grounded) and not found.doubt]
    for n, claim in enumerate(claims):
        if claim and verdicts[n] in (Reason.MALFORMED, Reason.NO_QUOTE):
            for change in changes:
                for label in change.claim.replaces:
                    if _is_part_of(claim.content, texts.get(label, "")):
                        rest = claim.model_copy(update={"replaces": [label], "repeats": []})
                        verdicts[n] = change._replace(claim=rest, doubt=Reason.NO_QUOTE)
    return verdicts


def ground(
    claim: Claim | None, parts: Sequence[Part], replaced: str = "", *, any_script: bool = False
) -> Grounded | Reason:
    """`replaced` is the text of the known facts that the claim replaces, whose words it may keep."""
    if claim is None or not claim.quote:
        return Reason.MALFORMED
    spoken = by_voice(parts)
    if not (found := _places(claim, spoken)):
        return Reason.NO_QUOTE
    if found[0].context:
        return Reason.CONTEXT
    sources = " ".join([replaced, *(part.text for part in spoken)])
    if not any_script and wording.is_in_another_script(claim.content, sources):
        return Reason.SCRIPT
    # The quoted words may recur by chance, so only the places with the most of the fact's words count.
    passages = [_nearby(quote, spoken) for quote in found]
    counts = [len(shared(claim.content, passage)) for passage in passages]
    best = [quote for quote, count in zip(found, counts, strict=True) if count == max(counts)]
    grounded = Grounded(
        claim, best if wording.length(claim.quote) > 2 else best[:1], passages[counts.index(max(counts))]
    )
    if best[0].voice != "user":
        return _in_report(grounded, spoken)
    if not words(best[0].unquoted(surely=False)):
        return _in_pasted_text(grounded)
    return grounded._replace(doubt=_doubt(grounded, spoken, replaced))


def is_fault(judged: Grounded | Reason) -> bool:
    """Whether the model misread the conversation. Quoting the wrong speaker is a slip that any model makes."""
    reason = judged.doubt if isinstance(judged, Grounded) else judged
    if isinstance(judged, Grounded) and reason and judged.claim.content in judged.turn.content:
        return True  # it only copied a line out
    return reason not in (None, Reason.GUESS, Reason.STEPS, Reason.CONTEXT, Reason.PASTED, Reason.BORROWED)


def _places(claim: Claim, spoken: Sequence[Part]) -> list[Part]:
    """Where the quote is, in the voice that has most authority."""
    spans = [
        quotes.exactly(claim.quote, part.unquoted(surely=True, filler=ERASED))
        or quotes.exactly(claim.quote, part.text)
        for part in spoken
    ]
    if not any(spans):
        spans = [quotes.nearly(claim.quote, part.text, claim.content) for part in spoken]
    found = [
        part._replace(start=part.start + span[0], stop=part.start + span[1])
        for part, span in zip(spoken, spans, strict=True)
        if span
    ]
    rank = {"user": 0, "steps": 2, "context": 3}
    best = min((rank.get(part.voice, 1) for part in found), default=0)
    found = [part for part in found if rank.get(part.voice, 1) == best]
    return [part for part in found if _is_own(part)] or found


def _is_own(quote: Part) -> bool:
    return quote.unquoted(surely=True) == quote.text


def _is_part_of(fact: str, old: str) -> bool:
    return bool(key_terms(fact)) and shared(fact, old) == key_terms(fact) and fact != old


def _in_pasted_text(found: Grounded) -> Grounded | Reason:
    """What the user pasted can tell of itself, but neither of them nor of how they want things done."""
    claim = found.claim
    if claim.category in (*WISHES, "pattern") or _USER_AS_SUBJECT.match(claim.content):
        return Reason.PASTED
    # The profile takes facts about entities, and important ones.
    category = "general" if claim.category == "entity" else claim.category
    plain = {"category": category, "importance": min(claim.importance, DEFAULT_IMPORTANCE)}
    return found._replace(claim=claim.model_copy(update=plain), doubt=Reason.PASTED, is_pasted=True)


def _in_report(found: Grounded, spoken: Sequence[Part]) -> Grounded | Reason:
    """Only a plain report of work stands with no second question."""
    claim, quote = found.claim, found.quotes[0]
    is_steps = quote.voice == "steps"
    reason = Reason.STEPS if is_steps else Reason.GUESS
    around = exchange_of(quote, spoken)
    is_answered = not is_steps and around[-1].voice == "user"
    if claim.category == "instruction" or (claim.category in WISHES and not is_answered):
        return reason
    drawn = shared(claim.content, "\n".join([quote.turn.project or "", *(part.text for part in around)]))
    terms = [term for term in content_terms(claim.content) if not term.isdigit()]
    subject = next((term for term in terms if term in {_USER, _ASSISTANT, *key_terms(claim.content)}), None)
    if claim.category in WORK:
        is_plain = 3 * len(drawn) >= len(key_terms(claim.content)) and subject != _USER
    else:
        # A guess must open with a subject that the exchange never named: the user, in whatever language.
        has_worked = not is_steps and bool(shared(claim.content, _said_by(around, "steps")))
        is_of_the_user = _USER in terms or claim.category in (*WISHES, "pattern")
        is_plain = has_worked and subject in {_ASSISTANT, *drawn} and not is_of_the_user
    if is_steps and claim.category not in WORK:  # what a tool prints stays out of the profile
        claim = claim.model_copy(update={"category": "case"})
    return found._replace(claim=claim, doubt=None if is_plain else reason)


def _doubt(found: Grounded, spoken: Sequence[Part], replaced: str) -> Reason | None:
    """For a quote that is in the user's own words, or may be."""
    claim, quote = found.claim, found.quotes[0]
    fact, message = claim.content, holder(quote, spoken)
    typed = "\n".join(part.unquoted(surely=True) for part in spoken if part.voice == "user")
    own = shared(fact, f"{typed}\n{replaced}")
    pasted = shared(fact, _said_by(spoken, "user")) - own
    if not _is_own(quote) or (len(pasted) > len(own) and claim.category not in WORK):  # a case may cite a log
        return Reason.PASTED
    borrowed = shared(fact, _said_by(spoken, "assistant", "context", "steps")) - own
    is_related = shared(fact, found.passage) or wording.shares_part_of_a_word(fact, quote.text)
    if not is_related and not _is_part_of(fact, replaced):
        return Reason.BORROWED if borrowed else Reason.UNRELATED
    quoted = wording.clauses(message.text, quote.start - message.start, quote.stop - message.start)
    if wording.may_reverse(fact, quoted):
        return Reason.OPPOSITE
    draws_on_the_exchange = claim.category in (*WORK, "event")
    return Reason.BORROWED if len(borrowed) > len(own) and not draws_on_the_exchange else None


def holder(quote: Part, spoken: Sequence[Part]) -> Part:
    return next(
        part for part in spoken if part.turn.id == quote.turn.id and part.start <= quote.start < part.stop
    )


def _nearby(quote: Part, spoken: Sequence[Part]) -> str:
    """The quote with the words round it, in the same voice."""
    message = holder(quote, spoken)
    start, stop = max(message.start, quote.start - _NEARBY), min(message.stop, quote.stop + _NEARBY)
    return quote.turn.content[start:stop]


def exchange_of(quote: Part, spoken: Sequence[Part], wider: int = 0) -> list[Part]:
    """A user's quote after what it answers. Any other between the request and the user's answer, if one came.

    `wider` adds so many exchanges on each side.
    """
    position = spoken.index(holder(quote, spoken))
    users = [n for n, part in enumerate(spoken) if part.voice == "user"]
    before, after = [n for n in reversed(users) if n < position], [n for n in users if n >= position]
    start = before[wider] if wider < len(before) else 0
    stop = after[wider] if wider < len(after) else len(spoken)
    return list(spoken[start : stop + 1])


def _said_by(spoken: Sequence[Part], *voices: str) -> str:
    return "\n".join(part.text for part in spoken if part.voice in voices)
