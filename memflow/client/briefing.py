"""The briefing for one scope, from a few small reads and with no worker."""

from __future__ import annotations

import time

from memflow.client.handle import Handle
from memflow.home.paths import Home
from memflow.home.zone import zone_name
from memflow.recall.briefing import Briefing, compose
from memflow.records import times
from memflow.records.rows import MIRRORED
from memflow.records.scope import Scope

_DEPTH = 200  # pending events that count too


def briefing(
    handle: Handle,
    scope: Scope,
    now: float | None = None,
    project: str | None = None,
    max_tokens: int | None = None,
    *,
    in_hermes: bool = True,
) -> Briefing:
    """`in_hermes` leaves out what USER.md and MEMORY.md say. No other host prints them."""
    printed = _in_hermes_prompt(handle.home) if in_hermes else None
    settings = handle.settings()
    if max_tokens is not None:
        settings = settings.replace(briefing_max_tokens=max_tokens)
    now, zone = time.time() if now is None else now, times.zone(zone_name(handle.home, settings))
    with handle.reader.view(scope, depth=_DEPTH, turns=False) as view:
        return compose(view, settings, now, zone, printed, project)


def refreshed(handle: Handle, scope: Scope, given: Briefing) -> Briefing:
    """A session's briefing, less what has been forgotten since."""
    with handle.reader.view(scope, depth=_DEPTH, turns=False) as view:
        return given.without_forgotten(view)


def _in_hermes_prompt(home: Home) -> list[str]:
    """The entries of MEMORY.md and USER.md. The files are read, since their copies in memory may lag behind."""
    paths = [home.profile / "memories" / name for name in MIRRORED] if home.profile else []
    if not (paths := [path for path in paths if path.is_file()]):
        return []
    from memflow.hermes.notes import entries_of

    return [entry for path in paths for entry in entries_of(path)]
