"""Reading, from the state.db of a Hermes that may be running, the sessions in which something was undone."""

from __future__ import annotations

import re
import sqlite3
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from memflow.errors import StoreError
from memflow.records.bodies import Remember
from memflow.records.scope import Scope
from memflow.store import sqlite
from memflow.store.imports.foreign import Fields, Foreign
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.sqlite import Connection

_UNDONE = "active = 0 AND NOT ifnull(compacted, 0)"
_COLUMNS = (
    "id",
    "timestamp",
    "role",
    "content",
    "active",
    "compacted",
    "message_uid",
    "absorbed_message_uids",
)
_QUOTED = re.compile(r"""["']([^"']+)["']""")  # a list of uids is JSON in state.db, and a list in an export


class HermesRow(NamedTuple):
    id: int
    at: float
    role: str
    content: str
    undone: bool
    compacted: bool


def sessions(path: Path, only: str | None = None) -> dict[str, int]:
    """How many rows were undone in each session that has any."""
    with opened(path) as db:
        if not {"session_id", "active", "compacted"} <= Foreign(db).columns("messages"):
            return {}  # a Hermes that deletes what is undone
        where, values = ("", ()) if only is None else ("session_id = ? AND", (only,))
        query = f"SELECT session_id, count(*) FROM messages WHERE {where} {_UNDONE} GROUP BY session_id"
        return dict(db.execute(query, values))


def messages(path: Path, session: str, **equal: object) -> list[HermesRow]:
    """The user's and the assistant's, in order."""
    with opened(path) as db:
        found = Foreign(db).rows("messages", _COLUMNS, "id", session_id=session, **equal)
        rows = [row for row in found if row["role"] in ("user", "assistant")]
    undone, messages = undone_indexes(rows), []
    for index, row in enumerate(rows):
        flags = index in undone, bool(row["compacted"])
        messages.append(HermesRow(row["id"], row["timestamp"] or 0, row["role"], _content(row), *flags))
    return messages


def undone_indexes(rows: Iterable[Fields]) -> set[int]:
    """Which of a session's rows were undone, by their indexes in it.

    A compression flags the originals of the messages that it carries over just as undone rows are flagged. Their
    copies have the same uid, or are joined into a row that lists that uid or holds their text.
    """
    flagged: dict[int, str] = {}
    asked: dict[int, str] = {}
    carried: set[str] = set()
    for index, row in enumerate(rows):
        if row["active"] == 0 and not row["compacted"]:
            flagged[index] = str(row["message_uid"])
            if row["role"] == "user" and _content(row).strip():
                asked[index] = _spaced(row)
            continue
        carried.update(_uids(row))
        if asked and (row["role"] == "user" or _content(row).startswith("[PRIOR CONTEXT")):
            words = _spaced(row)  # the very same words are no sign of a join: they were said again
            for joined in [earlier for earlier, own in asked.items() if own != words and own in words]:
                del flagged[joined], asked[joined]
    return {index for index, uid in flagged.items() if uid not in carried}


def _content(row: Fields) -> str:
    return row["content"] if isinstance(row["content"], str) else ""


def _spaced(row: Fields) -> str:
    return f" {' '.join(_content(row).split())} "


def _uids(row: Fields) -> list[str]:
    absorbed = _QUOTED.findall(str(row.get("absorbed_message_uids") or ""))
    return [str(uid) for uid in (row["message_uid"], *absorbed) if uid]


def scopes_in(db: Connection, outbox: Connection, session: str) -> set[Scope]:
    """In memflow's own stores: the scopes that hold messages of a session."""
    stored = """SELECT user, workspace, chat FROM scopes
        WHERE num IN (SELECT scope FROM memories WHERE kind = 'turn' AND session = ?)"""
    pending = "SELECT user, workspace, chat FROM events WHERE seq > ? AND kind = 'turn' AND session = ?"
    rows = [*db.execute(stored, (session,)), *outbox.execute(pending, (state.position(db).seq, session))]
    return set(map(Scope._make, rows))


def scopes_with_notes(db: Connection, outbox: Connection, origin: str) -> set[Scope]:
    """The same for the entries of USER.md or MEMORY.md."""
    stored = """SELECT user, workspace, chat FROM scopes
        WHERE num IN (SELECT scope FROM memories WHERE origin IN ('USER.md', 'MEMORY.md') AND origin = ?)"""
    pending = log.of_kind(outbox, Remember, state.position(db).seq)
    return {*map(Scope._make, db.execute(stored, (origin,)))} | {
        event.scope for event in pending if event.body.origin == origin
    }


def last_speaker(outbox: Connection, since: float, until: float) -> Scope | None:
    """Who had the last turn on this machine between two times, if anyone did."""
    is_local = "AND NOT EXISTS (SELECT 1 FROM shared WHERE seq = events.seq AND pulled)"
    query = f"""SELECT user, workspace, chat FROM events WHERE seq > ? AND kind = 'turn' AND at BETWEEN ? AND ?
        {is_local if log.is_shared(outbox) else ""} ORDER BY at DESC LIMIT 1"""
    row = outbox.execute(query, (_last_logged_before(outbox, since), since, until)).fetchone()
    return Scope(*row) if row else None


def _last_logged_before(outbox: Connection, moment: float) -> int:
    return bisect_left(
        range(1, log.head(outbox) + 1), moment, key=lambda seq: log.logged_at(outbox, seq) or 0
    )


@contextmanager
def opened(path: Path) -> Iterator[Connection]:
    try:
        with closing(sqlite.open_reader(path, timeout=1.0)) as db:
            yield db
    except sqlite3.Error as error:
        raise StoreError(
            f"Cannot read which turns were undone from {path} ({error.sqlite_errorname}). Run `hermes doctor`."
        ) from error
