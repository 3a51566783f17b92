"""Whole recalls beside bare LanceDB searches of the same vectors, and the index beside exact search."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from statistics import mean, median

import lancedb
import numpy as np
from lancedb.index import IvfSq

from benchmarks.speed.endurance import stand_in
from benchmarks.speed.figures import Figure, times_ms
from benchmarks.speed.homes import GUEST, Bench
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.load import embedder_identity, load_embedder
from memflow.records.query import Matrix
from memflow.records.scope import OWNER, Scope
from memflow.store.vectors.passages import Filter, scope_key
from memflow.store.vectors.tables import Vectors

_BETWEEN_TURNS_S = 0.05


def recall(bench: Bench) -> Iterator[Figure]:
    questions = bench.corpus.questions
    bench.mnemosyne_profile()
    bench.in_hermes("mnemosyne", "sync", turns=bench.corpus.turns(1_000), pause=0)  # it keeps one row a turn
    theirs = median(bench.in_hermes("mnemosyne", "recall", questions=questions))
    yield Figure("Recall p50 at 1k rows", _recall(bench, "1k", 1_000), "ms", theirs, "Mnemosyne")


def small(bench: Bench) -> Iterator[Figure]:
    """The bare search runs before and after, since the machine's speed drifts."""
    queries = load_embedder(Home(bench.root), Settings()).embed(bench.corpus.questions)
    with bench.home("10k", 10_000):
        before = _bare(bench, "10k", queries)
    times = _reply_path(bench, "10k", 10_000)
    bare = mean((before, _bare(bench, "10k", queries)))
    for measure, ours in times.items():
        yield Figure(f"{measure} p50 at 10k rows", ours, "ms", bare, "bare flat search")


def growth(bench: Bench) -> Iterator[Figure]:
    """With the stand-in embedder, whose few microseconds hide none of the growth."""
    model = stand_in(bench.root / "stand-in")
    few, many = (
        _reply_path(bench, f"stand-in-{rows}", rows, embedding_model=model) for rows in (10_000, 100_000)
    )
    for measure in few:
        yield Figure(f"{measure} p50 at 100k rows", many[measure], "ms", few[measure], "at 10k")


def _reply_path(bench: Bench, name: str, rows: int, **settings: object) -> dict[str, float]:
    questions = bench.corpus.questions
    with bench.home(name, rows, **settings) as memory:
        bench.in_hermes(name, "first", question=questions[0])  # the worker restarts, to learn of this Hermes
        memory.drain()
        memory.recall("Is the worker warm?")
        recalls = bench.in_hermes(name, "recall", questions=questions * 2)
        turns = bench.in_hermes(name, "prefetch", questions=questions * 2, pause=_BETWEEN_TURNS_S)
    return {"Recall": median(recalls), "`on_turn_start` and `prefetch`": median(ms for ms, _ in turns)}


def large(bench: Bench) -> Iterator[Figure]:
    questions = bench.corpus.questions
    embedder = load_embedder(Home(bench.root), Settings())
    queries = embedder.embed(questions)
    embedding = median(times_ms(lambda text: embedder.embed([text]), questions))
    ours, floor = _recall(bench, "100k", 100_000), embedding + _bare(bench, "100k", queries, indexed=True)
    yield Figure("Recall p50 at 100k rows", ours, "ms", floor, "embedding + bare IVF_SQ")
    for user, name in ((OWNER, "at 100k rows"), (GUEST, "in a scope of 500 of them")):
        yield Figure(f"Exact search's top 10 found, {name}", _agreement(bench, queries, user), "%")


def _recall(bench: Bench, name: str, rows: int) -> float:
    with bench.home(name, rows) as memory:
        memory.recall("Is the worker warm?")
        return median(bench.in_hermes(name, "recall", questions=bench.corpus.questions * 2))


def _bare(bench: Bench, name: str, queries: Matrix, *, indexed: bool = False) -> float:
    stored = lancedb.connect(bench.profile(name) / "memflow").open_table("memories").to_arrow()
    with tempfile.TemporaryDirectory(dir=bench.root) as folder:
        table = lancedb.connect(folder).create_table(
            "bare", stored.select(["id", "user", "content", "vector"])
        )
        if indexed:
            table.create_index("vector", config=IvfSq())

        def search(query: Matrix) -> None:
            table.search(query).where(f"user = '{OWNER}'").limit(10).to_arrow()

        return median(times_ms(search, [*queries, *queries]))


def _agreement(bench: Bench, queries: Matrix, user: str) -> float:
    home = Home(bench.profile("100k") / "memflow")
    stored = lancedb.connect(home.path).open_table("memories").search().where(f"user = '{user}'").limit(None)
    rows = stored.select(["id", "vector"]).to_arrow()
    ids, matrix = rows["id"].to_pylist(), np.stack(rows["vector"].to_numpy())
    vectors = Vectors(home, embedder_identity(Settings()))
    vectors.open(verify=False)

    def share(query: Matrix) -> float:
        exact = {ids[index] for index in np.argsort(matrix @ query)[-10:]}
        hits = vectors.search(query, [scope_key(Scope(user))], 10, Filter()) or []
        return len(exact & {hit.id for hit in hits}) / len(exact)

    return 100 * mean(map(share, queries))
