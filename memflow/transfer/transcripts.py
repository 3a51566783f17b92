"""Transcript lines: one message a record."""

from __future__ import annotations

import unicodedata
from typing import Any

from memflow.errors import InputError
from memflow.scope import Scope
from memflow.transfer import fields
from memflow.transfer.intake import Intake
from memflow.transfer.records import Document, Record, at

_REQUIRED = ("session_id", "role", "content", "timestamp")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "bot": "assistant"}
_UNSPOKEN = ("system", "developer", "tool", "function")


def read(intake: Intake, document: Document) -> None:
    day_first = intake.options.day_first
    for record in document.records(intake.advance):
        line = _lowered(record)
        try:
            with at(record.place):
                _message(intake, line, day_first)
        except InputError as error:
            if not isinstance(error.__cause__, fields.AmbiguousDate):
                raise
            day_first = _date_order(document)
            with at(record.place):
                _message(intake, line, day_first)


def _lowered(record: Record) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.fields.items()}


def _date_order(document: Document) -> bool | None:
    """A date such as 14/03/2024 anywhere in the file settles how its 02/04/2024 is read."""
    shown = {fields.shows_day_first(_lowered(record).get("timestamp")) for record in document.records()}
    shown.discard(None)
    return shown.pop() if len(shown) == 1 else None


def _message(intake: Intake, line: dict[str, Any], day_first: bool | None) -> None:
    if missing := [key for key in _REQUIRED if key not in line]:
        raise InputError(f"{missing[0]} is missing. A transcript line has {', '.join(_REQUIRED)}.")
    role = unicodedata.normalize("NFKC", str(line["role"])).strip().rstrip(".:").lower()
    if role in _UNSPOKEN:
        return intake.skip("system or tool message")
    if role not in _ROLES:
        raise InputError("role must be user or assistant. A person's name goes in speaker.")
    named = {
        key: fields.name(key, line.get(key)) for key in ("session_id", "user", "workspace", "speaker", "ref")
    }
    default = intake.options.scope
    intake.message(
        Scope(named["user"] or default.user, named["workspace"] or default.workspace),
        named["session_id"],
        _ROLES[role],
        _content(line["content"]),
        fields.moment("timestamp", line["timestamp"], day_first),
        speaker=fields.text("speaker", named["speaker"]),
        ref=named["ref"],
    )
    return None


def _content(value: object) -> str:
    """Text, or the list of parts that chat APIs use."""
    if isinstance(value, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in value)
        return "\n".join(filter(None, (fields.text("A part of content", part) for part in parts)))
    return fields.text("content", value)
