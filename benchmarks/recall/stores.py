"""One home for each case, filled through the outbox and the worker, and kept between runs."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from benchmarks.recall.datasets import Case
from memflow import Memflow
from memflow.home import config
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.load import embedder_identity
from memflow.records import events
from memflow.records.bodies import Quote, Remember

DEFAULT_ROOT = Path(".bench/recall")


def folder(root: Path, case: Case, settings: Settings) -> Path:
    """Another history, embedder or LLM gets another folder, so no run measures a stale store."""
    said = [(one.ref, one.role, one.speaker, one.content, one.at.isoformat()) for one in case.messages]
    contents = events.digest(
        said, embedder_identity(settings), settings.llm_model, settings.extraction_instructions
    )
    return root / case.dataset.lower() / f"{re.sub(r'[^A-Za-z0-9_-]', '_', case.name)}-{contents[:8]}"


def is_drained(path: Path) -> bool:
    return (path / "drained").exists()


@contextmanager
def served(path: Path, case: Case, settings: Settings) -> Iterator[Memflow]:
    """The case's memory with nothing left to do, and its worker running until the block ends."""
    filled = path / "filled"  # once every message is in the outbox, an interrupted run resumes
    if path.exists() and not filled.exists():
        with Memflow(path) as interrupted:
            interrupted.stop()
        shutil.rmtree(path)
    # With no model named, extraction would spend the tokens of the user's own Hermes login.
    config.save(Home(path), {"extraction": bool(settings.llm_model), "worker_autostart": True})
    config.save(Home(path), {"embedding_model": settings.embedder_name})  # or it would follow the language
    config.save(Home(path), {"embedding_provider": settings.embedding_provider})
    with Memflow(path, project="") as memory:
        try:
            if not filled.exists():
                _fill(memory, case)
                filled.touch()
            memory.drain()
            (path / "drained").touch()
            yield memory
        finally:
            memory.stop()


@contextmanager
def cold(path: Path) -> Iterator[Memflow]:
    """A filled store with no worker, as on the first turn after a pause."""
    config.save(Home(path), {"worker_autostart": False})
    with Memflow(path, project="") as memory:
        yield memory


def _fill(memory: Memflow, case: Case) -> None:
    ids: list[str] = []
    for session, messages in groupby(case.messages, key=lambda message: message.session):
        lines = [
            {"role": one.role, "content": one.content, "speaker": one.speaker, "ref": one.ref, "at": one.at}
            for one in messages
        ]
        ids += memory.add_messages(lines, session_id=session)
    if case.with_facts:
        _add_facts(memory, case, ids)


def _add_facts(memory: Memflow, case: Case, ids: list[str]) -> None:
    """Each quotes the whole of its source messages, as an extracted fact quotes a part."""
    stored = {message.ref: (id, message) for id, message in zip(ids, case.messages, strict=True)}
    added = []
    for observation in case.observations:
        sources = [stored[ref] for ref in sorted(observation.refs)]
        quotes = [Quote(id, 0, len(message.content)) for id, message in sources]
        fact = Remember(events.new_id("fact"), observation.text, "import", sources=quotes)
        said = sources[0][1]
        added.append(events.make(memory._scope, fact, said.session)._replace(at=said.at.timestamp()))
    memory._handle.append(added)
