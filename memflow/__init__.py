"""Long-term memory for Hermes Agent. The names in `__all__` are the whole public API."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from memflow.errors import DrainTimeout, InputError, MemflowError, NotFound, StoreError

if TYPE_CHECKING:
    from memflow.client.memory import AsyncMemflow, Memflow
    from memflow.records.public import Row

__version__ = "0.3.0"
__all__ = [
    "AsyncMemflow",
    "DrainTimeout",
    "InputError",
    "Memflow",
    "MemflowError",
    "NotFound",
    "Row",
    "StoreError",
]

# Loaded on first use: a starting worker and Hermes' process import this package too.
_MODULES = {"AsyncMemflow": "client.memory", "Memflow": "client.memory", "Row": "records.public"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'memflow' has no attribute {name!r}")
    return getattr(import_module(f"memflow.{_MODULES[name]}"), name)
