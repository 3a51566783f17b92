"""The user's message of a turn that has not ended, as a file in the spool.

If the turn ends, its whole event goes into the log and the file is withdrawn. If not, the file is released: renamed,
so that it is absorbed like any other. Deleting and renaming cannot both succeed, so the message is stored once.
"""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from memflow.errors import StoreDamaged, logger
from memflow.home.paths import Home
from memflow.records.events import AnyEvent, from_list

SUFFIX = ".held"
ABANDONED_S = 120.0  # a turn that does run for longer is stored in two events


def paths(home: Home) -> list[Path]:
    """Oldest first."""
    return sorted(home.spool.glob(f"*{SUFFIX}"))


def read(path: Path) -> AnyEvent | None:
    """The event in a file of the spool. None if another process has taken it, or it never reached the disk."""
    try:
        return from_list(json.loads(path.read_bytes())["event"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError) as error:
        if SUFFIX in path.suffixes:
            logger.warning("memflow: %s was cut short by a power cut, and is dropped.", path)
            path.unlink(missing_ok=True)
            return None
        raise StoreDamaged(f"{path} is damaged. Move it out of the home.") from error


def make_durable(path: Path) -> None:
    """Apart from the write, so that the reply does not wait for the disk."""
    for target in (path, f"{path}.json") if sys.platform == "win32" else (path, f"{path}.json", path.parent):
        with suppress(FileNotFoundError):  # withdrawn or released meanwhile
            descriptor = os.open(target, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def withdraw(path: Path) -> bool:
    """False if it has been released."""
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True


def release(path: Path) -> None:
    with suppress(FileNotFoundError):  # withdrawn, or released already
        path.replace(f"{path}.json")


def release_all(home: Home, older_than_s: float | None = None) -> None:
    for path in paths(home):
        with suppress(FileNotFoundError):
            if older_than_s is None or time.time() - path.stat().st_mtime > older_than_s:
                release(path)
