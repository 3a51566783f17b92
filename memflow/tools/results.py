"""Rows as a tool gives them to a model: their text cannot pose as markup, and what says nothing is left out."""

from __future__ import annotations

from typing import Any

from memflow.records.public import Row
from memflow.text.clean import clip, defused

Result = dict[str, Any]
READ_CHARS, SOURCE_CHARS, _GLIMPSE_CHARS = 20_000, 4_000, 200
_ALWAYS = (
    *("id", "kind", "content", "created_at", "session_id", "role", "ref"),
    *("category", "tags", "importance", "provenance_turn_ids"),
)


def shown(row: Row, most: int = READ_CHARS) -> Result:
    fields = {
        key: value
        for key, value in row.to_dict().items()
        if key in _ALWAYS or (value and key not in ("user", "workspace", "cues"))
    }
    fields |= {"content": defused(clip(row.content, most)), "tags": [defused(tag) for tag in row.tags]}
    fields |= {"quotes": [defused(clip(quote, most)) for quote in row.quotes]} if row.quotes else {}
    fields |= {"entities": list(map(defused, row.entities))} if row.entities else {}
    fields |= {"open": list(map(defused, row.open))} if row.open else {}
    fields |= {"speaker": defused(row.speaker)} if row.speaker else {}
    return fields | ({} if row.score is None else {"score": round(row.score, 3)})


def glimpse(row: Row) -> Result:
    """By the sentences that matter, if it has `quotes`."""
    text = " … ".join(row.quotes or [row.content])
    return {"id": row.id, "created_at": row.created_at, "content": defused(clip(text, _GLIMPSE_CHARS))}
