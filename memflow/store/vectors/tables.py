"""The vector store: the table that serves, the one being rebuilt beside it, and active scopes in memory."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product
from operator import attrgetter
from pathlib import Path

import numpy as np

from memflow.home.files import remove
from memflow.home.paths import Home, identity
from memflow.records.query import Matrix, Similarity, VectorHit
from memflow.records.rows import KINDS
from memflow.store.vectors.block import Block
from memflow.store.vectors.calibration import CUE_SAMPLE, SAMPLE, Calibration, script_of
from memflow.store.vectors.lance import INDEX_FROM_ROWS, LanceFailure, Table
from memflow.store.vectors.passages import Filter, Passage

# Up to here one kind of row of a scope is searched in memory: 174,762 vectors of 384 dimensions, 67 MB.
_BLOCK_BYTES = 1 << 26
_CACHED_BYTES = 3 * _BLOCK_BYTES
_SAMPLED_ROWS = 2_048  # of a scope that is too large for a block


class Vectors:
    """Blocking. Any thread may search; the caller lets one write at a time."""

    def __init__(self, home: Home, embedder: str) -> None:
        self._home, self.embedder = home, embedder
        self._main: Table | None = None
        self._next: Table | None = None
        self._seen: list[int | None] = []
        # By vector size, scope and kind. None: too large, so LanceDB answers.
        self._blocks: dict[tuple[int, int, str], Block | None] = {}
        # By vector size, scopes and script, with how many passages the scopes had in memory then.
        self._calibrations: dict[tuple[int, tuple[int, ...], str], tuple[int, Calibration]] = {}
        self._loading = threading.Lock()  # a block is loaded either before a write or after it
        self.writes = self._rows_added = 0  # since the last compaction

    @property
    def rebuilding(self) -> bool:
        return self._next is not None or (self._main is not None and self._main.embedder != self.embedder)

    @property
    def _filling(self) -> Table | None:
        return self._next if self.rebuilding else self._main

    def _tables(self) -> list[Table]:
        return [table for table in (self._main, self._next) if table]

    def _serving(self, dimensions: int | None = None) -> Table | None:
        fitting = (one for one in self._tables() if one.embedder == self.embedder)
        return next((table for table in fitting if dimensions in (None, table.dimensions)), None)

    def open(self, *, verify: bool) -> list[str]:
        """Open what is on disk. A table that cannot be read is deleted, and named in the result."""
        lost = []
        tables: dict[Path, Table] = {}
        for path in filter(Path.exists, (self._home.lance, self._home.next_lance)):
            try:
                table = Table.open(path)
                if verify:
                    table.verify()
            except LanceFailure:
                lost.append(path.name)
                remove(path)
            else:
                if path == self._home.lance or table.embedder == self.embedder:
                    tables[path] = table
                else:
                    remove(path)  # begun for a model that is no longer set
        self._use(tables.get(self._home.lance), tables.get(self._home.next_lance))
        return lost

    def _use(self, main: Table | None, next: Table | None) -> None:
        with self._loading:
            self._main, self._next, self._blocks, self._calibrations = main, next, {}, {}
            self._seen = self._on_disk()

    def _on_disk(self) -> list[int | None]:
        return [identity(path / "_versions") for path in (self._home.lance, self._home.next_lance)]

    def was_replaced(self) -> bool:
        """Whether something else has deleted or restored a table since it was opened."""
        return self._seen != self._on_disk()

    def fingerprint(self) -> list[object]:
        return [self.embedder, *(table.fingerprint() for table in self._tables())]

    def keys(self) -> Iterator[list[tuple[str, int, int]]]:
        return self._filling.keys() if self._filling else iter(())

    def begin_rebuild(self, dimensions: int | None = None) -> None:
        """Start an empty table. The one that serves goes on doing so until `finish_rebuild`."""
        main = self._main
        self._use(main, None)
        remove(self._home.next_lance)
        size = dimensions or (main.dimensions if main else None)
        self._use(main, Table.create(self._home.next_lance, self.embedder, size) if size else None)

    def finish_rebuild(self) -> None:
        if self._next:
            self._tidy(self._next, erase=False)
        self._use(None, None)
        remove(self._home.lance)
        if self._home.next_lance.exists():
            self._home.next_lance.rename(self._home.lance)
        self.open(verify=False)

    def fits(self, dimensions: int) -> bool:
        return self._filling is None or self._filling.dimensions == dimensions

    def add(self, passages: Sequence[Passage], vectors: Matrix) -> None:
        if self._filling is None:
            path = self._home.next_lance if self.rebuilding else self._home.lance
            table = Table.create(path, self.embedder, vectors.shape[1])
            self._use(*((self._main, table) if self.rebuilding else (table, None)))
        assert self._filling is not None
        with self._loading:
            self._filling.add(passages, vectors)
            self.writes += 1
            self._rows_added += len(passages)
            if self._filling is self._serving(vectors.shape[1]):
                self._extend_blocks(passages, vectors)

    def _extend_blocks(self, passages: Sequence[Passage], vectors: Matrix) -> None:
        by_block: dict[tuple[int, str], list[int]] = defaultdict(list)
        for index, passage in enumerate(passages):
            by_block[passage.scope, passage.kind].append(index)
        for (scope, kind), indexes in by_block.items():
            if block := self._blocks.get(key := (vectors.shape[1], scope, kind)):
                block.extend([passages[index].entry for index in indexes], vectors[indexes])
                if len(block.ids) * vectors.shape[1] > _BLOCK_BYTES:
                    self._blocks[key] = None

    def delete(self, ids: Collection[str]) -> None:
        with self._loading:
            for table in self._tables():
                table.delete(ids)
                self.writes += 1
            gone = set(ids)
            self._blocks = {key: block and block.without(gone) for key, block in self._blocks.items()}

    def is_untidy(self) -> bool:
        """Whether enough was written, in fragments or in rows, for compaction to be worth a wait."""
        return self.writes >= 16 or self._rows_added >= INDEX_FROM_ROWS // 5

    def compact(self, *, erase: bool = False) -> None:
        for table in self._tables():
            self._tidy(table, erase=erase)
        self.writes = self._rows_added = 0

    def _tidy(self, table: Table, *, erase: bool) -> None:
        if table.needs_index():
            table.compact(erase=erase)  # first, so that the new index is not remapped at once
            table.build_index()
        table.compact(erase=erase)

    def warm(self, scopes: Iterable[int]) -> None:
        if table := self._serving():
            for scope, kind in product(scopes, KINDS):
                self._block(table, scope, kind)

    def search(self, vector: Matrix, scopes: Iterable[int], k: int, only: Filter) -> list[VectorHit] | None:
        table = self._serving(len(vector))
        if table is None:
            return None
        hits = []
        for scope, kind in product(scopes, [only.kind] if only.kind else KINDS):
            try:
                hits += self._search(table, vector, scope, kind, k, only)
            except LanceFailure:  # compaction may have deleted the version that the query began on
                hits += self._search(table, vector, scope, kind, k, only)
        return sorted(hits, key=attrgetter("cosine"), reverse=True)[:k]

    def similarities(
        self, vector: Matrix, typical: Matrix, scopes: Iterable[int], ids: Collection[str]
    ) -> dict[str, Similarity]:
        """For those of the rows whose vectors are in memory."""
        found: dict[str, Similarity] = {}
        for scope, kind in product(scopes, KINDS):
            if block := self._blocks.get((len(vector), scope, kind)):
                found |= block.similarities(vector, typical, ids)
        return found

    def calibration(self, dimensions: int, scopes: Sequence[int], text: str) -> Calibration | None:
        """What cosines are worth in this text's script. Learnt anew once the scopes change by a tenth."""
        if (table := self._serving(dimensions)) is None or not scopes:
            return None
        blocks = {pair: self._block(table, *pair) for pair in product(scopes, KINDS)}
        size = sum(len(block.ids) for block in blocks.values() if block)
        key = (dimensions, tuple(scopes), script := script_of(text))
        known = self._calibrations.get(key)
        if known is None or abs(size - known[0]) > known[0] / 10:
            sampled = [block or table.load(*pair, _SAMPLED_ROWS) for pair, block in blocks.items()]
            samples = [block.sample(script, SAMPLE) for block in sampled]
            if not any(map(len, samples)):  # a multilingual embedder may still find rows in other scripts
                samples = [block.sample("", SAMPLE) for block in sampled]
            cued = zip(*(block.cued(script, CUE_SAMPLE) for block in sampled), strict=True)
            known = self._calibrations[key] = size, Calibration(samples, *map(np.concatenate, cued))
        return known[1]

    def _search(
        self, table: Table, vector: Matrix, scope: int, kind: str, k: int, only: Filter
    ) -> list[VectorHit]:
        if block := self._block(table, scope, kind):
            return block.search(vector, k, only) if block.ids else []
        return table.search(vector, scope, k, only._replace(kind=kind))

    def _block(self, table: Table, scope: int, kind: str) -> Block | None:
        if (key := (table.dimensions, scope, kind)) not in (blocks := self._blocks):
            with self._loading:
                if table not in self._tables():
                    return Block(table.dimensions)  # swapped out meanwhile
                if key in self._blocks:
                    return self._blocks[key]  # loaded meanwhile
                size = table.count(scope, kind) * table.dimensions
                loaded = table.load(scope, kind) if 0 < size <= _BLOCK_BYTES else None
                blocks = self._blocks | {key: loaded if size else Block(table.dimensions)}
                while (
                    sum(len(held.ids) for held in blocks.values() if held) * table.dimensions > _CACHED_BYTES
                ):
                    del blocks[next(iter(blocks))]
                self._blocks = blocks
        return blocks[key]
