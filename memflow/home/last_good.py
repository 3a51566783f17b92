"""What stands in for a config.json that has a fault: its last good content, or the most private settings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memflow.errors import InputError
from memflow.home.files import read_hint, read_text, write_whole
from memflow.home.paths import Home

_MOST_PRIVATE = {"capture_steps": False, "workspace_from": "folder", "extraction": False}
NO_MODELS = {"extraction": False, "embedding_provider": "none", "worker_autostart": False}


def most_private(keys: Iterable[str]) -> dict[str, Any]:
    return {key: _MOST_PRIVATE[key] for key in keys if key in _MOST_PRIVATE}


def named_in(config: Path) -> list[str]:
    """The words of a file that does not parse, among which are the settings that its writer meant to set."""
    try:
        return re.findall(r"\w+", read_text(config, "replace").lower())
    except (OSError, ValueError, InputError):
        return []  # the caller has the same error, and reports it


def find(home: Home) -> dict[str, Any] | None:
    try:
        return read_hint(_path(home)).get("settings")
    except OSError:
        return None


def keep(home: Home, values: dict[str, Any]) -> None:
    """A home that cannot be written to keeps none, and falls back on the most private settings."""
    if find(home) != (values or None):
        with suppress(OSError):
            write_whole(_path(home), json.dumps({"settings": values or None}), durable=False)


def _path(home: Home) -> Path:
    return home.runtime / "last-good-config.json"
