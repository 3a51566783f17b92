"""Messages name commands as `memflow ...`. A plugin install puts no such command on the path."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

STARTED_AS = "HERMES_MEMFLOW_COMMAND"  # set for a command that Hermes starts


def hermes_command(profile: Path) -> str:
    return f"hermes -p {shlex.quote(profile.name)}" if profile.parent.name == "profiles" else "hermes"


def as_typed(text: str, profile: Path | None = None) -> str:
    """With each command as it must be typed for this profile, or else as this process was started."""
    if not (hermes := hermes_command(profile) if profile else os.environ.get(STARTED_AS)):
        return text
    return re.sub(r"`(?:hermes )?(?=memflow[ `])|`hermes (?=memory |plugins )", lambda _: f"`{hermes} ", text)
