"""How the latest prefetches went. One letter is appended for each, with no fsync, as it is only a statistic."""

from __future__ import annotations

import os
import time
from typing import Any

from memflow.errors import logger
from memflow.home.files import write_whole
from memflow.home.paths import Home, stamp

IN_TIME, KEYWORDS, LATE = ".", "k", "!"
_KEPT = 1_000
_JUDGED = 20  # the latest, so that a warning ends soon after its cause
_COMMON = 5  # of those
_FRESH_S = 86_400


def record(home: Home, outcome: str) -> None:
    if not os.access(home.runtime, os.W_OK):
        return
    try:
        with open(home.prefetches, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(outcome.encode())
            full = file.tell() > 4 * _KEPT
        if full:
            write_whole(home.prefetches, _latest(home), durable=False)
    except OSError as error:  # a full disk must not cost the reply its memory
        logger.warning("memflow: a prefetch was not counted (%s).", error.strerror)


def add_to(report: dict[str, Any], home: Home) -> None:
    """Put the counts in a status report, with a warning if they are bad."""
    outcomes = _latest(home)
    report["prefetch"] = {
        "total": len(outcomes),
        "late": outcomes.count(LATE),
        "keywords": outcomes.count(KEYWORDS),
    }
    written = stamp(home.prefetches)
    judged = outcomes[-_JUDGED:] if written and time.time() - written[1] / 1e9 < _FRESH_S else ""
    if (late := judged.count(LATE)) >= _COMMON:
        report["problems"].append(
            f"{late} of the last {len(judged)} prefetches missed their deadline, so those replies had no "
            "recalled memory. Raise prefetch_timeout_ms."
        )
    if (fell_back := judged.count(KEYWORDS)) >= _COMMON:
        report["notes"].append(
            f"{fell_back} of the last {len(judged)} prefetches fell back to keywords, because the worker or the "
            "embedder was not ready in time. Raise prefetch_timeout_ms, or set worker_idle_exit_s to 0."
        )


def _latest(home: Home) -> str:
    return home.prefetches.read_text("ascii", "replace")[-_KEPT:] if home.prefetches.exists() else ""
