"""Finding the reader for one file: a database, an archive, a note or a file of records."""

from __future__ import annotations

import re
import time
import zipfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath

from memflow.client.handle import Handle
from memflow.errors import InputError
from memflow.store.imports import foreign
from memflow.transfer import archives, backups
from memflow.transfer.intake import Intake
from memflow.transfer.sources import (
    claude_code,
    hermes_notes,
    hermes_state,
    holographic,
    json_records,
    mnemosyne,
    openclaw,
    outline,
    unknown,
)
from memflow.transfer.sources.documents import Document
from memflow.transfer.sources.formats import Found, recognise

_CONVERSATIONS = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json")  # a large export comes in parts
_BACKED_UP = re.compile(r"(?:.*/)?memories\.json")  # OpenMemory's
_DATABASES = {"hermes": hermes_state, "mnemosyne": mnemosyne, "holographic": holographic}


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
