"""The briefing for one scope, from a few small reads and with no worker."""

from __future__ import annotations

import time

from memflow.client.handle import Handle
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.home.zone import zone_name
from memflow.recall.briefing import Briefing, compose
from memflow.records import times
from memflow.records.rows import MIRRORED
from memflow.records.scope import Scope
from memflow.text.passages import count_tokens

_DEPTH = 200  # pending events that count too


def briefing(handle: Handle, scope: Scope, now: float | None = None, project: str | None = None) -> Briefing:
    return _composed(handle, scope, handle.settings(), now, project)


def briefing_within(handle: Handle, scope: Scope, size: int, project: str | None = None) -> str:
    """For a host that cuts it off at `size` bytes. It is composed for less room, so what matters most stays."""
    settings = handle.settings()
    while len((text := _composed(handle, scope, settings, None, project).text).encode()) > max(size, 0):
        fewer = min(settings.briefing_max_tokens, count_tokens(text)) * 9 // 10
        settings = settings.replace(briefing_max_tokens=fewer)
    return text


def _composed(
    handle: Handle, scope: Scope, settings: Settings, now: float | None, project: str | None
) -> Briefing:
    zone = times.zone(zone_name(handle.home, settings))
    with handle.reader.view(scope, depth=_DEPTH, turns=False) as view:
        return compose(
            view, settings, time.time() if now is None else now, zone, _printed(handle.home), project
        )


def refreshed(handle: Handle, scope: Scope, given: Briefing) -> Briefing:
    """A session's briefing, less what has been forgotten since."""
    with handle.reader.view(scope, depth=_DEPTH, turns=False) as view:
        return given.without_forgotten(view)


def _printed(home: Home) -> list[str]:
    """The files are read, since their copies in memory may lag behind them."""
    paths = [home.profile / "memories" / name for name in MIRRORED] if home.profile else []
    if not (paths := [path for path in paths if path.is_file()]):
        return []
    from memflow.hermes.notes import entries_of

    return [entry for path in paths for entry in entries_of(path)]
