"""A memory as it is stored, and what ties it to its sources and its history."""

# No `from __future__ import annotations`: NamedTuple would compile each one, on Hermes' start-up.
import json
import zlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

KINDS = ("fact", "turn", "episode")
CATEGORIES = ("preference", "entity", "event", "case", "pattern", "instruction", "general")
STEPS = "tool"  # the role of the message that digests a turn's tool calls
DEFAULT_IMPORTANCE = 0.5
MIRRORED = ("USER.md", "MEMORY.md")  # origins of the facts that copy Hermes' own files

TEXT_FIELDS = ("content", "tags", "cues", "entities", "open")  # what a row can lose a part of

# Shelves: only live rows are recalled. A replay stages new facts, then shelves the ones they displace.
LIVE, STAGED, SHELVED = 0, 1, 2
# Marks: what the last replay did with a fact.
ADDED, OUTGOING = 1, 2


class Memory(NamedTuple):
    """One row of the `memories` table; the schema explains each column."""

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
    category: str = "general"
    tags: str = "[]"
    base: float = DEFAULT_IMPORTANCE
    event_date: str | None = None
    kept: int = 0
    pinned: int = 0
    expires: float | None = None
    retired: float | None = None
    valid_to: float | None = None
    replaced_by: str | None = None
    uses: int = 0
    repeats: int = 0
    touched: float | None = None
    shelf: int = LIVE
    mark: int = 0
    event_end: str | None = None
    # Lists as `packed` writes them.
    cues: str = ""
    entities: str = ""
    open: str = ""

    @property
    def tag_list(self) -> list[str]:
        return _unpacked(self.tags)

    @property
    def cue_list(self) -> list[str]:
        return _unpacked(self.cues)

    @property
    def entity_list(self) -> list[str]:
        return _unpacked(self.entities)

    @property
    def open_list(self) -> list[str]:
        """An episode's open work. An item that a later session closed is "", so the others keep their places."""
        return _unpacked(self.open)

    @property
    def phrases(self) -> list[str]:
        """The text that a row holds besides its content."""
        return [*self.tag_list, *self.cue_list, *self.entity_list, *self.open_list]

    @property
    def all_text(self) -> str:
        return "\n".join([self.content, *self.phrases])

    def without(self, digests: Collection[str], content: str | None = None) -> "Memory":
        """The row after a forget has taken some of its phrases, and left `content`."""
        return self._replace(
            content=self.content if content is None else content,
            tags=packed(filter(None, unforgotten(self.tag_list, digests)), "[]"),
            cues=packed(filter(None, unforgotten(self.cue_list, digests))),
            entities=packed(filter(None, unforgotten(self.entity_list, digests))),
            open=packed(unforgotten(self.open_list, digests)),
        )

    @property
    def importance(self) -> float:
        """Each repeat or deliberate use closes a tenth of the gap to 1."""
        return 1.0 if self.pinned else 1 - (1 - self.base) * 0.9 ** (self.uses + self.repeats)

    def weight(self, now: float, half_life_days: float) -> float:
        """Importance after decay since it was last said or used. A pinned fact does not decay."""
        idle_days = 0.0 if self.pinned else max(0.0, now - max(self.at, self.touched or self.at)) / 86_400
        return float(self.importance * 0.5 ** (idle_days / half_life_days))

    def is_current(self, now: float) -> bool:
        return self.valid_to is None and (self.expires is None or self.expires > now)

    def held_at(self, moment: float) -> bool:
        return self.at <= moment and all(end is None or end > moment for end in (self.valid_to, self.expires))


def phrase_digest(phrase: str) -> str:
    """Picks one of a row's few phrases. It is too short to test a guess against."""
    return f"{zlib.crc32(phrase.encode()) & 0xFFFF:04x}"


def unforgotten(phrases: Iterable[str], digests: Collection[str]) -> list[str]:
    """A phrase that goes is left empty, so that the others keep their places."""
    return ["" if phrase_digest(phrase) in digests else phrase for phrase in phrases]


def packed(items: Iterable[str], empty: str = "") -> str:
    """A list as one column's value."""
    return json.dumps(found, ensure_ascii=False) if (found := list(items)) else empty


def _unpacked(column: str) -> list[str]:
    return list(json.loads(column)) if len(column) > 2 else []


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
