"""The file that an export or a backup writes: its owner's alone, and whole or not there."""

from __future__ import annotations

from pathlib import Path

from memflow.errors import InputError
from memflow.home.paths import Home


def check(path: Path, home: Home, *, force: bool) -> None:
    if not (home.outbox.exists() or home.memory.exists() or home.spool.exists()):
        raise InputError(f"There is no memory in {home.path}. Check --home.")
    if path.resolve() in vars(home).values() or path.suffix in (".db-wal", ".db-shm", ".db-journal"):
        raise InputError(f"{path} belongs to the home itself. Choose another path.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Give the name of a file.")
    if path.exists() and path.stat().st_size and not force:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another path.")
