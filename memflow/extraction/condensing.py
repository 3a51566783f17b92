"""Turning a day of one session into an episode, and closing the work that it finished."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import NamedTuple

from memflow.extraction import prompts, replies, wording
from memflow.extraction.conversation import Part, by_voice
from memflow.extraction.replies import Summary
from memflow.models.caller import Caller
from memflow.models.failures import TooLong
from memflow.records import events, times
from memflow.records.bodies import Amend, Quote, Remember
from memflow.records.events import Event
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store.memory import facets
from memflow.store.memory.view import View
from memflow.text.clean import ERASED, count_tokens, one_line, sentences
from memflow.text.similarity import gist

INPUT_TOKENS = 4_000
_LEAST_SHARE = 20  # tokens of one message
_SENTENCES = 4
_SENTENCE_CHARS = 240
_OPEN_FOR_S = 90 * times.DAY
_OFFERED_WORK = 12


class Work(NamedTuple):
    """An item that an episode left open."""

    episode: Memory
    position: int

    @property
    def text(self) -> str:
        return self.episode.open_list[self.position]


def excerpts(turns: Sequence[Memory], tokens: int = INPUT_TOKENS) -> list[Part]:
    """The start of each message, so that the whole day fits one call."""
    parts = by_voice(Part(turn, 0, len(turn.content)) for turn in turns)
    share = max(_LEAST_SHARE, tokens // max(1, len(parts)))
    heads = ((part, part.text[: 4 * share]) for part in parts)
    return [
        part._replace(stop=part.start + len(head) * share // max(share, count_tokens(head)))
        for part, head in heads
    ]


def earlier_work(view: View, turns: Sequence[Memory]) -> list[Work]:
    """What was open when this day ended, the likeliest to have been worked on first."""
    said = gist(" ".join(part.text for part in excerpts(turns)))
    episodes = facets.with_open_work(view, turns[0].at - _OPEN_FOR_S)
    found = [
        Work(episode, position)
        for episode in episodes
        for position, item in enumerate(episode.open_list)
        if item and episode.at < turns[-1].at and view.scopes[episode.scope].chat == view.scope.chat
    ]
    found.sort(key=lambda work: (len(gist(work.text) & said), work.episode.at), reverse=True)
    return found[:_OFFERED_WORK]


async def summarise(
    caller: Caller, turns: Sequence[Memory], earlier: Sequence[Work], zone: tzinfo | None
) -> Summary | None:
    """None if the model gave none, or if the day does not fit its context."""
    tokens = INPUT_TOKENS
    while tokens >= _LEAST_SHARE and (parts := excerpts(turns, tokens)):
        tokens //= 2
        prompt = prompts.condense(parts, [work.text for work in earlier], zone)
        if prompt.tokens <= (caller.limits.prompt_tokens or prompt.tokens):
            try:
                return await caller.ask(prompt, replies.summary)
            except TooLong:
                continue  # the caller has lowered its limit
    return None


def closings(view: View, earlier: Sequence[Work], summary: Summary) -> Iterator[Event[Amend]]:
    """Work that this day lists as open again moves to its episode, so that it is listed once."""
    for n, work in enumerate(earlier, 1):
        is_closed = _has_the_last_word(summary, work) if summary.closed is None else f"W{n}" in summary.closed
        if is_closed or any(_is_about(work.text, item, 0.75) for item in summary.open):
            amend = Amend(work.episode.id, {"closed": [work.position]})
            yield events.make(view.scopes[work.episode.scope], amend)


def _has_the_last_word(summary: Summary, work: Work) -> bool:
    """For a reply that names nothing as closed: the day was about this work, or left none of its subject open."""
    earlier = work.episode.content.partition(": ")[2]
    is_sequel = _is_about(earlier, summary.text) and _is_about(summary.text, earlier)
    return _is_about(work.text, summary.text) or (is_sequel and not summary.open)


def _is_about(work: str, text: str, share: float = 0.5) -> bool:
    return len(wording.shared(work, text)) >= max(2, share * len(wording.telling(work)))


def extractive(turns: Sequence[Memory]) -> str:
    """The few sentences that cover most of what was talked about, the user's first."""
    said = [
        (part.turn, text)
        for part in excerpts(turns, 2 * INPUT_TOKENS)
        if part.voice not in ("context", "steps")
        for own in [part.unquoted(surely=False)]
        for span in sentences(own)
        if ERASED not in (text := one_line(own[slice(*span)])[:_SENTENCE_CHARS])
    ]
    terms = [gist(text) for _, text in said]
    weight = Counter(term for found in terms for term in found)

    def worth(index: int) -> float:
        covered = sum(weight[term] for term in terms[index]) / (3 + len(terms[index])) ** 0.5
        return float(covered * (2 if said[index][0].role == "user" else 1))

    chosen: list[int] = []
    while said and len(chosen) < _SENTENCES and worth(best := max(range(len(said)), key=worth)):
        chosen.append(best)
        for term in terms[best]:
            weight[term] = 0
    lines = (said[index] for index in sorted(chosen))
    return " ".join(f"{turn.speaker or turn.role.capitalize()}: {text}" for turn, text in lines)


def episode(
    scope: Scope, turns: Sequence[Memory], summary: Summary, basis: int, zone: tzinfo | None
) -> Event[Remember]:
    """`basis` is the log position at which the turns were read: a later erasure of them voids the episode."""
    id = events.stable_id("episode", [(turn.id, turn.content) for turn in turns])
    day = times.day(turns[0].at, zone)
    body = Remember(
        id,
        f"On {day}: {summary.text}",
        origin="sleep",
        kind="episode",
        exact=True,
        event_date=day,
        project=turns[0].project,
        open=summary.open,
        basis=basis,
        sources=[Quote(turn.id, 0, 0) for turn in turns],
    )
    return Event(scope, body, turns[0].session, turns[0].at, key=f"episode:{id}")
