"""A memory as it is stored, and what ties it to its sources and its history."""

# No `from __future__ import annotations`: NamedTuple would compile each one, on Hermes' start-up.
import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from memflow.records import times
from memflow.records.fact import StoredFact, as_columns, without_phrases
from memflow.records.record import Record

KINDS = ("fact", "turn", "episode")
STEPS = "tool"  # the role of the message that digests a turn's tool calls
AGENT = "agent"  # the origin of a fact that the agent remembered in words that were not the user's
MIRRORED = ("USER.md", "MEMORY.md")  # origins of the facts that copy Hermes' own files

# Shelves: only live rows are recalled. A replay stages new facts, then shelves the ones they displace.
LIVE, STAGED, SHELVED = 0, 1, 2
# Marks: what the last replay did with a fact.
ADDED, OUTGOING = 1, 2
FIRST_DAY, LAST_DAY = "0001-01-01", "9999-12-31"


class Gap(NamedTuple):
    """The days on which another fact holds in a fact's place."""

    by: str
    first: str
    last: str


class Memory(StoredFact, Record):
    """One row of the `memories` table. store/sql/memory.sql explains each column."""

    __slots__ = ()

    num: int
    id: str
    kind: str
    scope: int
    session: str
    at: float
    seq: int
    content: str
    hash: str
    role: str = ""
    speaker: str = ""
    ref: str | None = None
    origin: str = ""
    kept: int = 0
    pinned: int = 0
    expires: float | None = None
    retired: float | None = None
    valid_to: float | None = None
    replaced_by: str | None = None
    gaps: str = ""
    uses: int = 0
    repeats: int = 0
    touched: float | None = None
    shelf: int = LIVE
    mark: int = 0

    @property
    def all_text(self) -> str:
        return "\n".join([self.content, *self.phrases])

    def without(self, digests: Collection[str], content: str | None = None) -> "Memory":
        """The row after a forget has taken some of its phrases, and left `content`."""
        left = as_columns(without_phrases(self.fact_fields(), digests))
        return self._replace(content=self.content if content is None else content, **left)

    @property
    def importance(self) -> float:
        """Each repeat or deliberate use closes a tenth of the gap to 1."""
        return 1.0 if self.pinned else 1 - (1 - self.base) * 0.9 ** (self.uses + self.repeats)

    def weight(self, now: float, half_life_days: float) -> float:
        """Importance after decay since it was last said or used. A pinned fact does not decay."""
        idle_days = 0.0 if self.pinned else max(0.0, now - max(self.at, self.touched or self.at)) / 86_400
        return float(self.importance * 0.5 ** (idle_days / half_life_days))

    def unclosed(self) -> "Memory":
        """The fact with no successor."""
        return self._replace(valid_to=self.retired, replaced_by=None, gaps="")

    def closed_by(self, successor: str, at: float) -> "Memory":
        """The fact once it is replaced. Of several successors the earliest counts."""
        # A fact is retired when its successor is trashed. A restored successor has that very time, and takes over.
        if self.valid_to is not None and self.valid_to <= at and not self.valid_to == self.retired == at:
            return self._replace(replaced_by=self.replaced_by or successor)
        return self._replace(valid_to=at, replaced_by=successor)

    @property
    def is_closed(self) -> bool:
        """Whether it has ended, whatever the day. One with gaps holds on some days, so ask `is_current`."""
        return self.valid_to is not None and not self.gaps

    @property
    def gap_list(self) -> list[Gap]:
        return list(map(Gap._make, json.loads(self.gaps))) if self.gaps else []

    def gap_on(self, day: str) -> Gap | None:
        return next((gap for gap in self.gap_list if gap.first <= day <= gap.last), None)

    def displaced_on(self, day: str) -> Gap | None:
        """What recurs only skips the days of a gap that ends, and holds all the while."""
        gap = self.gap_on(day)
        return None if gap and self.recurs and gap.last != LAST_DAY else gap

    def is_current(self, now: float, zone: times.Zone = None) -> bool:
        """Whether it holds, or has yet to start."""
        is_replaced = self.valid_to is not None and (self.is_closed or self.valid_to > now)
        return not (is_replaced or self._has_lapsed(now, zone))

    def held_at(self, moment: float, zone: times.Zone = None) -> bool:
        is_replaced = self.is_closed and self.valid_to is not None and self.valid_to <= moment
        return self.at <= moment and not (is_replaced or self._has_lapsed(moment, zone))

    def _has_lapsed(self, moment: float, zone: times.Zone) -> bool:
        if self.expires is not None and self.expires <= moment:
            return True
        if not (self.gaps or self.valid_until):
            return False
        day = times.day(moment, zone)
        return day > (self.valid_until or LAST_DAY) or self.displaced_on(day) is not None


def is_agent_note(fact: Memory) -> bool:
    """It stays the agent's own until a message of the user's is found to say it, or they pin it."""
    return fact.origin == AGENT and not (fact.repeats or fact.pinned)


def same_occasion(fact: Memory, category: str, event_date: str | None) -> bool:
    """The same words on two dates are two events, unless they describe something that lasts."""
    lasting = category in ("preference", "entity", "pattern")
    return lasting or None in (fact.event_date, event_date) or fact.event_date == event_date


def repeated(twins: Iterable[Memory], at: float) -> Memory | None:
    """Among facts with one text, oldest first, the one that a statement made at `at` repeats."""
    return next((fact for fact in twins if fact.held_at(at) or fact.at > at), None)


class Source(NamedTuple):
    """Ties a memory to the span of a turn that it came from."""

    memory: str
    turn: str
    start: int
    stop: int
    # quote: evidence. echo: repeats it and adds no weight. mention: asked to forget it; not provenance.
    # inherited: bears out the part that it took over from an earlier memory, and adds no weight.
    how: str = "quote"

    @property
    def is_provenance(self) -> bool:
        return self.how != "mention"

    def overlaps(self, other: "Source") -> bool:
        return self.turn == other.turn and self.start < other.stop and other.start < self.stop


class Replacement(NamedTuple):
    """That a fact and its target cannot both hold. One row of the `changes` table."""

    fact: str
    target: str
    how: str = "update"
    kept: int = 0
    shelf: int = LIVE
    mark: int = 0
