"""The spans of messages that an LLM call covers, and whose words each holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from memflow.hermes import frames
from memflow.records.rows import STEPS, Memory
from memflow.text import quotations
from memflow.text.passages import count_tokens
from memflow.text.sentences import sentences
from memflow.text.spans import erase

_LEAST_SPLIT = 80  # tokens; half of less makes no sense by itself


class Part(NamedTuple):
    """A message, or a span of one."""

    turn: Memory
    start: int
    stop: int
    context: bool = False  # in the user's message but not their words: a quote, another member, an image

    @property
    def text(self) -> str:
        return self.turn.content[self.start : self.stop]

    @property
    def voice(self) -> str:
        """user, context, steps, or the role of whoever else spoke."""
        return "context" if self.context else "steps" if self.turn.role == STEPS else self.turn.role

    def unquoted(self, *, surely: bool, filler: str = "\n") -> str:
        """The text with what the user pasted filled in. With `surely`, also what they may have pasted."""
        if self.voice != "user":
            return self.text
        return _unquoted(self.turn.content, surely, filler)[self.start : self.stop]


class Work(NamedTuple):
    """An item that an episode left open."""

    episode: Memory
    position: int

    @property
    def text(self) -> str:
        return self.episode.open_list[self.position]


class Background(NamedTuple):
    """What a model is shown besides the messages of a batch."""

    facts: Sequence[Memory] = ()  # labelled F1, F2 and so on
    topics: Sequence[str] = ()
    work: Sequence[Work] = ()  # labelled W1, W2 and so on
    episode: Memory | None = None  # of this day of the session so far, which the new one takes in
    last_exchange: Sequence[Part] = ()

    @property
    def so_far(self) -> str:
        return self.episode.content.partition(": ")[2] if self.episode else ""

    @property
    def rows(self) -> list[Memory]:
        episodes = filter(None, [self.episode, *(work.episode for work in self.work)])
        return [*self.facts, *episodes, *(part.turn for part in self.last_exchange)]


@lru_cache(maxsize=8)
def _unquoted(message: str, surely: bool, filler: str) -> str:
    """The whole message is read, since a batch may begin inside a quotation."""
    spans = []
    for start, stop in frames.own_spans(message):
        found = quotations.find(message[start:stop])
        quoted = [*found.certain, *found.doubtful] if surely else found.certain
        spans += [(start + low, start + high) for low, high in quoted]
    return erase(message, spans, filler)


def by_voice(parts: Iterable[Part]) -> list[Part]:
    """The user's messages split into their own words and context. Hermes' machinery is left out."""
    found = []
    for part in parts:
        if part.turn.role != "user":
            found.append(part)
            continue
        for kind, start, stop in frames.pieces(part.turn.content):
            start, stop = max(start, part.start), min(stop, part.stop)
            if kind != "machinery" and start < stop:
                found.append(Part(part.turn, start, stop, kind == "context"))
    return found


def halves(parts: Sequence[Part]) -> list[list[Part]]:
    """Two runs of about equal size, or none if the text is too short. A reply stays with its question if it can."""
    if len(parts) > 1:
        before = list(accumulate(count_tokens(part.text) for part in parts))
        cuts = [n for n in range(1, len(parts)) if parts[n].turn.role == "user"] or range(1, len(parts))
        cut = min(cuts, key=lambda n: abs(2 * before[n - 1] - before[-1]))
        return [list(parts[:cut]), list(parts[cut:])]
    (part,) = parts
    text = part.text
    if count_tokens(text) < _LEAST_SPLIT:
        return []
    middle = len(text) // 2
    starts = [start for start, _ in sentences(text) if abs(start - middle) < middle // 2]
    cut = part.start + min(starts, key=lambda start: abs(start - middle), default=middle)
    return [[part._replace(stop=cut)], [part._replace(start=cut)]]
