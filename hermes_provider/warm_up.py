"""Loads the code of a keyword search, before a first message needs it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable

from memflow.client.handle import Handle
from memflow.errors import MemflowError
from memflow.home.locks import is_held
from memflow.records.scope import Scope

_START_UP_S = 0.25
_WAIT_S = 1.0
_LATE = 0.8  # a prefetch that is empty after this share of its deadline has run out of time
Found = tuple[str, list[str]]  # the lines, and their ids


class WarmUp:
    """It shares the GIL with Hermes' start-up, so it holds back until it is needed, or a moment has passed."""

    def __init__(self, handle: Handle, scope: Scope) -> None:
        self._handle, self._had_worker = handle, is_held(handle.home.worker_lock)
        self._may_begin, self._over = threading.Event(), threading.Event()
        threading.Thread(target=self._run, args=(scope,), name="memflow-warm-up", daemon=True).start()

    def around(self, prefetch: Callable[[], Found]) -> Found:
        """A keyword search would spend its deadline on imports and find nothing, so it waits for them.

        A worker that was up already needs none of that code, and is asked first.
        """
        if self._had_worker and not self._over.is_set():
            late = time.monotonic() + _LATE * self._handle.settings().prefetch_timeout_ms / 1000
            if (found := prefetch())[0] or time.monotonic() < late:
                return found
        self._may_begin.set()
        self._over.wait(_WAIT_S)
        self._over.set()
        return prefetch()

    def _run(self, scope: Scope) -> None:
        self._may_begin.wait(_START_UP_S)
        try:
            from memflow.client.prefetch import warm_up

            warm_up(self._handle, scope)
        except MemflowError as error:  # the first prefetch meets it too, and warns the user
            logging.getLogger("memflow").info("memflow: %s", error)
        finally:
            self._over.set()
