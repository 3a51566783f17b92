"""One LanceDB table of passages. Blocking; one writer at a time."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.expr import col
from lancedb.index import Bitmap, IvfSq

from memflow.errors import StoreError
from memflow.records.query import Matrix, VectorHit
from memflow.store.sqlite import too_new
from memflow.store.vectors.block import Block
from memflow.store.vectors.passages import Filter, Passage

VERSION = 1
INDEX_FROM_ROWS = 10_000
# Compaction and erasure rewrite whole fragments, so their size bounds the cost of both.
_FRAGMENT_ROWS = 16_384
_SCANNED_ROWS = 75_000
_CACHES = {"index_cache_size_bytes": 512 << 20, "metadata_cache_size_bytes": 16 << 20}
_TYPES = {
    "tags": pa.list_(pa.string()),
    "created_at": pa.float64(),
    "importance": pa.float32(),
    **dict.fromkeys(("scope", "stamp"), pa.int64()),
    **dict.fromkeys(("start", "stop", "parts"), pa.int32()),
}


# A search that loses its version to a compaction is repeated, and no other process reads the table.
warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than", UserWarning)


class LanceFailure(StoreError):
    """LanceDB raised. The table is checked, and rebuilt if it cannot be read."""


@contextmanager
def _translated(path: Path, doing: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError, ValueError, pa.ArrowException) as error:
        full = "space" in str(error).lower() or "too large" in str(error).lower()
        fix = (
            "The disk is full: free some space."
            if full
            else "Check its permissions, or run `memflow reindex`."
        )
        raise LanceFailure(f"LanceDB could not {doing} {path} ({type(error).__name__}). {fix}") from error


def _connect(path: Path) -> Any:
    # A session of its own: caches are keyed by path, and a rebuilt table takes over the old one's.
    return lancedb.connect(path.parent, session=lancedb.Session(**_CACHES))


class Table:
    def __init__(self, path: Path, table: Any) -> None:
        self.path, self._table = path, table
        self._schema = table.schema
        about = {key.decode(): value.decode() for key, value in (self._schema.metadata or {}).items()}
        if int(about.get("memflow_version", 0)) > VERSION:
            raise too_new(path, int(about["memflow_version"]), VERSION)
        self.embedder = about.get("embedder", "")
        self.dimensions: int = self._schema.field("vector").type.list_size
        self._trained_on = self._index_size()

    @classmethod
    def open(cls, path: Path) -> Table:
        with _translated(path, "open"):
            return cls(path, _connect(path).open_table(path.stem))

    @classmethod
    def create(cls, path: Path, embedder: str, dimensions: int) -> Table:
        columns = [(name, _TYPES.get(name, pa.string())) for name in Passage._fields]
        columns.append(("vector", pa.list_(pa.float32(), dimensions)))
        schema = pa.schema(columns, metadata={"memflow_version": str(VERSION), "embedder": embedder})
        with _translated(path, "create"):
            return cls(path, _connect(path).create_table(path.stem, schema=schema))

    def fingerprint(self) -> list[int]:
        with _translated(self.path, "read"):
            return [self._table.version, self._table.count_rows()]

    def add(self, passages: Sequence[Passage], vectors: Matrix) -> None:
        columns = [
            pa.array(values, field.type)
            for values, field in zip(zip(*passages, strict=True), self._schema, strict=False)
        ]
        columns.append(pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), self.dimensions))
        with _translated(self.path, "write"):
            self._table.add(pa.Table.from_arrays(columns, schema=self._schema))

    def delete(self, ids: Collection[str]) -> None:
        """By id only: Lance writes the predicate into its transaction files."""
        with _translated(self.path, "write"):
            self._table.delete(col("id").isin(list(ids)).to_sql())

    def compact(self, *, erase: bool) -> None:
        """Merge small fragments and drop old versions. With `erase`, rewrite every fragment that lost a row."""
        options = {"target_rows_per_fragment": _FRAGMENT_ROWS, "num_threads": 1, "batch_size": 1024}
        with _translated(self.path, "compact"):
            self._table.optimize(
                cleanup_older_than=timedelta(0),
                delete_unverified=True,  # safe, since no other process writes
                compaction_options=options | {"materialize_deletions_threshold": 0.0 if erase else 0.1},
            )

    def needs_index(self) -> bool:
        """Compaction adds new rows to the index; only its partitions go stale, as the table grows."""
        return self.fingerprint()[1] >= max(INDEX_FROM_ROWS, 4 * self._trained_on)

    def build_index(self) -> None:
        rows = self.fingerprint()[1]
        config = IvfSq(
            distance_type="l2", num_partitions=_partitions(rows), sample_rate=64, max_iterations=20
        )
        with _translated(self.path, "index"):
            self._table.create_index("scope", config=Bitmap(), replace=True)
            self._table.create_index("vector", config=config, replace=True, name=f"vector_{rows}")
            for index in self._table.list_indices():
                if index.name.startswith("vector_") and index.name != f"vector_{rows}":
                    self._table.drop_index(index.name)
        self._trained_on = rows

    def _index_size(self) -> int:
        sizes = (index.name.removeprefix("vector_") for index in self._table.list_indices())
        return max((int(size) for size in sizes if size.isdigit()), default=0)

    def count(self, scope: int, kind: str) -> int:
        with _translated(self.path, "read"):
            return int(self._table.count_rows(_of_kind(scope, kind).to_sql()))

    def load(self, scope: int, kind: str, most: int | None = None) -> Block:
        block = Block(self.dimensions)
        names = ["id", "start", "stop", "created_at", "content"]
        with _translated(self.path, "read"):
            query = self._table.search().where(_of_kind(scope, kind)).select([*names, "vector"]).limit(most)
            for batch in query.to_batches(2048):
                vectors = batch["vector"].flatten().to_numpy().reshape(-1, self.dimensions)
                block.extend(list(zip(*(batch[name].to_pylist() for name in names), strict=True)), vectors)
        return block

    def search(self, vector: Matrix, scope: int, k: int, only: Filter) -> list[VectorHit]:
        where = col("scope") == scope
        if only.kind:
            where &= col("kind") == only.kind
        if only.since is not None:
            where &= col("created_at") >= only.since
        if only.until is not None:
            where &= col("created_at") <= only.until
        with _translated(self.path, "search"):
            query = self._table.search(vector).distance_type("l2").where(where, prefilter=True)
            query = query.minimum_nprobes(_probes(self._trained_on)).maximum_nprobes(0)
            found = query.select(["id", "start", "stop", "_distance"]).limit(k).to_arrow().to_pydict()
        # Between unit vectors the squared distance is 2 - 2 cos.
        cosines = (1 - distance / 2 for distance in found["_distance"])
        return list(map(VectorHit, found["id"], found["start"], found["stop"], cosines))

    def keys(self) -> Iterator[list[tuple[str, int, int]]]:
        """(id, stamp, parts) of every passage."""
        names = ["id", "stamp", "parts"]
        with _translated(self.path, "read"):
            for batch in self._table.search().select(names).limit(None).to_batches(8192):
                yield list(zip(*(batch[name].to_pylist() for name in names), strict=True))

    def verify(self) -> None:
        """Touch every data file and the indexes, and raise if one is damaged."""
        for _ in self.keys():
            continue
        self.search(np.ones(self.dimensions, np.float32), 0, 1, Filter())
        with _translated(self.path, "read"):
            self._table.search(np.ones(self.dimensions, np.float32)).distance_type("l2").limit(1).to_arrow()


class ForeignTable:
    """Another program's table, which is only read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _translated(path, "open"):
            self._table = _connect(path).open_table(path.stem)
            self.columns: list[str] = self._table.schema.names
            self.size: int = self._table.count_rows()

    def rows(self, names: Sequence[str]) -> Iterator[dict[str, Any]]:
        """A column that the table lacks is None."""
        present = [name for name in names if name in self.columns]
        with _translated(self._path, "read"):
            for batch in self._table.search().select(present).limit(None).to_batches(256):
                yield from (dict.fromkeys(names) | row for row in batch.to_pylist())


def _of_kind(scope: int, kind: str) -> Any:
    return (col("scope") == scope) & (col("kind") == kind)


def _partitions(rows: int) -> int:
    return max(8, int(rows**0.5) // 2)


def _probes(trained_on: int) -> int:
    """Quantised rows are cheap to scan and conversation clusters poorly, so a search reads many of them."""
    return round(_partitions(trained_on) * min(1.0, max(0.2, _SCANNED_ROWS / max(1, trained_on))))
