"""Capturing a conversation with any agent: `turn_messages` cleans and redacts a turn, and `append` logs it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from memflow.client.handle import Handle
from memflow.hermes import steps, transcript, wordings
from memflow.records import events
from memflow.records.bodies import Message, Turn
from memflow.records.events import Event
from memflow.records.known_secrets import SCANNED_CHARS, KnownSecrets
from memflow.records.rows import STEPS
from memflow.text.clean import clip
from memflow.text.redact import MARK

if TYPE_CHECKING:
    from memflow.client.forget_requests import Forgot


class Recorder:
    """One for each conversation, since a secret that one turn names is hidden in the later ones too."""

    def __init__(self, handle: Handle, project: str | None = None) -> None:
        self._handle, self.project = handle, project
        self.secrets = KnownSecrets()
        self._bot_digests: set[str] = set()

    def start_turn(self, prompt: str, *, by_bot: bool = False) -> None:
        self.secrets.start_turn(prompt)
        if by_bot:
            self.note_bot(prompt)
        elif self._bot_digests:  # a person may say the same words
            self._bot_digests -= set(transcript.digests("user", prompt))

    def note_bot(self, prompt: str) -> None:
        self._bot_digests |= set(transcript.digests("user", prompt))

    def turn_messages(
        self, prompts: Sequence[str], calls: Collection[steps.Step], reply: str, notes: Sequence[Message] = ()
    ) -> list[Message]:
        """The user's messages, the steps, any `notes` of the assistant's, and the reply."""
        asked = [self._message("user", prompt) for prompt in prompts]
        answer = self._message("assistant", reply)
        digest = steps.digest(calls) if calls and self._handle.settings().capture_steps else ""
        if MARK in digest or not digest:  # the reply may repeat a secret that a tool read
            for call in calls:
                for part in (call.input, call.output):
                    self.secrets.hear(STEPS, clip(steps.as_text(part), SCANNED_CHARS))
        messages = (*asked, events.message(STEPS, digest) if digest else None, *notes, answer)
        return [message for message in messages if message]

    def _message(self, role: str, text: str) -> Message | None:
        message = transcript.message(role, text)
        if message and MARK in message.text:
            self.secrets.hear(role, text)
        return message

    def screened(self, turn: Event[Turn]) -> Event[Turn]:
        """With its project and without repeated secrets. A bot's message is marked as context, and keeps its digest."""
        messages = []
        for message in map(self.secrets.without, turn.body.messages):
            if message.text and message.digest in self._bot_digests:
                message = message._replace(text=wordings.BOT + message.text)
            messages.append(message)
        return turn._replace(
            body=turn.body._replace(messages=messages, project=turn.body.project or self.project)
        )

    def append(self, turn: Event[Turn], forgot: Sequence[Forgot] = ()) -> None:
        """One durable write. A turn in which the agent `forgot` something is hidden, as it may name that."""
        turn = self.screened(turn)
        if forgot:
            from memflow.client.forget_requests import hide_request

            hide_request(self._handle, turn, forgot)
        self._handle.capture(turn)
