"""Claude.ai's conversations.json: conversations, each with a list of `chat_messages`."""

from __future__ import annotations

import re

from memflow.errors import InputError
from memflow.hermes import steps
from memflow.hermes.transcript import text_of
from memflow.records.rows import STEPS
from memflow.store.imports.foreign import Fields
from memflow.transfer.intake import Intake
from memflow.transfer.sources import fields
from memflow.transfer.sources.documents import Document, at

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
# What the export writes in place of a tool call or an artifact.
_STAND_IN = re.compile(r"```\s*This block is not supported on your current device yet\.\s*```\s*")


def read(intake: Intake, document: Document) -> None:
    dates = fields.Dates(document, ("created_at",), intake.options.day_first)
    for record in document.records(intake.advance):
        with at(record.location):
            _conversation(intake, record.lowered(), dates)


def _conversation(intake: Intake, conversation: Fields, dates: fields.Dates) -> None:
    messages = fields.objects("chat_messages", conversation.get("chat_messages"))
    branch = _branch(messages, conversation.get("current_leaf_message_uuid"))
    intake.skip("abandoned branch", len(messages) - len(branch))
    intake.skip("conversation with no messages", not messages)
    scope, session = intake.options.scope, fields.name("uuid", conversation.get("uuid"))
    when = dates.optional("created_at", conversation.get("created_at"))
    for message in branch:
        when = dates.optional("created_at", message.get("created_at")) or when
        if when is None:
            raise InputError("the conversation has no created_at. Give it one, or remove it.")
        sender = fields.keyword(message.get("sender"))
        if sender in ("system", "tool"):
            intake.skip("system or tool message")
            continue
        if sender not in _ROLES:
            raise InputError("a message's sender must be human or assistant. Export it again.")
        content = message.get("content")
        parts = [fields.mapping(part) for part in content] if isinstance(content, list) else []
        attached = (message.get(key) for key in ("attachments", "files"))
        intake.skip(
            "image or attached file", max(len(files) if isinstance(files, list) else 0 for files in attached)
        )
        if intake.options.steps and (digest := steps.digest(_steps(parts))):
            intake.message(scope, session, STEPS, digest, when)
        ref = fields.name("uuid", message.get("uuid"))
        intake.message(scope, session, _ROLES[sender], _text(message, parts), when, ref=ref)


def _branch(messages: list[Fields], leaf: object) -> list[Fields]:
    """An edit or a retry leaves both versions in the list. Only newer exports say which follows which."""
    by_id = {str(message.get("uuid")): message for message in messages}
    parents = [str(message.get("parent_message_uuid") or "") for message in messages]
    if len(by_id) < len(messages) or not all(parents[1:]) or by_id.keys().isdisjoint(parents):
        return messages
    branch, id = [], str(leaf) if str(leaf) in by_id else next(reversed(by_id))
    while message := by_id.pop(id, None):
        branch.append(message)
        id = str(message.get("parent_message_uuid"))
    return branch[::-1]


def _text(message: Fields, parts: list[Fields]) -> str:
    """`text` may hold the model's thinking too, so the parts come first."""
    spoken = "\n".join(filter(None, map(text_of, parts)))
    if not spoken and not any(part.get("type") == "thinking" for part in parts):
        spoken = fields.verbatim("text", message.get("text"))
    return _STAND_IN.sub("", fields.text("text", spoken))


def _steps(parts: list[Fields]) -> list[steps.Step]:
    """A result follows its call."""
    calls: list[steps.Step] = []
    for part in parts:
        if part.get("type") == "tool_use":
            calls.append(steps.Step(str(part.get("name")), part.get("input"), ""))
        elif part.get("type") == "tool_result" and calls:
            calls[-1] = calls[-1]._replace(output=text_of(part.get("content")))
    return calls
