"""The folder in which Hermes works for a chat, and so the chat's project."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memflow.home.repositories import callers_project


def project_of_chat(details: Mapping[str, Any]) -> str | None:
    hermes = sys.modules.get(
        "agent.runtime_cwd"
    )  # it knows each session's own, in the desktop app and editors
    chosen = details.get("cwd") or (
        hermes.resolve_context_cwd() if hermes else os.environ.get("TERMINAL_CWD")
    )
    if not chosen and hermes and hermes.__file__ and _runs_in(Path(hermes.__file__).parents[1]):
        return None  # a background Hermes starts in its own source tree, which is nobody's project
    return callers_project(folder=chosen)


def _runs_in(folder: Path) -> bool:
    try:
        return Path.cwd().resolve().is_relative_to(folder.resolve())
    except OSError:  # the working directory is gone
        return False
