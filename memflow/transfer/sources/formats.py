"""Finding the reader for one file: a database, an archive, a note or a file of records."""

from __future__ import annotations

import re
import time
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from memflow.client.handle import Handle
from memflow.errors import InputError
from memflow.store.imports import foreign
from memflow.transfer import archives, backups, export_format
from memflow.transfer.intake import Intake
from memflow.transfer.sources import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    csv_records,
    hermes_files,
    hermes_notes,
    hermes_state,
    holographic,
    json_records,
    mem0,
    memflow_export,
    mnemosyne,
    openclaw,
    outline,
    transcripts,
    unknown,
)
from memflow.transfer.sources.documents import Document

_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json")  # a large export comes in parts
_BACKED_UP = re.compile(r"(?:.*/)?memories\.json")  # OpenMemory's
_DATABASES = {"hermes": hermes_state, "mnemosyne": mnemosyne, "holographic": holographic}
_HEAD_CHARS = 64 * 1024
Read = Callable[[Intake], None]
ReadDocument = Callable[[Intake, Document], None]


class Found(NamedTuple):
    format: str
    readers: list[Read]


class SourceFiles:
    def __init__(self, handle: Handle, stack: ExitStack, encoding: str | None) -> None:
        self._handle, self._stack, self._encoding = handle, stack, encoding

    def found(self, path: Path) -> Found:
        if not path.is_file():
            fix = "Save it to a file first." if path.exists() else "Check the path."
            raise InputError(f"There is no file {path}. {fix}")
        with open(path, "rb") as file:
            head = file.read(len(foreign.MAGIC))
        if head == foreign.MAGIC:
            return self._database(path)
        if head.startswith((b"PK\3\4", b"PK\5\6")):
            return self._archive(path)
        if path.suffix.lower() == ".md":
            return self._markdown(path)
        if path.suffix.lower() == ".db":
            raise InputError(f"{path} is empty or is not a SQLite database. Copy it again.")
        return recognise(self.document(path))

    def document(self, path: Path) -> Document:
        opener, size = archives.opener(path)
        changed = min(path.stat().st_mtime, time.time())
        return Document(str(path), size, partial(opener, path), json_records.read, self._encoding, changed)

    def export(self, documents: list[Document], names: list[str]) -> Found:
        parts = list(map(recognise, documents))
        format = next((part.format for part in parts if part.format != "transcript"), "chatgpt")
        others = sorted(set(names) - set(exported(names)))
        unread = [name for name in others if name.endswith(".json") and PurePath(name).name[0] != "."]
        readers = [read for part in parts for read in part.readers]
        return Found(format, [*readers, partial(tell_unread, names=unread)])

    def is_openclaws(self, path: Path) -> bool:
        """Both programs have a MEMORY.md. Hermes keeps its own in memories/, with § between the entries."""
        if not path.name.upper().startswith(("MEMORY", "USER")):
            return True
        if hermes_notes.is_mirrored(path, self._handle):
            return False
        entries = hermes_notes.entries(self.document(path))
        is_in_place = path.resolve().parent.name != "memories"
        return len(entries) == 1 and outline.is_outline(entries[0]) and (is_in_place or entries[0][0] == "#")

    def _markdown(self, path: Path) -> Found:
        document = self.document(path)
        is_named = path.name.upper().startswith(("MEMORY", "USER")) or openclaw.DAY.match(path.name)
        if document.head(16) == "# memflow export" or not (
            is_named or path.absolute().parent.name == "memory"
        ):
            raise unknown.refusal(path, "Markdown for reading, not Hermes' MEMORY.md or OpenClaw's notes")
        if is_claude_note(path):
            return Found("claude-code", [partial(claude_code.read_note, document=document)])
        if self.is_openclaws(path):
            return Found("openclaw", [partial(openclaw.read, document=document)])
        return Found("hermes", [partial(hermes_notes.read, document=document, handle=self._handle)])

    def _database(self, path: Path) -> Found:
        db = self._stack.enter_context(foreign.opened(path))
        for format, reader in _DATABASES.items():
            if reader.recognises(db):
                return Found(format, [partial(reader.read, db=db, path=path)])
        raise unknown.refusal(path, "a SQLite database that is neither Hermes' nor Mnemosyne's")

    def _archive(self, path: Path) -> Found:
        archive = self._stack.enter_context(zipfile.ZipFile(path))
        if backups.MANIFEST in (names := sorted(archive.namelist())):
            raise InputError(f"{path} is a memflow backup. Use `memflow restore`.")
        if not (members := list(map(archive.getinfo, exported(names)))):
            raise unknown.refusal(path, unknown.archive(names))
        archives.check_members(path, members)
        documents = [
            Document(
                f"{path}/{member.filename}",
                member.file_size,
                partial(archive.open, member),
                json_records.read,
                self._encoding,
            )
            for member in members
        ]
        return self.export(documents, names)


def is_claude_note(path: Path) -> bool:
    """Claude Code names a project's folder after its path, with a dash for each slash."""
    folders = path.absolute().parts[:-1]
    if folders[-3::2] != ("projects", "memory"):
        return False
    return ".claude" in folders or bool(re.match(r"-|[A-Za-z]--", folders[-2]))


def exported(names: list[str]) -> list[str]:
    """The files of an export that are read."""
    return list(filter(_CONVERSATIONS.fullmatch, names)) or list(filter(_BACKED_UP.fullmatch, names))


def tell_unread(intake: Intake, names: list[str]) -> None:
    if names:
        intake.tell(f"Left out, as memflow does not read them: {unknown.some(names)}.")


def recognise(document: Document) -> Found:
    """A file of records, as JSON or a table."""
    with document.open() as file:
        if seems := unknown.by_signature(file.read(512)):
            raise unknown.refusal(document.name, seems)
    head = document.head(_HEAD_CHARS)
    if "\0" in head[:4]:  # UTF-16 with no mark, or no text at all
        raise InputError(f"{document.not_text(1)} {unknown.FORMATS}")
    if not (start := head.lstrip("\ufeff \t\n")) and len(head) < _HEAD_CHARS:
        raise InputError(f"{document.name} is empty. Save or download it again.")
    suffix, opens_as_json = PurePath(document.name).suffix.lower(), start[:1] in ("{", "[", "")
    if (suffix in (".csv", ".tsv") or not opens_as_json) and (header := csv_records.header_of(head)):
        document.parse = partial(csv_records.read, header=header)
        if "memory" in header.names:
            return Found("mem0", [partial(mem0.read, document=document)])
        return Found("csv", [partial(transcripts.read_table, document=document, header=header)])
    if seems := unknown.product(start, document.name):
        raise unknown.refusal(document.name, seems)
    if not opens_as_json and not re.search(r"^(?:\{|\[\{|\[$)", start, re.M):
        raise unknown.refusal(document.name, unknown.text(start, suffix))
    format, read = _json_format(document)
    return Found(format, [lambda intake: read(intake, document)])


def _json_format(document: Document) -> tuple[str, ReadDocument]:
    """By the first record."""
    try:
        record = next(document.records(), None)
    except InputError as error:
        raise InputError(f"{error} {unknown.FORMATS}") from error
    line, given = (record.lowered(), record.fields) if record else ({}, {})
    if export_format.MARK in line:
        return "memflow", memflow_export.read
    if "mapping" in line:
        return "chatgpt", chatgpt.read
    if "chat_messages" in line:
        return "claude", claude_ai.read
    if mem0.recognises(line):
        return "mem0", mem0.read
    if hermes_files.is_session(line):
        return "hermes", hermes_files.read_sessions
    if hermes_files.is_log(line, document):
        return "hermes", hermes_files.read_log
    if {"session_id", "index", "text"} <= line.keys() and "content" not in line:
        raise unknown.refusal(document.name, "Hermes' export of prompts alone. Export it without --only")
    if "role" not in line and codex.recognises(given):
        return "codex", codex.read
    if "role" not in line and claude_code.recognises(given):
        return "claude-code", claude_code.read
    if line and not {"role", "content", "session_id", "messages"} & line.keys():
        raise unknown.refusal(document.name, f"JSON with the keys {unknown.some(given)}")
    return "transcript", transcripts.read
