"""The folder in which a restore unpacks a backup. One that a kill left behind is a whole copy of memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from memflow.errors import StoreBusy
from memflow.home.files import remove
from memflow.home.locks import FileLock
from memflow.home.paths import Home

_PREFIX, _LOCK = "restore.", "restoring.lock"


@contextmanager
def folder(home: Home) -> Iterator[str]:
    with closing(FileLock(home.runtime / _LOCK)) as lock:
        if not lock.acquire(5):
            raise StoreBusy(f"Another restore is writing to {home.path}. Try again when it has finished.")
        _remove_all(home)
        # A shared file system keeps a file while someone has it open. The next purge sweeps that up.
        with TemporaryDirectory(".tmp", _PREFIX, home.runtime, ignore_cleanup_errors=True) as draft:
            yield draft


def sweep(home: Home) -> None:
    """A restore that is running has removed the others, and removes its own."""
    with closing(FileLock(home.runtime / _LOCK)) as lock:
        if lock.acquire():
            _remove_all(home)


def _remove_all(home: Home) -> None:
    for path in home.runtime.glob(f"{_PREFIX}*"):
        remove(path)
