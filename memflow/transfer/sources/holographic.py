"""The memory_store.db of Hermes' holographic provider: facts, with no user and no workspace."""

from __future__ import annotations

from pathlib import Path

from memflow.store.imports.foreign import Foreign
from memflow.transfer import revisions
from memflow.transfer.intake import Intake
from memflow.transfer.sources import fields
from memflow.transfer.sources.documents import at

_COLUMNS = ("fact_id", "content", "trust_score", "category", "tags", "created_at", "updated_at")
_LEAST_TRUST = 0.3  # the provider recalls nothing below it


def recognises(db: Foreign) -> bool:
    return set(_COLUMNS[:3]) <= db.columns("facts")


def read(intake: Intake, db: Foreign, path: Path) -> None:
    total = db.count("facts")
    for number, row in enumerate(db.rows("facts", _COLUMNS), 1):
        with at(f"{path}, fact {row['fact_id']!r:.40}"):
            created = fields.moment("created_at", row["created_at"])
            updated = fields.moment("updated_at", row["updated_at"] or created)
            is_distrusted = isinstance(row["trust_score"], int | float) and row["trust_score"] < _LEAST_TRUST
            if is_distrusted:
                intake.warn("Facts that were voted down as unhelpful came in as no longer current.")
            ref = fields.name("fact_id", row["fact_id"])
            revisions.take_record(
                intake,
                intake.options.everywhere,
                ("holographic", ref),
                fields.text("content", row["content"]),
                created,
                ref=ref,
                category="preference" if row["category"] == "user_pref" else None,
                tags=fields.tags([tag.strip() for tag in str(row["tags"] or "").split(",") if tag.strip()]),
                touched=updated,
                retired=updated if is_distrusted else None,
                exact=is_distrusted,
            )
        intake.advance(number, total)
