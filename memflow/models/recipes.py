"""How a model wants to be used: its pooling, and what goes before a query and a passage."""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from memflow.home.config import Settings
from memflow.models.failures import Outage

MULTILINGUAL = "ibm-granite/granite-embedding-107m-multilingual"
POOLING_FILE = "1_Pooling/config.json"
PROMPTS_FILE = "config_sentence_transformers.json"


class Recipe(NamedTuple):
    pooling: str = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""


_FOR_SEARCH = "Represent this sentence for searching relevant passages: "
# What the models' cards say, for an endpoint and for a conversion that left those files out. The first fits.
_BY_NAME = {
    r"nomic-embed": Recipe("mean", "search_query: ", "search_document: "),
    r"\be5-(?:small|base|large)(?!.*instruct)": Recipe("mean", "query: ", "passage: "),
    r"bge-\w+-en|mxbai-embed-large": Recipe("cls", _FOR_SEARCH),
    r"\bbge-|granite-embedding": Recipe("cls"),
}
_ENGLISH_ONLY = (
    r"all-minilm|all-mpnet|multi-qa-|-en\b|english|nomic-embed-text(?!-v2)|mxbai|(?<!multilingual-)\be5-"
)
_POOLING_KEYS = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_lasttoken": "last",
}


@cache
def knows_only_english(name: str) -> bool:
    return re.search(_ENGLISH_ONLY, _short(name)) is not None


def recipe_for(settings: Settings, files: dict[str, Path]) -> Recipe:
    """Each part from the settings, else from the model's own files, else by its name."""
    name = _short(settings.embedder_name)
    known = next((recipe for pattern, recipe in _BY_NAME.items() if re.search(pattern, name)), Recipe())
    prompts = _read(files.get(PROMPTS_FILE)).get("prompts") or {}
    pooling = "mean"  # an endpoint does its own
    if settings.embedding_provider == "local":
        pooling = settings.embedding_pooling or _pooling(files.get(POOLING_FILE)) or known.pooling
    query = prompts.get("query") or known.query_prefix
    passage = prompts.get("document") or prompts.get("passage") or known.passage_prefix
    return Recipe(
        pooling,
        _prefix(settings.embedding_query_prefix, query),
        _prefix(settings.embedding_passage_prefix, passage),
    )


def _short(name: str) -> str:
    """Without the owner or the folders above it."""
    return Path(name).name.lower()


def _prefix(setting: str | None, otherwise: str) -> str:
    """A setting has lost its trailing space."""
    return otherwise if setting is None else "" if setting.lower() == "none" else f"{setting} "


def _pooling(path: Path | None) -> str | None:
    config = _read(path)
    modes = [_POOLING_KEYS.get(key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
    if isinstance(mode := config.get("pooling_mode"), str):
        modes = [{"mean": "mean", "cls": "cls", "lasttoken": "last"}.get(mode)]
    if len(modes) > 1 or None in modes:
        raise Outage(
            f"{path} asks for a pooling that memflow lacks. Set embedding_pooling, or another model."
        )
    return modes[0] if modes else None


def _read(path: Path | None) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path else {}
    except (OSError, ValueError, TypeError) as error:
        raise Outage(f"Cannot read {path} as a JSON object. Correct it, or delete it.") from error
