"""Carrying out a forget in the outbox and memory.db, and purging what SQLite would leave behind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from memflow import forgetting
from memflow.events import Body, Event
from memflow.rows import LIVE, MIRRORED, SHELVED, STAGED, Memory
from memflow.scope import EVERYWHERE
from memflow.store import history, jobs, keywords, log, memories, sqlite, state
from memflow.store.outbox import Outbox
from memflow.store.sqlite import LIST, Connection, listed
from memflow.store.view import View
from memflow.text import erase, is_blank

Spans = Mapping[str, Sequence[Sequence[int]]]


class Eraser:
    """Rewrites the outbox before memory.db commits, so that a crash between the two only repeats the work."""

    def __init__(self, db: Connection, reader: Connection, outbox: Outbox) -> None:
        self.db, self.reader, self.outbox = db, reader, outbox

    def forget(self, event: Event) -> None:
        body = event.body
        view = View(self.db, event.scope, shelves=(LIVE, STAGED, SHELVED))
        if body.get("wipe") == "user":
            where = f"scope IN {LIST} LIMIT 2000"
            scopes = listed(memories.scopes(self.db, view.identities))
            while rows := memories.select(self.db, where, scopes):
                self._erase(event, rows, {}, [row.hash for row in rows if row.origin in MIRRORED])
        # The caller planned on what it saw. Facts may have been extracted since, so plan again.
        roots = view.admit(filter(None, (memories.get(self.db, id) for id in body.get("roots", ()))))
        if body.get("wipe") == "session":
            roots = forgetting.session_roots(view, event.session)
        plans = [body, forgetting.Plan(view, roots, only_spare=body.get("spared", ())).body()]
        if shared := [root for root in roots if view.scopes[root.scope].workspace == EVERYWHERE]:
            others = {scope.workspace for scope in memories.scopes(self.db, view.identities).values()}
            for workspace in others - {event.scope.workspace, EVERYWHERE}:
                there = View(self.db, event.scope._replace(workspace=workspace), shelves=view.shelves)
                plans.append(forgetting.Plan(there, shared).body())
        spans: dict[str, list[Sequence[int]]] = defaultdict(list)
        for id, found in (item for plan in plans for item in plan.get("spans", {}).items()):
            spans[id] += found
        ids = {id for plan in plans for id in plan.get("ids", ())}
        keys = [*ids, *(hash for plan in plans for hash in plan.get("hashes", ()))]
        self._erase(event, memories.by_ids(self.db, ids), spans, keys)

    def discard(self, event: Event) -> None:
        """Erase an event that arrived after the forget of what it holds."""
        body = (
            _without(event.body, {said.get("id") for said in event.body["messages"]}, {})
            if event.kind == "turn"
            else {}
        )
        self.outbox.rewrite({event.seq: body})
        for said in body.get("messages", ()):
            omit(self.db, said["digest"], event.scope.user, event.session)
        state.put(self.db, "purge", event.seq)

    def _erase(self, event: Event, gone: list[Memory], spans: Spans, keys: Collection[str]) -> None:
        db = self.db
        ids = {row.id for row in gone}
        partly = memories.by_ids(db, spans.keys() - ids)
        gone += [turn for turn in partly if is_blank(erase(turn.content, spans[turn.id]))]
        ids = {row.id for row in gone}
        turns = [row for row in (*gone, *partly) if row.kind == "turn"]
        held = db.execute(f"SELECT seq, name FROM origins WHERE memory IN {LIST}", (listed(ids),)).fetchall()
        bodies = {
            one.seq: _without(one.body, ids, spans)
            for one in log.get(self.reader, {row.seq for row in turns})
        }
        self.outbox.rewrite(bodies | {seq: {} for seq, _ in held})

        marks = {*keys, *ids, *(name for _, name in held), *(f"erased:{turn.id}" for turn in turns)}
        db.executemany("INSERT OR REPLACE INTO tombstones VALUES (?, ?)", ((key, event.seq) for key in marks))
        for turn in partly:
            if turn.id not in ids:
                memories.update(db, turn, turn._replace(content=erase(turn.content, spans[turn.id])))
        unsettled = [id for row in gone for id in self._delete(row, event)]
        history.settle(db, unsettled)
        state.put(db, "purge", event.seq)

    def _delete(self, row: Memory, event: Event) -> list[str]:
        db = self.db
        if row.kind == "turn":
            omit(db, row.hash, memories.scope_of(db, row.scope).user, row.session)
        elif row.kind == "episode" and row.id not in event.body.get("roots", ()):
            drawn_on = "SELECT turn FROM sources WHERE memory = ?"  # what is left of them is condensed anew
            db.execute(f"UPDATE memories SET mark = 0 WHERE id IN ({drawn_on})", (row.id,))
        neighbours = history.bridge(db, row.id) if row.kind == "fact" else []
        memories.delete(db, row)
        return neighbours


def _without(turn: Body, ids: Collection[object], spans: Spans) -> Body:
    def rest(said: Body) -> Body:
        if "text" not in said or said["id"] in ids:
            return {"digest": said["digest"]}
        return said | {"text": erase(said["text"], spans.get(said["id"], ()))}

    return turn | {"messages": [rest(said) for said in turn["messages"]]}


def omit(db: Connection, digest: str, user: str, session: str) -> None:
    db.execute("INSERT INTO omitted VALUES (?, ?, ?)", (digest, user, session))


def purge(db: Connection) -> None:
    """Rewrite memory.db. secure_delete misses the copies that SQLite leaves when it moves rows."""
    with sqlite.transaction(db):
        keywords.purge(db)
    db.execute("VACUUM")


def stale_vectors(db: Connection) -> list[str]:
    return [id for (id,) in db.execute("SELECT id FROM stale_vectors LIMIT 5000")]


def vectors_deleted(db: Connection, ids: Collection[str]) -> None:
    """A row that is still there was changed, and needs its vectors again."""
    db.execute(f"DELETE FROM stale_vectors WHERE id IN {LIST}", (listed(ids),))
    for row in memories.by_ids(db, ids):
        jobs.add(db, "embed", row.num, jobs.LIVE)
