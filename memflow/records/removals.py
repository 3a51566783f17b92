"""The events that take text away. Each lists ids and offsets, and holds no text itself."""

# No `from __future__ import annotations`: a `Record` would compile each one, on Hermes' start-up.
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from memflow.records.record import Fields, Record
from memflow.records.rows import Memory, Source
from memflow.text.spans import erase

Spans = Mapping[str, Sequence[Sequence[int]]]  # by a message's id
_NONE: Mapping[str, Any] = {}


class Removal(Record, kw_only=True):
    """What goes: whole rows, spans of messages, and phrases of facts and episodes."""

    __slots__ = ()

    ids: Collection[str] = ()
    spans: Spans = _NONE
    phrases: Mapping[str, Sequence[str]] = _NONE  # by a row's id, the digests of the phrases that it loses
    hashes: Sequence[str] = ()  # of the facts that go, so that they are not extracted again
    roots: Sequence[str] = ()  # what was named. The rest follows from that

    @property
    def touched(self) -> set[str]:
        return {*self.ids, *self.spans, *self.phrases}

    def cut(self, row: Memory) -> Memory:
        """What is left of a row. One that goes whole has no content."""
        if row.id in self.ids:
            return row._replace(content="")
        if row.id not in self.spans and row.id not in self.phrases:
            return row
        return row.without(self.phrases.get(row.id, ()), erase(row.content, self.spans.get(row.id, ())))

    def cuts(self, source: Source) -> bool:
        """Whether it takes any of a source's text. An episode or a claim has no span, and draws on all."""
        draws_on_all = not source.stop and source.how == "quote"
        spans = self.spans.get(source.turn, ())
        return source.turn in self.ids or any(
            draws_on_all or (start < source.stop and source.start < stop) for start, stop in spans
        )

    @staticmethod
    def joined(removals: Iterable["Removal"]) -> "Removal":
        """All the text that any of them takes."""
        ids: dict[str, None] = {}
        spans: dict[str, list[Sequence[int]]] = {}
        phrases: dict[str, list[str]] = {}
        for removal in removals:
            ids |= dict.fromkeys(removal.ids)
            for id, more_spans in removal.spans.items():
                spans.setdefault(id, []).extend(more_spans)
            for id, more_phrases in removal.phrases.items():
                phrases.setdefault(id, []).extend(more_phrases)
        return Removal(ids=ids, spans=spans, phrases=phrases)


class Swept(Fields, kw_only=True):
    """What the sweep needs to find the same text in events that a removal's plan did not see."""

    __slots__ = ()

    identifiers: Sequence[str] = ()  # digests of its email addresses and long numbers
    seen: int | None = None  # how far the plan had read this home's log


class Forget(Removal, Swept):
    """A person asked to forget the rows in `roots`."""


class ForgetSession(Forget):
    """A person asked to forget all of the event's session."""


class ForgetUser(Forget):
    """A person asked to forget all that they have. The `Erase` events before it list the rows."""


class ForgetImported(Forget):
    """An export says that rows which an earlier import brought here were forgotten since."""


class Erase(Removal, kw_only=True):
    """Carries out what was decided elsewhere, as when the trash is emptied. It is not swept."""

    decided: int | None = None  # the seq of that decision: a fact that was said again since then is safe

    @staticmethod
    def of(removal: Removal, decided: int | None = None) -> "Erase":
        return Erase(decided=decided, **{name: getattr(removal, name) for name in Removal._fields})


class EraseCopy(Erase):
    """A home that has left its space erases its copy of shared rows. If it joins again, they only go to the trash."""


class Discard(Removal):
    """Nobody asked for it, as with retention, so an export does not take the same from other homes."""


class Trash(Removal, Swept):
    """Hides what it lists until an `Untrash`."""

    name: str  # events with one name are one entry, and none counts once that has left the trash
    reason: str  # a key of `client.trash.REASONS`
    cause: Sequence[str] = ()  # the roots of the forget that it follows from, and is restored with
    retired: Sequence[str] = ()  # facts that were retired with it, so that they would not hold again


AnyRemoval = Forget | Erase | Discard | Trash


def was_asked_for(removal: Removal) -> bool:
    """By a person or the agent, just then. Retention, a judge's verdict and emptying the trash are not."""
    return isinstance(removal, Forget) or (isinstance(removal, Trash) and removal.reason == "agent")
