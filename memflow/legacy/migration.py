"""From format 1 to format 2: the facts that only memory.db held go into the log.

Every fact and episode is appended as it stands, and the older events that made or changed one are erased.
That is one transaction of the outbox, so a kill leaves either all of it or none.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from memflow.records import events
from memflow.records.bodies import Done, Erased, Restore
from memflow.records.changes import event_of
from memflow.records.events import AnyEvent
from memflow.records.removals import Erase
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store import sqlite
from memflow.store.memory import derived, erasure, generations, history, memories, trash
from memflow.store.outbox import log, write
from memflow.store.outbox.write import Outbox
from memflow.store.queue import jobs, state
from memflow.store.sqlite import Connection

_KEY = "format:2"  # of the last event, and the start of the others'
_AT_ONCE = 1_000


def is_due(reader: Connection) -> bool:
    return log.first_version(reader) == 1 and not log.has_key(reader, _KEY)


def migrate(db: Connection, reader: Connection, outbox: Outbox) -> None:
    """Does nothing unless memory.db has reached the end of the log."""
    keyed = (event._replace(key=event.key or f"{_KEY}:{n}") for n, event in enumerate(_events(db, reader)))

    def replace_events(writer: Connection) -> None:
        if log.head(writer) == state.position(db).seq:
            write.overwrite(writer, dict.fromkeys(log.about_facts(writer), Erased()))
            write.insert(writer, keyed)

    with sqlite.transaction(db, commit=False):  # what is in the trash goes into the log too
        trash.take_out(db, trash.in_scopes(db, memories.scopes(db)))
        outbox.change(replace_events)


def _events(db: Connection, reader: Connection) -> Iterator[AnyEvent]:
    scopes = memories.scopes(db)
    for place, group in groupby(erasure.tombstones(db), key=lambda row: row[0]):
        (forget,) = log.get(reader, [place])
        yield events.make(forget.scope, Erase(hashes=[key for _, key in group], decided=place))
    replaying: list[tuple[str, int, int]] = []
    for rows in memories.everything(db, _AT_ONCE):
        turns = [row for row in rows if row.kind == "turn"]
        replaying += ((turn.id, *span) for turn in turns for span in jobs.spans(db, "replay", turn.num))
        yield from _finished_jobs(db, turns, scopes)
        for row in rows:
            if row.kind != "turn":
                aliases = sorted({origin.name for origin in derived.origins(db, [row.id])} - {row.id})
                event = event_of(row, scopes[row.scope], memories.sources_of(db, [row.id]))
                yield event._replace(body=event.body._replace(repeats=row.repeats, aliases=aliases))
    restore = Restore(history.everything(db), generations.differences(db), replaying, state.get(db, "replay"))
    yield events.make(Scope(), restore)._replace(key=_KEY)


def _finished_jobs(db: Connection, turns: list[Memory], scopes: dict[int, Scope]) -> Iterator[AnyEvent]:
    """So that a rebuild neither extracts nor condenses these messages again."""
    done: dict[tuple[int, str, str], list[tuple[str, int, int]]] = defaultdict(list)
    for turn in turns:
        waiting = [bound for span in jobs.spans(db, "extract", turn.num) for bound in span]
        bounds = [0, *waiting, len(turn.content)]
        for start, stop in zip(bounds[::2], bounds[1::2], strict=True):
            if start < stop and turn.origin != "unextracted":
                done[turn.scope, turn.session, "extract"].append((turn.id, start, stop))
        if turn.mark:
            done[turn.scope, turn.session, "condense"].append((turn.id, 0, 0))
    for (scope, session, task), parts in done.items():
        yield events.make(scopes[scope], Done(task, parts), session)
    for turn in turns:
        for start, stop, error in jobs.given_up(db, "extract", turn.num):
            yield events.make(
                scopes[turn.scope], Done("extract", [(turn.id, start, stop)], error), turn.session
            )
