"""Whether the embedder knows the language of recent memory, and whether this machine can carry one that does."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from memflow.home.config import Settings
from memflow.store.reports.totals import latest_openings
from memflow.store.sqlite import Connection
from memflow.text.forms import is_foreign

MODEL_SETTINGS = (
    "embedding_model",
    "embedding_pooling",
    "embedding_query_prefix",
    "embedding_passage_prefix",
)
_SAMPLE_ROWS, _SAMPLE_CHARS = 500, 400
_FOREIGN_SHARE = 0.25
_LEAST_MEMORY, _LEAST_DISK = 1.5e9, 1e9  # bytes
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def foreign_share(db: Connection, least_rows: int) -> float:
    """The share of the latest memories that is not in English, or 0 if it is too little to matter."""
    texts = [text for text in latest_openings(db, _SAMPLE_ROWS, _SAMPLE_CHARS) if text]
    foreign = sum(map(is_foreign, texts))
    return foreign / len(texts) if foreign >= max(least_rows, _FOREIGN_SHARE * len(texts)) else 0.0


def is_chosen(settings: Settings) -> bool:
    """Whether the user has set anything about the embedder, which memflow then leaves alone."""
    return settings.embedding_provider != "local" or any(getattr(settings, key) for key in MODEL_SETTINGS)


def why_too_small(cache: Path) -> str | None:
    """What this machine lacks for a larger model, which would be downloaded into `cache`."""
    if _memory_bytes() < _LEAST_MEMORY:
        return f"This machine has under {_LEAST_MEMORY / 1e9:g} GB of memory."
    if shutil.disk_usage(next(filter(Path.exists, (cache, *cache.parents)))).free < _LEAST_DISK:
        return f"The disk of {cache} has under {_LEAST_DISK / 1e9:g} GB free."
    return None


def _memory_bytes() -> float:
    """Windows has no sysconf, and needs more than the limit for itself."""
    sysconf = getattr(os, "sysconf", None)
    limits = [sysconf("SC_PHYS_PAGES") * sysconf("SC_PAGE_SIZE") if sysconf else float("inf")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
            limits.append(int(Path(path).read_text()))
    return float(min(limits))
