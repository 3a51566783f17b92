"""Keeping the user's words of a turn that is interrupted, fails or is killed. Hermes never syncs such a turn."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from hermes_provider.deferred import defer
from memflow.client.handle import Handle
from memflow.hermes import transcript
from memflow.records.bodies import Message, Turn
from memflow.records.events import AnyEvent, Event
from memflow.store.outbox import held

_REMEMBERED = 50  # turns in a row that were not synced


class _Started(NamedTuple):
    digests: Sequence[str]
    message: Message | None = None  # None once it is withdrawn, or if there was nothing to hold
    path: Path | None = None


class Unfinished:
    """Holds each message in the spool. A sync withdraws it, and a turn that ends otherwise releases it to the log.

    `on_logged` is told of one that was released before its sync, so that it is not stored twice.
    """

    def __init__(self, handle: Handle, on_logged: Callable[[Sequence[Message]], None]) -> None:
        self._handle, self._on_logged = handle, on_logged
        self._started: list[_Started] = []
        self._lock = threading.Lock()

    def hold(self, text: str, message: Message | None, event: Event[Turn]) -> None:
        """A turn starts with this text. `message` is what a sync will make of it, and the event stores that."""
        with self._lock:
            started = _Started(transcript.current_digests("user", text))
            if event.body.messages:
                started = started._replace(message=message, path=(path := self._handle.outbox.hold(event)))
                defer(lambda: held.make_durable(path))
            self._started = [*self._started, started][-_REMEMBERED:]

    def release_before(self, event: Event[Turn]) -> bool:
        """The session's earlier turns are over, whichever chat held them. Gives whether any was released."""
        released = False
        with self._lock:
            for path in held.paths(self._handle.home):
                earlier = held.read(path)
                if not earlier or (earlier.scope, earlier.session) != (event.scope, event.session):
                    continue
                if not _says_again(event, earlier):
                    self._release(path)
                    released = True
                elif held.withdraw(path):
                    self._started = [
                        _Started(old.digests) if old.path == path else old for old in self._started
                    ]
        return released

    def release(self) -> None:
        """No more of this chat's turns will start. One may still be synced."""
        with self._lock:
            for started in self._started:
                if started.path:
                    self._release(started.path)

    def _release(self, path: Path) -> None:
        held.release(path)
        self._handle.outbox.catch_up()
        self._handle.nudge()

    def withdraw_current(self) -> None:
        """Something else now decides how the running turn's message is stored."""
        with self._lock:
            if self._started:
                self._withdraw(self._started[-1])
                self._started[-1] = _Started(self._started[-1].digests)

    def store_current(self) -> None:
        """The running turn's message goes into the log now, and its sync leaves it out."""
        with self._lock:
            if self._started and (current := self._started[-1]).path and current.message:
                self._release(current.path)
                self._on_logged([current.message])
                self._started[-1] = _Started(current.digests)

    def finish(self, text: str) -> int:
        """The turn is about to be stored whole. Gives how many before it were never synced."""
        with self._lock:
            if not self._started:
                return 0
            digests = set(transcript.current_digests("user", text))
            same = (index for index, turn in enumerate(self._started) if not digests.isdisjoint(turn.digests))
            index = max(same, default=len(self._started) - 1)  # an image's turn starts with no text
            self._withdraw(self._started[index])
            self._started = self._started[index + 1 :]
            return index

    def _withdraw(self, started: _Started) -> None:
        if started.path and started.message and not held.withdraw(started.path):
            self._handle.outbox.catch_up()
            self._on_logged([started.message])


def _says_again(event: Event[Turn], earlier: AnyEvent) -> bool:
    """A failed message is sent again, or an interrupted one is sent with the next joined to it."""
    if not (event.body.messages and isinstance(earlier.body, Turn)):
        return False
    return transcript.opens_with(event.body.messages[0].text, earlier.body.messages[0].text)
