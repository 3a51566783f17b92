"""Working a person's memory out again, when two machines' events clash and were ingested in the wrong order.

Their events are ingested into a scratch database in the shared order, and only the rows that come out
different are changed in memory.db. So no LLM is called, and the other rows keep their vectors.
"""

from __future__ import annotations

import time
from typing import NamedTuple

from memflow.home.config import Settings
from memflow.ingest.apply import Ingest
from memflow.records.sharing import COMMON
from memflow.store import schema, sqlite
from memflow.store.memory import graft
from memflow.store.outbox import shared
from memflow.store.outbox.editor import LogEditor
from memflow.store.queue import state
from memflow.store.sqlite import Connection


class Due(NamedTuple):
    last: int  # the last row of `disorder` that this covers
    position: int
    users: set[str] | None  # None is everyone
    erased: bool


def due(db: Connection, reader: Connection) -> Due | None:
    """It waits for the end of a long pull, so as to be done once."""
    position = state.position(db).seq
    notes = [
        note for note in shared.disorder(reader, state.get(db, "reordered") or 0) if note.seq <= position
    ]
    member = shared.membership(reader) if notes else None
    if not notes or (member and member.behind):
        return None
    linked, streams = shared.linked_identities(reader), {note.stream for note in notes}
    users: set[str] | None = {user for stream in streams for user in linked.get(stream, [stream])}
    if COMMON in streams:
        users = set(member.reach) if member and member.users else None
    return Due(notes[-1].id, position, users, any(note.erased for note in notes))


def work_out(scratch: Connection, editor: LogEditor, settings: Settings, job: Due) -> None:
    schema.upgrade(scratch, schema.MEMORY)
    ingest = Ingest(scratch, editor, settings, indexed=False)
    with sqlite.transaction(scratch):
        for batch in shared.in_order(editor.reader, job.users, job.position):
            ingest.apply_all(batch)


def put_in_place(db: Connection, scratch: Connection, job: Due, has_erased: bool) -> None:
    if graft.graft(db, scratch, job.users) or has_erased or job.erased:
        state.put(db, "purge", time.time())
    state.put(db, "reordered", job.last)
