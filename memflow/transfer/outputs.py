"""The file that an export or a backup writes: its owner's alone, and whole or not there."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from memflow.errors import InputError
from memflow.home import Home


def check(path: Path, home: Home, *, force: bool) -> None:
    if not (home.outbox.exists() or home.memory.exists() or home.spool.exists()):
        raise InputError(f"There is no memory in {home.path}. Check --home.")
    if path.resolve() in vars(home).values() or path.suffix in (".db-wal", ".db-shm"):
        raise InputError(f"{path} belongs to the home itself. Choose another path.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Give the name of a file.")
    if path.exists() and path.stat().st_size and not force:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another path.")


@contextmanager
def written(path: Path) -> Iterator[IO[bytes]]:
    path = path.resolve()  # a link stays a link
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
