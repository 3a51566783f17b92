"""Matching what happened during a turn with its `sync_turn`, which Hermes runs later on another thread."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from memflow.hermes import frames, steps, transcript, wordings
from memflow.hermes.steps import Step
from memflow.hermes.transcript import Work, text_of
from memflow.records import bodies, events
from memflow.records.bodies import Message
from memflow.records.events import Event
from memflow.records.repeats import Repeats
from memflow.records.rows import STEPS
from memflow.text.clean import clip
from memflow.text.redact import MARK

if TYPE_CHECKING:
    from memflow.client.forget import Forgot

_UNSYNCED = 8  # interrupted turns are never synced, so only so many are kept
_HEARD_CHARS = 20_000  # of a message while its reply waits. The rest is read when the turn is synced
_DELEGATES = "delegate_task"


class Turn:
    def __init__(self, message: str | None = None, *, by_bot: bool = False) -> None:
        self.message, self.by_bot = message, by_bot
        self.forgot: list[Forgot] = []
        self.about: list[str] = []  # what a forget preview found: the turn is likely to repeat it
        self.remembered: list[str] = []
        self.shown: list[str] = []
        self.steps: dict[str, Step] = {}  # those that a compression took out of the transcript
        self.delegations: list[Message] = []  # results that wait for the user's message


class Delegator(NamedTuple):
    """A finished turn that started a task in the background."""

    arguments: str
    event: Event[bodies.Turn]
    forgot: list[Forgot]


class Turns:
    def __init__(self) -> None:
        self.current = Turn()
        self._unsynced: list[Turn] = []
        self._early: list[Message] = []
        self._starts: deque[tuple[float, str]] = deque(maxlen=1_000)
        self._forgetting: set[str] = set()  # the messages of turns that forgot
        self._delegators: list[Delegator] = []
        self._by_bots: set[str] = set()  # digests
        self.repeats = Repeats()
        self._heard_history = False
        self._lock = threading.Lock()

    def start(self, message: str, *, by_bot: bool) -> None:
        self.repeats.start_turn()
        self.repeats.hear("user", clip(message, _HEARD_CHARS))
        if by_bot:
            self.note_bot(message)
        elif self._by_bots:  # a person may say the same words
            self._by_bots -= set(transcript.digests("user", message))
        with self._lock:
            if self.current.message is not None:
                self._unsynced = [*self._unsynced, self.current][-_UNSYNCED:]
            self.current = Turn(message, by_bot=by_bot)
            self._starts.append((time.time(), frames.without_machinery(message)[:200]))

    def hear_history(self, messages: object) -> None:
        """Once: a resumed chat may have told a secret to another process."""
        if self._heard_history or not isinstance(messages, list | tuple):
            return
        self._heard_history = True
        for message in list(messages):
            if isinstance(message, Mapping) and message.get("role") in ("user", "assistant"):
                self.repeats.hear("earlier", text_of(message.get("content")))

    def note_bot(self, message: str) -> None:
        self._by_bots |= set(transcript.digests("user", message))

    def with_bots_framed(self, body: bodies.Turn) -> bodies.Turn:
        """A bot's message is context. Its digest stays, so that a transcript's copy is still recognised."""
        messages = [
            said._replace(text=wordings.BOT + said.text)
            if said.text and said.digest in self._by_bots
            else said
            for said in body.messages
        ]
        return body._replace(messages=messages)

    def started_before(self, moment: float) -> list[str]:
        """The openings of the messages that began a turn before then, synced or not."""
        with self._lock:
            return [text for at, start in self._starts if at < moment and (text := events.storable(start))]

    def note_forgetting(self) -> list[str]:
        """The current turn forgot. Gives the ids of what was captured of it too early, which its sync stores anew."""
        said = transcript.message("user", self.current.message or "")
        with self._lock:
            starts = [n for n, early in enumerate(self._early) if said and early.digest == said.digest]
            first = starts[-1] if starts else len(self._early)
            self._early, taken = self._early[:first], self._early[first:]
            self._forgetting |= {said.text} if said else set()
        return [early.id for early in taken if early.id]

    def was_forgetting(self, text: str) -> bool:
        """Hermes joins an interrupted message to the next, so this text may hold more than that message."""
        with self._lock:
            return any(f"{text}\n\n".startswith(f"{one}\n\n") for one in self._forgetting)

    def finish(
        self, user: str, assistant: str, work: Work, *, keep_steps: bool
    ) -> tuple[bodies.Turn, list[Forgot]]:
        """The body of the turn's event, less what was captured early, and what the agent forgot in it."""
        with self._lock:
            turn = self._take(user)
        asked = [transcript.message("user", text) for text in (user, *work.steers)]
        digest = steps.digest((turn.steps | work.steps).values()) if keep_steps else ""
        answer = [
            events.message(STEPS, digest) if digest else None,
            *turn.delegations,
            transcript.message("assistant", assistant),
        ]
        for message, text in zip((*asked, answer[-1]), (user, *work.steers, assistant), strict=True):
            if message and MARK in message.text:
                self.repeats.hear(message.role, text)
        if MARK in digest or not keep_steps:  # the reply may repeat what a tool read out of a file
            for step in work.steps.values():
                for part in (step.input, step.output):
                    self.repeats.hear(STEPS, clip(steps.as_text(part), _HEARD_CHARS))
        said = [message for message in (*asked, *answer) if message]
        with self._lock:
            if self._early:
                said = self._without_early(said)
        kept = list(map(self.repeats.without, said))
        return bodies.Turn(kept, about=turn.about, remembered=turn.remembered, shown=turn.shown), turn.forgot

    def _take(self, user: str) -> Turn:
        found = next((n for n, turn in enumerate(self._unsynced) if turn.message == user), None)
        if found is not None and self.current.message != user:
            turn, self._unsynced = self._unsynced[found], self._unsynced[found + 1 :]
            return turn
        turn = self.current
        # With the same words twice, or a skill's expanded text, an earlier turn may be the one that is ending.
        # So if any of those forgot or previewed, this one is treated as if it had.
        doubtful = [one for one in self._unsynced if one.message == user or turn.message != user]
        turn.forgot += [forgot for one in doubtful for forgot in one.forgot]
        turn.about += [id for one in doubtful for id in one.about]
        self.current, self._unsynced = Turn(), []
        return turn

    def note_delegations(self, work: Work, event: Event[bodies.Turn], forgot: list[Forgot]) -> None:
        """A task may return long after its turn has ended."""
        with self._lock:
            for step in work.steps.values():
                if step.tool == _DELEGATES:
                    self._delegators.append(Delegator(steps.as_text(step.input), event, forgot))

    def delegator_of(self, task: str) -> Delegator | None:
        """The finished turn that asked for this task, if one did."""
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
            request = transcript.message("user", turn.message)
            if turn.forgot or turn.about or not turn.message:  # an image turn's text is known only at its end
                turn.delegations.append(result)
                return []
            is_captured = not request or any(early.digest == request.digest for early in self._early)
            said = [result] if is_captured or not request else [request, result]
            self._early += [one._replace(text="") for one in said]
            return said

    def is_captured(self, said: Message) -> bool:
        """A compression may run before its turn starts, with the turn's message last in the transcript."""
        with self._lock:
            return bool(self._early) and self._early[-1].digest == said.digest

    def captured_early(self, messages: Sequence[Message]) -> None:
        with self._lock:
            self._early += [said._replace(text="") for said in messages]

    def _without_early(self, said: list[Message]) -> list[Message]:
        rest = []
        for one in said:
            if early := next((early for early in self._early if early.digest == one.digest), None):
                self._early.remove(early)
            else:
                rest.append(one)
        if len(rest) == len(said):
            self._early = []  # turns sync in order, so these never will
        return rest


def work_of(messages: object, user: str, assistant: str) -> Work:
    """The work of the turn that is being synced. `messages` is Hermes' own list, and the next turn may be in it."""
    if not (messages and isinstance(messages, list | tuple)):
        return Work()
    listed: list[Any] = list(messages)
    words, reply = frames.own_words(user), assistant.strip()
    best: list[Mapping[str, Any]] = []
    most, stop, seen = 0, len(listed), 0
    for start in reversed(range(len(listed))):
        first = listed[start]
        opening = text_of(first.get("content")) if isinstance(first, Mapping) else ""
        if start and not (
            isinstance(first, Mapping) and transcript.starts_a_turn(first.get("role"), opening)
        ):
            continue
        exchange, stop = [one for one in listed[start:stop] if isinstance(one, Mapping)], start
        last = exchange[-1] if exchange else {}
        final = text_of(last.get("content")).strip() if last.get("role") == "assistant" else ""
        matches = 2 * (bool(final) and final in reply) + frames.own_words(opening).endswith(words)
        if matches > most:
            best, most = exchange, matches
        if most == 3 or (seen := seen + 1) > _UNSYNCED:
            break
    return Work(best[1:] if best and best[0].get("role") == "user" else best)
