"""An export: one snapshot of a home, as JSON Lines for `import` or as Markdown for people."""

from __future__ import annotations

import heapq
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from memflow import __version__
from memflow.client.handle import Handle
from memflow.errors import LogLost, StoreDamaged, StoreError
from memflow.home.files import written
from memflow.legacy import digests
from memflow.records import times
from memflow.records.bodies import REMOVALS
from memflow.records.removals import Discard
from memflow.records.rows import Memory
from memflow.store import sqlite
from memflow.store.memory import aside
from memflow.store.reader import memory_alone
from memflow.store.reports.export import Contents
from memflow.store.sqlite import Connection
from memflow.text.spans import ERASED
from memflow.transfer import Progress, markdown, snapshots
from memflow.transfer.export_format import MARK, VERSION, dump

FORMATS = ("jsonl", "markdown")
Line = dict[str, Any]
_SALVAGED = (
    "The log is lost, so this is what memory.db holds: all but what the worker had yet to read. "
    "`memflow status` says how to go on."
)
# Raw, these are invisible in an editor or end a line for some readers.
_ESCAPES = {code: f"\\u{code:04x}" for code in (ord(ERASED), 0x85, 0x2028, 0x2029)}


def run(
    handle: Handle,
    path: Path,
    format: str,
    progress: Progress,
    *,
    user: str | None,
    workspace: str | None,
    force: bool,
) -> dict[str, Any]:
    snapshots.check_target(path, handle.home, force=force)
    handle.reader.refresh()
    with (
        progress("Exporting") as advance,
        _snapshot(handle) as (db, outbox, fault),
        written(path.resolve()) as file,
    ):
        _refuse_if_a_forget_is_set_aside(db)
        contents = Contents(db, outbox, user, workspace, advance)
        is_markdown = format == "markdown"
        for text in (
            markdown.render(contents, handle.zone()) if is_markdown else map(_as_json, _lines(contents))
        ):
            file.write(f"{text}\n".encode())
    return {
        "path": str(path),
        "format": format,
        "messages": contents.counts["turn"],
        "facts": contents.counts["fact"],
        "episodes": contents.counts["episode"],
        "unextracted": contents.unextracted,
        "problems": [fault] if fault else [],
        "notes": [] if outbox else [_SALVAGED],
    }


@contextmanager
def _snapshot(handle: Handle) -> Iterator[tuple[Connection, Connection | None, str | None]]:
    """memory.db, the log unless it is lost, and why memory.db was not used."""
    with ExitStack() as stack:
        try:
            if handle.home.outbox.exists():
                sqlite.check(handle.home.outbox)  # or the damage would be met halfway
            handle.outbox.absorb_spool()
            stores = stack.enter_context(handle.reader.stores())
            db = stack.enter_context(snapshots.caught_up(stores, handle.settings()))
            outbox: Connection | None = stores.outbox
            fault = stores.fault
        except LogLost as error:
            if not (alone := stack.enter_context(memory_alone(handle.home))):
                raise StoreDamaged(
                    f"{handle.home.outbox} is damaged, and memory.db holds nothing. "
                    "Restore a backup, or salvage the file with the sqlite3 shell's `.recover`."
                ) from error
            db, outbox, fault = alone, None, None
        yield db, outbox, fault


def _refuse_if_a_forget_is_set_aside(db: Connection) -> None:
    for event in aside.listed(db):
        if event["kind"] in REMOVALS:
            raise StoreError(
                f"Event {event['event']}, a forget, could not be applied, so an export would hold what it took. "
                "Run `memflow retry` and `memflow drain` first."
            )


def _as_json(line: Line) -> str:
    text = json.dumps(line, ensure_ascii=False)
    return text if text.isascii() and ERASED not in text else text.translate(_ESCAPES)


def _lines(contents: Contents) -> Iterator[Line]:
    yield {MARK: VERSION, "memflow": __version__, "exported_at": times.iso(time.time())}
    for user, person in contents.links.items():
        yield dump("link", user=user, person=person)
    turns = ((turn.seq, _message(contents, turn)) for turn in contents.rows("turn", "stored"))
    forgets = (
        (
            seq,
            dump(
                "forgotten", **forget.scope._asdict(), keys=keys, erases=not isinstance(forget.body, Discard)
            ),
        )
        for seq, forget, keys in contents.tombstones()
    )
    # A forget keeps its place among the messages: what the user said after it may be extracted again.
    yield from (line for _, line in heapq.merge(turns, forgets, key=lambda pair: pair[0]))
    for user, session, omitted in contents.omitted():
        yield dump("omitted", user=user, session_id=session, digests=omitted)
    for kind in ("fact", "episode"):
        yield from (_fact(contents, row) for row in contents.rows(kind, "said"))
    yield dump("end")


def _stored(contents: Contents, row: Memory) -> Line:
    where = contents.scopes[row.scope]._asdict() | {"session_id": row.session}
    return {"id": row.id, **where, "created_at": row.at, "ref": row.ref, "content": row.content}


def _message(contents: Contents, turn: Memory) -> Line:
    return dump(
        "turn",
        **_stored(contents, turn),
        role=turn.role,
        speaker=turn.speaker,
        digest=None if turn.hash == digests.as_exported(turn.role, turn.content) else turn.hash,
        about=contents.mentioned_by(turn),
        condensed=bool(turn.mark),
        project=turn.project,
    )


def _fact(contents: Contents, fact: Memory) -> Line:
    """A replacement is written with the later of its two facts, so that an import has read both by then."""
    changes = contents.changes(fact)
    earlier = [(change, other) for change, other in changes if (other.at, other.num) < (fact.at, fact.num)]
    own = [(other.id, change.how) for change, other in earlier if change.fact == fact.id]
    joined = [(other.id, "update") for change, other in earlier if change.target == fact.id]
    closers = {other.id for change, other in earlier if change.target == fact.id and change.how == "close"}
    replaces = dict(pair for pair in joined if pair[0] not in closers) | dict(own)
    return dump(
        fact.kind,
        **_stored(contents, fact),
        origin=fact.origin,
        **fact.fact_fields(),
        detailed=not contents.awaits_details(fact),
        kept=bool(fact.kept),
        pinned=bool(fact.pinned),
        expires_at=fact.expires,
        retired_at=fact.valid_to if closers else fact.retired,
        touched_at=fact.touched,
        uses=fact.uses,
        sources=[source[1:] for source in contents.sources(fact)],
        replaces=sorted(replaces.items()),
    )
