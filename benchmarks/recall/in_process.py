"""A kept store opened in this process, for tuning: the same search as the worker's, with no worker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from memflow.config import Settings
from memflow.home import Home
from memflow.models.base import Embedder, embedder_identity, load_embedder
from memflow.recall.query import VectorHit
from memflow.scope import Scope
from memflow.store.passage_rows import Filter, scope_key
from memflow.store.reader import Reader
from memflow.store.vectors import Vectors
from memflow.store.view import View

_DEFAULTS = Settings()


class Nearest:
    model = _DEFAULTS.embedder_name

    def __init__(self, home: Home) -> None:
        self._vectors = Vectors(home, embedder_identity(_DEFAULTS))
        self._vectors.open(verify=False)

    def __call__(
        self,
        text: str,
        k: int,
        *,
        kind: str | None = None,
        since: float | None = None,
        until: float | None = None,
    ) -> list[VectorHit] | None:
        vector = _embedder().embed([text])[0]
        return self._vectors.search(vector, [scope_key(Scope())], k, Filter(kind, since, until))


@contextmanager
def opened(path: Path) -> Iterator[tuple[View, Nearest]]:
    home = Home(path)
    with closing(Reader(home)) as reader, reader.view(Scope()) as view:
        yield view, Nearest(home)


@cache
def _embedder() -> Embedder:
    return load_embedder(Home(), _DEFAULTS)
