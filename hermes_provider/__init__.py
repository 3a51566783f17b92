"""memflow as a Hermes MemoryProvider. Hermes' process imports this, so it needs only the standard library."""

from __future__ import annotations

from typing import Any


def register(ctx: Any, python: str | None = None) -> None:
    """`python` runs the worker. Unset, memflow is taken to be installed beside Hermes."""
    from hermes_provider.provider import MemflowProvider

    ctx.register_memory_provider(MemflowProvider(python))
