"""A memory as callers get it. Apart from rows.py, as making the class would slow Hermes' start-up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from memflow.records.fact import DEFAULT_IMPORTANCE, Attributes


@dataclass(frozen=True, kw_only=True)
class _Attributes(Attributes):
    __annotations__ = Attributes.__annotations__  # a dataclass inherits fields only from a dataclass


@dataclass(frozen=True)
class Row(_Attributes):
    """A fact, one message of a turn, or an episode. docs/python.md describes each field."""

    id: str
    kind: str
    content: str
    created_at: str
    session_id: str | None = None
    role: str | None = None
    ref: str | None = None
    tags: list[str] = field(default_factory=list)
    importance: float = DEFAULT_IMPORTANCE
    provenance_turn_ids: list[str] = field(default_factory=list)
    user: str = ""
    workspace: str = ""
    speaker: str | None = None
    pinned: bool = False
    expires_at: str | None = None
    valid_to: str | None = None
    replaced_by: str | None = None
    outdated: bool = False
    partial: bool = False
    quotes: list[str] | None = None
    score: float | None = None
    explain: dict[str, float] | None = None
    cues: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)
    past: bool = False
    agent_note: bool = False
    revoked: bool = False
    first_day: str | None = None
    last_day: str | None = None
    next_day: str | None = None
    project_id: str | None = None
    except_days: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        optional = ("quotes", "score", "explain")
        return {key: value for key, value in vars(self).items() if value is not None or key not in optional}

    def _replace(self, **changes: object) -> Row:
        """As `dataclasses.replace`, which would take a twentieth of a search."""
        copy = object.__new__(Row)
        vars(copy).update(vars(self), **changes)
        return copy
