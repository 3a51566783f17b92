"""What Hermes deleted from its state.db, found by comparing each session with how it stood at the last check.

Hermes never gives a message's id out twice. So a row was deleted only if the file is the same one, has counted past
that id, and has no row with it. A file that was replaced or restored fails one of the three.
"""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from memflow.home.paths import Home, identity
from memflow.store import sqlite
from memflow.store.imports import hermes_undone
from memflow.store.imports.foreign import Foreign
from memflow.store.sqlite import Connection

_YOUNG_S = 24 * 3600  # Hermes counts a session's age for pruning in days
_SCHEMA = """CREATE TABLE IF NOT EXISTS marks (
    path TEXT, session TEXT, seen REAL, mark TEXT, PRIMARY KEY (path, session)) WITHOUT ROWID"""


class Watermark(NamedTuple):
    """How far one session had got at one check. It holds no text."""

    file: int  # the identity of state.db
    last: int  # the id of the session's newest message
    started: float
    ended: bool
    source: str
    parent: str  # what it was branched or compressed from, which Hermes drops when that is deleted
    seen: float  # when it was checked
    since: float = 0.0  # when the file was last found replaced: it need not hold what was said before
    holds: tuple[str, ...] = ()  # deleted sessions of whose turns it has copies


class Changes(NamedTuple):
    """`rewritten` and `deleted` have each session's earlier mark. In `marks`, None drops one."""

    marks: dict[str, Watermark | None]
    rewritten: dict[str, Watermark]
    deleted: dict[str, Watermark]


def changes(home: Home, path: Path, only: str | None = None) -> Changes:
    """Since the last `save`, for one session or for all."""
    known, found = load(home, path, only), Changes({}, {}, {})
    with hermes_undone.opened(path) as db:
        if not Foreign(db).columns("sqlite_sequence"):
            return found
        db.execute("BEGIN")
        current = _marks(db, path, only)
        for session in known.keys() | current.keys():
            old, new = known.get(session), current.get(session)
            if old and new:
                new = new._replace(parent=new.parent or old.parent, since=old.since, holds=old.holds)
                if new._replace(seen=old.seen) == old and only is None:
                    continue
            if old and not _is_same_file(db, path, session, old):
                new = new and new._replace(since=new.seen)
            elif old and _session_of(db, old.last) is None:
                if db.execute("SELECT 1 FROM sessions WHERE id = ?", (session,)).fetchone():
                    found.rewritten[session] = old
                elif not _may_be_pruned(db, old):
                    found.deleted[session] = old
            found.marks[session] = new
    return found


def is_intact(home: Home, path: Path, session: str) -> bool:
    """Whether the session still has its newest message of the last check. Quicker than `changes`."""
    if not (mark := load(home, path, session).get(session)):
        return True
    with hermes_undone.opened(path) as db:
        return _session_of(db, mark.last) == session


def any_gone(home: Home, path: Path) -> bool:
    """Whether a session that has a mark is no longer there. Quicker than `changes` for all."""
    with _marks_db(home) as marks:
        marked = set(marks.execute("SELECT session FROM marks WHERE path = ?", (str(path),)))
    with hermes_undone.opened(path) as db:
        return bool(marked and marked - set(db.execute("SELECT id FROM sessions")))


def _marks(db: Connection, path: Path, only: str | None) -> dict[str, Watermark]:
    seen, file = time.time(), identity(path) or 0
    query = f"""SELECT id, (SELECT max(id) FROM messages WHERE session_id = sessions.id),
        started_at, ended_at, source, parent_session_id FROM sessions {"" if only is None else "WHERE id = ?"}"""
    rows = db.execute(query, () if only is None else (only,))
    return {
        session: Watermark(file, last, started, ended is not None, source, parent or "", seen)
        for session, last, started, ended, source, parent in rows
        if last
    }


def _session_of(db: Connection, message: int) -> str | None:
    row = db.execute("SELECT session_id FROM messages WHERE id = ?", (message,)).fetchone()
    return row[0] if row else None


def _is_same_file(db: Connection, path: Path, session: str, old: Watermark) -> bool:
    (counted,) = db.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'messages'").fetchone()
    is_reused = _session_of(db, old.last) not in (None, session)
    return identity(path) == old.file and (counted or 0) >= old.last and not is_reused


def _may_be_pruned(db: Connection, gone: Watermark) -> bool:
    """Pruning deletes just as a person does. But it takes only sessions that have ended, and all past some age."""
    foreign = Foreign(db)
    is_young = time.time() - gone.started < _YOUNG_S
    runs = foreign.rows("state_meta", ["value"], key="last_auto_prune")
    was_auto_pruned = any(float(run["value"]) >= gone.seen for run in runs)
    if not gone.ended and (is_young or not was_auto_pruned):  # an old one may have ended since the last check
        return False
    exempt = [name for name in ("archived", "pinned") if name in foreign.columns("sessions")]
    prunable = " AND ".join(["ended_at IS NOT NULL", *(f"NOT ifnull({name}, 0)" for name in exempt)])
    if is_young:  # only a pruning that spared nothing would have reached it
        return not db.execute(f"SELECT 1 FROM sessions WHERE {prunable}").fetchone()
    older = f"SELECT 1 FROM sessions WHERE {prunable} AND source = ? AND ended_at <= ?"
    return not db.execute(older, (gone.source, gone.started)).fetchone()


def load(home: Home, path: Path, only: str | None = None) -> dict[str, Watermark]:
    where, values = ("", ()) if only is None else ("AND session = ?", (only,))
    with _marks_db(home) as db:
        rows = db.execute(f"SELECT session, mark FROM marks WHERE path = ? {where}", (str(path), *values))
        return {session: Watermark(*json.loads(mark)) for session, mark in rows}


def save(home: Home, path: Path, marks: Mapping[str, Watermark | None]) -> None:
    """The worker and the chats all check, and the latest check stands."""
    if not marks:
        return
    upsert = """INSERT INTO marks VALUES (?, ?, ?, ?) ON CONFLICT (path, session)
        DO UPDATE SET seen = excluded.seen, mark = excluded.mark WHERE excluded.seen >= seen"""
    with _marks_db(home) as db, sqlite.transaction(db):
        for session, mark in marks.items():
            if mark:
                db.execute(upsert, (str(path), session, mark.seen, json.dumps(mark)))
            else:
                db.execute("DELETE FROM marks WHERE path = ? AND session = ?", (str(path), session))


@contextmanager
def _marks_db(home: Home) -> Iterator[Connection]:
    """No backup holds it. Without it nothing counts as deleted, so a damaged one is begun again."""
    path = home.runtime / "hermes-sessions.db"
    if not path.exists():
        home.create()
        path.touch(mode=0o600)
    with sqlite.translated(path):
        try:
            with closing(sqlite3.connect(path, timeout=1.0, isolation_level=None)) as db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute(_SCHEMA)
                yield db
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                sqlite.remove(path)
            raise
