"""Importing the sessions of Claude Code and Codex, and Claude Code's notes on each project."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

from memflow.hermes import steps
from memflow.home.repositories import project_named, project_of
from memflow.records import checks
from memflow.records.rows import STEPS
from memflow.records.scope import Scope, workspace_of
from memflow.transfer.intake import Chat, ImportOptions, Intake, NoteFile
from memflow.transfer.sources import fields, outline
from memflow.transfer.sources.agent_logs import INJECTED, TURN_LASTS_S, AgentLog, AgentTurn, LoggedText
from memflow.transfer.sources.documents import Document

_MEMORY_CHARS = 4_000
_POINTER = re.compile(r"\[[^\]]{1,300}\]\(([^)]{1,300}\.md)\)")


def read(program: type[AgentLog], intake: Intake, document: Document) -> None:
    """Its turns are handed in as a live chat would have stored them."""
    log = program(document).read(intake.advance)
    intake.skipped.update(log.skipped)
    for warning in log.warnings:
        intake.warn(warning)
    scope = intake.options.scope._replace(workspace=checks.name("workspace", _workspace(intake.options, log)))
    project = project_in(log.folder, is_repository=log.is_repository)
    if log.folder:
        intake.scratch["sessions in", str(Path(document.name).absolute().parent)] = scope, project
    last = log.turns[-1] if log.turns else None
    if last and last.calls and not last.replies and 0 <= time.time() - last.last_at < TURN_LASTS_S:
        intake.skip("turn that is under way", len(log.turns.pop().said))
    for turn in log.turns:
        if turn.forgets:
            intake.skip_forgetting(turn.session, turn.last_at, len(turn.said) + len(turn.answers))
        elif turn.is_unanswered_command:
            intake.skip(INJECTED, len(turn.said))
        else:
            sessions = {turn.session, turn.copied_from or turn.session, *log.parents}
            _take(intake, Chat(scope, turn.session, sessions, project), turn)


def _take(intake: Intake, chat: Chat, turn: AgentTurn) -> None:
    answers = turn.answers
    intake.skip("remark between tool calls", len(turn.remarks) + len(turn.replies) - len(answers))
    lines = [("user", line) for line in turn.said]
    if turn.first_call and intake.options.steps and (digest := steps.digest(turn.calls.values())):
        when = answers[-1].at if answers else turn.last_at
        lines.append((STEPS, LoggedText(digest, when, turn.first_call.name)))
    if answers:
        lines.append(("assistant", answers[-1]._replace(text=turn.reply_text)))
    if (key := turn.key(chat.scope.user)) and intake.existing.has_key(key):
        intake.found["messages"] += len(lines)
        return
    for role, line in lines:
        intake.message(chat, role, line.text, line.at, name=line.name)


def project_in(folder: str, *, is_repository: bool) -> str | None:
    """A repository that is gone, or on another machine, is known by its folder's name."""
    if os.path.isabs(folder) and os.path.isdir(folder):
        return project_of(folder)
    return project_named(folder) if is_repository else None


def _workspace(options: ImportOptions, log: AgentLog) -> str:
    if options.workspace_given or options.workspace_from == "hermes" or not log.folder:
        return options.scope.workspace
    if os.path.isabs(log.folder) and os.path.isdir(log.folder):
        return workspace_of(options.workspace_from, log.folder)
    # It is gone, or on another machine. Its path still keeps it apart from other projects.
    return log.folder if log.is_repository or options.workspace_from == "folder" else options.scope.workspace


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
    options, folder = intake.options, path.parents[1]
    # Only a project's sessions say which folder it is.
    scope, project = intake.scratch["sessions in", str(folder)] or (None, None)
    if options.workspace_given or options.workspace_from == "hermes":
        scope = options.scope
    if not scope:
        intake.warn(f"Left out: no session says which folder {folder} is about. Import it with --workspace.")
        return
    facts, project = [(text, document.changed) for text in texts], project or options.project
    note = NoteFile(path.resolve(), Scope(*scope), "note", path.name, document.changed, facts, project)
    intake.note_files.append(note)
