"""The events on which ingest raised. They stay in the log, and `memflow retry` applies them again."""

from __future__ import annotations

from memflow.records.events import AnyEvent
from memflow.store.outbox import log
from memflow.store.sqlite import Connection


def add(db: Connection, event: AnyEvent, error: str) -> None:
    db.execute("INSERT OR REPLACE INTO aside VALUES (?, ?, ?)", (event.seq, event.kind, error))


def remove(db: Connection, seq: int) -> None:
    db.execute("DELETE FROM aside WHERE seq = ?", (seq,))


def events(db: Connection, outbox: Connection | None) -> list[AnyEvent]:
    seqs = [seq for (seq,) in db.execute("SELECT seq FROM aside")]
    return log.get(outbox, seqs) if outbox and seqs else []


def listed(db: Connection) -> list[dict[str, object]]:
    rows = db.execute("SELECT seq, kind, error FROM aside ORDER BY seq")
    return [{"event": seq, "kind": kind, "error": error} for seq, kind, error in rows]
