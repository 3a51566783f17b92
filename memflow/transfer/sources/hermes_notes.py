"""Hermes' MEMORY.md and USER.md."""

from __future__ import annotations

from pathlib import Path

from memflow.client.handle import Handle
from memflow.hermes import notes
from memflow.records.rows import MIRRORED
from memflow.records.scope import EVERYWHERE, OWNER
from memflow.transfer.intake import Intake, NoteFile
from memflow.transfer.sources import fields
from memflow.transfer.sources.documents import Document


def origin_of(path: Path) -> str:
    return "USER.md" if path.name.upper().startswith("USER") else "MEMORY.md"


def is_mirrored(path: Path, handle: Handle) -> bool:
    profile = handle.home.profile
    return profile is not None and path.resolve() in [
        (profile / "memories" / name).resolve() for name in MIRRORED
    ]


def read(intake: Intake, document: Document) -> None:
    """The files of this home's Hermes are mirrored. Others are copied, as the mirror would retire them."""
    path, handle = Path(document.name), intake.handle
    origin, found = origin_of(path), notes.entries_in(document.text())
    with handle.reader.view(intake.options.scope, turns=False) as view:
        if is_mirrored(path, handle) and intake.options.scope.user == OWNER:
            changes = notes.catch_up(view, path, origin)
            for event in changes:
                intake.stage("facts" if event.kind == "remember" else "changes", event)
            intake.found["facts"] += max(0, len(found) - sum(event.kind == "remember" for event in changes))
            return
        new = [entry for entry in found if notes.is_new(view, entry)]
    intake.found["facts"] += len(found) - len(new)
    facts = [(fields.text("An entry", entry), document.changed) for entry in new]
    scope = intake.options.scope._replace(workspace=EVERYWHERE)
    intake.note_files.append(NoteFile(path.resolve(), scope, origin, origin, document.changed, facts))
