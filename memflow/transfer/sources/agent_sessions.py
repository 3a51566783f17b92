"""What the readers of coding agents' sessions share: turns with their steps, and the project's workspace."""

from __future__ import annotations

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from memflow.errors import InputError
from memflow.hermes import steps, transcript
from memflow.home.repositories import project_named, project_of
from memflow.records import checks, events
from memflow.records import scope as scoping
from memflow.records.rows import STEPS
from memflow.records.scope import Scope
from memflow.text.clean import clip
from memflow.transfer.intake import ImportOptions, Intake
from memflow.transfer.sources.documents import Document, SourceRecord

TURN_LASTS_S = 3_600
INJECTED = "written by the program, not by you"
_UNDOABLE = 500  # turns that wait in memory, in case a later line undoes them
_STEP_CHARS = 20_000  # far more than a digest reads


class LoggedText(NamedTuple):
    text: str
    at: float
    name: object  # the same in every file that holds a copy of it


@dataclass
class AgentTurn:
    scope: Scope
    session: str
    id: str = ""  # the same in a fork, where the source has one
    copied_from: str = ""  # the session that it was said in, where a fork tells
    after: str = ""  # the line that it follows, where the source says
    needs_reply: bool = False  # a command's arguments are words to the agent only if it answers them
    said: list[LoggedText] = field(default_factory=list)
    replies: list[LoggedText] = field(default_factory=list)
    remarks: list[LoggedText] = field(default_factory=list)  # replies that a tool call followed
    calls: dict[str, steps.Step] = field(default_factory=dict)
    first_call: LoggedText | None = None
    last_at: float = 0
    forgets: bool = False

    def reply(self, line: LoggedText) -> None:
        if line.text.strip():
            self.replies.append(line)

    def call(self, id: str, tool: str, given: object, line: LoggedText) -> None:
        self.remarks += self.replies
        self.replies = []
        self.forgets |= transcript.is_forget_call([tool, given])
        self.calls[id or str(len(self.calls))] = steps.Step(tool, _short(given), "")
        self.first_call, self.last_at = self.first_call or line, line.at

    def result(self, id: str, output: object) -> None:
        if id in self.calls:
            self.calls[id] = self.calls[id]._replace(output=_short(output))

    @property
    def key(self) -> str | None:
        """Of the event in which a hook stores it."""
        return f"hook:{events.digest(self.scope.user, self.id)}" if self.id else None

    @property
    def answers(self) -> list[LoggedText]:
        return self.replies or self.remarks[-1:]

    @property
    def reply_text(self) -> str:
        return "\n\n".join(answer.text for answer in self.answers)

    @property
    def is_unanswered_command(self) -> bool:
        return self.needs_reply and not (self.answers or self.calls)


class AgentSession:
    """One session's turns, handed in as a live chat would have stored them."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self.project: str | None = None
        self.turns: deque[AgentTurn] = deque()  # not handed in yet
        self.parents: set[str] = set()  # of a fork, which begins with a copy of their turns

    def begin(self, turn: AgentTurn) -> None:
        self.turns.append(turn)
        if len(self.turns) > _UNDOABLE:
            self._take(self.turns.popleft())

    def current(self, scope: Scope, session: str) -> AgentTurn:
        if not self.turns:
            self.begin(AgentTurn(scope, session))
        return self.turns[-1]

    def notice(self) -> None:
        """The program spoke in the user's role. After a reply that begins a turn; before one, work goes on."""
        self._intake.skip(INJECTED)
        if self.turns and (last := self.turns[-1]).replies:
            self.begin(AgentTurn(last.scope, last.session))

    def undo(self, count: int) -> None:
        """The last turns that the user began."""
        while count > 0 and self.turns:
            undone = self.turns.pop()
            self._intake.skip("undone", len(undone.said) + len(undone.replies))
            count -= bool(undone.said)

    def rewind(self, after: str) -> None:
        """A second message after one line replaces the first, and all that followed it."""
        begun = [turn.after for turn in self.turns if turn.said]
        if after in begun:
            self.undo(len(begun) - begun.index(after))

    def end(self) -> None:
        last = self.turns[-1] if self.turns else None
        if last and last.calls and not last.replies and 0 <= time.time() - last.last_at < TURN_LASTS_S:
            self._intake.skip("turn that is under way", len(self.turns.pop().said))
        while self.turns:
            self._take(self.turns.popleft())

    def _take(self, turn: AgentTurn) -> None:
        intake, replies = self._intake, turn.answers
        if turn.forgets:
            return intake.skip("request to forget", len(turn.said) + len(replies))
        if turn.is_unanswered_command:
            return intake.skip(INJECTED, len(turn.said))
        intake.skip("remark between tool calls", len(turn.remarks) - (not turn.replies and len(replies)))
        lines = [("user", line) for line in turn.said]
        if turn.first_call and intake.options.steps and (digest := steps.digest(turn.calls.values())):
            when = replies[-1].at if replies else turn.last_at
            lines.append((STEPS, LoggedText(digest, when, turn.first_call.name)))
        if replies:
            lines.append(("assistant", replies[-1]._replace(text=turn.reply_text)))
        if turn.key and intake.has_key(turn.key):
            return intake.found.update(messages=len(lines))
        sessions = {turn.session, turn.copied_from or turn.session, *self.parents}
        for role, line in lines:
            intake.message(
                turn.scope,
                turn.session,
                role,
                line.text,
                line.at,
                sessions=sessions,
                name=line.name,
                project=self.project,
            )
        return None


def logged(intake: Intake, document: Document) -> Iterator[SourceRecord]:
    """The lines of a log. Its program may be writing it, or have crashed, so a damaged line is only left out."""

    def leave_out(error: InputError) -> None:
        intake.skip("damaged line")
        intake.tell(f"Left out: {error}")

    if document.head(1000).lstrip().startswith(("{\n", "[")):  # formatted again, as by jq
        yield from document.records(intake.advance)
        return
    for number, line in document.lines(intake.advance, leave_out):
        try:
            fields = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            leave_out(InputError(f"{document.line(number)} is not a whole JSON object."))
        elif fields:
            yield SourceRecord(document.line(number), fields)


def scope_of(intake: Intake, folder: str, *, is_repository: bool) -> Scope:
    """Where a session that ran in `folder` belongs."""
    options = intake.options
    workspace = _workspace(options, folder, is_repository)
    return options.scope._replace(workspace=checks.name("workspace", workspace))


def project_in(folder: str, *, is_repository: bool) -> str | None:
    """A repository that is gone, or on another machine, is known by its folder's name."""
    if os.path.isabs(folder) and os.path.isdir(folder):
        return project_of(folder)
    return project_named(folder) if is_repository else None


def _workspace(options: ImportOptions, folder: str, is_repository: bool) -> str:
    if options.workspace_given or options.workspace_from == "hermes" or not folder:
        return options.scope.workspace
    if os.path.isabs(folder) and os.path.isdir(folder):
        return scoping.workspace_of(options.workspace_from, folder)
    # It is gone, or on another machine. Its path still keeps it apart from other projects.
    return folder if is_repository or options.workspace_from == "folder" else options.scope.workspace


def _short(value: object) -> str:
    return clip(steps.as_text(value), _STEP_CHARS)
