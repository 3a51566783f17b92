"""Noticing a chat's undone, retried and edited turns before its next prefetch. The worker follows other sessions."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from hermes_provider import deferred
from memflow.client import undone
from memflow.client.handle import Handle
from memflow.errors import StoreError, describe, logger
from memflow.hermes import frames, transcript
from memflow.hermes.transcript import Entry, content_of
from memflow.store.imports import hermes_deletions, hermes_undone

# These keep the transcript in a list. /retry and the TUI's /undo shorten it, and change nothing in state.db.
_HOLDS_A_LIST = ("cli", "tui", "desktop")
Words = tuple[str, str]  # a user's message, and the last reply to it


class _Turn(NamedTuple):
    words: Words
    entries: Sequence[Entry]


class Takebacks:
    """For one chat in one session. With no `profile`, as in a chat that writes nothing, it does nothing."""

    def __init__(self, handle: Handle, profile: Path | None, session: str, platform: object) -> None:
        self._handle, self._profile, self._session = handle, profile, session
        self._has_list = platform in _HOLDS_A_LIST
        self._messages: list[object] = []  # Hermes' own list, as of the last turn
        self._length = 0  # what its length was then
        self._listed: set[Words] = set()  # every turn that the list has held
        self._resumed: dict[Path, int] = {}  # the newest row that state.db had when this chat began
        self._dropped: dict[Path, set[int]] = {}
        self._is_due = False  # a check of state.db has been deferred
        self._lock = threading.Lock()
        deferred.start()

    def _databases(self) -> list[Path]:
        return undone.databases(self._profile) if self._profile else []

    def start(self) -> None:
        """Before the briefing is made. After an /undo, a gateway calls no hook and starts a new provider."""
        for path in self._databases():
            with self._checking():
                only = None if hermes_deletions.any_gone(self._handle.home, path) else self._session
                undone.follow_deletions(self._handle, path, only)
                mark = hermes_deletions.load(self._handle.home, path, self._session).get(self._session)
                self._resumed[path] = mark.last if mark else 0
        self.rewound()

    def rewound(self) -> None:
        for path in self._databases():
            with self._checking():
                if hermes_undone.sessions(path, self._session):
                    undone.take_back(self._handle, path, self._session)

    def synced(self, messages: object, asked: str, reply: str) -> None:
        if self._has_list and isinstance(messages, list):
            with self._lock:
                self._messages, self._length = messages, -1
                self._listed.add((frames.own_words(asked), reply.strip()))
        self._check_later()

    def before_turn(self) -> None:
        """The reply waits for a full check only if something was taken back, or the last one is still due."""
        with self._checking():
            for path in self._databases():
                self._is_due |= not hermes_deletions.is_intact(self._handle.home, path, self._session)
        if self._is_due:
            self.check()
        else:
            self._check_list_if_resized()
            self._check_later()  # so that an edit of this message is noticed, even if it gets no reply

    def _check_later(self) -> None:
        self._is_due = True
        deferred.defer(self.check_if_due)

    def check_if_due(self) -> None:
        if self._is_due:
            self.check()

    def check(self) -> None:
        self._is_due = False
        for path in self._databases():
            with self._checking():
                undone.follow_deletions(self._handle, path, self._session)
        self._check_list_if_resized()

    def _check_list_if_resized(self) -> None:
        with self._checking():
            if (length := len(self._messages)) != self._length:
                entries = transcript.entries_of(self._messages)
                for path in self._databases():
                    self._check_list(path, entries)
                self._length = length

    def _check_list(self, path: Path, entries: Sequence[Entry]) -> None:
        rows = [row._asdict() for row in hermes_undone.messages(path, self._session, active=1)]
        listed = [turn.words for turn in _turns(entries)]
        self._listed.update(listed)
        if _summaries(entries) - _summaries(rows):
            return  # a compression shortened the list, and state.db does not show it yet
        dropped = {
            row["id"] for turn in self._dropped_from_list(path, _turns(rows), listed) for row in turn.entries
        }
        if dropped - self._dropped.get(path, set()):
            undone.take_back(self._handle, path, self._session, dropped)
        self._dropped[path] = dropped

    def _dropped_from_list(self, path: Path, stored: list[_Turn], listed: Sequence[Words]) -> Iterator[_Turn]:
        """The answered turns that state.db has and the list has lost. Another process's were never in it."""
        words = [turn.words for turn in stored]
        surplus = Counter(words) - Counter(listed)
        for change, start, stop, *_ in SequenceMatcher(None, words, listed, autojunk=False).get_opcodes():
            if change != "delete":  # a turn that the two hold in different forms is a replacement
                continue
            # A list that lacks the session's opening may have begun empty, unless that was asked again.
            was_loaded = start > 0 or (stop == 1 and bool(listed) and listed[0][0] == words[0][0])
            for turn in stored[start:stop]:
                was_resumed = was_loaded and turn.entries[-1]["id"] <= self._resumed.get(path, 0)
                if turn.words[1] and surplus[turn.words] and (was_resumed or turn.words in self._listed):
                    surplus[turn.words] -= 1
                    yield turn

    @contextmanager
    def _checking(self) -> Iterator[None]:
        """A file that cannot be read takes nothing back. The worker meets the same fault, and `status` names it."""
        with self._lock:
            try:
                yield
            except StoreError as error:
                logger.warning("memflow: looking for undone turns failed. %s", describe(error))


def _summaries(entries: Sequence[Entry]) -> set[str]:
    return {text.strip() for text in map(content_of, entries) if frames.is_summary(text)}


def _turns(entries: Sequence[Entry]) -> list[_Turn]:
    spoken = [entry for entry in entries if entry.get("role") in ("user", "assistant")]
    found = []
    for turn in transcript.turns_newest_first(spoken):
        if transcript.opens_turn(turn[0]):
            reply = next((content_of(entry) for entry in reversed(turn) if entry["role"] == "assistant"), "")
            found.append(_Turn((frames.own_words(content_of(turn[0])), reply.strip()), turn))
    return found[::-1]
