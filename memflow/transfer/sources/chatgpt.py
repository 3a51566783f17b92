"""ChatGPT's conversations.json: each conversation is a tree, and the user last saw one branch of it."""

from __future__ import annotations

import re

from memflow.errors import InputError
from memflow.store.imports.foreign import Fields
from memflow.transfer.intake import Intake
from memflow.transfer.sources import fields
from memflow.transfer.sources.documents import Document, at

# Private-use marks wrap a citation, which goes, or a named thing, whose name is part of the sentence.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]{0,200}",\\s*"([^"]{0,500})"[^\ue200\ue201]*+\ue201')
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*+\ue201|[\ue200-\ue206]")
# Older citations, and the fence round a drafted text, which stays.
_SOURCE = re.compile(
    r" ?(?:【oaicite:\d+】|【[^【】\n]{0,80}†[^【】\n]{0,300}】|:?contentReference\[oaicite:\d+\]\{[^}\n]{0,40}\})"
)
_WRITING = re.compile(r"^:::writing\b[^\n]*\n?(.*?)(?:\n?:::[ \t]*$|\Z)", re.S | re.M)


def read(intake: Intake, document: Document) -> None:
    dates = fields.Dates(document, ("create_time",), intake.options.day_first)
    for record in document.records(intake.advance):
        with at(record.location):
            _conversation(intake, record.lowered(), dates)


def _conversation(intake: Intake, conversation: Fields, dates: fields.Dates) -> None:
    nodes = conversation.get("mapping")
    if not isinstance(nodes, dict) or not all(isinstance(node, dict) for node in nodes.values()):
        raise InputError("a conversation needs mapping, an object of its nodes. Export it again.")
    if str(conversation.get("is_do_not_remember")).lower() in ("true", "1"):
        return intake.skip("conversation marked do not remember")
    branch = _branch(nodes, fields.name("current_node", conversation.get("current_node")))
    messages = [_object("message", nodes[id]["message"]) for id in branch if nodes[id].get("message")]
    everywhere = sum(1 for node in nodes.values() if node.get("message"))
    intake.skip("abandoned branch", everywhere - len(messages))
    if not messages:
        return None
    session = fields.name("id", conversation.get("conversation_id") or conversation.get("id") or branch[0])
    times = [dates.optional("create_time", message.get("create_time")) for message in messages]
    begun = (dates.optional(key, conversation.get(key)) for key in ("create_time", "update_time"))
    when = next(begun) or next(filter(None, times), None) or next(begun)
    for message, time in zip(messages, times, strict=True):
        when = time or when
        role = str(_object("author", message.get("author")).get("role")).strip().lower()
        if not _is_spoken(role, message):
            intake.skip("system, tool or hidden message")
        elif when is None:
            raise InputError("the conversation has no create_time. Give it one, or remove it.")
        else:
            ref = fields.name("id", message.get("id"))
            text = _text(message)
            kept = _without_marks(text) if role == "assistant" else text
            intake.message(intake.options.scope, session, role, text, when, kept=kept, ref=ref)
    return None


def _branch(nodes: dict[str, Fields], current: str) -> list[str]:
    """With no current node, the last leaf is the newest."""
    if current not in nodes:
        parents = {str(node.get("parent")) for node in nodes.values()}
        current = next((id for id in reversed(nodes) if id not in parents), next(iter(nodes), ""))
    branch: dict[str, None] = {}
    while current in nodes:
        if current in branch:
            raise InputError("the conversation's nodes form a loop. Export it again, or remove it.")
        branch[current] = None
        current = fields.name("parent", nodes[current].get("parent"))
    return list(reversed(branch))


def _object(what: str, value: object) -> Fields:
    if not isinstance(value, dict):
        raise InputError(f"a node's {what} must be an object. Export the conversation again, or remove it.")
    return value


def _is_spoken(role: str, message: Fields) -> bool:
    hidden = fields.mapping(message.get("metadata")).get("is_visually_hidden_from_conversation")
    to_a_tool = role == "assistant" and str(message.get("recipient") or "all").strip().lower() != "all"
    return role in ("user", "assistant") and not to_a_tool and str(hidden).lower() not in ("true", "1")


def _text(message: Fields) -> str:
    """Images and the model's reasoning have no text part. Speech has its transcript."""
    content = _object("content", message.get("content") or {})
    parts = content.get("parts") or [content.get("text")]
    texts = (
        fields.text("A part of content", part.get("text") if isinstance(part, dict) else part)
        for part in (parts if isinstance(parts, list) else [parts])
    )
    return _CITATION.sub("", _ENTITY.sub(r"\1", "\n".join(filter(None, texts))))


def _without_marks(text: str) -> str:
    """Those that release 0.1.0 kept. A message's id still comes from its text with them."""
    if "†" in text or "oaicite" in text:
        text = _SOURCE.sub("", text)
    return _WRITING.sub(r"\1", text) if ":::writing" in text else text
