"""Vector search by text, within what one view sees."""

from __future__ import annotations

from collections.abc import Callable, Collection

from memflow.records.query import Matrix, Scale, Similarity, VectorHit
from memflow.store.memory.view import View
from memflow.store.vectors.calibration import Calibration
from memflow.store.vectors.passages import Filter, scope_key
from memflow.store.vectors.tables import Vectors


class TextSearch:
    """A `Nearest`. One request searches several times for a text, which is embedded once."""

    def __init__(
        self, vectors: Vectors, view: View, embed: Callable[[str], Matrix], *, only_english: bool
    ) -> None:
        self._vectors, self._embed, self._only_english = vectors, embed, only_english
        self._scopes = [scope_key(view.scopes[num]) for num in view.scope_nums]
        self._embedded: dict[str, Matrix] = {}

    def __call__(
        self,
        text: str,
        k: int,
        *,
        kind: str | None = None,
        since: float | None = None,
        until: float | None = None,
    ) -> list[VectorHit] | None:
        if text not in self._embedded:
            self._embedded[text] = self._embed(text)
        return self._vectors.search(self._embedded[text], self._scopes, k, Filter(kind, since, until))

    def scale(self, text: str) -> Scale | None:
        if not (calibration := self._calibration(text)):
            return None
        scale = calibration.scale(self._embedded[text], lambda: self._embed(text[::-1]))
        return scale._replace(only_english=self._only_english)

    def similarities(self, text: str, ids: Collection[str]) -> dict[str, Similarity]:
        if not (calibration := self._calibration(text)):
            return {}
        return self._vectors.similarities(self._embedded[text], calibration.typical, self._scopes, ids)

    def _calibration(self, text: str) -> Calibration | None:
        vector = self._embedded.get(text)
        return None if vector is None else self._vectors.calibration(len(vector), self._scopes, text)
