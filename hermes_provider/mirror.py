"""When MEMORY.md and USER.md are mirrored: at Hermes' hook, and whenever a file has changed without one."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from pathlib import Path

from memflow.client.handle import Handle
from memflow.client.undone import follow_reset
from memflow.errors import describe, logger
from memflow.hermes.transcript import text_of
from memflow.home.paths import Stamp, stamp
from memflow.records.bodies import Remember
from memflow.records.rows import MIRRORED
from memflow.records.scope import Scope
from memflow.store.imports.hermes_undone import last_speaker

_REVIEW_LASTS_S = 600  # how long after a turn Hermes' review of it may still write
_FILE_CLOCK_LAGS_S = 0.01


class Mirror:
    def __init__(self, handle: Handle, folder: Path, *, enabled: bool) -> None:
        self._handle, self._enabled = handle, enabled
        self._folder, self._started = folder, time.time()
        self._paths = {name: str(folder / name) for name in MIRRORED if enabled}
        self._seen: dict[str, Stamp] = dict.fromkeys(MIRRORED)
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def written(
        self, speaker: Scope, action: object, target: object, content: object, metadata: object, session: str
    ) -> list[str]:
        """The entry belongs to whoever is speaking. Gives the ids of the new facts."""
        from memflow.hermes import notes

        if not self._enabled or action not in ("add", "replace", "remove"):
            return []
        details = metadata if isinstance(metadata, Mapping) else {}
        new, old = text_of(content), text_of(details.get("previous_content") or details.get("old_text"))
        new, old = ("", old or new) if action == "remove" else (new, old if action == "replace" else "")
        name = "USER.md" if target == "user" else "MEMORY.md"
        with self._lock:
            with self._handle.reader.view(speaker, turns=False) as view:
                added = notes.written(view, Path(self._paths[name]), new, old, session)
            for event in added:
                self._handle.outbox.capture(event)
        self.follow_reset()
        self._handle.nudge()
        return [event.body.id for event in added if isinstance(event.body, Remember)]

    def _changed(self) -> list[str]:
        return [name for name, path in self._paths.items() if stamp(path) not in (None, self._seen[name])]

    def follow_reset(self) -> None:
        if self._enabled:
            follow_reset(self._handle, self._folder)

    def catch_up(self, speaker: Scope) -> None:
        if not self._changed():
            return
        from memflow.hermes import notes

        with self._lock:
            for name in self._changed():
                if not (seen := stamp(self._paths[name])):
                    continue
                author = self._author(speaker, seen[1] / 1e9)
                for scope in dict.fromkeys((author, speaker, Scope(workspace=speaker.workspace))):
                    with self._handle.reader.view(scope, turns=False) as view:
                        added = notes.catch_up(view, Path(self._paths[name]), name, add=scope == author)
                    for event in added:
                        self._handle.outbox.capture(event)
                self._seen[name] = seen
        self.follow_reset()
        self._handle.nudge()

    def _author(self, speaker: Scope, written: float) -> Scope:
        """Whose note it is. Hermes writes notes in the background after a turn, and calls no hook for them.

        So a note belongs to whoever had the last turn before it, else to whoever is chatting, else to the owner.
        """
        written += _FILE_CLOCK_LAGS_S
        with self._handle.reader.stores() as stores:
            if last := last_speaker(stores.outbox, written - _REVIEW_LASTS_S, written):
                return last
        is_chatting = written > max(self._started + _FILE_CLOCK_LAGS_S, time.time() - _REVIEW_LASTS_S)
        return speaker if is_chatting else Scope(workspace=speaker.workspace)

    def catch_up_in_background(self, speaker: Scope) -> None:
        def run() -> None:
            try:
                self.catch_up(speaker)
            except Exception as error:  # noqa: BLE001 - logged; the next turn tries again and warns
                logger.warning("memflow: mirroring failed. %s", describe(error))

        if self._changed():
            self._thread = threading.Thread(target=run, name="memflow-mirror", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join(2)
