"""memflow's modes and fusions, searched through the public API."""

from __future__ import annotations

import time
from typing import Any

from benchmarks.recall.datasets import Question
from benchmarks.recall.metrics import LIMIT, Result, Search
from memflow import Memflow, Row
from memflow.config import Settings

DEFAULT = "hybrid, tuned (default)"


def options(settings: Settings) -> dict[str, dict[str, Any]]:
    """The arguments of `recall` for each line of the table."""
    plain = {"mode": "hybrid", "fusion": "tuned", "rerank": False}
    found = {
        "vector": plain | {"mode": "vector"},
        "fts": plain | {"mode": "fts"},
        **{f"hybrid, {fusion}": plain | {"fusion": fusion} for fusion in ("rrf", "linear", "importance")},
        DEFAULT: plain,
    }
    return found | ({"hybrid, tuned, reranked": plain | {"rerank": True}} if settings.reranker_model else {})


def search(memory: Memflow, question: Question, arguments: dict[str, Any]) -> Search:
    started = time.perf_counter()
    rows = memory.recall(question.text, limit=LIMIT, now=question.now, **arguments)
    seconds = time.perf_counter() - started
    return Search([Result(_refs(memory, row), row.content) for row in rows], seconds)


def _refs(memory: Memflow, row: Row) -> list[str]:
    """An episode cites a whole session, which would pass for finding every message in it."""
    turns = memory.read(row.id)["provenance"] if row.kind == "fact" else [row]
    return [turn.ref for turn in turns if turn.ref]
