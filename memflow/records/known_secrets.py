"""Secrets that were announced once, and come again with no word beside them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memflow.records import checks, digests
from memflow.text.clean import clip, scrub
from memflow.text.patterns import lazy_pattern
from memflow.text.redact import MARK, marked, redact, redact_and_list

if TYPE_CHECKING:
    from memflow.records.bodies import Message

SCANNED_CHARS = 20_000  # of a prompt while its reply waits, and of a tool's input or output
_OPENING = 4  # characters; nothing shorter is known again
_LONGEST = 300
_START = lazy_pattern(r"(?<![A-Za-z0-9])\S")
_WORD = lazy_pattern(r"[^\W\d_]+")
_GOES_ON = lazy_pattern(r"[A-Za-z0-9]")
_STAND_INS = ("secret", "changeme", "example", "default", "testing", "postgres")


class KnownSecrets:
    """The secrets of one person's chat or import. They are held in this process, and never written."""

    def __init__(self) -> None:
        self._lasting: set[str] = set()
        self._of_this_turn: set[str] = set()  # a PIN or a plain word may be a year or a word in the next
        self._lengths: dict[str, frozenset[int]] = {}  # by a secret's opening

    def start_turn(self, prompt: str = "") -> None:
        self._of_this_turn = set()
        if prompt:
            self.hear("user", clip(prompt, SCANNED_CHARS))

    def hear(self, role: str, text: str) -> None:
        """Take note of the secrets in a message, as it was said."""
        redacted, secrets = redact_and_list(scrub(clip(text, checks.MESSAGE_CHARS)))
        words = set(_WORD.findall(redacted.lower())) if secrets else set()
        for secret in secrets:
            if not _OPENING <= len(secret) <= _LONGEST or MARK in secret:
                continue
            if is_distinctive(secret):
                self._lasting.add(secret)
            elif role == "user" and not (secret.isalpha() and _is_ordinary(secret.lower(), words)):
                self._of_this_turn.add(secret)
            opening = secret[:_OPENING]
            self._lengths[opening] = self._lengths.get(opening, frozenset()) | {len(secret)}

    def has_announced(self) -> bool:
        """Whether it knows a secret that its shape alone would not give away."""
        return any(redact(secret) == secret for secret in self._lasting | self._of_this_turn)

    def hidden(self, text: str) -> str:
        if not (self._lasting or self._of_this_turn):
            return text
        spans = [
            (start, start + length)
            for start in (match.start() for match in _START.finditer(text))
            for length in self._lengths.get(text[start : start + _OPENING], ())
            if self._is_secret(text[start : start + length]) and not _GOES_ON.match(text, start + length)
        ]
        return marked(text, spans)

    def without(self, said: Message) -> Message:
        """The message with no secret in its text, and none behind its digest."""
        if (text := self.hidden(said.text)) == said.text:
            return said
        return said._replace(text=text, digest=digests.without_secrets(said.role, said.text, text))

    def taking(self, said: Message, text: str) -> Message:
        """For messages that come one by one, each with its text as it was said."""
        if said.role == "user":
            self.start_turn()
        if MARK in said.text:
            self.hear(said.role, text)
        return self.without(said)

    def _is_secret(self, text: str) -> bool:
        return text in self._lasting or text in self._of_this_turn


def is_distinctive(secret: str) -> bool:
    """Whether it means nothing else wherever it stands, as a PIN or a plain word may."""
    return len(secret) >= 6 and not secret.isalpha()


def _is_ordinary(word: str, other_words: set[str]) -> bool:
    """As in GRAFANA_PASSWORD=grafana, where the word also means what it says."""
    return len(word) < 6 or word in other_words or word in _STAND_INS
