"""`python -m workers.probe HOME CHECK...`: tries the models for `doctor`, from where the worker runs.

It prints one line of JSON for each check. No memory text is sent.
"""

from __future__ import annotations

import json
import platform
import sys
import time
from collections.abc import Callable

import anyio

from memflow import __version__
from memflow.errors import MemflowError, describe
from memflow.extraction import prompts, replies
from memflow.extraction.conversation import Background, Part
from memflow.hermes.model import describe_llm, why_no_llm
from memflow.home import config
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models import keys
from memflow.models.caller import Caller, Limits
from memflow.models.failures import BadKey
from memflow.models.load import load_embedder, load_llm
from memflow.records.rows import Memory

_EMBED_S = 30.0
_SAMPLE = "I keep a green notebook for my seed orders."


def _worker(home: Home, settings: Settings) -> str:
    import workers.supervisor  # noqa: F401 - everything that the worker needs to start

    return f"memflow {__version__} on Python {platform.python_version()}, {sys.executable}"


def _embedder(home: Home, settings: Settings) -> str:
    if settings.embedding_provider == "none":
        return "none: recall is by keyword"
    vectors = load_embedder(home, settings).embed_query("Is the embedder working?", _EMBED_S)
    return f"{settings.embedder_name}, {vectors.shape[1]} dimensions"


def _reranker(home: Home, settings: Settings) -> str:
    from memflow.models.reranker import load_reranker

    if settings.reranker_model:
        load_reranker(settings.reranker_model)
    return settings.reranker_model or "none"


def _llm(home: Home, settings: Settings) -> str:
    """One real extraction, from an invented sentence."""
    if not (name := describe_llm(home, settings)):
        return f"none, so extraction waits. {why_no_llm(settings)[1]}"
    turn = Memory(
        num=0,
        id="t0",
        kind="turn",
        scope=0,
        session="",
        at=time.time(),
        seq=0,
        content=_SAMPLE,
        hash="",
        role="user",
    )
    prompt = prompts.extract([Part(turn, 0, len(_SAMPLE))], Background(), None)
    caller = Caller(load_llm(home, settings), Limits(), _unrecorded)
    try:
        claims = anyio.run(caller.ask, prompt, replies.claims)
    except BadKey as error:
        raise MemflowError(
            f"{error} Of your shell's keys, the worker gets only those that the settings name."
        ) from None
    return name if claims else f"{name}; it answered, but found no fact in a sentence that has one"


async def _unrecorded(tokens: int) -> None:
    """Only the worker writes to the count of tokens."""


def _keys(home: Home, settings: Settings) -> str:
    return " ".join(keys.destinations(home, settings)) or "memflow itself sends none"


CHECKS: dict[str, Callable[[Home, Settings], str]] = {
    "worker": _worker,
    "embedder": _embedder,
    "reranker": _reranker,
    "llm": _llm,
    "keys": _keys,
}


def main(home: Home, names: list[str]) -> None:
    settings = config.load_valid(home)[0]
    for name in names:
        try:
            result = {"name": name, "ok": True, "detail": CHECKS[name](home, settings)}
        except (MemflowError, OSError) as error:
            result = {"name": name, "ok": False, "detail": describe(error)}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main(Home(sys.argv[1]), sys.argv[2:])
