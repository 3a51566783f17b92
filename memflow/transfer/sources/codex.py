"""A session of Codex: JSON lines of `{timestamp, type, payload}`. Its first releases wrote the bare payloads."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

from memflow.errors import InputError
from memflow.hermes.transcript import text_of
from memflow.home.files import read_text
from memflow.transfer.sources import agent_words, fields
from memflow.transfer.sources.agent_logs import INJECTED, AgentLog, AgentTurn, LoggedText
from memflow.transfer.sources.documents import Document
from memflow.transfer.sources.outline import FRONT_MATTER

Fields = dict[str, Any]
_KINDS = ("session_meta", "response_item", "event_msg", "turn_context")
_FOLDER = re.compile(r"<environment_context>.*?<cwd>([^<]+)</cwd>", re.S)
_PLACEHOLDER = re.compile(r"(?<!\$)\$(?:[1-9]|[A-Z][A-Z0-9_]*)")
_LEAST_CHARS = 30  # fewer fixed words than this could have been typed
_UNSPOKEN = ("reasoning", "ghost_snapshot", "compaction")
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}


def recognises(line: Fields) -> bool:
    return (line.get("type") in _KINDS and "payload" in line) or _is_old_header(line)


def _is_old_header(line: Fields) -> bool:
    return {"id", "timestamp", "instructions"} <= line.keys() and "content" not in line


class CodexLog(AgentLog):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._origin = self.session
        self._prompts = _saved_prompts(Path(document.name))
        self._seen: Counter[str] = Counter()
        self._has_header = self._is_delegated = False
        self._when: float | None = None
        # A message is logged twice: as the model got it, and as an event for the screen.
        lines = document.lines(damaged=lambda error: None)  # named when they are read
        self._has_items = any(re.search(r'"type": ?"message"', line) for _, line in lines)

    def _read_line(self, line: Fields) -> None:
        kind, payload = line.get("type"), fields.mapping(line.get("payload", line))
        if line.get("timestamp"):
            self._when = fields.moment("timestamp", line["timestamp"])
        elif self._when and "payload" not in line:
            self._when += 0.001
            self.warnings["Some messages have no time. They got the start of their session."] = None
        if kind == "session_meta" or _is_old_header(line):
            self._header(payload)
        elif kind == "turn_context":
            self._ran_in(payload.get("cwd"))
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "compacted":
            self.skipped[INJECTED] += 1
        elif self._is_delegated:
            self.skipped["subagent's message"] += payload.get("type") == "message"
        else:
            self._item(payload)

    def _header(self, header: Fields) -> None:
        """A fork begins with a copy of its parent's lines, headers included."""
        id = fields.name("id", header.get("id")) or self.session
        self._origin = fields.name("forked_from_id", header.get("forked_from_id")) or id
        self.parents |= {id, self._origin}
        if not self._has_header:
            self.session, self._has_header = id, True
            self._is_delegated = "subagent" in fields.mapping(header.get("source"))
            self._ran_in(header.get("cwd"), is_repository=bool(header.get("git")))

    def _ran_in(self, folder: object, *, is_repository: bool = False) -> None:
        if folder and not self.folder:
            self.folder, self.is_repository = fields.name("cwd", folder), is_repository

    def _event(self, event: Fields) -> None:
        kind = str(event.get("type"))
        if kind == "thread_rolled_back" and isinstance(turns := event.get("num_turns"), int):
            self._undo(turns)
        elif kind in _EVENT_ROLES and not (self._has_items or self._is_delegated):
            self._message(_EVENT_ROLES[kind], event.get("message"))

    def _item(self, item: Fields) -> None:
        kind, call = str(item.get("type")), str(item.get("call_id") or "")
        if kind == "message":
            self._message(item.get("role"), item.get("content"))
        elif kind.endswith("_call"):
            tool = str(item.get("name") or kind.removesuffix("_call"))
            given = item.get("arguments") or item.get("input") or item.get("action")
            self._current().call(call, tool, _with_whole_command(given), self._line("", call))
        elif kind.endswith("_call_output"):
            output = item.get("output")
            self._current().result(call, text_of(output) if isinstance(output, list) else output)
        elif "type" in item and kind not in _UNSPOKEN:
            self.skipped["line of a kind that memflow does not know"] += 1

    def _message(self, role: object, content: object) -> None:
        texts = [text_of(part) for part in (content if isinstance(content, list) else [content])]
        if role == "assistant":
            self._current().reply(self._line("\n".join(filter(None, texts))))
        elif role == "user":
            self._user(texts)
        else:
            self.skipped["system or tool message"] += 1

    def _user(self, texts: list[str]) -> None:
        if texts and (folder := _FOLDER.match(texts[0].lstrip())):
            self._ran_in(folder[1])
        self.skipped["image or attached file"] += texts.count("")
        if words := "\n".join(filter(None, map(agent_words.in_codex, texts))):
            said = self._line(words)._replace(text=_as_typed(words, self._prompts))
            self.turns.append(AgentTurn(self.session, said=[said]))
        elif any(texts):
            self._notice()

    def _line(self, text: str, call: str = "") -> LoggedText:
        """Lines have no ids, and a fork's copies have new times. So the nth of these words names one."""
        when, words = fields.moment("timestamp", self._when), call or self._digest(text)
        self._seen[words] += 1
        return LoggedText(text, when, (self._origin, words, self._seen[words]))

    def _digest(self, text: str) -> str:
        from memflow.legacy.digests import format_1  # the ids of imports never change

        return format_1("", text)


def _with_whole_command(given: object) -> object:
    """A command is logged as a list of words."""
    command = (arguments := fields.mapping(given)).get("command")
    return arguments | {"command": " ".join(map(str, command))} if isinstance(command, list) else given


def _saved_prompts(session: Path) -> list[list[str]]:
    """The prompts of the home that holds a session, each as the text round its placeholders. Longest first."""
    folders = (folder / "prompts" for folder in session.absolute().parents[:5])
    if not (folder := next(filter(Path.is_dir, folders), None)):
        return []
    prompts = []
    for file in filter(Path.is_file, sorted(folder.glob("*.[mM][dD]"))):
        try:
            pieces = _PLACEHOLDER.split(FRONT_MATTER.sub("", read_text(file)).strip())
        except InputError:  # Codex cannot expand it either
            continue
        if len("".join(pieces)) >= _LEAST_CHARS:
            prompts.append(pieces)
    return sorted(prompts, key=lambda pieces: -len("".join(pieces)))


def _as_typed(text: str, prompts: list[list[str]]) -> str:
    """A session holds a saved prompt expanded, as if the user had typed it all. Gives only its arguments."""
    for pieces in prompts:
        if (arguments := _arguments(text.replace("\r\n", "\n"), pieces)) is not None:
            # $1 may stand in several places, and $ARGUMENTS holds it too. One that got no value stays as it is.
            given = dict.fromkeys(value for value in arguments if value and not _PLACEHOLDER.fullmatch(value))
            whole = max(given, key=len, default="")
            return " ".join(value for value in given if value == whole or f" {value} " not in f" {whole} ")
    return text


def _arguments(text: str, pieces: list[str]) -> list[str] | None:
    first, *rest = (piece.strip() for piece in pieces)
    if not text.startswith(first):
        return None
    found, done = [], len(first)
    for number, piece in enumerate(rest, 1):
        if not piece:
            continue
        if (start := text.rfind(piece, done) if number == len(rest) else text.find(piece, done)) < 0:
            return None
        found.append(text[done:start].strip())
        done = start + len(piece)
    return [*found, text[done:].strip()]
