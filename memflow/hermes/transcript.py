"""Reading messages in the shape that Hermes keeps them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from memflow.hermes import frames, masks
from memflow.hermes.steps import Step
from memflow.records import digests as digest_of
from memflow.records import events
from memflow.records.bodies import Message

Entry = Mapping[str, Any]  # a message of a transcript, with its role, content and tool calls
UNATTENDED = frozenset({"cron", "subagent", "flush", "curator", "kanban"})  # no person chats on these
_STRUCTURED = "\0json:"
_TEXT_PARTS = ("text", "input_text", "output_text")


def entries_of(messages: object) -> list[Entry]:
    """A copy of Hermes' own list, which another thread may change."""
    if not isinstance(messages, list | tuple):
        return []
    return [entry for entry in list(messages) if isinstance(entry, (dict, Mapping))]  # dict is the quick test


def content_of(entry: Entry) -> str:
    return text_of(entry.get("content"))


def text_of(content: object) -> str:
    """The prose of a message's content, which is text or a list of parts."""
    if isinstance(content, str):
        return content
    if isinstance(content, Mapping):
        text = content.get("text")
        return text if isinstance(text, str) and content.get("type", "text") in _TEXT_PARTS else ""
    return "\n".join(filter(None, map(text_of, content))) if isinstance(content, list | tuple) else ""


def stored_text(content: str) -> str:
    """A `content` of state.db in the form that Hermes hands to a provider. Raises ValueError if it is damaged."""
    if not content.startswith(_STRUCTURED):
        return content
    return parts_text(json.loads(content.removeprefix(_STRUCTURED)))


def parts_text(parts: object) -> str:
    """The prose of a list of parts, after a count of its images."""
    listed = parts if isinstance(parts, list) else ()
    images = sum(
        isinstance(part, dict) and part.get("type") in ("image_url", "input_image") for part in listed
    )
    prose = text_of(parts).strip()
    return f"[{images} {'image' if images == 1 else 'images'}] {prose}" if images else prose


def message(role: str, text: str) -> Message | None:
    """A message as it is stored, without Hermes' machinery. None if nothing else is in it.

    Its digest is of the text with its frames, as Hermes' transcripts have it.
    """
    text = _as_synced(role, text)
    if not (said := events.message(role, text)):
        return None
    kept = frames.without_machinery(text) if role == "user" else text
    stored = said.text if kept == text.strip() or kept == text else events.storable(kept)
    unmasked = masks.reduced(text)
    digest = said.digest if unmasked == text else digest_of.exact(role, events.storable(unmasked))
    if stored is said.text and digest is said.digest:
        return said
    return said._replace(text=stored, digest=digest) if stored else None


@lru_cache(maxsize=1)  # a turn's start and its end ask about the same text
def current_digests(role: str, text: str) -> Sequence[str]:
    """A message's digest, plain and with Hermes' masks. Two hooks of one turn may be given it in either form."""
    forms = dict.fromkeys((text, masks.as_handed_over(text)))
    return [said.digest for form in forms if (said := message(role, form))]


def digests(role: str, text: str) -> list[str]:
    """Each digest that a message may be captured under: as it is, masked by Hermes, or with a secret hidden."""
    found = []
    for form in _masked_forms(role, text):
        if said := message(role, form):
            found += [said.digest, *digest_of.outlines(role, said.text)]
    return list(dict.fromkeys(found))


def digests_of_any_format(role: str, text: str) -> list[str]:
    """For a message from Hermes' files, which an earlier release may have captured. The first is format 1's."""
    from memflow.legacy.digests import format_1, format_2  # no new message needs them

    forms = _masked_forms(role, text)
    old = [format_1(role, forms[0]), *(format_2(role, form) for form in forms)]
    return list(dict.fromkeys(old + digests(role, text)))


def _masked_forms(role: str, text: str) -> list[str]:
    text = _as_synced(role, text)
    return list(dict.fromkeys((text, masks.reduced(text), masks.as_handed_over(text))))


def _as_synced(role: str, text: str) -> str:
    """A transcript's message, as `sync_turn` was given it."""
    if frames.is_summary(text):
        text = frames.before_summary(text) or (frames.own_words(text) if role == "user" else "")
    if role == "user" and (frames.is_skill_command(text) or frames.is_steer(text)):
        return frames.own_words(text)
    return text


def starts_a_turn(role: object, text: str) -> bool:
    return role == "user" and not frames.is_nudge(text) and not frames.is_steer(text)


def opens_turn(entry: Entry) -> bool:
    return entry.get("role") == "user" and starts_a_turn("user", content_of(entry))


def turns_newest_first(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    """What stands before the user's first message counts as a turn too."""
    stop = len(entries)
    for start in reversed(range(stop)):
        if start == 0 or opens_turn(entries[start]):
            yield entries[start:stop]
            stop = start


def opens_with(text: str, earlier: str) -> bool:
    """Whether a message is the earlier one again. Hermes may have joined the next to it."""
    return f"{text}\n\n".startswith(f"{earlier}\n\n")


class Activity:
    """What happened between a user's message and the reply: tool calls, and what the user said meanwhile."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.steps: dict[str, Step] = {}  # by the call's id
        self.steers: list[str] = []
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        role, text = entry.get("role"), content_of(entry)
        if role == "assistant":
            for call in _calls(entry.get("tool_calls")):
                named = call["function"] if isinstance(call.get("function"), Mapping) else call
                step = Step(str(named.get("name") or "tool"), named.get("arguments"), "")
                self.steps[self._free(str(call.get("id")))] = step
        elif role == "tool":
            output, steers = frames.split_steers(text)
            self.steers += steers
            waiting = [id for id, step in self.steps.items() if not step.output]
            named_id = str(entry.get("tool_call_id"))
            if id := named_id if named_id in waiting else next(iter(waiting), None):
                self.steps[id] = self.steps[id]._replace(output=output or " ")
        elif role == "user" and frames.is_steer(text):
            self.steers.append(frames.own_words(text))

    def _free(self, id: str) -> str:
        """Some servers give every call the same id, or none."""
        return f"{id}:{len(self.steps)}" if id in self.steps else id


def _calls(tool_calls: object) -> list[Mapping[str, Any]]:
    """`tool_calls` is a message's list, or the JSON that state.db holds."""
    if isinstance(tool_calls, str):
        try:
            tool_calls = json.loads(tool_calls)
        except (ValueError, RecursionError):
            return [{"name": "tool", "arguments": tool_calls}]
    return [call for call in tool_calls if isinstance(call, Mapping)] if isinstance(tool_calls, list) else []


def is_forget_call(tool_calls: object) -> bool:
    """Whether a message's calls preview or delete. Such a turn names what is to be forgotten."""
    calls = tool_calls if isinstance(tool_calls, str) else json.dumps(tool_calls, default=repr, skipkeys=True)
    return (
        "memflow_forget" in calls
        and re.search(r'action[\\"\':\s]{1,12}(?:delete|preview)', calls) is not None
    )
