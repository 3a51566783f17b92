"""An idle machine seldom asks its space for news, so a read has it ask first."""

from __future__ import annotations

import time

from memflow.home.paths import Home
from memflow.ipc import channel

PATIENCE_S = 2.0  # a serverless database takes about a second to wake


def await_pull(home: Home, deadline: float | None = None) -> None:
    """Costs one `stat` unless sync rests. Takes at most a quarter of the time until a `deadline`."""
    if home.resting.exists() and channel.tell(home, {"op": "wake"}):
        now = time.monotonic()
        until = now + (PATIENCE_S if deadline is None else min(PATIENCE_S, (deadline - now) / 4))
        while home.resting.exists() and time.monotonic() < until:
            time.sleep(0.005)
