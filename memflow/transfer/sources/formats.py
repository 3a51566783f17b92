"""Finding the reader for one file: a database, an archive, a note or a file of records."""

from __future__ import annotations

import re
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath

from memflow.errors import InputError
from memflow.hermes.notes import entries_in
from memflow.store.imports import foreign
from memflow.transfer import archives, backups, export_format
from memflow.transfer.intake import Intake
from memflow.transfer.sources import (
    agent_sessions,
    chat_exports,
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
from memflow.transfer.sources.documents import Document, lowered

_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json")  # a large export comes in parts
_BACKED_UP = re.compile(r"(?:.*/)?memories\.json")  # OpenMemory's
_DATABASES = {"hermes": hermes_state, "mnemosyne": mnemosyne, "holographic": holographic}
_HEAD_CHARS = 64 * 1024
Format = tuple[str, Callable[[Intake, Document], None]]  # its name, and its reader


def read_file(intake: Intake, path: Path) -> str:
    """Gives the name of its format."""
    if not path.is_file():
        fix = "Save it to a file first." if path.exists() else "Check the path."
        raise InputError(f"There is no file {path}. {fix}")
    with open(path, "rb") as file:
        head = file.read(len(foreign.MAGIC))
    if head == foreign.MAGIC:
        return _read_database(intake, path)
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return _read_zip(intake, path)
    if path.suffix.lower() == ".db":
        raise InputError(f"{path} is empty or is not a SQLite database. Copy it again.")
    document = document_at(intake, path)
    format, read = _note_format(intake, document) if path.suffix.lower() == ".md" else recognise(document)
    read(intake, document)
    return format


def document_at(intake: Intake, path: Path) -> Document:
    opener, size = archives.opener(path)
    changed = min(path.stat().st_mtime, time.time())
    return Document(
        str(path), size, partial(opener, path), json_records.read, intake.options.encoding, changed
    )


def _read_database(intake: Intake, path: Path) -> str:
    with foreign.opened(path) as db:
        for format, reader in _DATABASES.items():
            if reader.recognises(db):
                reader.read(intake, db, path)
                return format
    raise unknown.refusal(path, "a SQLite database that is neither Hermes' nor Mnemosyne's")


def _read_zip(intake: Intake, path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        if backups.MANIFEST in (names := sorted(archive.namelist())):
            raise InputError(f"{path} is a memflow backup. Use `memflow restore`.")
        if not exported(names):
            raise unknown.refusal(path, unknown.archive(names))
        archives.check_members(path, list(map(archive.getinfo, exported(names))))

        def member(name: str) -> Document:
            size, opener = archive.getinfo(name).file_size, partial(archive.open, name)
            return Document(f"{path}/{name}", size, opener, json_records.read, intake.options.encoding)

        return read_export(intake, names, member)


def read_export(intake: Intake, names: list[str], document_named: Callable[[str], Document]) -> str:
    """Another program's export, as a zip or a folder that has these files."""
    formats = []
    for document in map(document_named, intake.each(exported(names))):
        format, read = recognise(document)
        read(intake, document)
        formats.append(format)
    others = sorted(set(names) - set(exported(names)))
    warn_of_unread(
        intake, [name for name in others if name.endswith(".json") and PurePath(name).name[0] != "."]
    )
    return next((format for format in formats if format != "transcript"), "chatgpt")  # a part may be empty


def _note_format(intake: Intake, document: Document) -> Format:
    path = Path(document.name)
    is_named = path.name.upper().startswith(("MEMORY", "USER")) or openclaw.DAY.match(path.name)
    if document.head(16) == "# memflow export" or not (is_named or path.absolute().parent.name == "memory"):
        raise unknown.refusal(path, "Markdown for reading, not Hermes' MEMORY.md or OpenClaw's notes")
    if is_claude_note(path):
        return "claude-code", agent_sessions.read_note
    return ("openclaw", openclaw.read) if is_openclaws(intake, path) else ("hermes", hermes_notes.read)


def is_openclaws(intake: Intake, path: Path) -> bool:
    """Both programs have a MEMORY.md. Hermes keeps its own in memories/, with § between the entries."""
    if not path.name.upper().startswith(("MEMORY", "USER")):
        return True
    if hermes_notes.is_mirrored(path, intake.handle):
        return False
    entries = entries_in(document_at(intake, path).text())
    is_in_place = path.resolve().parent.name != "memories"
    return len(entries) == 1 and outline.is_outline(entries[0]) and (is_in_place or entries[0][0] == "#")


def is_claude_note(path: Path) -> bool:
    """Claude Code names a project's folder after its path, with a dash for each slash."""
    folders = path.absolute().parts[:-1]
    if folders[-3::2] != ("projects", "memory"):
        return False
    return ".claude" in folders or bool(re.match(r"-|[A-Za-z]--", folders[-2]))


def exported(names: list[str]) -> list[str]:
    """The files of an export that are read."""
    return list(filter(_CONVERSATIONS.fullmatch, names)) or list(filter(_BACKED_UP.fullmatch, names))


def warn_of_unread(intake: Intake, names: list[str]) -> None:
    if names:
        intake.warn(f"Left out, as memflow does not read them: {unknown.some(names)}.")


def recognise(document: Document) -> Format:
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
            return "mem0", mem0.read
        return "csv", partial(transcripts.read_table, header)
    if seems := unknown.product(start, document.name):
        raise unknown.refusal(document.name, seems)
    if not opens_as_json and not re.search(r"^(?:\{|\[\{|\[$)", start, re.M):
        raise unknown.refusal(document.name, unknown.text(start, suffix))
    return _json_format(document)


def _json_format(document: Document) -> Format:
    """By the first record."""
    try:
        record = next(document.records(), None)
    except InputError as error:
        raise InputError(f"{error} {unknown.FORMATS}") from error
    line, given = (lowered(record.fields), record.fields) if record else ({}, {})
    if export_format.MARK in line:
        return "memflow", memflow_export.read
    if "mapping" in line:
        return "chatgpt", partial(Intake.read_records, read=chat_exports.read_chatgpt, time_key="create_time")
    if "chat_messages" in line:
        return "claude", partial(Intake.read_records, read=chat_exports.read_claude, time_key="created_at")
    if mem0.recognises(line):
        return "mem0", mem0.read
    if hermes_files.is_session(line):
        return "hermes", hermes_files.read_sessions
    if hermes_files.is_log(line, document):
        return "hermes", hermes_files.read_log
    if {"session_id", "index", "text"} <= line.keys() and "content" not in line:
        raise unknown.refusal(document.name, "Hermes' export of prompts alone. Export it without --only")
    if "role" not in line and codex.recognises(given):
        return "codex", partial(agent_sessions.read, codex.CodexLog)
    if "role" not in line and claude_code.recognises(given):
        return "claude-code", partial(agent_sessions.read, claude_code.ClaudeCodeLog)
    if line and not {"role", "content", "session_id", "messages"} & line.keys():
        raise unknown.refusal(document.name, f"JSON with the keys {unknown.some(given)}")
    return "transcript", partial(Intake.read_records, read=transcripts.read, time_key="timestamp")
