"""Taking what was pulled into the outbox. Each function runs inside one of its transactions."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memflow.records import events, sharing
from memflow.records.bodies import Amend, Body, Command, Erased, Link, Remember
from memflow.records.changes import INHERITED
from memflow.records.events import AnyEvent, Event
from memflow.records.removals import EraseCopy, Trash
from memflow.records.sharing import BARRIER, COMMON
from memflow.store.outbox import log, shared, write
from memflow.store.outbox.shared import OLDER, PULLED, RECLAIMED, Envelope, Membership
from memflow.store.sqlite import Connection

_AT_ONCE = 200
_INSTANT_S = 1e-5


class Arrival(NamedTuple):
    """An event of the shared log, with its `Envelope`. Its body stays encoded until it is needed."""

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

    def columns(self) -> tuple[object, ...]:
        return self.version, self.kind, *self.scope, self.session, self.at, self.key, self.body

    def envelope(self, seq: int, pulled: int) -> Envelope:
        sent = self.name, self.number, self.stream, self.weight, self.author, self.early, self.seen
        return Envelope(seq, *sent, pulled)


def enlist(db: Connection, member: Membership, machine: str) -> Membership:
    """Give an envelope to each new event of this log that is to be sent."""
    identity, done = log.identity(db), member.enlisted
    while found := log.after(db, done, _AT_ONCE):
        for event in found:
            if _is_sent(event, member):
                envelope = Envelope.of(event, sharing.name(event, identity), machine)
                shared.add(db, envelope._replace(early=event.seq <= member.joined_seq))
        done = found[-1].seq
    return member._replace(enlisted=done)


def _is_sent(event: AnyEvent, member: Membership) -> bool:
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
    """At a rejoin. What was erased after the leave was meant for this home, so elsewhere it only goes to the trash."""
    if not (forgets := erased_copies(db, space)):
        return
    shared.reclaim(db)
    write.overwrite(db, {event.seq: Erased() for event in forgets})
    for event in forgets:
        write.insert(db, [events.make(event.scope, Trash(events.new_id("bin"), "copy", ids=event.body.ids))])
    shared.add_disorder(db, {event.scope.user for event in forgets})


def take(db: Connection, member: Membership, arrivals: Sequence[Arrival], skew: float) -> Membership:
    """Append the events that are new, and number those that this log has. All of it must be enlisted."""
    known, head = _known(db, arrivals), log.head(db)
    envelopes, new, changed = [], [], set()
    for arrival in arrivals:
        before, mine = known.get(arrival.name, (None, None))
        if before and mine and _awaits_its_number(before, mine):
            write.overwrite(db, {before.seq: Erased()})
            before = None
        if not (before and mine):
            new.append(arrival)
            pulled = OLDER if arrival.number <= member.joined_number else PULLED
            envelopes.append(arrival.envelope(head + len(new), pulled))
            continue
        envelope = arrival.envelope(before.seq, before.pulled)
        if before.dirty == RECLAIMED:
            write.overwrite(db, {before.seq: arrival.decoded()})
            changed.add(arrival.stream)
        else:
            envelope = envelope._replace(dirty=_reconcile(db, mine, arrival))
            if (before.author, before.early, mine.at) != (arrival.author, arrival.early, arrival.at):
                write.set_time(db, before.seq, arrival.at)  # two homes sent it, and the other was first
                changed.add(arrival.stream)
        envelopes.append(envelope)
    write.insert_encoded(db, map(Arrival.columns, new))
    shared.put(db, envelopes)
    shared.add_disorder(db, changed | set(_out_of_order(db, envelopes)))
    theirs = [arrival for arrival in new if arrival.kind in ("amend", "remember") and not arrival.early]
    if theirs and (ours := log.get(db, shared.unsent_changes(db))):
        _drop_outdated_details(db, ours, theirs, skew)
        _backdate_outdated_corrections(db, ours, theirs, skew)
    return member._replace(enlisted=head + len(new))


def take_revisions(db: Connection, arrivals: Sequence[Arrival]) -> None:
    """Erase here what was erased in the shared log. Mostly a forget that came before has done that."""
    known = _known(db, arrivals)
    for arrival in arrivals:
        if arrival.name in known:
            _, mine = known[arrival.name]
            shared.set_dirty(db, mine.seq, _reconcile(db, mine, arrival))


def _known(db: Connection, arrivals: Sequence[Arrival]) -> dict[str, tuple[Envelope, AnyEvent]]:
    """Those that this log has already, by name."""
    found = shared.by_names(db, (arrival.name for arrival in arrivals))
    return {found[event.seq].name: (found[event.seq], event) for event in log.get(db, found)}


def _awaits_its_number(envelope: Envelope, event: AnyEvent) -> bool:
    """A replay discards facts, so its command counts only once it comes back from the shared log."""
    return isinstance(event.body, Command) and not envelope.pulled and not envelope.early


def _reconcile(db: Connection, event: AnyEvent, theirs: Arrival) -> bool:
    """Erase here what the shared log has erased of an event. True if that log still has text which is erased here."""
    body = sharing.portable(event.body)
    if (text := events.encode(body)) == theirs.body:
        return False
    left = sharing.most_erased(body, theirs.decoded())
    if events.encode(left) != text:
        write.overwrite(db, {event.seq: left})
        shared.add_disorder(db, [theirs.stream], erased=True)
    return events.encode(left) != events.encode(theirs.decoded())  # an earlier format spelled it otherwise


def _out_of_order(db: Connection, envelopes: Sequence[Envelope]) -> Iterator[str]:
    """The streams in which two events clash, and this log has them in another order than the shared one."""
    if not envelopes:
        return
    later = shared.first_unsent(db, max(envelope.seq for envelope in envelopes))
    if not later and [envelope.seq for envelope in envelopes] == sorted(
        envelope.seq for envelope in envelopes
    ):
        return
    linked = shared.linked_identities(db)
    first: dict[str, dict[int, int]] = defaultdict(dict)  # by stream and weight, of those that count later
    for stream, weight, seq in later:
        first[stream][weight] = seq
    for envelope in reversed(envelopes):
        rivals = (
            list(first)
            if envelope.stream == COMMON
            else [COMMON, *linked.get(envelope.stream, [envelope.stream])]
        )
        for stream in rivals:
            if any(
                seq < envelope.seq and weight + envelope.weight >= BARRIER
                for weight, seq in first[stream].items()
            ):
                yield envelope.stream or stream
        first[envelope.stream][envelope.weight] = min(
            envelope.seq, first[envelope.stream].get(envelope.weight, envelope.seq)
        )


def _drop_outdated_details(
    db: Connection, ours: Sequence[AnyEvent], theirs: Sequence[Arrival], skew: float
) -> None:
    """An unsent amendment is applied last, so it drops the fields that another machine has changed more recently."""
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


def _backdate_outdated_corrections(
    db: Connection, ours: Sequence[AnyEvent], theirs: Sequence[Arrival], skew: float
) -> None:
    """Corrections share their fact's time. An unsent one is moved back an instant if a more recent one has arrived."""
    firsts: dict[str, str] = {}  # for each correction, the wording that both machines began with
    latest: dict[str, float] = {}

    def first_wording(body: Body) -> str | None:
        if isinstance(body, Remember):
            for target, how in body.replaces:
                if how == "edit":
                    return firsts.setdefault(body.id, firsts.get(target, target))
        return None

    for arrival in theirs:
        if first := first_wording(arrival.decoded()):
            latest[first] = max(arrival.made, latest.get(first, 0))
    for event in ours:
        if latest.get(first_wording(event.body) or "", 0) > event.logged + skew:
            write.set_time(db, event.seq, event.at - _INSTANT_S)
