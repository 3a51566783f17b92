"""The messages in Hermes' state.db, less the copies that Hermes makes and what the provider captured."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from memflow.errors import InputError
from memflow.hermes import frames, transcript
from memflow.hermes.transcript import Activity, is_forget_call
from memflow.records import checks, events
from memflow.store.imports.foreign import Fields, Foreign
from memflow.store.imports.hermes_undone import undone_indexes
from memflow.text import similarity
from memflow.transfer.intake import Chat, Intake
from memflow.transfer.sources import fields, hermes_sessions
from memflow.transfer.sources.agent_logs import TURN_LASTS_S
from memflow.transfer.sources.documents import at
from memflow.transfer.sources.hermes_sessions import Session, profile_of

COLUMNS = (
    *("id", "role", "content", "tool_calls", "tool_call_id"),
    *("timestamp", "active", "compacted", "observed", "message_uid", "absorbed_message_uids"),
)


class HermesMessage(NamedTuple):
    role: str
    text: str
    at: float
    compacted: bool
    calls_a_tool: bool


class HermesTurn:
    """A user's message and the answer to it."""

    def __init__(self) -> None:
        self.messages: list[HermesMessage] = []
        self.activity = Activity()
        self.forgets = False

    def add(self, row: Fields, text: str, when: float) -> None:
        role, steers = row["role"], len(self.activity.steers)
        calls = row["tool_calls"] not in (None, "", "[]", "null", [])
        self.forgets |= calls and is_forget_call(row["tool_calls"])
        self.activity.add(row | {"content": text})
        compacted, steered = bool(row["compacted"]) or row["active"] == 0, self.activity.steers[steers:]
        if role != "tool" and not steered:
            self.messages.append(HermesMessage(role, text, when, compacted, calls))
        self.messages += [HermesMessage("user", steer, when, compacted, False) for steer in steered]

    def is_under_way(self) -> bool:
        """The provider captures it when it ends. It may be the very turn that runs this import."""
        replies = [message for message in self.messages if message.role == "assistant"]
        working = bool(replies) and all(message.calls_a_tool for message in replies)
        return working and 0 <= time.time() - self.messages[-1].at < TURN_LASTS_S


def recognises(db: Foreign) -> bool:
    needed = {"session_id", "role", "content", "timestamp"}
    return needed <= db.columns("messages") and {"id", "source"} <= db.columns("sessions")


def read(intake: Intake, db: Foreign, path: Path) -> None:
    db.index("messages", "session_id")
    done, total = 0, db.count("messages")
    rows = db.rows("sessions", hermes_sessions.COLUMNS, "started_at")
    for session in hermes_sessions.of_rows(rows, str(path), profile_of(path.parent), intake.options):
        done += take(intake, session, lambda id: db.rows("messages", COLUMNS, session_id=id), str(path))
        intake.advance(done, total)
    intake.skip("message of a deleted session", total - done)


def take(intake: Intake, session: Session, rows_of: Callable[[str], Iterable[Fields]], source: str) -> int:
    """Hand in a session's messages, which are rows as state.db has them. Gives their number."""
    count = sum(1 for _ in rows_of(session.id))
    if session.left_out:
        intake.skip(session.left_out, count)
    elif _is_delegated(intake, session, rows_of):
        intake.scratch["delegated", session.id] = True
        intake.skip(hermes_sessions.UNATTENDED_SESSION, count)
    else:
        _SessionReader(intake, session).read(rows_of(session.id), undone_indexes(rows_of(session.id)), source)
    if count:
        intake.scratch["session", session.id] = True
    return count


def _is_delegated(intake: Intake, session: Session, rows_of: Callable[[str], Iterable[Fields]]) -> bool:
    """A branch opens with a copy of its parent's message, a compression has a summary, and a subagent neither."""
    opening = next((row["content"] for row in rows_of(session.id) if row["role"] == "user"), None)
    if frames.is_kanban_task(transcript.text_of(opening)):
        return True
    if not session.parent:
        return False
    if intake.scratch["delegated", session.parent]:
        return True
    if not session.may_be_delegated:
        return False
    if any(row["role"] == "user" and row["content"] == opening for row in rows_of(session.parent)):
        return False
    return not any(frames.is_summary(transcript.text_of(row["content"])) for row in rows_of(session.id))


def _left_out(row: Fields, is_undone: bool) -> str | None:
    if row["role"] not in ("user", "assistant", "tool"):
        return "system or tool message"
    if is_undone:
        return "undone"
    return "overheard in a group" if row["observed"] else None


def _text(content: object) -> str:
    if isinstance(content, list | dict):
        return transcript.parts_text(content)
    try:
        return transcript.stored_text(fields.verbatim("content", content))
    except (ValueError, RecursionError):
        raise InputError("content is not valid JSON. Delete that message, or its session.") from None


class _SessionReader:
    def __init__(self, intake: Intake, session: Session) -> None:
        self._intake, self._session = intake, session
        self._chat = Chat(session.scope, fields.name("id", session.id), session.family, session.project)
        self._copying = False
        self._turns = self._summarised = 0  # how many turns were taken, and how many before the last summary

    def read(self, rows: Iterable[Fields], undone: set[int], source: str) -> None:
        intake, turn = self._intake, HermesTurn()
        for index, row in enumerate(rows):
            if reason := _left_out(row, index in undone):
                intake.skip(reason)
                continue
            with at(f"{source}, message {row['id']}"):
                role, text = row["role"], _text(row["content"])
                when = fields.moment("timestamp", row["timestamp"])
            is_summary = role != "tool" and frames.is_summary(text)
            if is_summary or transcript.starts_a_turn(role, text):  # a summary may cut a turn in two
                self._take(turn)
                turn = HermesTurn()
            if is_summary:
                self._summarised = self._turns
            if role == "tool":
                intake.skip("system or tool message")
            if (is_summary or role == "user") and text.strip() and not transcript.message(role, text):
                intake.skip("written by Hermes itself")
            else:
                turn.add(row, text, when)
        if turn.is_under_way():
            intake.skip("turn that is under way", len(turn.messages))
        else:
            self._take(turn)

    def _take(self, turn: HermesTurn) -> None:
        """As in a live chat, remarks between tool calls are left out."""
        if turn.forgets and turn.messages:
            self._intake.skip_forgetting(self._chat.session, turn.messages[0].at, len(turn.messages))
            return
        worded = [message for message in turn.messages if message.text.strip()]
        answered = any(message.role == "assistant" and not message.calls_a_tool for message in worded)
        spoken = [message for message in worded if not (answered and message.calls_a_tool)]
        empty = sum(not (message.text.strip() or message.calls_a_tool) for message in turn.messages)
        self._intake.skip("empty", empty)
        self._intake.skip("tool call", len(turn.messages) - len(spoken) - empty)
        if spoken:
            self._hand_in(spoken, turn.activity)

    def _hand_in(self, messages: list[HermesMessage], activity: Activity) -> None:
        intake, speaker, erased = self._intake, self._speaker(messages[0]), False
        for message, is_copy in zip(messages, self._copies(messages), strict=True):
            if is_copy:
                intake.skip("copy made by compression, /branch or /retry")
                erased = erased or bool(intake.scratch["erased", self._key(message)])
                continue
            if erased:
                intake.skip("reply to a forgotten message")
                continue
            role, text, when = message[:3]
            if message is messages[-1] and role == "assistant" and activity.steps:
                self._hand_in_steps(activity, message)
            name = speaker if role == "user" else ""
            if said := intake.message(self._chat, role, text, when, speaker=name):
                intake.existing.add_opening(self._chat.scope.user, role, said.text, when, said.id)
                if erased := role == "user" and intake.is_erased(said):
                    intake.scratch["erased", self._key(message)] = True

    def _hand_in_steps(self, activity: Activity, reply: HermesMessage) -> None:
        """Only with a reply that is new here. One that was captured has its steps, or had them until a forget."""
        digests = transcript.digests_of_any_format(reply.role, reply.text)
        if not any(self._intake.existing.captured(digest, self._session.family) for digest in digests):
            self._intake.steps(self._chat, activity.steps.values(), reply.at)

    def _speaker(self, message: HermesMessage) -> str:
        """In a shared thread Hermes writes a name before each message. The reply is that person's too."""
        if not (self._session.shared and message.role == "user" and (named := frames.speaker(message.text))):
            return ""
        name, own = checks.name("speaker", named, blank=True), self._session.scope
        key = "first speaker", self._session.family[0]
        if (first := self._intake.scratch[key]) is None:
            first = self._intake.scratch[key] = name
        stranger = own._replace(user=f"{own.chat.partition(':')[0]}:~{name}")
        self._chat = self._chat._replace(scope=own if name == first else stranger)
        return name

    def _key(self, message: HermesMessage) -> tuple[str, str]:
        text = frames.before_summary(message.text) or message.text
        return self._session.family[0], events.digest(message.role, text.strip())

    def _copies(self, turn: list[HermesMessage]) -> list[bool]:
        """Which of a turn's messages Hermes copied from earlier ones. Rows have no lasting ids, so the text decides.

        A short message such as "yes" may really be said twice, so it is a copy only where Hermes makes copies.
        """
        intake, here = self._intake, self._session.id
        earlier = [intake.scratch["said", self._key(message)] for message in turn]
        self._turns += 1
        for message in turn:
            intake.scratch["said", self._key(message)] = here, message.at, message.compacted, self._turns
        if not earlier[0]:
            self._copying = False
            return [False] * len(turn)
        session, when, compacted, number = earlier[0]
        # A compression writes the opening again before its summary, and the latest messages after it.
        kept = compacted and (not turn[0].compacted or number <= max(1, self._summarised))
        carried_over = self._copying or kept or session != here or when == turn[0].at
        self._copying = _is_distinctive(turn[0]) or (carried_over and all(earlier))
        return [self._copying and bool(copy) for copy in earlier]


def _is_distinctive(message: HermesMessage) -> bool:
    text = frames.without_machinery(message.text)
    return len(text) >= 40 or (len(text.split()) >= 3 and len(similarity.gist(text)) >= 2)
