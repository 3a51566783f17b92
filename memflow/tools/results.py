"""Rows as a tool gives them to a model: their text cannot pose as markup, and what says nothing is left out."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from memflow.records import projects, times
from memflow.records.public import Row
from memflow.records.times import Zone
from memflow.text.clean import clip
from memflow.text.display import defused

Result = dict[str, Any]
READ_CHARS, SOURCE_CHARS, MATCH_CHARS, LINE_CHARS, _EXCERPT_CHARS = 20_000, 4_000, 1_500, 400, 200
_ALWAYS = (
    *("id", "kind", "content", "created_at", "session_id", "role", "ref"),
    *("category", "tags", "importance", "provenance_turn_ids"),
)
_NEVER = ("user", "workspace", "cues", "score", "project_id")
# They are for ranking and tracing. memflow_read gives them.
_DETAILS = ("session_id", "tags", "importance", "provenance_turn_ids", "entities", "first_day")


def shown(row: Row, most: int = READ_CHARS) -> Result:
    fields = row.to_dict().items()
    return {
        key: _safe(value, most) for key, value in fields if key in _ALWAYS or (value and key not in _NEVER)
    }


def compact(row: Row, zone: Zone, most: int, project: str | None, without: Collection[str] = ()) -> Result:
    """A row of a list: its text, the user's day on which it was said, and only what qualifies it."""
    fields = {
        key: value for key, value in shown(row, most).items() if value and key not in (*_DETAILS, *without)
    }
    if projects.same(row.project_id, project):
        fields.pop("project", None)
    if row.last_day == row.valid_until:
        fields.pop("last_day", None)
    is_anothers_rule = row.category == "instruction" and not projects.holds_in(row.project_id, project)
    if fields.get("category") == "general" or (is_anothers_rule and "category" in fields):
        del fields["category"]
    if len(row.content) > most:
        fields["partial"] = True
    return fields | {"created_at": times.day(times.parse("time", row.created_at), zone)}


def _safe(value: object, most: int) -> object:
    if isinstance(value, list):
        return [_safe(item, most) for item in value]
    return defused(clip(value, most)) if isinstance(value, str) else value


def excerpt(row: Row) -> Result:
    """By the sentences that matter, if it has `quotes`."""
    text = " … ".join(row.quotes or [row.content])
    found: Result = {"id": row.id, "created_at": row.created_at, "content": _safe(text, _EXCERPT_CHARS)}
    return found | {"open": _safe(row.open, _EXCERPT_CHARS)} if row.open and not row.quotes else found
