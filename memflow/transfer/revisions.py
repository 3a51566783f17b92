"""Facts that their source has changed since an earlier import: the new wording replaces the old."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from memflow.hermes.notes import RemovedFacts, entry_text
from memflow.records import checks, events
from memflow.records.bodies import Amend
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.transfer.intake import Intake, NoteFile


def take_record(
    intake: Intake, scope: Scope, name: object, content: str, at: float, *, ref: str, **details: Any
) -> str | None:
    """Hand in another store's fact, which keeps its `ref` and its first time when it is edited."""
    versions = intake.imported(scope).get(ref, []) if ref else []
    hash, changed = _hash(scope, content), details.get("touched") or at
    same = [fact for fact in versions if events.fact_hash(scope, fact.content) == hash]
    old = next((fact for fact in versions if fact.valid_to is None), None)
    # A `ref` as short as "1" recurs in other files, so its first time must match too.
    is_same_record = len(ref) >= 16 or any(abs(fact.at - at) < 1 for fact in versions)
    if old and is_same_record and old not in same:
        if changed < old.at:
            intake.skip("older wording of a fact that came in before")
            return None
        # A wording that was there before needs a new id.
        name = (name, old.id) if same and changed > old.at else name
        at, details["replaces"] = changed, [*details.get("replaces", ()), (old.id, "update")]
    elif old and old in same:
        intake.found["facts"] += 1
        if details.get("retired"):
            _retire(intake, scope, old, details["retired"])
        return old.id
    return intake.fact(scope, name, content, at, ref=ref or None, **details)


def take_notes(intake: Intake) -> None:
    """Once every note is read, since a line may have moved from one to another."""
    stated = {_hash(note.scope, text) for note in intake.note_files for text, _ in note.facts}
    for note in intake.note_files:
        hashes = [_hash(note.scope, text) for text, _ in note.facts]
        earlier = _earlier(intake, note, set(hashes))
        latest = {events.fact_hash(note.scope, fact.content): fact for fact in reversed(earlier)}
        current = {hash: fact for hash, fact in latest.items() if fact.valid_to is None}
        gone = RemovedFacts(
            fact for hash, fact in current.items() if hash not in stated and fact.at <= note.changed
        )
        ids = {fact.id for fact in earlier}
        for (text, at), hash in zip(note.facts, hashes, strict=True):
            closed = latest.get(hash)
            if closed and (hash in current or not _left_its_note(intake, closed, ids)):
                intake.found["facts"] += 1  # it holds, or was corrected here
                continue
            old = gone.rewritten_as(text)
            intake.fact(
                note.scope,
                (note.name, closed.id) if closed else note.name,  # a line that is back needs a new id
                text,
                note.changed if closed or old else at,
                tags=[note.tag],
                project=note.project,
                ref=str(note.path)[-checks.NAME_CHARS :],
                replaces=[(old.id, "update")] if old else None,
            )
        for old in gone.facts.values():
            if not old.pinned:
                _retire(intake, note.scope, old, note.changed)


def _earlier(intake: Intake, note: NoteFile, hashes: set[str]) -> list[Memory]:
    """What this note gave before, newest first. One that was moved is known by its name and most of its lines."""
    imported, path, name = intake.imported(note.scope), str(note.path), note.path.name
    found = list(imported.get(path, ()))
    for ref in (ref for ref in imported if ref.endswith(name) and ref != path):
        if Path(ref).name == name and not (Path(ref).is_absolute() and Path(ref).exists()):
            current = [fact for fact in imported[ref] if fact.valid_to is None]
            kept = sum(events.fact_hash(note.scope, fact.content) in hashes for fact in current)
            if 2 * kept >= len(current):
                found += imported[ref]
    return sorted(found, key=lambda fact: (fact.valid_to is None, fact.at), reverse=True)


def _left_its_note(intake: Intake, fact: Memory, ids: set[str]) -> bool:
    return fact.replaced_by in ids or intake.existing.has_key(f"import:left:{fact.id}")


def _retire(intake: Intake, scope: Scope, fact: Memory, at: float) -> None:
    key = f"import:left:{fact.id}"
    if not intake.existing.has_key(key) and intake.scratch.count(key) == 1:  # else the user has reopened it
        event = events.make(scope, Amend(fact.id, {"retired": max(at, fact.at)}))
        intake.stage("retired", event._replace(key=key))


def _hash(scope: Scope, content: str) -> str:
    return events.fact_hash(scope, entry_text(content))
