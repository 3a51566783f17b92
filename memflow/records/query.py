"""What a caller asks for, and what the worker lends to the search."""

# No `from __future__ import annotations`: NamedTuple would compile each one, on Hermes' start-up.
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from memflow.records import projects, times, validity
from memflow.records.rows import Memory

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Matrix = NDArray[np.float32]
else:
    Matrix = Any


class Query(NamedTuple):
    """Already checked. Crosses the worker's socket as JSON."""

    text: str
    now: float
    limit: int = 10
    mode: str = "hybrid"
    fusion: str = "tuned"
    linear_weight: float = 0.5
    half_life_days: float = 180.0
    kind: str | None = None
    category: str | None = None
    tag: str | None = None
    min_importance: float | None = None
    since: float | None = None
    until: float | None = None
    as_of: float | None = None
    # Only facts that happen on one of these days, as ISO dates. Either end may be open.
    happens_since: str | None = None
    happens_until: str | None = None
    zone: str = ""  # as `times.zone` takes it
    history: bool = False
    explain: bool = False
    # Keep a turn even when a fact in the results quotes it, as a forget preview must.
    keep_sources: bool = False
    # Prefetch: apply the relevance floor, and leave out what this chat already has.
    prefetch: bool = False
    max_tokens: int = 0
    has_tools: bool = True  # whether the model can be told of a call that gives more
    session: str = ""
    shown: Sequence[str] = ()
    in_context: float = 0.0  # since when the chat's own messages are still in its prompt
    previous: str = ""
    previous_id: str = ""  # of that message, from a caller that has not kept its text
    project: str | None = None  # the one that the chat is in
    # What the chat's briefing held or had no room for. None if it is not known.
    briefed: Sequence[str] | None = None
    in_hermes: bool = False  # which prints USER.md and MEMORY.md itself

    @property
    def days(self) -> tuple[str, str] | None:
        """The first and last day on which a fact must happen, if the query asks by that."""
        if self.happens_since or self.happens_until:
            return self.happens_since or "0001-01-01", self.happens_until or "9999-12-31"
        return None

    def allows(self, memory: Memory) -> bool:
        """Whether a row passes the filters."""
        zone = times.zone(self.zone) if memory.gaps or memory.valid_until else None
        valid = memory.is_current(self.now, zone) if self.as_of is None else memory.held_at(self.as_of, zone)
        return (
            (valid or self.history)
            and self.kind in (None, memory.kind)
            and self.category in (None, memory.category)
            and (self.since is None or memory.at >= self.since)
            and (self.until is None or memory.at <= self.until)
            and (self.days is None or happens(memory, *self.days))
            and (self.min_importance is None or round(memory.importance, 4) >= self.min_importance)
            and (self.tag is None or self.tag.casefold() in map(str.casefold, memory.tag_list))
            and not (self.prefetch and self._is_another_projects_rule(memory))
        )

    def _is_another_projects_rule(self, memory: Memory) -> bool:
        """A model may follow it whatever its label says. Steps come if the message names their project."""
        if not (self.project and memory.project) or projects.same(memory.project, self.project):
            return False
        is_stray = memory.category == "procedure" and not projects.is_named(memory.project, self.text)
        return is_stray or memory.category == "instruction"


def happens(fact: Memory, first: str, last: str) -> bool:
    """Whether a fact is about any day from `first` to `last`."""
    if fact.recurs:
        return (day := validity.next_day(fact, first)) is not None and day <= last
    start, end = fact.event_date or fact.event_end, fact.event_end or fact.event_date
    return fact.kind == "fact" and bool(start and end and start <= last and end >= first)


class Lines(NamedTuple):
    """What prefetch adds to a message."""

    text: str
    ids: list[str]


class VectorHit(NamedTuple):
    id: str
    start: int  # the passage, as offsets into the row's content; empty for a cue
    stop: int
    cosine: float


class Similarity(NamedTuple):
    """How near one row is to a text."""

    cosine: float  # of its nearest passage, which `start` and `stop` give
    start: int
    stop: int
    cue: float  # of its nearest cue; -1 if it has none
    typical: float  # its mean cosine with the other rows. A row that is near to all is so to any text


class Likeness(NamedTuple):
    """A passage that is near a text in meaning."""

    id: str
    start: int
    stop: int
    likeness: float  # 0 for an unrelated passage, and 1 for the same text


class Scale(NamedTuple):
    """How to read one query's cosines."""

    median: float  # its cosine with a row that has nothing to do with it
    usual: float  # and one that few such rows pass
    usual_for_cues: float  # higher, because a blend of two vectors lies nearer the middle of them all
    trust: float  # from 0 to 1: how well the embedder tells the user's rows in this script apart
    only_english: bool = False  # as the embedder's makers say. A small store cannot show it


class Nearest(Protocol):
    """Vector search within the caller's scope, best passage first. A hit may be stale: check it."""

    def __call__(
        self,
        text: str,
        k: int,
        *,
        kind: str | None = None,
        since: float | None = None,
        until: float | None = None,
    ) -> list[VectorHit] | None:
        """None when the embedder or the table cannot answer in time."""

    def scale(self, text: str) -> Scale | None:
        """For a text that has been searched for."""

    def similarities(self, text: str, ids: Collection[str]) -> dict[str, Similarity]:
        """The same, for those of the rows whose vectors the worker has in memory."""


# A cross-encoder: one raw score for each text, given the query.
Rerank = Callable[[str, Sequence[str]], Sequence[float]]
