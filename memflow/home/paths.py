"""Where a home is, and the files in it."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from memflow.errors import InputError, StoreError
from memflow.home import mounts

Stamp = tuple[int, int, int] | None


def hermes_home() -> Path:
    if named := os.environ.get("HERMES_HOME"):
        return Path(named).expanduser()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"


def default_profile(profile: Path) -> Path:
    """Hermes keeps its other profiles in the default one's profiles/ folder."""
    return profile.parents[1] if profile.parent.name == "profiles" else profile


class Home:
    """One directory of memory, served by at most one worker."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("MEMFLOW_HOME") or hermes_home() / "memflow"
        try:
            self.given = Path(os.path.abspath(Path(chosen).expanduser()))
            self.path = self.given.resolve()
        except (TypeError, ValueError) as error:
            raise InputError(f"home must be the path of a directory, not {chosen!r}.") from error
        self.config = self.path / "config.json"
        self.outbox = self.path / "outbox.db"
        self.outbox_lock = self.path / "outbox.lock"
        self.spool = self.path / "spool"
        self.memory = self.path / "memory.db"
        self.lance = self.path / "memories.lance"
        self.next_lance = self.path / "next.lance"
        self.worker_lock = self.path / "worker.lock"
        self.log = self.path / "worker.log"
        self.hermes_link = self.path / "hermes.json"
        # `hermes backup` skips .cache, and a socket cannot be archived.
        self.runtime = self.path / ".cache"
        self.endpoint = self.runtime / "worker.json"
        self.starts = self.runtime / "starts.json"
        self.prefetches = self.runtime / "prefetches"
        self.suspect = self.runtime / "suspect"  # there from when a reader meets damage in memory.db
        self.machine = self.runtime / "machine"  # an empty file, by which sync tells a home from its copies
        self.roster = self.runtime / "roster.json"  # the machines and leases, as the worker last saw them
        self.resting = self.runtime / "resting"  # there while sync is idle and disconnected
        # The Hermes profile that this home belongs to, if it does.
        self.profile = self.given.parent if self.given.name == "memflow" else None
        self.dotenv = (self.profile or hermes_home()) / ".env"

    def create(self) -> None:
        """Make the home, for its owner alone."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if sys.platform != "win32" and (mode := self.path.stat().st_mode) & 0o077:
                self._make_private(mode)
            self.runtime.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"Cannot write to the home {self.path}: {error.strerror}. "
                "Make it a writable directory of yours, or choose another with --home."
            ) from error

    def _make_private(self, mode: int) -> None:
        try:
            self.path.chmod(mode & 0o700)
        except OSError:
            if not mounts.shared_kind(self.path):  # there the host may keep modes to itself
                raise

    def size(self) -> int:
        files = (os.path.join(folder, name) for folder, _, names in os.walk(self.path) for name in names)
        return sum(found[2] for file in files if (found := stamp(file)))


def stamp(path: str | Path) -> Stamp:
    """Identity, time and size of a file: differs once it is written or replaced. None if it is missing."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def identity(path: str | Path) -> int | None:
    """Differs once a file is deleted or replaced, which an open handle would not notice."""
    found = stamp(path)
    return found[0] if found else None
