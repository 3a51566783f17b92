"""A life: one invented person's chats, the facts and summaries in them, and later messages to score."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

FOLDER = Path(__file__).parent


class Fact(BaseModel, extra="allow"):
    """As a model would reply with it. The other keys of a reply are passed on unread."""

    content: str
    quote: str
    session_id: str = ""
    supersedes: list[str]  # the content of the facts that it replaces


class Summary(BaseModel):
    session_id: str
    summary: str
    open: list[str]


class Probe(BaseModel):
    """A message that opens a new chat. The three lists hold regular expressions."""

    id: str
    kind: str
    message: str
    previous: str | None = None
    expected: list[str]  # all must reach the model; empty if the message needs no memory
    also_relevant: list[str]
    stale: list[str]  # none may be shown as current


class Life(BaseModel):
    timezone: str
    now: datetime
    history: list[dict[str, Any]]  # transcript lines
    facts: list[Fact]
    summaries: list[Summary]
    probes: list[Probe]


def read(path: Path) -> Life:
    return Life.model_validate_json(path.read_text("utf-8-sig"))
