"""What a forget covers in events that its plan did not see: another machine's, or any since its preview."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from memflow.forgetting.plan import Plan, of_parts, undoing
from memflow.records.bodies import Remember
from memflow.records.changes import changes_of
from memflow.records.events import AnyEvent, Event
from memflow.records.removals import Forget, ForgetSession, ForgetUser, Trash
from memflow.records.rows import Memory, Source
from memflow.store.memory.view import View
from memflow.text.identifiers import identifier_digest, identifiers


def swept(
    view: View, event: Event[Forget | Trash], unseen: Sequence[AnyEvent], notes: bool
) -> Iterator[Plan]:
    """A plan for each row. It needs no text of what was forgotten. With `notes`, this home's count as unseen."""
    body, changes = event.body, [change for other in unseen for change in changes_of(other)]
    rows = view.by_ids({change.id for change in changes if isinstance(change, Memory)})
    rows += [note for note in view.notes() if note.seq < event.seq] if notes else []
    if isinstance(body, ForgetUser):
        seqs = {other.seq for other in unseen}
        yield from (Plan(view, [row]) for row in (*rows, *(one for one in view.claims() if one.seq in seqs)))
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
        quotes = [(one.start, one.stop) for one in sources if one.turn == row.id and one.memory in ids]
        if any(stop for _, stop in quotes) and body.hashes:  # the fact was said again here
            plan.take(row, quotes)
        if digests:
            plan.take_where(
                row, lambda text: not digests.isdisjoint(map(identifier_digest, identifiers(text)))
            )
        if plan.rows:
            plan.roots = [row]
            yield plan.finish()
