"""The errors memflow raises. Each message names the cause and the fix, and holds no memory text."""

from typing import Any


class _Logger:
    """memflow's logger, loaded at its first use, since a hook pays for each import."""

    def __getattr__(self, name: str) -> Any:
        import logging

        return getattr(logging.getLogger("memflow"), name)


logger = _Logger()


class MemflowError(Exception):
    """Base class of every error memflow raises on purpose."""


class InputError(MemflowError, ValueError):
    """An argument, setting or input file is wrong. Nothing was changed."""


class NotFound(InputError):
    """No memory has this id in the caller's scope."""


class StoreError(MemflowError):
    """A store cannot be read or written."""


class StoreBusy(StoreError):
    """Another process holds the write lock."""


class StoreDamaged(StoreError):
    """A store's file is not what memflow wrote."""


class LogLost(StoreDamaged):
    """outbox.db is gone or damaged, so memory.db may be the only copy of what it holds."""

    def __init__(self, cause: str, spoilt: str = "outbox.db* and memory.db*") -> None:
        super().__init__(
            f"{cause}. `memflow export FILE` saves what memory.db holds. Then move {spoilt} out of the home "
            "and run `memflow import FILE`, or restore a backup."
        )


class StoreTooNew(StoreError):
    """A later release of memflow wrote this store."""


class SyncError(MemflowError):
    """The shared log cannot be used. This machine's memory goes on working."""


class DatabaseUnreachable(SyncError):
    """PostgreSQL does not answer."""


class OutOfTime(MemflowError):
    """A read was cut short at its deadline."""


class DrainTimeout(MemflowError, TimeoutError):
    """Work was still pending when the wait ended. It stays queued."""


def describe(error: BaseException) -> str:
    """Say what failed. A foreign message may quote memory text, so only its type and place are given."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, MemflowError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        where = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror}{where}. Check the free space and the permissions there."
    trace, place = error.__traceback__, ""
    while trace:
        place = f" at {trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}"
        trace = trace.tb_next
    return f"Unexpected {type(error).__name__}{place}. Run `memflow doctor`."
