"""What to say of a file that no reader knows."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import PurePath

from memflow.errors import InputError

FORMATS = (
    "memflow reads a Hermes home, its state.db, memory_store.db, MEMORY.md, USER.md and exported sessions; "
    "an OpenClaw workspace; sessions of Claude Code and Codex; an export of ChatGPT, Claude.ai, mem0, "
    "OpenMemory or memflow; a Mnemosyne database; the LanceDB plugin's memories.lance; "
    "and transcript lines as JSON or CSV."
)
_SAVE_AS_CSV = "a spreadsheet's own file. Save it as CSV"
_SIGNATURES = {
    b"%PDF": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"GIF8": "an image",
    b"{\\rtf": "a rich text document. Save it as plain text",
    b"\xd0\xcf\x11\xe0": "a document of Excel or Word. Save a spreadsheet as CSV",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it first",
    b"Rar!": "a RAR archive. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x1f\x8b": "compressed twice. Unpack it first",
    b"PAR1": "a Parquet table. Save it as CSV",
}
_CONVERT = "which memflow does not read. Convert your own chats to transcript lines or CSV"
_TELEGRAM, _GEMINI = (
    f"a Telegram export, {_CONVERT}",
    f"Google's export of Gemini or other activity, {_CONVERT}",
)
# How each one's file begins, and the names in its folder or zip.
_PRODUCTS = {
    _TELEGRAM: (
        r'\A\{\s*(?:"about":|(?:"name":[^\n]{0,300}?\s*)?"type":\s*"\w+_(?:chat|messages|\w*group|channel)")'
        r"|\A<.{0,500}<title>Exported Data<",
        r"(?:ChatExport|DataExport)_.*|result\.json|export_results\.html|messages\d*\.html",
    ),
    _GEMINI: (r'\A\[\s*\{\s*"header":', r"Takeout|My ?Activity(?:\.\w+)?|Gemini Apps"),
    f"a session of the Gemini CLI, {_CONVERT}": (
        r'\A\{\s*"sessionId":[^,]{0,99},\s*"projectHash":',
        r"\.gemini",
    ),
}
_SHOWN = 8


def refusal(name: object, seems: str) -> InputError:
    return InputError(f"{name} is in no known format: it seems to be {seems}. {FORMATS}")


def by_signature(head: bytes) -> str | None:
    if head[257:262] == b"ustar":
        return "a tar archive. Unpack it first"
    return next((what for signature, what in _SIGNATURES.items() if head.startswith(signature)), None)


def product(start: str, name: str) -> str | None:
    """Another program's export that is not read."""
    found = (what for what, (opening, _) in _PRODUCTS.items() if re.match(opening, start, re.S))
    return next(found, by_names([PurePath(name).name]) if start.startswith("<") else None)


def by_names(names: list[str]) -> str | None:
    parts = {part for name in names for part in name.split("/")}
    found = (
        what for what, (_, known) in _PRODUCTS.items() if any(re.fullmatch(known, part) for part in parts)
    )
    return next(found, None)


def archive(names: list[str]) -> str:
    if "xl/workbook.xml" in names or PurePath("content.xml") in map(PurePath, names):
        return _SAVE_AS_CSV
    if "word/document.xml" in names:
        return "a Word document"
    return by_names(names) or f"a zip of {some(names) or 'nothing'}. Unpack it, and import what is inside"


def text(start: str, suffix: str) -> str:
    first = start.partition("\n")[0]
    if start.startswith("<"):
        return "a web page" if re.search(r"<(?:!doctype html|html|body)", start, re.I) else "XML"
    if suffix in (".yaml", ".yml"):
        return "YAML"
    if suffix in (".csv", ".tsv") or any(first.count(mark) > 2 for mark in ";\t"):
        return "a table (CSV) with no header row of timestamp, role and content. Add or rename it"
    return "plain text"


def some(names: Iterable[str]) -> str:
    listed = [name[:60] for name in names]
    return ", ".join(listed[:_SHOWN]) + (f" and {len(listed) - _SHOWN:,} more" if listed[_SHOWN:] else "")
