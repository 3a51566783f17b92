"""A chat history as the OpenAI and Anthropic SDKs hold it, in dicts or in their own objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from memflow.errors import InputError
from memflow.hermes.steps import Step, as_text
from memflow.records import checks

Fields = Mapping[str, Any]
# How the type of an item of OpenAI's Responses API ends, unless the item is a message.
_ITEMS = (
    "_call",
    "_call_output",
    "reasoning",
    "_list_tools",
    "_reference",
    "compaction",
    "_request",
    "_response",
)
_ROLES = ("user", "assistant", "system", "developer", "tool", "function")
# Where a part of each type has its text.
_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_ATTACHMENTS = {
    **dict.fromkeys(("image", "image_url", "input_image"), "[image]"),
    **dict.fromkeys(("document", "file", "input_file"), "[file]"),
    "input_audio": "[audio]",
}


class Entry(NamedTuple):
    """What a user or the assistant said, with the tool calls that were finished before it."""

    role: str
    text: str
    calls: list[Step]
    fields: Fields  # the message as it was given


def entries(messages: Iterable[object]) -> Iterator[Entry]:
    """System prompts, reasoning, and results whose call is not in the history are left out."""
    calls: list[Step] = []
    waiting: dict[str, int] = {}  # the index of each call that has no result yet, by its id
    fields: Fields = {}
    for fields in map(_fields, messages):
        role, parts = _role_and_parts(fields)
        text = _text(parts) if role in ("user", "assistant") else ""
        has_calls = False
        for part in parts:
            kind = str(part.get("type"))
            call_id = str(part.get("call_id") or part.get("tool_use_id") or part.get("id"))
            if kind.endswith(("tool_use", "_call")):
                waiting[call_id], has_calls = len(calls), True
                given = part.get("arguments") or part.get("input") or part.get("action")
                calls.append(Step(str(part.get("name") or kind), given, part.get("output")))
            elif kind.endswith(("tool_result", "_call_output")) and call_id in waiting:
                index, output = waiting.pop(call_id), _output(part.get("content", part.get("output")))
                if part.get("is_error"):
                    output = f"error: {as_text(output)}"
                calls[index] = calls[index]._replace(output=output)
        if text and has_calls and waiting:  # a remark before the results, such as "Let me look"
            yield Entry(role, text, [], fields)
        elif text:
            yield Entry(role, text, calls, fields)
            calls, waiting = [], {}
    if calls:
        yield Entry("assistant", "", calls, {"at": fields.get("at")})


def _fields(given: object) -> Fields:
    if hasattr(given, "model_dump"):  # both SDKs' objects are pydantic models
        given = given.model_dump(exclude_none=True)
    if not isinstance(given, Mapping):
        raise InputError(
            f"A message or a part of one must be a dict or an SDK's object, not {type(given).__name__}."
        )
    return given


def _role_and_parts(fields: Fields) -> tuple[str, list[Fields]]:
    """Each API's calls and results become parts, which is where Anthropic's has them."""
    if "role" not in fields and str(fields.get("type")).endswith(_ITEMS):
        return "tool", [fields]  # an item of OpenAI's Responses API
    if "choices" in fields or fields.get("object") == "response":
        raise InputError("This is a whole response. Give its choices[0].message, or the items of its output.")
    role, content = checks.choice("role", fields.get("role"), _ROLES), fields.get("content")
    if role in ("tool", "function"):
        return role, [{"type": "tool_result", "call_id": fields.get("tool_call_id"), "content": content}]
    calls = [_call(_fields(call)) for call in _listed("tool_calls", fields.get("tool_calls"))]
    if fields.get("function_call"):
        calls.append(_call({"function": fields["function_call"]}))
    if content is None and role == "assistant" and (calls or fields.keys() & {"content", "refusal", "audio"}):
        content = fields.get("refusal") or _fields(fields.get("audio") or {}).get("transcript") or ""
    parts = content if isinstance(content, list | tuple) else [{"type": "text", "text": content}]
    return role, [
        *({"type": "text", "text": part} if isinstance(part, str) else _fields(part) for part in parts),
        *calls,
    ]


def _listed(name: str, value: object) -> Iterable[object]:
    if not isinstance(value, list | tuple | None):
        raise InputError(f"{name} must be a list, not {type(value).__name__}.")
    return value or ()


def _call(call: Fields) -> Fields:
    named = _fields(call.get("function") or call.get("custom") or {})
    return {**named, "type": "tool_use", "id": call.get("id")}


def _text(parts: Iterable[Fields]) -> str:
    texts = []
    for part in parts:
        kind = str(part.get("type", "text"))
        if kind in _TEXT_KEYS:
            texts.append(checks.text("content", part.get(_TEXT_KEYS[kind]), checks.MESSAGE_CHARS, blank=True))
        elif kind in _ATTACHMENTS:
            texts.append(_ATTACHMENTS[kind])
    return "\n".join(filter(None, texts))


def _output(content: object) -> object:
    """Text parts give their text and attachments a placeholder. Any other result stays as it is."""
    if not isinstance(content, list | tuple):
        return content
    parts = [_fields(part) if hasattr(part, "model_dump") else part for part in content]
    known = _TEXT_KEYS.keys() | _ATTACHMENTS.keys()
    return [
        _text([part]) if isinstance(part, Mapping) and str(part.get("type")) in known else part
        for part in parts
    ]
