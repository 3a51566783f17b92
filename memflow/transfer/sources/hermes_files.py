"""Hermes' sessions as JSON: what `hermes sessions export` writes, and the files of its sessions/ folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from memflow.home.files import read_hint
from memflow.store.imports.foreign import Fields
from memflow.transfer.intake import Intake
from memflow.transfer.sources import fields, hermes_sessions, hermes_state
from memflow.transfer.sources.documents import Document, at, lowered

_SESSION_ID = re.compile(r"\d{8}_\d{6}_[0-9a-f]+")


def is_session(record: Fields) -> bool:
    return "messages" in record and ({"id", "started_at"} <= record.keys() or "session_start" in record)


def is_log(record: Fields, document: Document) -> bool:
    """A gateway's ID.jsonl has a message to a line, and only the file's name says of which session."""
    path = Path(document.name).absolute()
    in_place = path.parent.name == "sessions" or bool(_SESSION_ID.fullmatch(path.stem))
    return record.get("role") == "session_meta" or (
        in_place and "role" in record and "session_id" not in record
    )


def read_sessions(intake: Intake, document: Document) -> None:
    """An export is newest first, and copies are told from the oldest on. So the messages wait on disk."""
    rows = []
    for record in document.records(intake.advance):
        with at(record.location):
            whole = lowered(record.fields)
            for session in fields.objects("segments", whole.get("segments") or [whole]):
                rows.append(_set_aside(intake, document, session))
    _take(intake, document, rows)


def read_log(intake: Intake, document: Document) -> None:
    lines = [lowered(record.fields) for record in document.records(intake.advance)]
    platform = next((line["platform"] for line in lines if line.get("platform")), None)
    begun = next((line["timestamp"] for line in lines if line.get("timestamp")), document.changed)
    session = {"id": Path(document.name).stem, "source": platform, "started_at": begun, "messages": lines}
    with at(document.name):
        row = _set_aside(intake, document, session)
    _take(intake, document, [row])


def _set_aside(intake: Intake, document: Document, session: Fields) -> Fields:
    """Notes the session's messages, and gives its row as state.db would have it."""
    id = fields.name("id", session.get("id") or session.get("session_id"))
    when = begun = _moment("started_at", session.get("started_at") or session.get("session_start"))
    messages = []
    for number, message in enumerate(fields.objects("messages", session.get("messages")), 1):
        if message.get("timestamp"):
            when = _moment("timestamp", message["timestamp"])
        else:
            when += 0.001
            intake.warn("Some messages have no time. They got the start of their session.")
        kept = {key: message.get(key) for key in hermes_state.COLUMNS}
        kept["role"] = fields.keyword(kept["role"])
        messages.append(kept | {"id": f"{number} of session {id}", "timestamp": when})
    intake.scratch["messages", document.name, id] = messages
    given = {key: session[key] for key in hermes_sessions.COLUMNS if session.get(key)}
    row: Fields = dict.fromkeys(hermes_sessions.COLUMNS) | {"source": session.get("platform")}
    row |= ({} if "user_id" in session else _from_index(document, id)) | given
    return row | {"id": id, "begun": begun, "source": fields.keyword(row["source"])}


def _from_index(document: Document, id: str) -> Fields:
    """These files name no user. The gateway's index beside them does, for each chat's latest session."""
    for key, entry in read_hint(Path(document.name).with_name("sessions.json")).items():
        if fields.mapping(entry).get("session_id") == id:
            origin = fields.mapping(entry.get("origin"))
            chat = {name: origin.get(name) for name in ("user_id", "chat_id", "chat_type", "thread_id")}
            return chat | {"session_key": key, "source": origin.get("platform") or entry.get("platform")}
    return {}


def _moment(what: str, value: object) -> float:
    """Hermes wrote these by the machine's clock, with no zone."""
    if isinstance(value, str):
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromisoformat(value).timestamp()
    return fields.moment(what, value)


def _take(intake: Intake, document: Document, rows: list[Fields]) -> None:
    rows.sort(key=lambda row: row["begun"])
    profiles = {str(row["profile_name"] or "default") for row in rows}
    own = profiles.pop() if len(profiles) == 1 else "default"

    def messages(session: str) -> Iterator[Fields]:
        yield from intake.scratch["messages", document.name, session]

    for session in hermes_sessions.of_rows(rows, document.name, own, intake.options):
        if intake.scratch["session", session.id]:
            intake.skip("second file of one session", sum(1 for _ in messages(session.id)))
        else:
            hermes_state.take(intake, session, messages, document.name)
