"""Carrying out a forget in the outbox and memory.db, and purging what SQLite would leave behind."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from memflow.records.bodies import Amend, Body, Erased, Message, Note, Remember, Turn
from memflow.records.digests import after_erasure
from memflow.records.events import AnyEvent, note_id
from memflow.records.fact import fields_of, without_phrases
from memflow.records.removals import Removal, Spans
from memflow.records.rows import Memory
from memflow.store import sqlite
from memflow.store.keywords import indexing
from memflow.store.memory import aside, derived, history, memories, rejections
from memflow.store.outbox import log
from memflow.store.outbox.editor import LogEditor
from memflow.store.queue import jobs, state
from memflow.store.sqlite import LIST, Connection, listed
from memflow.text.spans import ERASED, erase, is_blank

# All that an erased fact's events keep beside its id: what a rebuild needs. Any other field is blanked.
KEPT = {
    "kind",
    "origin",
    "exact",
    "detailed",
    "sources",
    "replaces",
    "inherits",
    "aliases",
    "basis",
    "closed",
}
KEPT |= {"importance", "kept", "pinned", "expires", "retired", "uses", "repeats", "touched", "shelf", "mark"}


class Eraser:
    """An erased event keeps its ids and offsets, so that a rebuild goes through the same steps with no text."""

    def __init__(self, db: Connection, editor: LogEditor) -> None:
        self._db, self._editor = db, editor

    def erase(self, removal: Removal, seq: int) -> list[str]:
        """Erase text and leave tombstones, for the forget at `seq`. Gives the facts to settle."""
        db, ids, spans = self._db, set(removal.ids), removal.spans
        gone, partly = memories.by_ids(db, ids), memories.by_ids(db, spans.keys() - ids)
        for row in memories.by_ids(db, removal.phrases):
            digests = removal.phrases[row.id]
            held = [origin.seq for origin in derived.origins(db, [row.id])]
            self._editor.rewrite(held, partial(_without_phrases, digests=digests))
            memories.update(db, row, row.without(digests))
        turns = [row for row in (*gone, *partly) if row.kind == "turn"]
        query = f"SELECT seq FROM copies WHERE turn IN {LIST}"
        copies = {copy for (copy,) in db.execute(query, (listed(row.id for row in turns),))}
        self._editor.rewrite(
            copies | {row.seq for row in turns}, lambda event: _without(event.body, ids, spans)
        )
        self._editor.rewrite(rejections.delete(db, ids, [row.id for row in turns]), lambda event: Erased())
        names = (origin.name for origin in derived.origins(db, ids))
        keys = {*removal.hashes, *ids, *names, *(f"erased:{turn.id}" for turn in turns)}
        query = "INSERT INTO tombstones VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET seq = max(seq, ?2)"
        db.executemany(query, ((key, seq) for key in keys))
        for turn in partly:
            left = erase(turn.content, spans[turn.id])
            digest = after_erasure(turn.role, turn.hash, turn.content, left)
            memories.update(db, turn, turn._replace(content=left, hash=digest))
        self._blank(ids)
        self._erase_without_rows(ids, spans)
        unsettled = []
        for row in gone:
            if row.kind == "turn":
                omit(db, row.hash, memories.scope_of(db, row.scope).user, row.session)
            elif row.kind == "fact":
                unsettled += history.bridge(db, row.id)
            derived.delete(db, row)
        if ids or spans or removal.phrases:
            state.put(db, "purge", time.time())
        return unsettled

    def _erase_without_rows(self, ids: Collection[str], spans: Spans) -> None:
        """Scratchpad notes and the events that ingest set aside have no rows."""

        def rest(event: AnyEvent) -> Body:
            match body := event.body:
                case Note():
                    text = "" if note_id(event) in ids else erase(body.text, spans.get(note_id(event), ()))
                    return body if text == body.text else Erased() if is_blank(text) else Note(text)
                case Remember() | Amend() if body.id in ids:
                    return _textless(body, body.id)
            return _without(body, ids, spans)

        reader = self._editor.reader
        notes = log.notes(reader) if any(id.startswith("n") for id in (*ids, *spans)) else []
        self._editor.rewrite([event.seq for event in (*notes, *aside.events(self._db, reader))], rest)

    def drop(self, facts: Sequence[Memory]) -> None:
        """Delete facts that a replay discards. Their events are erased too, as no later forget could find them."""
        self._blank([fact.id for fact in facts])
        for fact in facts:
            derived.delete(self._db, fact)

    def discard(self, event: AnyEvent) -> None:
        """Erase an event that arrived after the forget of what it holds."""
        self._editor.rewrite([event.seq], lambda _: Erased())
        state.put(self._db, "purge", time.time())

    def take_as_copy(self, turn: Memory, event: AnyEvent) -> bool:
        """Whether another event stored this message first. If so, this copy is erased whenever that one is."""
        db, stored = self._db, memories.by_ids(self._db, [turn.id])
        if not stored and not memories.forgotten_at(db, [turn.id]):
            return False
        db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?)", (turn.id, event.seq))
        spans = {row.id: [run.span() for run in re.finditer(f"{ERASED}+", row.content)] for row in stored}
        if turn.content and (not stored or spans[turn.id]):
            self._editor.rewrite(
                [event.seq], lambda copy: _without(copy.body, {turn.id} - spans.keys(), spans)
            )
            state.put(db, "purge", time.time())
        return True

    def _blank(self, ids: Collection[str]) -> None:
        owners = {origin.seq: origin.memory for origin in derived.origins(self._db, ids)}
        self._editor.rewrite(owners, lambda event: _textless(event.body, owners[event.seq]))


def _without(body: Body, ids: Collection[str], spans: Spans) -> Body:
    def rest(message: Message) -> Message:
        if message.id in ids:
            return Message(message.digest, message.id, message.role)
        if message.id not in spans:
            return message
        left = erase(message.text, spans[message.id])
        return message._replace(
            text=left, digest=after_erasure(message.role, message.digest, message.text, left)
        )

    if not isinstance(body, Turn):
        return body
    messages = list(map(rest, body.messages))
    return body._replace(
        messages=messages, project=body.project if any(message.text for message in messages) else None
    )


def _without_phrases(event: AnyEvent, digests: Collection[str]) -> Body:
    match body := event.body:
        case Amend():
            return Amend(body.id, body.details | without_phrases(body.details, digests))
        case Remember():
            return body._replace(**without_phrases(fields_of(body), digests))
    return body


def _textless(body: Body, id: str) -> Body:
    """`id` is the fact's own, where the event only repeated it."""
    if isinstance(body, Amend):
        return Amend(id, {name: value for name, value in body.details.items() if name in KEPT})
    if isinstance(body, Remember):
        return Remember(id)._replace(**{name: getattr(body, name) for name in body._fields if name in KEPT})
    return body


def omit(db: Connection, digest: str, user: str, session: str) -> None:
    db.execute("INSERT INTO omitted VALUES (?, ?, ?)", (digest, user, session))


def tombstones(db: Connection) -> Iterable[tuple[int, str]]:
    """(the forget's seq, key), oldest first."""
    return db.execute("SELECT seq, key FROM tombstones ORDER BY seq, key")


def purge(db: Connection) -> None:
    """Rewrite memory.db. secure_delete misses the copies that SQLite leaves when it moves rows."""
    with sqlite.transaction(db):
        indexing.purge(db)
    db.execute("VACUUM")


def stale_vectors(db: Connection) -> list[str]:
    return [id for (id,) in db.execute("SELECT id FROM stale_vectors LIMIT 5000")]


def vectors_deleted(db: Connection, ids: Collection[str]) -> None:
    """A row that is still there was changed, and needs its vectors again."""
    db.execute(f"DELETE FROM stale_vectors WHERE id IN {LIST}", (listed(ids),))
    for row in memories.by_ids(db, ids):
        jobs.add(db, "embed", row.num, jobs.FOREGROUND)
