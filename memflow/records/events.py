"""An event of the log, its stored form, and the ids and hashes that go into one."""

from __future__ import annotations

import json
import os
import time
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from memflow.errors import StoreTooNew
from memflow.legacy.events import upgraded_forget
from memflow.records import checks, digests
from memflow.records.bodies import KINDS, Amend, Body, Erased, Message, Quote
from memflow.records.digests import digest as digest
from memflow.records.scope import Scope
from memflow.text.clean import clip, scrub, without_context, without_encoded_data
from memflow.text.redact import redact

VERSION = 3
B = TypeVar("B", bound=Body, covariant=True)
T = TypeVar("T", bound=Body)
_NAMES: dict[type, str] = {body: name for name, body in KINDS.items()}
_NESTED: dict[str, Callable[[Any], Any]] = {
    "messages": lambda items: [Message(**item) for item in items],
    "sources": lambda items: [Quote(*item) for item in items],
}
_dump = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Event(NamedTuple, Generic[B]):
    scope: Scope
    body: B
    session: str
    at: float  # when it was said
    key: str | None = None  # a second event with the same key is not appended
    seq: int = 0
    logged: float = 0.0  # when it was appended

    @property
    def kind(self) -> str:
        return _NAMES[type(self.body)]


AnyEvent = Event[Body]


def make(scope: Scope, body: T, session: str = "") -> Event[T]:
    return Event(scope, body, session, time.time())


def encode(body: Body) -> str:
    return _dump(_fields(body))


def _fields(value: Body | Message) -> dict[str, object]:
    """A field that has its default is left out, so that erasing text never makes an event longer."""
    if isinstance(value, Amend):
        return {"id": value.id, **value.details}
    defaults = value._field_defaults
    return {
        name: list(map(_fields, item)) if name == "messages" else item  # type: ignore[arg-type]
        for name, item in zip(value._fields, value, strict=True)
        if name not in defaults or (item != defaults[name] and item != [])
    }


def decode(kind: str, fields: dict[str, Any]) -> Body:
    if not fields:
        return Erased()
    if kind == "amend":
        return Amend(fields.pop("id"), fields)
    if kind == "forget":
        kind, fields = upgraded_forget(fields)
    fields.pop("cued", None)  # format 2 asked for cues alone, so its facts still lack their details
    try:
        return KINDS[kind](
            **fields | {name: read(fields[name]) for name, read in _NESTED.items() if name in fields}
        )
    except (KeyError, TypeError):
        raise StoreTooNew(
            f"The log has an event of the kind {kind!r:.40} that this release cannot read. Upgrade memflow."
        ) from None


def to_list(event: AnyEvent) -> list[object]:
    """An event that waits outside the log, as JSON holds it."""
    return [event.kind, event.scope, _fields(event.body), *event[2:]]


def from_list(values: Sequence[Any]) -> AnyEvent:
    kind, scope, fields, *rest = values
    return Event(Scope(*scope), decode(kind, fields), *rest)


def new_id(kind: str) -> str:
    return kind[0] + os.urandom(7).hex()


def stable_id(kind: str, *parts: object) -> str:
    """The same id for the same parts, so that doing the work twice adds nothing."""
    return kind[0] + digest(*parts)[:14]


def note_id(note: AnyEvent) -> str:
    """A note keeps it when a conversation goes on under a new id, so a forget reaches every copy."""
    return stable_id("note", note.scope.user, note.at)


def storable(text: str) -> str:
    """The text as it may be stored: within the limit, with no recalled block, encoded file or secret."""
    return redact(without_context(scrub(clip(without_encoded_data(text), checks.MESSAGE_CHARS)))).strip()


def message(role: str, text: str) -> Message | None:
    """One message of a turn event, or None if nothing of it is worth storing."""
    if not (text := storable(text)):
        return None
    return Message(digests.exact(role, text), new_id("turn"), role, text)


def fact_hash(scope: Scope, content: str) -> str:
    """Equal for facts of one scope that differ only in case, spacing, articles or punctuation."""
    words = (
        word.strip(",;:\"'“”‘’").rstrip(".!。！") for word in unicodedata.normalize("NFKC", content).split()
    )
    kept = [word.casefold() for word in words if word and word not in ("the", "The", "a", "an", "An", "THE")]
    return digest(*scope, " ".join(kept).replace("’", "'") or content)
