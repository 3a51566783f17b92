"""Loads the code of a keyword search in the background. The first prefetch gets extra time, in case it must."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hermes_provider import handles
from memflow.client.handle import Handle
from memflow.errors import MemflowError
from memflow.records.scope import Scope

_START_UP_S = 0.25
_GRACE_S = 2.0


class WarmUp:
    """It shares the GIL, so it holds back during Hermes' start-up and during a prefetch."""

    def __init__(self, handle: Handle, scope: Scope) -> None:
        self._grace_s, self._is_idle = _GRACE_S, threading.Event()
        self._is_idle.set()
        threading.Thread(target=self._run, args=(handle, scope), name="memflow-warm-up", daemon=True).start()

    @contextmanager
    def searching(self) -> Iterator[float]:
        """Yields the time that this prefetch gets beyond its deadline. Only the first gets any."""
        grace_s, self._grace_s = self._grace_s, 0.0
        self._is_idle.clear()
        try:
            yield grace_s
        finally:
            self._is_idle.set()

    def _run(self, handle: Handle, scope: Scope) -> None:
        time.sleep(_START_UP_S)
        self._is_idle.wait()
        try:
            from memflow.client.prefetch import warm_up

            warm_up(handle, scope)
        except MemflowError as error:  # the first prefetch meets it too, and warns the user
            logging.getLogger("memflow").info("memflow: %s", error)
        finally:
            handles.close_if_unused(handle)  # the chat may have shut down meanwhile
