"""What ingest does with the events of legacy/events.py."""

from __future__ import annotations

from memflow.legacy.events import Restore, Wipe
from memflow.records.scope import Scope
from memflow.store.memory import generations, memories, rejections
from memflow.store.memory.view import View
from memflow.store.outbox.shared import OLDER, Envelope
from memflow.store.queue import jobs, state
from memflow.store.sqlite import Connection


def listed(db: Connection, wipe: Wipe, scope: Scope, envelope: Envelope | None) -> Wipe:
    """The wipe with the ids that it takes: all of its user's rows."""
    scopes = memories.scopes(db, View(db, scope).identities)
    if envelope and (envelope.early or envelope.pulled == OLDER):
        # It predates the join of two homes, and must spare the other's rows. Its own have no text left.
        return wipe._replace(ids=memories.textless(db, scopes))
    claims = [claim.id for claim in rejections.in_scopes(db, scopes)]
    return wipe._replace(ids=[*claims, *memories.seqs(db, scopes)])


def restore_replay(db: Connection, restore: Restore) -> None:
    """The memory.db that was migrated has all this already. A rebuilt one has not."""
    if not restore.replay or generations.phase(db) != "none":
        return
    state.put(db, "replay", restore.replay)
    generations.add_differences(db, restore.differences)
    nums = {row.id: row.num for row in memories.by_ids(db, (id for id, _, _ in restore.replaying))}
    for id, start, stop in restore.replaying:
        if id in nums:
            jobs.add(db, "replay", nums[id], jobs.BULK, (start, stop))
