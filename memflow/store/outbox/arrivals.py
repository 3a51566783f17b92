"""Taking what was pulled into the outbox. Each function runs inside one of its transactions."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memflow.records import events, sharing
from memflow.records.bodies import Amend, Body, Command, Erased, Link, Remember
from memflow.records.changes import INHERITED
from memflow.records.events import VERSION, AnyEvent, Event
from memflow.records.removals import EraseCopy, Trash
from memflow.records.sharing import BARRIER, COMMON
from memflow.store.outbox import log, shared, write
from memflow.store.outbox.shared import OLDER, PULLED, RECLAIMED, Entry, Membership
from memflow.store.sqlite import Connection

_AT_ONCE = 200
_INSTANT_S = 1e-5


class Arrival(NamedTuple):
    """An event as it travels. Its body is not read until ingest, or until it must be compared."""

    number: int
    stream: str
    weight: int
    name: str
    author: str
    early: int
    seen: int
    made: float  # when it was logged, by the database's clock
    version: int
    kind: str
    scope: Sequence[str]
    session: str
    at: float
    key: str | None
    body: str

    def decoded(self) -> Body:
        return events.decode(self.kind, json.loads(self.body))


def enlist(db: Connection, member: Membership, machine: str) -> Membership:
    """Give an entry to each new event of this log that travels."""
    identity, done = log.identity(db), member.enlisted
    while found := log.after(db, done, _AT_ONCE):
        shared.add(
            db,
            (
                Entry(
                    event.seq, sharing.name(event, identity), None, sharing.stream(event),
                    sharing.weight(event), machine, early=event.seq <= member.joined_seq,
                )
                for event in found
                if _leaves(event, member)
            ),
        )  # fmt: skip
        done = found[-1].seq
    return member._replace(enlisted=done)


def _leaves(event: AnyEvent, member: Membership) -> bool:
    if isinstance(event.body, Link):
        return member.covers(event.scope.user) or member.covers(event.body.person)
    if isinstance(event.body, Command) and member.users and event.seq > member.joined_seq:
        return False  # a machine that holds only some people starts nothing for all
    return sharing.travels(event) and member.covers(sharing.stream(event))


def erased_copies(db: Connection, space: str) -> list[Event[EraseCopy]]:
    """The forgets of everything since this home left `space`. Any other space never had those rows."""
    left = shared.last_membership(db)
    if not left or left.active or left.space != space:
        return []
    return log.of_kind(db, EraseCopy, left.enlisted)


def trash_erased_copy(db: Connection, space: str) -> None:
    """At a join. To forget everything after a leave clears one home, so the others' rows only go to the trash."""
    if not (forgets := erased_copies(db, space)):
        return
    shared.reclaim(db)
    write.overwrite(db, {event.seq: Erased() for event in forgets})
    entries = (
        events.make(event.scope, Trash(events.new_id("bin"), "copy", ids=event.body.ids)) for event in forgets
    )
    write.insert_stored(
        db, [(VERSION, new.kind, *new.scope, "", new.at, None, events.encode(new.body)) for new in entries]
    )
    shared.add_disorder(db, {event.scope.user for event in forgets})


def take(db: Connection, member: Membership, arrivals: Sequence[Arrival], skew: float) -> Membership:
    """Append the events that are new, and number those that this log has. All of it must be enlisted."""
    known, seq = shared.by_names(db, (arrival.name for arrival in arrivals)), log.head(db)
    mine = {event.seq: event for event in log.get(db, [entry.seq for entry in known.values()])}
    entries, new, changed = [], [], set()
    for arrival in arrivals:
        before = known.get(arrival.name)
        if before and is_request(before, mine[before.seq]):
            write.overwrite(db, {before.seq: Erased()})
            before = None
        if before and before.dirty == RECLAIMED:
            write.overwrite(db, {before.seq: arrival.decoded()})
            entry = _entry(arrival, before.seq, before.pulled)
            changed.add(arrival.stream)
        elif before:
            entry = _entry(arrival, before.seq, before.pulled)._replace(
                dirty=_meet(db, mine[before.seq], arrival)
            )
            if (before.author, before.early, mine[before.seq].at) != (
                arrival.author,
                arrival.early,
                arrival.at,
            ):
                write.set_time(db, before.seq, arrival.at)  # two homes sent it, and the other was first
                changed.add(arrival.stream)
        else:
            new.append(arrival)
            entry = _entry(
                arrival, seq + len(new), OLDER if arrival.number <= member.joined_number else PULLED
            )
        entries.append(entry)
    write.insert_stored(
        db,
        [
            (
                arrival.version,
                arrival.kind,
                *arrival.scope,
                arrival.session,
                arrival.at,
                arrival.key,
                arrival.body,
            )
            for arrival in new
        ],
    )
    shared.put(db, entries)
    shared.add_disorder(db, changed | set(_overtaken(db, entries)))
    theirs = [arrival for arrival in new if arrival.kind in ("amend", "remember") and not arrival.early]
    if theirs and (ours := log.get(db, shared.unsent_changes(db))):
        _yield_details(db, ours, theirs, skew)
        _yield_wordings(db, ours, theirs, skew)
    return member._replace(enlisted=seq + len(new))


def take_revisions(db: Connection, arrivals: Sequence[Arrival]) -> None:
    """Erase here what was erased in the shared log. Mostly a forget that came before has done that."""
    known = shared.by_names(db, (arrival.name for arrival in arrivals))
    mine = {event.seq: event for event in log.get(db, [entry.seq for entry in known.values()])}
    for arrival in arrivals:
        if entry := known.get(arrival.name):
            shared.set_dirty(db, entry.seq, _meet(db, mine[entry.seq], arrival))


def is_request(entry: Entry, event: AnyEvent) -> bool:
    """A replay discards facts, so its command waits until it comes back with its number in the shared log."""
    return isinstance(event.body, Command) and not entry.pulled and not entry.early


def _entry(arrival: Arrival, seq: int, pulled: int) -> Entry:
    return Entry(
        seq,
        arrival.name,
        arrival.number,
        arrival.stream,
        arrival.weight,
        arrival.author,
        arrival.early,
        arrival.seen,
        pulled,
    )


def _meet(db: Connection, event: AnyEvent, theirs: Arrival) -> bool:
    """Keep of an event only what both sides have. True if the shared log has more than that."""
    body = sharing.portable(event.body)
    if (text := events.encode(body)) == theirs.body:
        return False
    least = sharing.least(body, theirs.decoded())
    if events.encode(least) != text:
        write.overwrite(db, {event.seq: least})
        shared.add_disorder(db, [theirs.stream], erased=True)
    return events.encode(least) != events.encode(theirs.decoded())  # an earlier format spelled it otherwise


def _overtaken(db: Connection, entries: Sequence[Entry]) -> Iterator[str]:
    """The streams in which an event now counts before one that it clashes with, and that ingest reads first."""
    if not entries:
        return
    later = shared.first_unsent(db, max(entry.seq for entry in entries))
    if not later and [entry.seq for entry in entries] == sorted(entry.seq for entry in entries):
        return
    circles = shared.circles(db)
    first: dict[str, dict[int, int]] = defaultdict(dict)  # by stream and weight, of those that count later
    for stream, weight, seq in later:
        first[stream][weight] = seq
    for entry in reversed(entries):
        rivals = (
            list(first) if entry.stream == COMMON else [COMMON, *circles.get(entry.stream, [entry.stream])]
        )
        for stream in rivals:
            if any(
                seq < entry.seq and weight + entry.weight >= BARRIER for weight, seq in first[stream].items()
            ):
                yield entry.stream or stream
        first[entry.stream][entry.weight] = min(entry.seq, first[entry.stream].get(entry.weight, entry.seq))


def _yield_details(db: Connection, ours: Sequence[AnyEvent], theirs: Sequence[Arrival], skew: float) -> None:
    """An unsent amendment will count last, so it gives up what another machine has changed since it was made."""
    latest: dict[tuple[str, str], float] = {}
    for arrival in theirs:
        if isinstance(body := arrival.decoded(), Amend):
            for detail in body.details.keys() & INHERITED:
                latest[body.id, detail] = max(arrival.made, latest.get((body.id, detail), 0))
    for event in ours:
        if isinstance(body := event.body, Amend):
            rest = {
                detail: value
                for detail, value in body.details.items()
                if latest.get((body.id, detail), 0) <= event.logged + skew
            }
            if rest != body.details:
                write.overwrite(db, {event.seq: Amend(body.id, rest)})


def _yield_wordings(db: Connection, ours: Sequence[AnyEvent], theirs: Sequence[Arrival], skew: float) -> None:
    """A correction has its fact's time. An unsent one that a later one beats is put an instant before that."""
    firsts: dict[str, str] = {}  # for each correction, the wording that both machines began with
    latest: dict[str, float] = {}

    def first_wording(body: Body) -> str | None:
        for target, how in body.replaces if isinstance(body, Remember) else ():
            if how == "edit" and isinstance(body, Remember):
                return firsts.setdefault(body.id, firsts.get(target, target))
        return None

    for arrival in theirs:
        if first := first_wording(arrival.decoded()):
            latest[first] = max(arrival.made, latest.get(first, 0))
    for event in ours:
        if latest.get(first_wording(event.body) or "", 0) > event.logged + skew:
            write.set_time(db, event.seq, event.at - _INSTANT_S)
