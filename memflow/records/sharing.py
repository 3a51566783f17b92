"""What an event means to other machines: whether it travels, what it can clash with, and its erased forms."""

from __future__ import annotations

from memflow.records import bodies, events
from memflow.records.bodies import Body, Command, Done, Message, Remember, Turn
from memflow.records.events import AnyEvent
from memflow.records.removals import Erase, Forget, Removal, Trash
from memflow.text.spans import ERASED

COMMON = ""  # the stream of the events that concern everyone. Any other is named after its identity
# An event's weight is how much its order matters. Two events of one person commute unless theirs add up to BARRIER.
LIGHT, FACT, BARRIER = 0, 1, 2
_SHARED_COMMANDS = ("replay", "rollback", "retry")
_CONTENT_KEYS = ("import:", "episode:")  # made from what the event holds, so equal in every home


def travels(event: AnyEvent) -> bool:
    """Chores and the scratchpad stay on their machine."""
    match event.body:
        case Command(name=name):
            return name in _SHARED_COMMANDS
        case bodies.Note() | Done(task="sleep"):
            return False
    return True


def stream(event: AnyEvent) -> str:
    is_common = isinstance(event.body, Command | bodies.Swap | bodies.Restore | bodies.Link)
    return COMMON if is_common else event.scope.user


def weight(event: AnyEvent) -> int:
    body = event.body
    if stream(event) == COMMON or isinstance(body, Removal | bodies.Untrash):
        return BARRIER
    if isinstance(body, Turn):
        return FACT if body.remembered else LIGHT
    is_light = isinstance(body, bodies.Use | bodies.Boundary | bodies.Reject | bodies.Mentions | Done)
    return LIGHT if is_light else FACT


def content_key(event: AnyEvent) -> str | None:
    """Any other key means something only in the log that it was made for."""
    return event.key if (event.key or "").startswith(_CONTENT_KEYS) else None


def name(event: AnyEvent, log: str) -> str:
    """The same in every copy of a home, and different for all that the copies append later."""
    return content_key(event) or events.digest(log, event.seq, event.logged)


def portable(body: Body) -> Body:
    """Without positions in this machine's log."""
    match body:
        case Remember():
            return body._replace(basis=None)
        case Forget() | Trash():
            return body._replace(seen=None)
        case Erase():
            return body._replace(decided=None)
    return body


def most_erased(first: Body, second: Body) -> Body:
    """Of two forms of one event, what neither has erased. The same whichever comes first."""
    if isinstance(first, Turn) and isinstance(second, Turn) and len(first.messages) == len(second.messages):
        messages = list(map(_most_erased_message, first.messages, second.messages))
        first, second = first._replace(messages=messages), second._replace(messages=messages)
    return min(first, second, key=lambda body: (len(text := events.encode(body).encode()), text))


def _most_erased_message(first: Message, second: Message) -> Message:
    text = min(first.text, second.text, key=len)
    if len(first.text) == len(second.text) and first.text != second.text:
        text = "".join(a if a == b else ERASED for a, b in zip(first.text, second.text, strict=True))
    shorter = min(first, second, key=lambda message: (len(message.id), len(message.text), repr(message)))
    return shorter._replace(text=text)
