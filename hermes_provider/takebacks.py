"""Noticing, in a chat, what Hermes took back, so that the next prefetch is free of it. The worker sees to the rest."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from memflow.client import undone
from memflow.client.handle import Handle, logger
from memflow.errors import StoreError, describe
from memflow.hermes import frames, transcript
from memflow.store.imports import hermes_marks, hermes_undone

# These keep the transcript in a list. /retry and the TUI's /undo shorten it, and change nothing in state.db.
_HOLDS_A_LIST = ("cli", "tui", "desktop")
Words = tuple[str, str]  # a user's message, and the last reply to it


class _Message(NamedTuple):
    id: int
    role: object
    text: str


class _Exchange(NamedTuple):
    words: Words
    rows: list[int]


class Takebacks:
    """For one chat in one session. A chat that writes nothing gives no profile."""

    def __init__(self, handle: Handle, profile: Path | None, session: str, platform: object) -> None:
        self._handle, self._profile, self._session = handle, profile, session
        self._has_list = platform in _HOLDS_A_LIST
        self._messages: list[object] = []  # Hermes' own list, as of the last turn
        self._length = 0  # what its length was then
        self._listed: set[Words] = set()  # all that it has held
        self._resumed: dict[Path, int] = {}  # the newest row that state.db had when this chat began
        self._dropped: dict[Path, set[int]] = {}
        self._lock = threading.Lock()

    def _databases(self) -> list[Path]:
        return undone.databases(self._profile) if self._profile else []

    def start(self) -> None:
        """Before the briefing is made. After an /undo, a gateway calls no hook and starts a new provider."""
        for path in self._databases():
            with self._looking():
                only = None if hermes_marks.any_gone(self._handle.home, path) else self._session
                undone.follow_deletions(self._handle, path, only)
                mark = hermes_marks.load(self._handle.home, path, self._session).get(self._session)
                self._resumed[path] = mark.last if mark else 0
        self.rewound()

    def rewound(self) -> None:
        for path in self._databases():
            with self._looking():
                if hermes_undone.sessions(path, self._session):
                    undone.take_back(self._handle, path, self._session)

    def synced(self, messages: object, asked: str, reply: str) -> None:
        if self._has_list and isinstance(messages, list):
            with self._lock:
                self._messages, self._length = messages, -1
                self._listed.add((frames.own_words(asked), reply.strip()))
        self.look()

    def look(self) -> None:
        """Before and after each turn, and when the chat ends."""
        for path in self._databases():
            with self._looking():
                undone.follow_deletions(self._handle, path, self._session)
        with self._looking():
            messages = list(self._messages)
            if len(messages) != self._length:
                for path in self._databases():
                    self._follow_list(path, _of_list(messages))
                self._length = len(messages)

    def _follow_list(self, path: Path, messages: Sequence[_Message]) -> None:
        rows = hermes_undone.messages(path, self._session, active=1)
        listed = [exchange.words for exchange in _exchanges(messages)]
        self._listed.update(listed)
        if _summaries(message.text for message in messages) - _summaries(row.content for row in rows):
            return  # a compression shortened the list, and state.db does not show it yet
        stored = _exchanges(_Message(row.id, row.role, row.content) for row in rows)
        dropped = {row for exchange in self._left_list(path, stored, listed) for row in exchange.rows}
        if dropped - self._dropped.get(path, set()):
            undone.take_back(self._handle, path, self._session, dropped)
        self._dropped[path] = dropped

    def _left_list(self, path: Path, stored: list[_Exchange], listed: Sequence[Words]) -> Iterator[_Exchange]:
        """The answered turns that state.db has and the list has lost. Another process's were never in it."""
        words = [exchange.words for exchange in stored]
        surplus = Counter(words) - Counter(listed)
        for change, start, stop, *_ in SequenceMatcher(None, words, listed, autojunk=False).get_opcodes():
            if change != "delete":  # a turn that the two hold in different forms is a replacement
                continue
            # A list that lacks the session's opening may have begun empty, unless that was asked again.
            was_loaded = start > 0 or (stop == 1 and bool(listed) and listed[0][0] == words[0][0])
            for exchange in stored[start:stop]:
                was_resumed = was_loaded and exchange.rows[-1] <= self._resumed.get(path, 0)
                if (
                    exchange.words[1]
                    and surplus[exchange.words]
                    and (was_resumed or exchange.words in self._listed)
                ):
                    surplus[exchange.words] -= 1
                    yield exchange

    @contextmanager
    def _looking(self) -> Iterator[None]:
        """A file that cannot be read takes nothing back. The worker meets the same fault, and `status` names it."""
        with self._lock:
            try:
                yield
            except StoreError as error:
                logger.warning("memflow: looking for undone turns failed. %s", describe(error))


def _of_list(messages: Sequence[object]) -> list[_Message]:
    return [
        _Message(place, message.get("role"), transcript.text_of(message.get("content")))
        for place, message in enumerate(messages)
        if isinstance(message, Mapping)
    ]


def _summaries(texts: Iterable[str]) -> set[str]:
    return {text.strip() for text in texts if frames.is_summary(text)}


def _exchanges(messages: Iterable[_Message]) -> list[_Exchange]:
    found: list[_Exchange] = []
    for id, role, text in messages:
        if transcript.starts_a_turn(role, text):
            found.append(_Exchange((frames.own_words(text), ""), [id]))
        elif found and role in ("user", "assistant"):
            (asked, reply), rows = found[-1]
            found[-1] = _Exchange((asked, text.strip() if role == "assistant" else reply), [*rows, id])
    return found
