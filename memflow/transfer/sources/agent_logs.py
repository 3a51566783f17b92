"""A coding agent's session file as turns. Imports and the hooks of a running session both read it so."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from memflow.errors import InputError
from memflow.hermes import steps, transcript
from memflow.records import events
from memflow.text.clean import clip
from memflow.transfer import Advance
from memflow.transfer.sources.documents import Document, SourceRecord, at, unwatched

INJECTED = "written by the program, not by you"
TURN_LASTS_S = 3_600  # a turn with no reply yet is taken to be under way for this long
_STEP_CHARS = 20_000  # far more than a digest reads


class LoggedText(NamedTuple):
    text: str
    at: float
    name: object  # the same in every file that holds a copy of it


@dataclass
class AgentTurn:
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
        step = steps.Step(tool, clip(steps.as_text(given), _STEP_CHARS), "")
        self.calls[id or str(len(self.calls))] = step
        self.first_call, self.last_at = self.first_call or line, line.at

    def result(self, id: str, output: object) -> None:
        if id in self.calls:
            self.calls[id] = self.calls[id]._replace(output=clip(steps.as_text(output), _STEP_CHARS))

    def key(self, user: str) -> str | None:
        """Of the event in which a hook stores it."""
        return f"hook:{events.digest(user, self.id)}" if self.id else None

    @property
    def answers(self) -> list[LoggedText]:
        return self.replies or self.remarks[-1:]

    @property
    def reply_text(self) -> str:
        return "\n\n".join(answer.text for answer in self.answers)

    @property
    def is_unanswered_command(self) -> bool:
        return self.needs_reply and not (self.answers or self.calls)


class AgentLog:
    """A subclass knows one program's lines."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.session = Path(document.name.removesuffix(".zst")).stem
        self.turns: list[AgentTurn] = []
        self.parents: set[str] = set()  # of a fork, which begins with a copy of their turns
        self.folder, self.is_repository = "", False  # where it began, since the agent moves about
        self.skipped: Counter[str] = Counter()
        self.warnings: dict[str, None] = {}

    def read(self, advance: Advance = unwatched) -> Self:
        for record in self._records(advance):
            with at(record.location):
                self._read_line(record.fields)
        return self

    def _read_line(self, line: dict[str, Any]) -> None:
        raise NotImplementedError

    def _records(self, advance: Advance) -> Iterator[SourceRecord]:
        """Its program may be writing the file, or have crashed, so a damaged line is only left out."""
        document = self.document
        if document.head(1000).lstrip().startswith(("{\n", "[")):  # formatted again, as by jq
            yield from document.records(advance)
            return
        for number, line in document.lines(advance, self._leave_out):
            try:
                fields = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError):
                fields = None
            if not isinstance(fields, dict):
                self._leave_out(InputError(f"{document.line(number)} is not a whole JSON object."))
            elif fields:
                yield SourceRecord(document.line(number), fields)

    def _leave_out(self, error: InputError) -> None:
        self.skipped["damaged line"] += 1
        self.warnings[f"Left out: {error}"] = None

    def _current(self) -> AgentTurn:
        if not self.turns:
            self.turns.append(AgentTurn(self.session))
        return self.turns[-1]

    def _notice(self) -> None:
        """The program spoke in the user's role. After a reply that begins a turn; before one, work goes on."""
        self.skipped[INJECTED] += 1
        if self.turns and self.turns[-1].replies:
            self.turns.append(AgentTurn(self.turns[-1].session))

    def _undo(self, count: int) -> None:
        """The last turns that the user began."""
        while count > 0 and self.turns:
            undone = self.turns.pop()
            self.skipped["undone"] += len(undone.said) + len(undone.replies)
            count -= bool(undone.said)
