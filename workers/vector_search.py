"""Vector search for one request, within its scope and its deadline."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from typing import TypeVar

from memflow.errors import MemflowError, StoreError
from memflow.models.recipes import knows_only_english
from memflow.records.query import Likeness, Matrix, Nearest, Scale, Similarity, VectorHit
from memflow.store.memory.view import View
from memflow.text.passages import passages
from workers.embed import Embedding
from workers.loop import log

T = TypeVar("T")


class Neighbours:
    """A failure leaves the search to keywords, and is kept in `failure` for the caller to report."""

    def __init__(self, embedding: Embedding, view: View, seconds: float) -> None:
        self.failure: MemflowError | None = None
        self.fell_back = False
        self._embedding, self._view, self._until = embedding, view, time.monotonic() + seconds
        self._search: Nearest | None = None

    def __call__(
        self,
        text: str,
        k: int,
        *,
        kind: str | None = None,
        since: float | None = None,
        until: float | None = None,
    ) -> list[VectorHit] | None:
        embedding = self._embedding
        if (
            not (embedding.embedder and embedding.table.vectors and text.strip())
            or embedding.scheduler.snoozed("embed")
            or self.failure
        ):
            self.fell_back = True
            return None
        # This loads LanceDB, so not before it is known to work.
        from memflow.store.vectors.nearest import TextSearch

        if not self._search:
            only_english = knows_only_english(embedding.ctx.settings.embedder_name)
            self._search = TextSearch(
                embedding.table.vectors, self._view, self._embed, only_english=only_english
            )
        return self._guarded(lambda search: search(text, k, kind=kind, since=since, until=until))

    def scale(self, text: str) -> Scale | None:
        return self._guarded(lambda search: search.scale(text))

    def similarities(self, text: str, ids: Collection[str]) -> dict[str, Similarity]:
        return self._guarded(lambda search: search.similarities(text, ids)) or {}

    def _guarded(self, ask: Callable[[Nearest], T]) -> T | None:
        try:
            return ask(self._search) if self._search and not self.failure else None
        except MemflowError as error:
            self.failure, self.fell_back = error, True
            if isinstance(error, StoreError):
                self._embedding.table.report_failure()
            log.warning("vector_search_failed", error=str(error))
            return None

    def likenesses(self, text: str, most: int) -> list[Likeness]:
        """The nearest passages, nearest first. A cue is none."""
        hits, scale = self(text, 3 * most) or [], self.scale(text)
        if not scale:
            return []
        return [
            Likeness(
                hit.id, hit.start, hit.stop, scale.trust * (hit.cosine - scale.median) / (1 - scale.median)
            )
            for hit in hits
            if hit.stop
        ][:most]

    def _embed(self, text: str) -> Matrix:
        embedder, table = self._embedding.embedder, self._embedding.table
        assert embedder is not None
        start, stop = passages(text[:4_000])[0]  # what fits any embedder
        timeout = max(0.01, self._until - time.monotonic())
        vector: Matrix = embedder.embed_query(text[start:stop], timeout)[0]
        if table.vectors and not table.vectors.fits(len(vector)):
            table.report_dimensions(len(vector))
        return vector
