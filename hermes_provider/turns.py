"""Matching what happened during a turn with its `sync_turn`, which Hermes runs later on another thread."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from memflow.hermes import frames, steps, transcript
from memflow.hermes.transcript import Activity, Entry, content_of
from memflow.records import events
from memflow.records.bodies import Message, Turn
from memflow.records.events import Event

if TYPE_CHECKING:
    from memflow.client.forget_requests import Forgot

_UNSYNCED = 8  # interrupted turns are never synced, so only so many are kept


class OpenTurn:
    """A turn that has started and is not yet synced."""

    def __init__(self, message: str | None = None, *, by_bot: bool = False) -> None:
        self.message, self.by_bot = message, by_bot
        self.forgot: list[Forgot] = []
        self.about: list[str] = []  # what a forget preview found: the turn is likely to repeat it
        self.remembered: list[str] = []
        self.shown: list[str] = []
        self.steps: dict[str, steps.Step] = {}  # those that a compression took out of the transcript
        self.delegations: list[Message] = []  # results that wait for the user's message


class Delegator(NamedTuple):
    """A finished turn that started a task in the background."""

    arguments: str
    event: Event[Turn]
    forgot: list[Forgot]


class Turns:
    """A message is captured "early" if a compression, a delegation or a forget logs it before its turn's sync."""

    def __init__(self) -> None:
        self.current = OpenTurn()
        self._unsynced: list[OpenTurn] = []
        self._early: list[Message] = []  # without their text. The sync skips them
        self._starts: deque[tuple[float, str]] = deque(maxlen=1_000)
        self._forget_requests: set[str] = set()
        self._delegators: list[Delegator] = []
        self._lock = threading.RLock()

    def start(self, message: str, *, by_bot: bool) -> None:
        with self._lock:
            if self.current.message is not None:
                self._unsynced = [*self._unsynced, self.current][-_UNSYNCED:]
            self.current = OpenTurn(message, by_bot=by_bot)
            self._starts.append((time.time(), frames.without_machinery(message)[:200]))

    def finish(self, message: str) -> OpenTurn:
        """The open turn that began with this message. Those before it will never be synced."""
        with self._lock:
            messages = [turn.message for turn in self._unsynced]
            if message in messages and self.current.message != message:
                index = messages.index(message)
                turn, self._unsynced = self._unsynced[index], self._unsynced[index + 1 :]
                return turn
            turn = self.current
            # With the same words twice, or a skill's expanded text, an earlier turn may be the one that ends.
            # So if any of those forgot or previewed, this one is treated as if it had.
            for earlier in self._unsynced:
                if earlier.message == message or turn.message != message:
                    turn.forgot += earlier.forgot
                    turn.about += earlier.about
            self.current, self._unsynced = OpenTurn(), []
            return turn

    def started_before(self, moment: float) -> list[str]:
        """The openings of the messages that began a turn before then, synced or not."""
        with self._lock:
            return [text for at, start in self._starts if at < moment and (text := events.storable(start))]

    def note_forgetting(self) -> list[str]:
        """The current turn previewed or forgot. Gives the ids of its messages that are stored already."""
        if not (request := transcript.message("user", self.current.message or "")):
            return []
        with self._lock:
            self._forget_requests.add(request.text)
            copies = [index for index, early in enumerate(self._early) if early.digest == request.digest]
            return [early.id for early in self._early[max(copies, default=len(self._early)) :]]

    def was_forgetting(self, text: str) -> bool:
        with self._lock:
            return any(transcript.opens_with(text, request) for request in self._forget_requests)

    def note_delegations(self, activity: Activity, event: Event[Turn], forgot: list[Forgot]) -> None:
        """A task may return long after its turn has ended."""
        with self._lock:
            for step in activity.steps.values():
                if step.tool == "delegate_task":
                    self._delegators.append(Delegator(steps.as_text(step.input), event, forgot))

    def delegator_of(self, task: str) -> Delegator | None:
        with self._lock:
            return next(
                (turn for turn in reversed(self._delegators) if task and task in turn.arguments), None
            )

    def with_its_request(self, result: Message) -> list[Message]:
        """What to capture now for a delegation's result, so that it follows the message that asked for it."""
        with self._lock:
            turn = self.current
            if turn.message is None:
                return [result]
            if turn.forgot or turn.about or not turn.message:  # an image turn's text is known only at its end
                turn.delegations.append(result)
                return []
            messages, request = [result], transcript.message("user", turn.message)
            if request and all(early.digest != request.digest for early in self._early):
                messages.insert(0, request)
            self.captured_early(messages)
            return messages

    def is_captured(self, message: Message) -> bool:
        """A compression may run before its turn starts, with the turn's message last in the transcript."""
        with self._lock:
            return bool(self._early) and self._early[-1].digest == message.digest

    def captured_early(self, messages: Sequence[Message]) -> None:
        with self._lock:
            self._early += [message._replace(text="") for message in messages]

    def without_early(self, messages: list[Message]) -> list[Message]:
        rest = []
        with self._lock:
            for message in messages:
                if copy := next((early for early in self._early if early.digest == message.digest), None):
                    self._early.remove(copy)
                else:
                    rest.append(message)
            if len(rest) == len(messages):
                self._early = []  # turns sync in order, so the turns of these never will
        return rest


def activity_of(entries: Sequence[Entry], asked: str, reply: str) -> Activity:
    """The tool calls of the turn that is being synced, and what the user said meanwhile.

    The next turn may be in the transcript already, so the turn is found by its message and its reply.
    """
    if not entries:
        return Activity()
    words, reply = frames.own_words(asked), reply.strip()
    best: Sequence[Entry] = []
    best_score = 0
    for turn in islice(transcript.turns_newest_first(entries), _UNSYNCED + 1):
        final = content_of(turn[-1]).strip() if turn[-1].get("role") == "assistant" else ""
        score = 2 if final and final in reply else 0
        if frames.own_words(content_of(turn[0])).endswith(words):
            score += 1
        if score > best_score:
            best, best_score = turn, score
        if best_score == 3:  # both halves match
            break
    return Activity(best[1:] if best and best[0].get("role") == "user" else best)
