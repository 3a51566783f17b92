"""A session of Claude Code: typed JSON lines, of which `user` and `assistant` hold a message."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from memflow.hermes.transcript import text_of
from memflow.records.scope import Scope
from memflow.transfer.intake import Intake, NoteFact, NoteFile
from memflow.transfer.sources import agent_sessions, agent_words, fields, outline
from memflow.transfer.sources.agent_sessions import AgentSession, AgentTurn, LoggedText
from memflow.transfer.sources.documents import Document, at

Fields = dict[str, Any]
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.S)
_MEMORY_CHARS = 4_000
_POINTER = re.compile(r"\[[^\]]{1,300}\]\(([^)]{1,300}\.md)\)")
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")


def recognises(line: Fields) -> bool:
    if line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict):
        return True
    return line.get("type") in _BOOKKEEPING or {"type", "sessionId"} <= line.keys()


def read(intake: Intake, document: Document) -> None:
    session_in(intake, document).end()


def session_in(intake: Intake, document: Document) -> AgentSession:
    reader = _ClaudeCodeReader(intake, Path(document.name).stem)
    for record in agent_sessions.logged(intake, document):
        with at(record.location):
            reader.read(record.fields)
    if reader.scope:
        folder = str(Path(document.name).absolute().parent)
        intake.note(("scope", folder), reader.scope)
        intake.note(("project", folder), reader.chat.project)
    return reader.chat


def read_note(intake: Intake, document: Document) -> None:
    """A file in a project's memory/. One with front matter is one memory, and MEMORY.md lists those."""
    path, text = Path(document.name).absolute(), fields.text("A note", document.text())
    if outline.FRONT_MATTER.match(text) and len(body := outline.FRONT_MATTER.sub("", text)) <= _MEMORY_CHARS:
        texts = [body]
    else:
        texts = []
        for item in outline.statements(text, titled=path.name == "MEMORY.md"):
            if (pointer := _POINTER.match(item.text)) and (path.parent / pointer[1]).is_file():
                intake.skip("line of an index of notes")
            else:
                texts.append(outline.placed(item.text, item.headings, item.parents))
    facts = [NoteFact(text, document.changed) for text in texts]
    if scope := _project_scope(intake, path.parents[1]):
        project = intake.noted("project", str(path.parents[1])) or intake.options.project
        note = NoteFile(path.resolve(), scope, "note", path.name, document.changed, facts, project)
        intake.note_files.append(note)


def _project_scope(intake: Intake, project: Path) -> Scope | None:
    """That of its sessions. Only they say which folder the project is."""
    options = intake.options
    if options.workspace_given or options.workspace_from == "hermes":
        return options.scope
    if known := intake.noted("scope", str(project)):
        return Scope(*known)
    intake.tell(f"Left out: no session says which folder {project} is about. Import it with --workspace.")
    return None


class _ClaudeCodeReader:
    def __init__(self, intake: Intake, session: str) -> None:
        self.chat = AgentSession(intake)
        self._intake, self._session = intake, session
        self.scope: Scope | None = None  # of the first folder, since the agent moves about

    def read(self, line: Fields) -> None:
        kind, message = line.get("type"), fields.mapping(line.get("message"))
        queued = fields.mapping(line.get("attachment"))
        is_queued = queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt"
        if uuid := line.get("uuid"):
            self._intake.note(("line", uuid), True)
        if kind not in ("user", "assistant") and not is_queued:
            return None
        if line.get("isSidechain"):
            return self._intake.skip("subagent's message")
        self._session = fields.name("sessionId", line.get("sessionId")) or self._session
        folder = fields.name("cwd", line.get("cwd"))
        if not self.scope and folder:
            is_repository = bool(line.get("gitBranch"))
            self.scope = agent_sessions.scope_of(self._intake, folder, is_repository=is_repository)
            self.chat.project = agent_sessions.project_in(folder, is_repository=is_repository)
        scope = self.scope or self._intake.options.scope
        if _is_injected(line) or _is_injected(queued) or message.get("model") == "<synthetic>":
            return self.chat.notice()
        when = fields.moment("timestamp", line.get("timestamp"))
        stamp = LoggedText("", when, uuid or (self._session, when))
        content = queued.get("prompt") if is_queued else message.get("content")
        parts = [fields.mapping(part) for part in content] if isinstance(content, list) else []
        texts = [text_of(part) for part in content] if isinstance(content, list) else [text_of(content)]
        if kind == "assistant":
            turn = self.chat.current(scope, self._session)
            turn.copied_from = fields.name("requestSessionId", line.get("requestSessionId"))
            return _assistant(turn, parts or [{"text": texts and texts[0]}], stamp)
        results = [part for part in parts if part.get("type") == "tool_result"]
        for part in results:
            output = ("error: " if part.get("is_error") else "") + text_of(part.get("content"))
            self.chat.current(scope, self._session).result(str(part.get("tool_use_id")), output)
        self._intake.skip(
            "image or attached file", sum(part.get("type") in ("image", "document") for part in parts)
        )
        words = "\n".join(filter(None, map(agent_words.in_claude_code, texts)))
        if words and (is_queued or results):  # said while the agent worked
            return self.chat.current(scope, self._session).said.append(stamp._replace(text=words))
        if not results:
            self._prompt(line, AgentTurn(scope, self._session), stamp._replace(text=words), "\n".join(texts))
        return None

    def _prompt(self, line: Fields, turn: AgentTurn, said: LoggedText, whole: str) -> None:
        if not said.text and (arguments := _ARGUMENTS.search(whole)):
            said, turn.needs_reply = said._replace(text=arguments[1].strip()), True
        if said.text:
            turn.id = str(line.get("uuid") or "")
            turn.said.append(said)
            if not turn.needs_reply and self._intake.noted("line", parent := line.get("parentUuid")):
                turn.after = str(parent)
                self.chat.rewind(turn.after)
            self.chat.begin(turn)
        elif whole:
            self.chat.notice()


def _assistant(turn: AgentTurn, parts: list[Fields], stamp: LoggedText) -> None:
    for part in parts:
        if part.get("type") == "tool_use":
            turn.call(str(part.get("id") or ""), str(part.get("name")), part.get("input"), stamp)
        else:
            turn.reply(stamp._replace(text=text_of(part)))


def _is_injected(line: Fields) -> bool:
    return (
        any(map(line.get, _NOT_SPOKEN)) or fields.mapping(line.get("origin")).get("kind", "human") != "human"
    )
