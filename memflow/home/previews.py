"""How far into the log each recent preview of a forget saw, so that another process can be held to it."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable

from memflow.home.files import read_hint, write_whole
from memflow.home.paths import Home
from memflow.records.events import digest
from memflow.records.scope import Scope

_LASTS_S = 3_600


def note(home: Home, scope: Scope, names: Iterable[str], seen: int) -> None:
    """`names` are ids or sessions."""
    if os.access(home.runtime, os.W_OK):  # a home that cannot be written cannot forget either
        _write(home, _recent(home) | {digest(scope, name): [seen, time.time()] for name in names})


def take(home: Home, scope: Scope, names: Iterable[str]) -> int | None:
    """The earliest of their last previews. Each holds for one forget."""
    recent = _recent(home)
    if found := [noted[0] for name in names if (noted := recent.pop(digest(scope, name), None))]:
        _write(home, recent)
    return int(min(found)) if found else None


def _write(home: Home, recent: dict[str, list[float]]) -> None:
    write_whole(home.runtime / "previews.json", json.dumps(recent), durable=False)


def _recent(home: Home) -> dict[str, list[float]]:
    noted = read_hint(home.runtime / "previews.json")
    return {key: value for key, value in noted.items() if time.time() - value[1] < _LASTS_S}
