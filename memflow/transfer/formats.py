"""Telling a source's format from what it holds."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from memflow.errors import InputError
from memflow.handle import Handle
from memflow.transfer import transcripts
from memflow.transfer.intake import Intake
from memflow.transfer.records import Document

Read = Callable[[Intake], None]


def detect(path: Path, handle: Handle) -> tuple[str, Read]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    document = Document(str(path), path.stat().st_size, partial(open, path, "rb"))
    return "transcript", partial(transcripts.read, document=document)
