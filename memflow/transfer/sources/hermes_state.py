"""The messages in Hermes' state.db, less the copies that Hermes makes and what the provider captured."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memflow.errors import InputError
from memflow.hermes import frames, steps, transcript
from memflow.hermes.transcript import Activity, is_forget_call
from memflow.records import checks, events
from memflow.records.rows import STEPS
from memflow.records.scope import Scope
from memflow.store.imports.foreign import Fields, Foreign
from memflow.store.imports.hermes_undone import undone_places
from memflow.text import similarity
from memflow.transfer.intake import Intake
from memflow.transfer.sources import fields, hermes_sessions
from memflow.transfer.sources.agent_sessions import TURN_LASTS_S
from memflow.transfer.sources.documents import at
from memflow.transfer.sources.hermes_sessions import Session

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
        compacted, steered = bool(row["compacted"]), self.activity.steers[steers:]
        if role != "tool" and not steered:
            self.messages.append(HermesMessage(role, text, when, compacted, calls))
        self.messages += [HermesMessage("user", steer, when, compacted, False) for steer in steered]


def recognises(db: Foreign) -> bool:
    needed = {"session_id", "role", "content", "timestamp"}
    return needed <= db.columns("messages") and {"id", "source"} <= db.columns("sessions")


def read(intake: Intake, db: Foreign, path: Path) -> None:
    db.index("messages", "session_id")
    done, total = 0, db.count("messages")

    for session in hermes_sessions.read(db, path, intake.options):
        done += take(intake, session, lambda id: db.rows("messages", COLUMNS, session_id=id), str(path))
        intake.advance(done, total)
    intake.skip("message of a deleted session", total - done)


def take(intake: Intake, session: Session, rows_of: Callable[[str], Iterable[Fields]], source: str) -> int:
    """Hand in a session's messages, which are rows as state.db has them. Gives their number."""
    count = sum(1 for _ in rows_of(session.id))
    if session.left_out:
        intake.skip(session.left_out, count)
    elif _is_delegated(intake, session, rows_of):
        intake.note(("delegated", session.id), True)
        intake.skip(hermes_sessions.UNATTENDED_SESSION, count)
    else:
        chat = _SessionReader(intake, session)
        undone = undone_places(rows_of(session.id))
        for turn in _turns(intake, rows_of(session.id), undone, source):
            if turn is None:
                chat.compressed()
            elif spoken := _spoken(intake, turn):
                chat.take(spoken, turn.activity)
    if count:
        intake.note(("session", session.id), True)
    return count


def _is_delegated(intake: Intake, session: Session, rows_of: Callable[[str], Iterable[Fields]]) -> bool:
    """A branch opens with a copy of its parent's message, a compression has a summary, and a subagent neither."""
    opening = next((row["content"] for row in rows_of(session.id) if row["role"] == "user"), None)
    if frames.is_kanban_task(transcript.text_of(opening)):
        return True
    if not session.parent:
        return False
    if intake.noted("delegated", session.parent):
        return True
    if not session.may_be_delegated:
        return False
    if any(row["role"] == "user" and row["content"] == opening for row in rows_of(session.parent)):
        return False
    return not any(frames.is_summary(transcript.text_of(row["content"])) for row in rows_of(session.id))


def _turns(
    intake: Intake, rows: Iterable[Fields], undone: set[int], source: str
) -> Iterator[HermesTurn | None]:
    """None is a summary, which may cut a turn in two."""
    turn = HermesTurn()
    for index, row in enumerate(rows):
        with at(f"{source}, message {row['id']}"):
            if reason := _left_out(row, index in undone):
                intake.skip(reason)
                continue
            role, text = row["role"], _text(row["content"])
            when = fields.moment("timestamp", row["timestamp"])
        if row["active"] == 0:
            row["compacted"] = 1
        is_summary = role != "tool" and frames.is_summary(text)
        if is_summary or transcript.starts_a_turn(role, text):
            yield turn
            turn = HermesTurn()
        if is_summary:
            yield None
        if role == "tool":
            intake.skip("system or tool message")
        if (is_summary or role == "user") and text.strip() and not transcript.message(role, text):
            intake.skip("written by Hermes itself")
        else:
            turn.add(row, text, when)
    if _is_under_way(turn.messages):
        intake.skip("turn that is under way", len(turn.messages))
    else:
        yield turn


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


def _is_under_way(turn: list[HermesMessage]) -> bool:
    """The provider captures it when it ends. It may be the very turn that runs this import."""
    replies = [message for message in turn if message.role == "assistant"]
    working = bool(replies) and all(message.calls_a_tool for message in replies)
    return working and 0 <= time.time() - turn[-1].at < TURN_LASTS_S


def _spoken(intake: Intake, whole: HermesTurn) -> list[HermesMessage]:
    """As in a live chat, remarks between tool calls are left out, and so is a request to forget."""
    turn = whole.messages
    if whole.forgets:
        intake.skip("request to forget", len(turn))
        return []
    worded = [message for message in turn if message.text.strip()]
    answered = any(message.role == "assistant" and not message.calls_a_tool for message in worded)
    spoken = [message for message in worded if not (answered and message.calls_a_tool)]
    empty = sum(not (message.text.strip() or message.calls_a_tool) for message in turn)
    intake.skip("empty", empty)
    intake.skip("tool call", len(turn) - len(spoken) - empty)
    return spoken


class _SessionReader:
    def __init__(self, intake: Intake, session: Session) -> None:
        self._intake, self._session = intake, session
        self._scope = session.scope
        self._copying = False
        self._taken = self._cut = 0  # turns so far, and the last that a summary came before

    def take(self, turn: list[HermesMessage], activity: Activity) -> None:
        intake, session = self._intake, self._session
        speaker = self._speaker(turn[0])
        erased = False
        for message, is_copy in zip(turn, self._copies(turn), strict=True):
            if message is turn[-1] and message.role == "assistant" and not (is_copy or erased):
                self._take_steps(activity, message)
            if is_copy:
                intake.skip("copy made by compression, /branch or /retry")
                erased = erased or bool(intake.noted("erased", *self._key(message)))
            elif erased:
                intake.skip("reply to a forgotten message")
            elif said := intake.message(
                self._scope,
                fields.name("id", session.id),
                message.role,
                message.text,
                message.at,
                sessions=session.family,
                project=session.project,
                speaker=speaker if message.role == "user" else "",
            ):
                intake.note_in_hermes(self._scope.user, said, message.at)
                erased = message.role == "user" and intake.is_erased(said)
                if erased:
                    intake.note(("erased", *self._key(message)), True)

    def _take_steps(self, activity: Activity, reply: HermesMessage) -> None:
        """Only with a reply that is new here. One that was captured has its steps, or had them until a forget."""
        intake, session = self._intake, self._session
        digest = steps.digest(activity.steps.values()) if intake.options.steps else ""
        known_by = transcript.digests_of_any_format(reply.role, reply.text)
        known = (intake.holdings.captured(form, session.family) for form in known_by)
        if digest and not any(known):
            intake.message(
                self._scope,
                session.id,
                STEPS,
                digest,
                reply.at,
                sessions=session.family,
                project=session.project,
            )

    def compressed(self) -> None:
        self._cut = self._taken

    def _speaker(self, message: HermesMessage) -> str:
        """In a shared thread Hermes writes a name before each message. The reply is that person's too."""
        if not (self._session.shared and message.role == "user" and (named := frames.speaker(message.text))):
            return ""
        name, own = checks.name("speaker", named, blank=True), self._session.scope
        key = ("first speaker", self._session.family[0])
        if self._intake.noted(*key) is None:
            self._intake.note(key, name)
        stranger = f"{own.chat.partition(':')[0]}:~{name}"
        self._scope = own if name == self._intake.noted(*key) else Scope(stranger, own.workspace, own.chat)
        return name

    def _key(self, message: HermesMessage) -> tuple[str, str]:
        text = frames.before_summary(message.text) or message.text
        return self._session.family[0], events.digest(message.role, text.strip())

    def _copies(self, turn: list[HermesMessage]) -> list[bool]:
        """Rows have no lasting ids, so words decide. But "yes" twice in a chat is two messages."""
        intake, here = self._intake, self._session.id
        earlier = [intake.noted("said", *self._key(message)) for message in turn]
        self._taken += 1
        for message in turn:
            intake.note(("said", *self._key(message)), [here, message.at, message.compacted, self._taken])
        if not earlier[0]:
            self._copying = False
            return [False] * len(turn)
        session, when, compacted, number = earlier[0]
        # A compression writes the opening again before its summary, and the latest messages after it.
        kept = compacted and (not turn[0].compacted or number <= max(1, self._cut))
        carried_over = self._copying or kept or session != here or when == turn[0].at
        self._copying = _is_distinctive(turn[0]) or (carried_over and all(earlier))
        return [self._copying and bool(copy) for copy in earlier]


def _is_distinctive(message: HermesMessage) -> bool:
    text = frames.without_machinery(message.text)
    return len(text) >= 40 or (len(text.split()) >= 3 and len(similarity.gist(text)) >= 2)
