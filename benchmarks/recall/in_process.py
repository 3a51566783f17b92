"""A kept store opened in this process, for tuning: the same search as the worker's, with no worker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path

from memflow.home import config
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.base import Embedder
from memflow.models.load import embedder_identity, load_embedder
from memflow.models.recipes import knows_only_english
from memflow.records.query import Matrix, Nearest
from memflow.records.scope import DEFAULT_WORKSPACE, Scope
from memflow.store.memory.view import View
from memflow.store.reader import Reader
from memflow.store.vectors.nearest import TextSearch
from memflow.store.vectors.tables import Vectors


@contextmanager
def opened(path: Path, workspace: str = DEFAULT_WORKSPACE) -> Iterator[tuple[View, Nearest | None]]:
    home = Home(path)
    settings = config.load(home)
    embed = partial(_vector, settings.embedder_name)
    with closing(Reader(home)) as reader, reader.view(Scope(workspace=workspace)) as view:
        if settings.embedding_provider == "none":
            yield view, None
        else:
            only_english = knows_only_english(settings.embedder_name)
            yield view, TextSearch(_vectors(path), view, embed, only_english=only_english)


@lru_cache(maxsize=1)
def _vectors(path: Path) -> Vectors:
    vectors = Vectors(Home(path), embedder_identity(config.load(Home(path))))
    vectors.open(verify=False)
    return vectors


@cache
def _vector(model: str, text: str) -> Matrix:
    vector: Matrix = _embedder(model).embed_query(text, 60)[0]
    return vector


@cache
def _embedder(model: str) -> Embedder:
    return load_embedder(Home(), Settings(embedding_model=model))
