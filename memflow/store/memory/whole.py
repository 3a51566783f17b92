"""The view that a forget works on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from memflow.records.rows import LIVE, SHELVED, STAGED
from memflow.records.scope import Scope
from memflow.store.memory.view import View
from memflow.store.reader import Reader


@contextmanager
def whole_view(reader: Reader, scope: Scope, *, with_trash: bool = False) -> Iterator[View]:
    """With every pending event, a replay's facts, and the user's other workspaces."""
    reader.refresh()
    with reader.stores() as stores:
        yield View(
            stores.db, scope, stores.outbox, depth=None, overlays=stores.overlays,
            shelves=(LIVE, STAGED, SHELVED), every_workspace=True, with_trash=with_trash,
        )  # fmt: skip
