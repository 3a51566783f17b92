"""Transcript lines: one message a record, as JSON or as the rows of a table."""

from __future__ import annotations

from typing import Any

from memflow.errors import InputError
from memflow.hermes import steps
from memflow.legacy import digests
from memflow.records import events, times
from memflow.records.scope import Scope
from memflow.transfer.intake import Chat, Intake
from memflow.transfer.sources import fields, unknown
from memflow.transfer.sources.csv_records import Header
from memflow.transfer.sources.documents import Document, lowered

_REQUIRED = ("role", "content", "timestamp")
_OPTIONAL = ("session_id", "user", "workspace", "project", "speaker", "ref")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "bot": "assistant"}
_UNSPOKEN = ("system", "developer", "tool", "function")


def read(intake: Intake, line: dict[str, Any], dates: fields.Dates) -> None:
    if "messages" in line and "role" not in line:
        _conversation(intake, line, dates)
    elif missing := [key for key in _REQUIRED if key not in line]:
        raise InputError(f"{missing[0]} is missing. A transcript line has {', '.join(_REQUIRED)}.")
    else:
        _message(intake, line, dates)


def read_table(header: Header, intake: Intake, document: Document) -> None:
    if missing := [key for key in _REQUIRED if key not in header.names]:
        raise InputError(
            f"{document.line(header.line)}: the header has no column {missing[0]}. "
            f"Add or rename one, so that it has {', '.join(_REQUIRED)}."
        )
    known = {*_REQUIRED, *_OPTIONAL, "steps", "time", ""}
    if unread := [name for name in header.names if name not in known]:
        intake.warn(f"These columns were not read: {unknown.some(unread)}.")
    intake.read_records(document, read, "timestamp")


def _conversation(intake: Intake, chat: dict[str, Any], dates: fields.Dates) -> None:
    """`{"messages": [...]}`, as chat APIs and mem0 take it. It seldom has times or an id."""
    messages = list(map(lowered, fields.objects("messages", chat["messages"])))
    if any("role" not in message for message in messages):
        raise InputError(f"each of messages needs a role and a content. {unknown.FORMATS}")
    spoken = [message for message in messages if fields.keyword(message["role"]) not in _UNSPOKEN]
    opening = [digests.format_1("", fields.content(message.get("content"))) for message in spoken[:2]]
    given = next(filter(None, map(chat.get, ("session_id", "run_id", "conversation_id", "id"))), None)
    user = fields.name("user", chat.get("user") or chat.get("user_id"))
    shared = {
        "session_id": given or events.stable_id("chat", opening),  # stays the same as the chat grows
        "user": intake.options.adopted(Scope(user)).user,
        "workspace": chat.get("workspace"),
        "project": chat.get("project"),
    }
    when = dates.optional(chat, "timestamp" if chat.get("timestamp") else "created_at")
    for number, message in enumerate(messages):
        line, name = {"content": None, **shared, **message}, None
        if own := dates.optional(message, "timestamp" if message.get("timestamp") else "created_at"):
            when = line["timestamp"] = own
        else:
            got = "the time of their chat" if when else "the time at which the file was saved"
            intake.warn(f"Some messages have no time. They got {got}.")
            line["timestamp"] = (when or dates.document.changed - len(messages) / 1000) + number / 1000
            name = line["session_id"], number, digests.format_1("", fields.content(line["content"]))
        _message(intake, line, dates, name)


def _message(intake: Intake, line: dict[str, Any], dates: fields.Dates, name: object = None) -> None:
    role = fields.keyword(line["role"])
    if role in _UNSPOKEN:
        return intake.skip("system or tool message")
    if role not in _ROLES:
        raise InputError("role must be user or assistant. A person's name goes in speaker.")
    named = {key: fields.name(key, line.get(key)) for key in _OPTIONAL}
    default = intake.options.scope
    scope = Scope(named["user"] or default.user, named["workspace"] or default.workspace)
    when = dates.read("timestamp", line["timestamp"])
    session = named["session_id"] if "session_id" in line else times.day(when)
    chat = Chat(scope, session, project=intake.project_named(named["project"]))
    if _ROLES[role] == "assistant":
        intake.steps(chat, _steps(line.get("steps")), when, name)
    text = fields.content(line["content"])
    intake.message(chat, _ROLES[role], text, when, name=name, speaker=named["speaker"], ref=named["ref"])
    return None


def _steps(value: object) -> list[steps.Step]:
    calls = value or []
    if isinstance(calls, str):  # a cell of a table
        calls = fields.mapping(f'{{"steps": {calls}}}').get("steps")
    if not isinstance(calls, list) or not all(isinstance(call, dict) and call.get("tool") for call in calls):
        raise InputError(
            'steps must be a list of objects, each with "tool" and perhaps "input" and "output".'
        )
    return [
        steps.Step(fields.text("tool", call["tool"]), call.get("input"), call.get("output")) for call in calls
    ]
