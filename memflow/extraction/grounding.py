"""Whether a claim rests on what was said: its quote is there, who said it, and what the two share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from memflow.extraction import quotes, wording
from memflow.extraction.conversation import Part, by_voice
from memflow.extraction.prompts import EXTRACT
from memflow.extraction.replies import Claim
from memflow.extraction.wording import shared, telling
from memflow.records.rows import DEFAULT_IMPORTANCE, Memory
from memflow.text.clean import ERASED, sentences
from memflow.text.terms import words

_NEARBY = 500  # characters
_OF_THE_USER = ("instruction", "preference", "pattern")  # categories on which only the user can speak
# The labels that the prompt gives the speakers, which a model writes back.
_USER, _ASSISTANT = re.compile(r"\buser\b", re.I), re.compile(r"\bassistant\b", re.I)
_USER_AS_SUBJECT = re.compile(r"(?:\w+ )?user ", re.I)


class Reason(StrEnum):
    """Why a claim did not become a fact, as the user reads it."""

    MALFORMED = "It is not a fact with content and a quote."
    NO_QUOTE = "Its quote is in no message."
    COPIED = "It copies the prompt, or a reply that its quote does not bear out."
    SCRIPT = "It is in a script that the conversation never used."
    UNRELATED = "It has nothing in common with the message that it quotes."
    OPPOSITE = "It says the opposite of the message that it quotes."
    BORROWED = "It rests on words that are not the user's own."
    CONTEXT = "It quotes someone else's words in the user's message."
    PASTED = "It rests on text that the user pasted or quoted."
    GUESS = "Only the assistant said it, and the user did not confirm it."
    STEPS = "It quotes a tool call, which can show only a problem and its fix."
    FORGOTTEN = "It was forgotten on request."


class Grounded(NamedTuple):
    claim: Claim
    quotes: list[Part]  # earliest first, all in one voice
    objection: Reason | None = None
    is_pasted: bool = False  # it tells of a document in the user's message

    @property
    def turn(self) -> Memory:
        return self.quotes[0].turn

    @property
    def by_user(self) -> bool:
        return self.quotes[0].voice == "user" and not self.is_pasted

    @property
    def is_doubt(self) -> bool:
        """Only the meaning can settle the objection, so the model is asked."""
        return self.quotes[0].voice == "user" and self.objection is not None


def ground(claim: Claim | None, parts: Sequence[Part], *, any_script: bool = False) -> Grounded | Reason:
    if claim is None or not claim.quote:
        return Reason.MALFORMED
    spoken = by_voice(parts)
    if not (found := _places(claim, spoken)):
        return Reason.NO_QUOTE
    if found[0].context:
        return Reason.CONTEXT
    stated = telling(claim.content)
    if stated <= telling(EXTRACT) and stated.isdisjoint(telling(claim.quote)) and len(stated) > 0:
        return Reason.COPIED
    if not any_script and wording.is_in_another_script(claim.content, " ".join(one.text for one in spoken)):
        return Reason.SCRIPT
    # The quoted words may recur by chance, so only the places with the most of the fact's words count.
    counts = [len(shared(claim.content, nearby(quote, spoken))) for quote in found]
    found = [quote for quote, count in zip(found, counts, strict=True) if count == max(counts)]
    found = found if wording.length(claim.quote) > 2 else found[:1]
    if found[0].voice == "user":
        is_reply = claim.category != "case" and claim.content in _said_by(spoken, "assistant")
        if is_reply and 3 * len(shared(claim.content, _said_by(spoken, "user"))) < 2 * len(stated):
            return Reason.COPIED
        return _in_users_message(claim, found, spoken)
    if found[0].voice == "steps":
        as_case = claim.model_copy(update={"category": "case"})
        return Grounded(as_case, found, None if _is_case(claim, found[0], spoken) else Reason.STEPS)
    return Grounded(claim, found, None if _is_result(claim, found[0], spoken) else Reason.GUESS)


def is_fault(judged: Grounded | Reason) -> bool:
    """Whether the model misread the conversation. Quoting the wrong speaker is a slip that any model makes."""
    reason = judged.objection if isinstance(judged, Grounded) else judged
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


def _in_users_message(claim: Claim, found: list[Part], spoken: Sequence[Part]) -> Grounded | Reason:
    """What the user pasted can tell of itself, but neither of them nor of how they want things done."""
    if not words(found[0].unquoted(surely=False)):
        if claim.category in _OF_THE_USER or _USER_AS_SUBJECT.match(claim.content):
            return Reason.PASTED
        # The profile takes facts about entities, and important ones.
        category = "general" if claim.category == "entity" else claim.category
        plain = {"category": category, "importance": min(claim.importance, DEFAULT_IMPORTANCE)}
        return Grounded(claim.model_copy(update=plain), found, Reason.PASTED, is_pasted=True)
    own = shared(
        claim.content, "\n".join(part.unquoted(surely=True) for part in spoken if part.voice == "user")
    )
    pasted = shared(claim.content, _said_by(spoken, "user")) - own
    is_report = claim.category == "case" and not _USER_AS_SUBJECT.match(claim.content)  # it may cite a log
    if not _is_own(found[0]) or (len(pasted) > len(own) and not is_report):
        return Grounded(claim, found, Reason.PASTED)
    return Grounded(claim, found, _from_user(claim, found[0], spoken))


def _holder(quote: Part, spoken: Sequence[Part]) -> Part:
    return next(one for one in spoken if one.turn.id == quote.turn.id and one.start <= quote.start < one.stop)


def nearby(quote: Part, spoken: Sequence[Part]) -> str:
    """The quote with the words round it, in the same voice."""
    holder = _holder(quote, spoken)
    start, stop = max(holder.start, quote.start - _NEARBY), min(holder.stop, quote.stop + _NEARBY)
    return quote.turn.content[start:stop]


def replied_to(quote: Part, spoken: Sequence[Part]) -> str:
    """The assistant's message that a user's quote follows."""
    earlier = list(takewhile(lambda part: part.turn.id != quote.turn.id, spoken))
    return earlier[-1].text if earlier and earlier[-1].voice == "assistant" else ""


def _said_by(spoken: Sequence[Part], *voices: str) -> str:
    return "\n".join(part.text for part in spoken if part.voice in voices)


def _from_user(claim: Claim, quote: Part, spoken: Sequence[Part]) -> Reason | None:
    fact, said, prompt = claim.content, nearby(quote, spoken), replied_to(quote, spoken)
    if not shared(fact, said) and not wording.shares_part_of_a_word(fact, quote.text):
        return _from_reply(claim, said, prompt)
    holder = _holder(quote, spoken)
    quoted = wording.clauses(holder.text, quote.start - holder.start, quote.stop - holder.start)
    if wording.is_opposite(fact, quoted, is_update=bool(claim.replaces)):
        return Reason.OPPOSITE
    if claim.category in ("case", "event"):
        return None  # these draw on the whole exchange
    # A question lends its words to the answer. A statement that the user passed over does not.
    is_taken_up = claim.category != "instruction" and wording.answers(said, fact)
    stated = (
        "" if is_taken_up else " ".join(one for one in _sentences(prompt) if not wording.is_question(one))
    )
    own = shared(fact, _said_by(spoken, "user"))
    borrowed = shared(fact, f"{stated}\n{_said_by(spoken, 'context', 'steps')}") - own
    is_mostly_borrowed = len(borrowed) > len(own) and 2 * len(borrowed) >= len(telling(fact))
    return (
        Reason.BORROWED if is_mostly_borrowed and (claim.category in _OF_THE_USER or len(own) < 2) else None
    )


def _from_reply(claim: Claim, said: str, prompt: str) -> Reason | None:
    """None of the fact's words are the user's, so it stands only if they took up the assistant's."""
    fact = claim.content
    if not (drawn := shared(fact, prompt)) and not wording.shares_part_of_a_word(fact, prompt):
        return Reason.UNRELATED
    if claim.category == "instruction":
        return Reason.BORROWED
    if wording.answers(said, fact):
        return None
    if (
        claim.category in ("case", "event")
        and len(drawn) > 1
        and (
            wording.particulars(fact, prompt)
            or (claim.category == "case" and not wording.addresses_someone(prompt))
        )
    ):
        return None  # a choice among options, or word that a fix worked
    asked = " ".join(filter(wording.is_question, _sentences(prompt)))
    is_answer = wording.length(said) >= 4 and not wording.is_question(said)
    return None if is_answer and 2 * len(shared(fact, asked)) >= len(telling(fact)) else Reason.GUESS


def _is_result(claim: Claim, quote: Part, spoken: Sequence[Part]) -> bool:
    """Whether the assistant reports what it did or found, and does not guess at the user."""
    fact, sentence = claim.content, _sentence_of(quote)
    if claim.category in _OF_THE_USER or wording.is_question(sentence):
        return False
    particulars = len(wording.particulars(fact, sentence))
    request = _said_by(spoken, "user")
    was_asked_for = bool(shared(fact, request))
    is_personal, addresses = bool(_USER_AS_SUBJECT.match(fact)), wording.addresses_someone(sentence)
    if claim.category == "case":
        problem = _said_by(list(takewhile(lambda part: part.turn.id != quote.turn.id, spoken)), "user")
        is_unprompted = is_personal or (addresses and wording.length(problem) < 3)
        return bool(particulars) or was_asked_for or not is_unprompted
    is_event = claim.category == "event"
    if is_personal and not is_event:
        return False
    if particulars > 1 or _ASSISTANT.search(fact) or (particulars and was_asked_for and is_event):
        return True
    if is_personal or addresses:
        return False
    has_worked = bool(_said_by(spoken, "steps"))
    # A guess must be turned from "you" into the third person. A result keeps its own subject.
    keeps_subject = any(words(clause)[:2] == words(fact)[:2] for clause in wording.clauses(sentence))
    return keeps_subject or (was_asked_for and (bool(particulars) or is_event or has_worked))


def _is_case(claim: Claim, quote: Part, spoken: Sequence[Part]) -> bool:
    """Whether a tool call shows how a task went. What a tool prints may be anybody's words."""
    fact = claim.content
    if claim.category in _OF_THE_USER:
        return False
    particulars = wording.particulars(fact, quote.text)
    asked_for = shared(fact, _said_by(spoken, "user"))
    if claim.category == "case":
        return bool(particulars or asked_for) or not _USER.search(fact)
    if _USER.search(fact):
        return False
    if claim.category == "general" and wording.identifiers(fact, quote.text):
        return True
    return bool(particulars and asked_for) and len(shared(fact, _said_by(spoken, "user", "assistant"))) > 1


def _sentences(text: str) -> list[str]:
    return [text[start:stop] for start, stop in sentences(text)]


def _sentence_of(quote: Part) -> str:
    """The whole sentences that a quote touches."""
    low = max(0, quote.start - _NEARBY)
    text = quote.turn.content[low : quote.stop + _NEARBY]
    spans = [span for span in sentences(text) if span[1] > quote.start - low and span[0] < quote.stop - low]
    return text[spans[0][0] : spans[-1][1]]
