"""Codex's saved prompts. A session holds one expanded, as if the user had typed the whole page."""

from __future__ import annotations

import re
from pathlib import Path

from memflow.errors import InputError
from memflow.home.files import read_text
from memflow.transfer.intake import Intake
from memflow.transfer.sources.outline import FRONT_MATTER

_PLACEHOLDER = re.compile(r"(?<!\$)\$(?:[1-9]|[A-Z][A-Z0-9_]*)")
_LEAST_CHARS = 30  # fewer fixed words than this could have been typed


def beside(intake: Intake, session: Path) -> list[list[str]]:
    """The prompts of the home that holds a session, each as the text round its placeholders. Longest first."""
    folders = (folder / "prompts" for folder in session.absolute().parents[:5])
    if not (folder := next(filter(Path.is_dir, folders), None)):
        return []
    if (known := intake.noted("prompts", str(folder))) is not None:
        return list(known)
    prompts = []
    for file in filter(Path.is_file, sorted(folder.glob("*.[mM][dD]"))):
        try:
            pieces = _PLACEHOLDER.split(FRONT_MATTER.sub("", read_text(file)).strip())
        except InputError:  # Codex cannot expand it either
            continue
        if len("".join(pieces)) >= _LEAST_CHARS:
            prompts.append(pieces)
    prompts.sort(key=lambda pieces: -len("".join(pieces)))
    intake.note(("prompts", str(folder)), prompts)
    return prompts


def typed(text: str, prompts: list[list[str]]) -> str:
    """What the user gave a prompt, if this is one expanded. Else the text as it is."""
    for pieces in prompts:
        if (arguments := _arguments(text.replace("\r\n", "\n"), pieces)) is not None:
            # $1 may stand in several places, and $ARGUMENTS holds it too. One that got no value stays as it is.
            given = [
                value for value in dict.fromkeys(arguments) if value and not _PLACEHOLDER.fullmatch(value)
            ]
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
