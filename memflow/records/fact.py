"""The one definition of a fact's fields, besides its wording. docs/architecture.md says how to add one."""

import json
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any

from memflow.records import checks
from memflow.records.record import Fields

DEFAULT_IMPORTANCE = 0.5
_pack = json.JSONEncoder(ensure_ascii=False).encode


class Attributes(Fields, kw_only=True):
    """Fields with the same name and form in the event, the column, `Row`, the export and a model's claim.

    Each names the check that a value from outside must pass.
    """

    __slots__ = ()

    category: Annotated[str, checks.category] = "general"
    topic: Annotated[str | None, checks.phrase] = None  # the one heading that it is filed under
    project: Annotated[str | None, checks.optional_name] = None  # messages and episodes have one too
    event_date: Annotated[str | None, checks.day] = None  # the first day of what happened or is planned
    event_end: Annotated[str | None, checks.day] = None  # and the last
    planned: Annotated[bool | None, checks.optional_flag] = None  # whether those are the days of a plan
    valid_from: Annotated[str | None, checks.day] = None  # the first day on which a state holds
    valid_until: Annotated[str | None, checks.day] = None  # and the last
    recurs: Annotated[str | None, checks.recurrence] = None  # an RFC 5545 rule


class Fact(Attributes, kw_only=True):
    """Adds the fields that a row holds in another form: `StoredFact` has those."""

    __slots__ = ()

    importance: Annotated[float, checks.fraction] = DEFAULT_IMPORTANCE
    tags: Annotated[Sequence[str], checks.tags] = ()
    cues: Annotated[Sequence[str], checks.phrases] = ()  # the situations in which it matters
    entities: Annotated[Sequence[str], checks.phrases] = ()  # whom and what it is about
    open: Annotated[Sequence[str], checks.phrases] = ()  # an episode's unfinished work


CHECKS: dict[str, Callable[[str, object], Any]] = {
    name: annotation.__metadata__[0]
    for group in (Attributes, Fact)
    for name, annotation in group.__annotations__.items()
}
ATTRIBUTES = tuple(Attributes.__annotations__)
LISTS = tuple(name for name in CHECKS if getattr(Fact, name) == ())
_FLAGS = tuple(name for name, check in CHECKS.items() if check is checks.optional_flag)
_SINGLE_PHRASES = tuple(name for name, check in CHECKS.items() if check is checks.phrase)
PHRASE_FIELDS = (*LISTS, *_SINGLE_PHRASES)  # free text, of which a forget can take one phrase


class StoredFact(Attributes, kw_only=True):
    """A fact as columns. Lists stay JSON until they are asked for, since most rows that are read never are."""

    __slots__ = ()

    base: float = DEFAULT_IMPORTANCE  # the importance before repeats, uses and pinning
    tags: str = "[]"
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
        """An item that a later session closed is "", so that the others keep their positions."""
        return _unpacked(self.open)

    @property
    def phrases(self) -> list[str]:
        """The text that a row holds besides its content."""
        found = [phrase for name in LISTS for phrase in _unpacked(getattr(self, name))]
        return found + [phrase for name in _SINGLE_PHRASES if (phrase := getattr(self, name))]

    def fact_fields(self) -> dict[str, Any]:
        """The fields of `Fact`, in its form."""
        fields = {name: getattr(self, name) for name in ATTRIBUTES}
        for name in LISTS:
            fields[name] = _unpacked(getattr(self, name))
        for name in _FLAGS:
            if fields[name] is not None:
                fields[name] = bool(fields[name])  # SQLite gives 0 or 1
        fields["importance"] = self.base
        return fields


def fields_of(fact: Fact) -> dict[str, Any]:
    """What one form of a fact hands to the next, as a claim does to its event."""
    return {name: getattr(fact, name) for name in CHECKS}


def as_columns(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `StoredFact.fact_fields`, for any of them. Other keys are left out."""
    columns = {}
    for name, value in fields.items():
        if name in LISTS:
            columns[name] = _pack(list(value)) if value else getattr(StoredFact, name)
        elif name in CHECKS:
            columns["base" if name == "importance" else name] = None if value == "" else value
    return columns


def _unpacked(column: str) -> list[str]:
    return list(json.loads(column)) if len(column) > 2 else []


def phrase_digest(phrase: str) -> str:
    """Picks one of a row's few phrases. It is too short to test a guess against."""
    return f"{zlib.crc32(phrase.encode()) & 0xFFFF:04x}"


def without_phrases(fields: Mapping[str, Any], digests: Collection[str]) -> dict[str, Any]:
    """Those of the fields that lose a phrase, as they are then."""

    def blanked(phrases: Iterable[str]) -> list[str]:
        return ["" if phrase_digest(phrase) in digests else phrase for phrase in phrases]

    changed: dict[str, Any] = {}
    for name, value in fields.items():
        if name in LISTS and (left := blanked(value)) != list(value):
            changed[name] = left if name == "open" else list(filter(None, left))
        elif name in _SINGLE_PHRASES and value and phrase_digest(value) in digests:
            changed[name] = ""  # unlike null, never longer than what it overwrites
    return changed
