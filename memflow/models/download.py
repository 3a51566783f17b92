"""Finding a local embedding model's files: in a folder, in the hub's cache, or by downloading them once."""

from __future__ import annotations

import mmap
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HFValidationError

from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models import proxies
from memflow.models.failures import Outage
from memflow.models.recipes import MULTILINGUAL, POOLING_FILE, PROMPTS_FILE

CACHE = Path(constants.HF_HUB_CACHE)
_ONNX = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
SAFETENSORS, _PIECES = "model.safetensors", "sentencepiece.bpe.model"


class ModelFiles(NamedTuple):
    weights: Path
    tokenizer: Path


def model_files(home: Home, name: str) -> ModelFiles:
    """A download shows the hub's progress bar on a terminal. A cached model makes no request."""
    folder = _folder(home, name)
    find = partial(_in_folder, folder) if folder else partial(_on_hub, name)
    weights = find(SAFETENSORS, *_ONNX) if name == MULTILINGUAL else find(*_ONNX)
    if folder and not weights and find(_PIECES):
        weights = find(SAFETENSORS)
    if weights and weights.name == SAFETENSORS:
        if not (tokenizer := find("config.json") and find(_PIECES)):
            raise Outage(f"The embedding model {name} needs config.json and {_PIECES}.")
    else:
        tokenizer = find("tokenizer.json")
    if not weights or not tokenizer:
        raise Outage(
            f"The embedding model {name} has no {'tokenizer.json' if weights else 'onnx/model.onnx'}. "
            "Set embedding_model to an ONNX model's hub name or folder."
        )
    for data in _data_files(weights):
        if not find(f"onnx/{data}" if weights.parent.name == "onnx" else data):
            raise Outage(f"The embedding model {name} lacks {data}, which holds its weights. Set another.")
    for file in () if folder else _recipe_names(name):
        # A cached model must start offline. If a file arrives at a later start, the rows are embedded again.
        if try_to_load_from_cache(name, file) is None:  # neither cached nor known to be absent
            with suppress(Outage):
                find(file)
    return ModelFiles(weights, tokenizer)


def recipe_files(home: Home, name: str) -> dict[str, Path]:
    """Those files on pooling and prefixes that are on this machine. It makes no request."""
    folder = _folder(home, name)
    found = {
        file: _in_folder(folder, file) if folder else _cached(name, file) for file in _recipe_names(name)
    }
    return {file: path for file, path in found.items() if path}


def _recipe_names(name: str) -> tuple[str, ...]:
    """The default model has none, and is not asked for them at every start."""
    return () if name == Settings().embedder_name else (POOLING_FILE, PROMPTS_FILE)


def _folder(home: Home, name: str) -> Path | None:
    folder = home.path / Path(name).expanduser()
    return folder if folder.is_dir() or Path(name).expanduser().is_absolute() else None


def _data_files(weights: Path) -> list[str]:
    """A large model keeps its weights in a second file, which the first one names."""
    if weights.name == SAFETENSORS or not weights.stat().st_size:
        return []
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        names = (f"{weights.name}_data", f"{weights.name}.data")
        return [name for name in names if graph.find(name.encode()) >= 0]


def _cached(repository: str, name: str) -> Path | None:
    try:
        found = try_to_load_from_cache(repository, name)
    except HFValidationError:
        return None  # no hub name: the download says so
    return Path(found) if isinstance(found, str) else None


def _in_folder(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _on_hub(repository: str, *names: str) -> Path | None:
    try:
        found = (get(repository, name) for get in (_cached, _download) for name in names)
        return next(filter(None, found), None)
    except Exception as error:  # the hub raises its HTTP library's errors as well as its own
        raise Outage(
            f"Cannot download the embedding model {repository} ({type(error).__name__}). Check the network and "
            "embedding_model, or set embedding_provider to none for keywords only."
        ) from error


def _download(repository: str, name: str) -> Path | None:
    proxies.accept_plain_socks()
    try:
        return Path(hf_hub_download(repository, name))
    except EntryNotFoundError as error:
        if isinstance(error, FileNotFoundError):
            raise  # not cached, and the hub is out of reach
        return None
