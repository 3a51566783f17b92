"""How often a machine asks its space for news: the longer it has been idle, the less often."""

from __future__ import annotations

import time

BUSY_S = 15.0  # for so long after any use it stays connected, and polls
RELIED_ON_S = 60.0  # the longest rest of a machine that does another's LLM work
_LONGEST_S = 1800.0


def rest_for(idle_s: float, *, is_relied_on: bool) -> float:
    """Seconds until the next look, or 0 to stay connected."""
    if idle_s < BUSY_S:
        return 0.0
    if is_relied_on:
        return min(idle_s / 2, RELIED_ON_S)
    if idle_s / 2 < _LONGEST_S:
        return idle_s / 2
    # On the half hour, so that all idle machines wake a serverless database together.
    return _LONGEST_S - time.time() % _LONGEST_S
