"""An OS file lock, which ends with its process. Hermes' process imports this, so it is not `filelock`."""

from __future__ import annotations

import os
import sys
import time
from contextlib import closing
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _take(fd: int, shared: bool) -> None:
        msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)

    def _give(fd: int) -> None:
        msvcrt.locking(fd, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _take(fd: int, shared: bool) -> None:
        fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)

    def _give(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_UN)


class FileLock:
    def __init__(self, path: Path) -> None:
        self._file = open(  # noqa: SIM115 - held until close()
            path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600)
        )
        self._fd = self._file.fileno()

    def acquire(self, timeout: float = 0.0, *, shared: bool = False) -> bool:
        deadline, pause = 0.0, 0.0001
        while True:
            try:
                _take(self._fd, shared)
            except (BlockingIOError, PermissionError):
                deadline = deadline or time.monotonic() + timeout
                if time.monotonic() >= deadline:
                    return False
                time.sleep(pause)
                pause = min(pause * 1.5, 0.005)
            else:
                return True

    def release(self) -> None:
        _give(self._fd)

    def close(self) -> None:
        self._file.close()


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    with closing(FileLock(path)) as probe:
        return not probe.acquire(shared=True)
