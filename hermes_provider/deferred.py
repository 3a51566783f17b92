"""Work that a hook starts and need not wait for. One thread does it for all chats, in order."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable

from memflow.errors import describe, logger

_DELAY_S = 0.1  # by then the hook and the prefetch after it are over, and no longer need the GIL
_THREAD = "memflow-deferred"
_waiting: queue.SimpleQueue[tuple[float, Callable[[], object]]] = queue.SimpleQueue()


def start() -> None:
    if all(thread.name != _THREAD for thread in threading.enumerate()):
        threading.Thread(target=_run, name=_THREAD, daemon=True).start()


def defer(work: Callable[[], object]) -> None:
    _waiting.put((time.monotonic() + _DELAY_S, work))


def _run() -> None:
    while True:
        due, work = _waiting.get()
        time.sleep(max(0.0, due - time.monotonic()))
        try:
            work()
        except Exception as error:  # noqa: BLE001 - the boundary to Hermes: logged, and the next work goes on
            logger.warning("memflow: background work failed. %s", describe(error))
