"""The conversations.json of ChatGPT and of Claude.ai. A conversation is a tree, of which the user saw one branch."""

from __future__ import annotations

import re

from memflow.errors import InputError
from memflow.hermes import steps
from memflow.hermes.transcript import text_of
from memflow.store.imports.foreign import Fields
from memflow.transfer.intake import Chat, Intake
from memflow.transfer.sources import fields

# ChatGPT wraps in private-use marks a citation, which goes, or a named thing, whose name is part of the sentence.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]{0,200}",\\s*"([^"]{0,500})"[^\ue200\ue201]*+\ue201')
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*+\ue201|[\ue200-\ue206]")
# Older citations, and the fence round a drafted text, which stays.
_SOURCE = re.compile(
    r" ?(?:【oaicite:\d+】|【[^【】\n]{0,80}†[^【】\n]{0,300}】|:?contentReference\[oaicite:\d+\]\{[^}\n]{0,40}\})"
)
_WRITING = re.compile(r"^:::writing\b[^\n]*\n?(.*?)(?:\n?:::[ \t]*$|\Z)", re.S | re.M)
# What Claude.ai's export writes in place of a tool call or an artifact.
_STAND_IN = re.compile(r"```\s*This block is not supported on your current device yet\.\s*```\s*")
_SENDERS = {"human": "user", "user": "user", "assistant": "assistant"}


def _branch(nodes: dict[str, Fields], leaf: str, parent_key: str) -> list[str]:
    """The ids from the root to the leaf."""
    branch: dict[str, None] = {}
    while leaf in nodes and leaf not in branch:
        branch[leaf] = None
        leaf = fields.name(parent_key, nodes[leaf].get(parent_key))
    return list(reversed(branch))


def read_chatgpt(intake: Intake, conversation: Fields, dates: fields.Dates) -> None:
    nodes = conversation.get("mapping")
    if not isinstance(nodes, dict) or not all(isinstance(node, dict) for node in nodes.values()):
        raise InputError("a conversation needs mapping, an object of its nodes. Export it again.")
    if _is_true(conversation.get("is_do_not_remember")):
        return intake.skip("conversation marked do not remember")
    if (leaf := fields.name("current_node", conversation.get("current_node"))) not in nodes:
        parents = {str(node.get("parent")) for node in nodes.values()}  # the last leaf is the newest
        leaf = next((id for id in reversed(nodes) if id not in parents), next(iter(nodes), ""))
    branch = _branch(nodes, leaf, "parent")
    if branch and fields.name("parent", nodes[branch[0]].get("parent")) in nodes:
        raise InputError("the conversation's nodes form a loop. Export it again, or remove it.")
    messages = [_object("message", nodes[id]["message"]) for id in branch if nodes[id].get("message")]
    intake.skip("abandoned branch", sum(1 for node in nodes.values() if node.get("message")) - len(messages))
    if not messages:
        return None
    session = fields.name("id", conversation.get("conversation_id") or conversation.get("id") or branch[0])
    times = [dates.optional(message, "create_time") for message in messages]
    when = dates.optional(conversation, "create_time") or next(filter(None, times), None)
    when = when or dates.optional(conversation, "update_time")
    for message, time in zip(messages, times, strict=True):
        when = time or when
        _chatgpt_message(intake, Chat(intake.options.scope, session), message, when)
    return None


def _chatgpt_message(intake: Intake, chat: Chat, message: Fields, when: float | None) -> None:
    role = fields.keyword(_object("author", message.get("author")).get("role"))
    hidden = fields.mapping(message.get("metadata")).get("is_visually_hidden_from_conversation")
    to_a_tool = role == "assistant" and fields.keyword(message.get("recipient") or "all") != "all"
    if role not in ("user", "assistant") or to_a_tool or _is_true(hidden):
        intake.skip("system, tool or hidden message")
        return
    if when is None:
        raise InputError("the conversation has no create_time. Give it one, or remove it.")
    ref, content = fields.name("id", message.get("id")), _object("content", message.get("content") or {})
    # Images and the model's reasoning have no text part. Speech has its transcript.
    parts = content.get("parts") or content.get("text")
    text = fields.content(parts if isinstance(parts, list) else [parts])
    text = _CITATION.sub("", _ENTITY.sub(r"\1", text))
    # Release 0.1.0 kept the older marks, so a message's id still comes from its text with them.
    cleaned = _WRITING.sub(r"\1", _without_sources(text)) if role == "assistant" else text
    intake.message(chat, role, text, when, cleaned=cleaned, ref=ref)


def _without_sources(text: str) -> str:
    return _SOURCE.sub("", text) if "†" in text or "oaicite" in text else text


def _is_true(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def _object(what: str, value: object) -> Fields:
    if not isinstance(value, dict):
        raise InputError(f"a node's {what} must be an object. Export the conversation again, or remove it.")
    return value


def read_claude(intake: Intake, conversation: Fields, dates: fields.Dates) -> None:
    branch = messages = fields.objects("chat_messages", conversation.get("chat_messages"))
    by_id = {str(message.get("uuid")): message for message in messages}
    parents = [str(message.get("parent_message_uuid") or "") for message in messages]
    # An edit or a retry leaves both versions in the list. Only newer exports say which follows which.
    if len(by_id) == len(messages) and all(parents[1:]) and not by_id.keys().isdisjoint(parents):
        leaf = str(conversation.get("current_leaf_message_uuid"))
        branch = [
            by_id[id] for id in _branch(by_id, leaf if leaf in by_id else [*by_id][-1], "parent_message_uuid")
        ]
    intake.skip("abandoned branch", len(messages) - len(branch))
    intake.skip("conversation with no messages", not messages)
    chat = Chat(intake.options.scope, fields.name("uuid", conversation.get("uuid")))
    when = dates.optional(conversation, "created_at")
    for message in branch:
        if (when := dates.optional(message, "created_at") or when) is None:
            raise InputError("the conversation has no created_at. Give it one, or remove it.")
        sender = fields.keyword(message.get("sender"))
        if sender in ("system", "tool"):
            intake.skip("system or tool message")
            continue
        if sender not in _SENDERS:
            raise InputError("a message's sender must be human or assistant. Export it again.")
        parts = list(map(fields.mapping, fields.items(message.get("content"))))
        attached = (fields.items(message.get(key)) for key in ("attachments", "files"))
        intake.skip("image or attached file", max(map(len, attached)))
        intake.steps(chat, _steps(parts), when)
        # `text` may hold the model's thinking too, so the parts come first.
        has_parts = text_of(parts) or any(part.get("type") == "thinking" for part in parts)
        text = _STAND_IN.sub("", fields.text("text", text_of(parts) if has_parts else message.get("text")))
        intake.message(chat, _SENDERS[sender], text, when, ref=fields.name("uuid", message.get("uuid")))


def _steps(parts: list[Fields]) -> list[steps.Step]:
    """A result follows its call."""
    calls: list[steps.Step] = []
    for part in parts:
        if part.get("type") == "tool_use":
            calls.append(steps.Step(str(part.get("name")), part.get("input"), ""))
        elif part.get("type") == "tool_result" and calls:
            calls[-1] = calls[-1]._replace(output=text_of(part.get("content")))
    return calls
