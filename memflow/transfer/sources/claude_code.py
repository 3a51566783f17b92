"""A session of Claude Code: typed JSON lines, of which `user` and `assistant` hold a message."""

from __future__ import annotations

import re
from typing import Any

from memflow.hermes.transcript import text_of
from memflow.transfer.sources import agent_words, fields
from memflow.transfer.sources.agent_logs import AgentLog, AgentTurn, LoggedText
from memflow.transfer.sources.documents import Document

Fields = dict[str, Any]
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.S)
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")


def recognises(line: Fields) -> bool:
    if line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict):
        return True
    return line.get("type") in _BOOKKEEPING or {"type", "sessionId"} <= line.keys()


class ClaudeCodeLog(AgentLog):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._line_ids: set[str] = set()
        self._followed: set[str] = set()  # the lines that a prompt came after

    def _read_line(self, line: Fields) -> None:
        kind, message = line.get("type"), fields.mapping(line.get("message"))
        queued = fields.mapping(line.get("attachment"))
        is_queued = queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt"
        if uuid := line.get("uuid"):
            self._line_ids.add(str(uuid))
        if kind not in ("user", "assistant") and not is_queued:
            return
        if line.get("isSidechain"):
            self.skipped["subagent's message"] += 1
            return
        self.session = fields.name("sessionId", line.get("sessionId")) or self.session
        if (folder := fields.name("cwd", line.get("cwd"))) and not self.folder:
            self.folder, self.is_repository = folder, bool(line.get("gitBranch"))
        if _is_injected(line) or _is_injected(queued) or message.get("model") == "<synthetic>":
            self._notice()
            return
        when = fields.moment("timestamp", line.get("timestamp"))
        stamp = LoggedText("", when, uuid or (self.session, when))
        content = queued.get("prompt") if is_queued else message.get("content")
        parts = content if isinstance(content, list) else [text_of(content)]
        if kind == "assistant":
            self._assistant(line, parts, stamp)
        else:
            self._user(line, parts, stamp, is_queued)

    def _assistant(self, line: Fields, parts: list[Any], stamp: LoggedText) -> None:
        turn = self._current()
        turn.copied_from = fields.name("requestSessionId", line.get("requestSessionId"))
        for part in parts:
            if _type(part) == "tool_use":
                turn.call(str(part.get("id") or ""), str(part.get("name")), part.get("input"), stamp)
            else:
                turn.reply(stamp._replace(text=text_of(part)))

    def _user(self, line: Fields, parts: list[Any], stamp: LoggedText, is_queued: bool) -> None:
        results = [part for part in parts if _type(part) == "tool_result"]
        for part in results:
            output = ("error: " if part.get("is_error") else "") + text_of(part.get("content"))
            self._current().result(str(part.get("tool_use_id")), output)
        self.skipped["image or attached file"] += sum(_type(part) in ("image", "document") for part in parts)
        texts = list(map(text_of, parts))
        said = stamp._replace(text="\n".join(filter(None, map(agent_words.in_claude_code, texts))))
        if said.text and (is_queued or results):  # said while the agent worked
            self._current().said.append(said)
        elif not results:
            self._prompt(line, said, "\n".join(texts))

    def _prompt(self, line: Fields, said: LoggedText, whole: str) -> None:
        turn = AgentTurn(self.session, str(line.get("uuid") or ""))
        if not said.text and (arguments := _ARGUMENTS.search(whole)):
            said, turn.needs_reply = said._replace(text=arguments[1].strip()), True
        if said.text:
            turn.said.append(said)
            if not turn.needs_reply and (parent := str(line.get("parentUuid"))) in self._line_ids:
                turn.after = parent
                # A second prompt after one line replaces the first, and all that followed it.
                while parent in self._followed and any(earlier.after == parent for earlier in self.turns):
                    self._undo(1)
                self._followed.add(parent)
            self.turns.append(turn)
        elif whole:
            self._notice()


def _type(part: object) -> object:
    return part.get("type") if isinstance(part, dict) else None


def _is_injected(line: Fields) -> bool:
    return (
        any(map(line.get, _NOT_SPOKEN)) or fields.mapping(line.get("origin")).get("kind", "human") != "human"
    )
