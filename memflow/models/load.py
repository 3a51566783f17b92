"""Which embedder and which LLM the settings name."""

from __future__ import annotations

import json

from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.base import Embedder, Llm
from memflow.models.recipes import Recipe, recipe_for


def embedder_identity(settings: Settings, home: Home | None = None) -> str:
    """Vectors made under two identities cannot be compared, even when their size is the same.

    A download can change it, as it depends on the model's files.
    """
    recipe = _recipe(home or Home(), settings)
    used = "" if recipe == Recipe() else f":{json.dumps(recipe)}"
    if settings.embedding_provider == "local":
        return f"local:{settings.embedder_name}{used}"
    endpoint = settings.embedding_base_url or "openai"
    return f"{endpoint}:{settings.embedder_name}:{settings.embedding_dimensions or ''}{used}"


def load_embedder(home: Home, settings: Settings) -> Embedder:
    embedder: Embedder
    if settings.embedding_provider == "local":
        from memflow.models.download import model_files
        from memflow.models.local import LocalEmbedder

        files = model_files(home, settings.embedder_name)
        recipe = _recipe(home, settings)  # after the download, which may bring it
        embedder = LocalEmbedder(settings.embedder_name, files, recipe.pooling)
    else:
        from memflow.models.endpoint import EndpointEmbedder

        embedder, recipe = EndpointEmbedder(home, settings), _recipe(home, settings)
    embedder.query_prefix, embedder.passage_prefix = recipe.query_prefix, recipe.passage_prefix
    return embedder


def _recipe(home: Home, settings: Settings) -> Recipe:
    if settings.embedding_provider != "local":
        return recipe_for(settings, {})
    from memflow.models.download import recipe_files

    return recipe_for(settings, recipe_files(home, settings.embedder_name))


def load_llm(home: Home, settings: Settings, reply_format: str | None = None) -> Llm:
    if settings.llm_model:
        from memflow.models.endpoint import EndpointLlm

        return EndpointLlm(home, settings, reply_format)
    from memflow.models.hermes import HermesLlm

    return HermesLlm(home, settings)
