"""What an interrupted turn leaves in Hermes' transcript."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from memflow.hermes import frames, transcript
from memflow.hermes.transcript import text_of
from memflow.store.memory import listing
from memflow.store.memory.view import View

_PARAGRAPHS = 64  # an interrupted message with more is not recognised inside the next, and is stored again


def unjoined(view: View, session: str, messages: Sequence[object]) -> list[object]:
    """Hermes joins an interrupted message to the next. Each loses the part that was captured on its own."""
    return [
        {**message, "content": _rest(view, session, message["content"])}
        if isinstance(message, Mapping)
        and message.get("role") == "user"
        and isinstance(message.get("content"), str)
        else message
        for message in messages
    ]


def _rest(view: View, session: str, text: str) -> str:
    def is_captured(part: str) -> bool:
        return any(where == session for *_, where in listing.captured(view, transcript.digests("user", part)))

    paragraphs, start = text.split("\n\n", _PARAGRAPHS), 0
    if len(paragraphs) == 1 or is_captured(text):
        return text
    for stop in range(1, len(paragraphs)):
        if is_captured("\n\n".join(paragraphs[start:stop])):
            start = stop
    return "\n\n".join(paragraphs[start:])


def turns_before(messages: Sequence[object], asked: str, count: int) -> Sequence[object]:
    """The messages of the `count` turns before the one that opens with `asked`."""
    openings = {
        place: frames.own_words(text)
        for place, message in enumerate(messages)
        if isinstance(message, Mapping)
        and transcript.starts_a_turn(message.get("role"), text := text_of(message.get("content")))
    }
    words = frames.own_words(asked)
    stop = max((place for place, opening in openings.items() if opening.endswith(words)), default=0)
    earlier = [place for place in openings if place < stop][-count:]
    return messages[earlier[0] : stop] if earlier else []
