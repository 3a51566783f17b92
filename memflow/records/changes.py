"""What an event changes. Ingest writes these changes to memory.db, and the overlay shows them until then."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from memflow.records import bodies
from memflow.records.bodies import Body, Details, Quote, Remember, Repeat, Replace, Turn
from memflow.records.events import AnyEvent, Event, fact_hash
from memflow.records.fact import ATTRIBUTES, as_columns, fields_of
from memflow.records.removals import Erase, Removal, Trash
from memflow.records.rows import ADDED, LIVE, OUTGOING, SHELVED, STAGED, Memory, Replacement, Source
from memflow.records.scope import Scope
from memflow.text import similarity


class Update(NamedTuple):
    id: str
    apply: Callable[[Memory], Memory]


class Remove(NamedTuple):
    """Text is erased, or with `entry` goes to the trash."""

    removal: Removal
    seq: int  # facts that were said after this event are not kept out by its hashes
    entry: str = ""


# A row, a source or a replacement is added. A body stands for whatever else its event does.
Change = Memory | Source | Replacement | Update | Remove | Body
# What a `Remember` and its row hold in the same form, besides the fields of `Fact`.
_SHARED = ("id", "kind", "content", "origin", "ref", "expires", "retired", "uses", "touched", "shelf", "mark")
# What a new wording takes from the old one.
INHERITED = (*ATTRIBUTES, "tags", "importance", "pinned", "expires")


def changes_of(event: AnyEvent) -> Iterator[Change]:
    """Reads no store, so a row has no number yet, and neither has its scope."""
    match body := event.body:
        case Turn():
            for row in _messages(event, body):
                yield row
                yield from (Source(id, row.id, 0, len(row.content), "mention") for id in body.about)
        case Remember():
            yield _remembered(event, body)
            yield from (Source(body.id, *quote) for quote in body.sources)
            yield from (Replacement(body.id, target, how, int(body.kept)) for target, how in body.replaces)
        case Repeat():
            yield from (Source(body.id, *quote) for quote in body.sources)
        case Replace():
            shelf, mark = (STAGED, ADDED) if body.staged else (LIVE, 0)
            yield from (Replacement(body.id, target, how, 0, shelf, mark) for target, how in body.targets)
        case bodies.Amend():
            yield Update(body.id, partial(amended, details=body.details))
        case bodies.Reopen():
            yield Update(body.id, partial(_reopened, at=event.at))
        case Trash():
            yield Remove(body, event.seq, body.name)
        case Erase():
            yield Remove(body, body.decided or event.seq)
        case Removal():
            yield Remove(body, event.seq)
    yield body


def asking_for(fact: Memory, turn: Turn) -> list[Quote]:
    """The sentences in which the user asked for a fact that the agent remembered in this turn."""
    quotes = []
    for message in turn.messages:
        if message.role == "user" and message.text and fact.content:
            spans, shared = similarity.best_sentences(fact.content, message.text)
            quotes += [Quote(message.id, *span, "echo") for span in (spans if shared else [(0, 0)])]
    return quotes


def concerned(body: Body) -> set[str]:
    """The ids of the rows that an event adds, changes or removes."""
    match body:
        case Turn():
            return {*(message.id for message in body.messages), *body.remembered}
        case Remember():
            return {body.id, *(id for id, _ in body.replaces), *(quote.turn for quote in body.sources)}
        case Replace():
            return {body.id, *(id for id, _ in body.targets)}
        case bodies.Amend() | bodies.Reopen() | Repeat():
            return {body.id}
        case bodies.Done():
            return {part[0] for part in body.parts}
        case Removal():
            return body.touched
    return set()


def _row(event: AnyEvent, **columns: Any) -> Memory:
    return Memory(num=0, scope=0, session=event.session, at=event.at, seq=event.seq, **columns)


def _messages(event: AnyEvent, turn: Turn) -> Iterator[Memory]:
    for message in turn.messages:
        if message.id:
            yield _row(
                event,
                id=message.id,
                kind="turn",
                content=message.text,
                hash=message.digest,
                role=message.role,
                speaker=message.speaker or "",
                ref=message.ref,
                origin="" if turn.extract else "unextracted",
                mark=int(turn.condensed),
                project=turn.project,
            )


def _remembered(event: AnyEvent, body: Remember) -> Memory:
    return _row(
        event,
        **{name: getattr(body, name) for name in _SHARED},
        hash=fact_hash(event.scope, body.content),
        **as_columns(fields_of(body)),
        kept=int(body.kept),
        pinned=int(body.pinned),
        repeats=body.repeats or 0,
        valid_to=body.retired,
    )


def event_of(row: Memory, scope: Scope, sources: Iterable[Source]) -> Event[Remember]:
    """The event that stores this fact or episode as it stands."""
    body = Remember(
        **{name: getattr(row, name) for name in _SHARED},
        exact=True,
        **row.fact_fields(),
        kept=bool(row.kept),
        pinned=bool(row.pinned),
        sources=[Quote(*source[1:]) for source in sources],
    )
    return Event(scope, body, row.session, row.at)


def amended(row: Memory, details: Details) -> Memory:
    values = as_columns(details) | only(details, ("pinned", "expires", "retired"))
    if "closed" in details:
        left = ["" if index in details["closed"] else item for index, item in enumerate(row.open_list)]
        values |= as_columns({"open": left})
    if "retired" in details and not row.is_closed:
        values |= {"valid_to": details["retired"], "gaps": ""}
    if details.get("kept"):
        values |= {"kept": 1, "shelf": LIVE, "mark": 0}
    return row._replace(**values)


def details_of(fact: Memory) -> Details:
    """The values that a new wording inherits."""
    return only(fact.fact_fields() | {"pinned": bool(fact.pinned), "expires": fact.expires}, INHERITED)


def only(details: Details, names: Container[str]) -> Details:
    return {name: value for name, value in details.items() if name in names}


def swapped(fact: Memory, leaving: Container[str]) -> Memory:
    """At a replay's swap its staged facts go live. Those that leave are shelved, unless the user has kept them."""
    if fact.id in leaving and not fact.kept:
        return fact._replace(shelf=SHELVED, mark=OUTGOING)
    return fact._replace(shelf=LIVE) if fact.shelf == STAGED else fact


def _reopened(fact: Memory, at: float) -> Memory:
    """The user's choice is kept, so no replay undoes it."""
    expires = fact.expires if fact.expires is not None and fact.expires > at else None
    return fact._replace(retired=None, expires=expires, kept=1, mark=0).unclosed()
