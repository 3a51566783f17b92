"""Which reader takes a file of records, told by its first record."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from memflow.errors import InputError
from memflow.transfer import export_format
from memflow.transfer.intake import Intake
from memflow.transfer.sources import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    csv_records,
    hermes_files,
    mem0,
    memflow_export,
    transcripts,
    unknown,
)
from memflow.transfer.sources.documents import Document

_HEAD_CHARS = 64 * 1024
Read = Callable[[Intake], None]
ReadDocument = Callable[[Intake, Document], None]


class Found(NamedTuple):
    format: str
    readers: list[Read]


def recognise(document: Document) -> Found:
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
