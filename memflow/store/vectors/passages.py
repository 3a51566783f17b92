"""A passage as the vector table stores it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memflow.records.events import digest
from memflow.records.query import Matrix
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store.vectors.coverage import stamp_of
from memflow.text.passages import embedded_text, passages
from memflow.text.spans import is_blank, mark_forgotten

Entry = tuple[str, int, int, float, str]  # id, start, stop, time, content
_CUE_SHARE = 0.6


class Passage(NamedTuple):
    id: str
    kind: str
    content: str
    start: int
    stop: int
    parts: int  # how many passages the row has
    stamp: int  # of the row as it was embedded
    scope: int
    user: str
    workspace: str
    chat: str
    session_id: str
    role: str
    category: str
    tags: list[str]
    importance: float
    created_at: float
    hash: str

    @property
    def entry(self) -> Entry:
        return self.id, self.start, self.stop, self.created_at, self.content


class Filter(NamedTuple):
    kind: str | None = None
    since: float | None = None
    until: float | None = None


def scope_key(scope: Scope) -> int:
    """Unlike a scope's number in memory.db, this is the same after a rebuild."""
    return int(digest(*scope)[:15], 16)


def passages_of(row: Memory, scope: Scope) -> list[Passage]:
    """The row's own passages, then an empty one for each cue. A cue's text never enters the table."""
    spans = [span for span in passages(row.content) if not is_blank(row.content[slice(*span)])]
    spans = spans or [(0, min(len(row.content), 200))]
    spans += [(0, 0)] * len(row.cue_list)
    shared = (
        len(spans),
        stamp_of(row.content, row.category, row.tags, row.cues),
        scope_key(scope),
        *scope,
        row.session,
    )
    details = (row.role, row.category, row.tag_list, row.base, row.at, row.hash)
    return [
        Passage(row.id, row.kind, mark_forgotten(row.content[start:stop]), start, stop, *shared, *details)
        for start, stop in spans
    ]


def texts_of(row: Memory, cut: Sequence[Passage]) -> list[str]:
    """What the embedder reads for each of a row's passages."""
    cues = row.cue_list
    return [embedded_text(text) for text in (*(one.content for one in cut[: len(cut) - len(cues)]), *cues)]


def vectors_of(row: Memory, embedded: Matrix) -> Matrix:
    """A cue alone is as near to any request of its kind, so its vector is blended with its fact's."""
    if not (cues := len(row.cue_list)):
        return embedded
    blended = _CUE_SHARE * embedded[-cues:] + (1 - _CUE_SHARE) * embedded[0]
    blended /= np.linalg.norm(blended, axis=1, keepdims=True).clip(min=1e-12)
    return np.concatenate([embedded[:-cues], blended])


def unblended(blends: Matrix, facts: Matrix) -> Matrix:
    """The cues' own vectors. All three are unit vectors, which gives a blend's length before it was normalised."""
    along = (1 - _CUE_SHARE) * (blends * facts).sum(axis=1, keepdims=True)
    length = along + np.sqrt(along**2 + 2 * _CUE_SHARE - 1)
    cues: Matrix = (length * blends - (1 - _CUE_SHARE) * facts) / _CUE_SHARE
    return cues
