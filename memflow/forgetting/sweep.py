"""What a forget covers in events that its plan did not see: another machine's, or any since its preview."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from memflow.forgetting.plan import Plan, of_parts, undoing
from memflow.forgetting.preview import trashing
from memflow.records.bodies import Remember, Repeat
from memflow.records.changes import changes_of
from memflow.records.events import AnyEvent, Event
from memflow.records.removals import Erase, Forget, ForgetImported, ForgetSession, ForgetUser, Trash
from memflow.records.rows import Memory, Source
from memflow.store.memory.view import View
from memflow.store.outbox import log, shared
from memflow.store.sqlite import Connection
from memflow.text.identifiers import identifier_digest, identifiers

Sweepable = Event[Forget | Trash]


def due(outbox: Connection, after: int, until: int) -> Iterator[tuple[Sweepable, shared.Envelope | None]]:
    """A removal is swept once for the events before it, and again when a pull brings earlier ones."""
    for event in _sweepable(log.removals(outbox, after)):
        if event.seq <= until and event.body.seen is not None and event.body.seen < event.seq - 1:
            yield event, None
    for envelope in shared.removals_to_sweep(outbox, after, until) if log.is_shared(outbox) else ():
        yield from ((event, envelope) for event in _sweepable(log.get(outbox, [envelope.seq])))


def _sweepable(found: Sequence[AnyEvent]) -> list[Sweepable]:
    """An entry of the trash that names no roots takes only what it lists."""
    entries = [entry for entry in log.only(Trash, found) if entry.body.roots]
    return [*log.only(Forget, found), *entries]


def _unseen(
    view: View, outbox: Connection, event: Sweepable, envelope: shared.Envelope | None
) -> list[AnyEvent]:
    if envelope:
        found = log.get(outbox, shared.unseen_by(outbox, envelope, view.identities))
    elif isinstance(event.body, ForgetImported):
        stated: list[AnyEvent] = [
            *log.of_kind(outbox, Remember, 0),
            *log.of_kind(outbox, Repeat, 0),
        ]
        found = [
            other for other in stated if other.seq < event.seq and not (other.key or "").startswith("import:")
        ]
    else:
        found = log.get(outbox, range((event.body.seen or 0) + 1, event.seq))
    return [other for other in found if other.scope.user in view.identities]


def _was_restored(view: View, outbox: Connection, event: Sweepable) -> bool:
    """Unlike an emptied entry, which has also left the trash, a restored one is swept no further."""
    body = event.body
    if not (isinstance(body, Trash) and view.was_restored(body.name)):
        return False
    return not any(later.body.roots == body.roots for later in log.of_kind(outbox, Erase, event.seq))


def trash_unseen(view: View, event: Sweepable, envelope: shared.Envelope | None) -> Iterator[AnyEvent]:
    """An entry for each row that the removal covers, in that row's own scope."""
    assert view.outbox
    if _was_restored(view, view.outbox, event):
        return
    reason = "undone" if isinstance(event.body, Trash) and event.body.reason == "undone" else "unseen"
    unseen = _unseen(view, view.outbox, event, envelope)
    for plan in _plans(view, event, unseen, with_notes=bool(envelope and envelope.pulled)):
        root = plan.roots[0]
        for new in trashing(
            plan, reason, [envelope.name if envelope else event.seq, root.id], event.body.roots
        ):
            yield new._replace(scope=view.scopes[root.scope]) if isinstance(new.body, Trash) else new


def _plans(view: View, event: Sweepable, unseen: Sequence[AnyEvent], *, with_notes: bool) -> Iterator[Plan]:
    """It needs no text of what was forgotten. No other machine has seen this home's scratchpad notes."""
    body, changes = event.body, [change for other in unseen for change in changes_of(other)]
    rows = view.by_ids({change.id for change in changes if isinstance(change, Memory)})
    rows += [note for note in view.notes() if note.seq < event.seq] if with_notes else []
    if isinstance(body, ForgetUser):
        seqs = {other.seq for other in unseen}
        yield from (
            Plan(view, [row]) for row in (*rows, *(claim for claim in view.claims() if claim.seq in seqs))
        )
        return
    sources = [change for change in changes if isinstance(change, Source) and change.is_provenance]
    ids, digests = set(body.ids), set(body.identifiers)
    covered = {source.memory for source in sources if body.cuts(source)}
    # An entry that a sweep made is later than its forget, and by then the user may have said the fact anew.
    hashes = () if isinstance(body, Trash) and body.reason == "unseen" else body.hashes
    covered |= {row.id for row in rows if row.kind == "fact" and row.hash in hashes}
    if isinstance(body, ForgetSession):
        covered |= {row.id for row in rows if row.session == event.session}
    for other in unseen:
        if isinstance(other.body, Remember):
            corrected = {id for id, how in other.body.replaces if how == "edit"}
            covered |= {other.body.id} if corrected & {*ids, *covered} else set()
    for row in rows:
        if row.id in covered:
            yield of_parts(view, row, ()) if body.hashes or row.kind != "fact" else undoing(view, [row])
            continue
        plan = Plan(view)
        quotes = [
            (source.start, source.stop)
            for source in sources
            if source.turn == row.id and source.memory in ids
        ]
        if any(stop for _, stop in quotes) and body.hashes:  # the fact was said again here
            plan.take(row, quotes)
        if digests:
            plan.take_where(
                row, lambda text: not digests.isdisjoint(map(identifier_digest, identifiers(text)))
            )
        if plan.rows:
            plan.roots = [row]
            yield plan.finish()
