"""Living a life: its history goes through the importer, the worker and the scripted model."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.lives import model
from benchmarks.lives.life import Life
from benchmarks.recall import stores
from benchmarks.recall.datasets import BenchmarkError
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home

DEFAULT_ROOT = Path(".bench/lives")
DAYS_AT_ONCE = 3  # so that earlier facts are known when later ones are extracted
_RECENT_DAYS, _OLD_DAYS_AT_ONCE = 365, 90  # a grown life's earlier years would take hundreds of imports


def lived(life: Life, home: Path) -> Path:
    """The life's home, which is kept between runs."""
    if not stores.is_drained(home):
        if home.exists():
            shutil.rmtree(home)
        fill(life, home)
        (home / "drained").touch()
    return home


def fill(life: Life, home: Path) -> None:
    # The deadline is generous because this measures what is found; benchmarks/speed measures how soon.
    settings = {"timezone": life.timezone, "prefetch_timeout_ms": 5_000, "sleep_after_hours": 1}
    settings["embedding_model"] = config.load(Home(home)).embedder_name  # or it would follow the language
    with model.served(partial(model.reply, life)) as url:
        config.save(Home(home), settings | {"llm_model": "scripted", "llm_base_url": url})
        with Memflow(home) as memory:
            try:
                live(memory, home, life.history)
            finally:
                memory.stop()
    config.save(Home(home), {"extraction": False})  # the server is gone


def live(
    memory: Memflow,
    home: Path,
    history: Sequence[dict[str, Any]],
    days: int = DAYS_AT_ONCE,
    timeout: float | None = None,
) -> None:
    """Imports the history some days at a time, then sleeps."""
    transcript = home / "history.jsonl"
    for messages in _stretches(history, days):
        transcript.write_text("".join(json.dumps(message) + "\n" for message in messages), "utf-8")
        command = [sys.executable, "-m", "memflow", "--home", str(home), "import", str(transcript)]
        done = subprocess.run(command, check=False, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise BenchmarkError(f"The import failed. {done.stdout}{done.stderr}")
        memory.drain(timeout)
    memory.sleep()
    memory.drain(timeout)


def _stretches(history: Sequence[dict[str, Any]], days: int) -> list[list[dict[str, Any]]]:
    """A session is never split."""
    began: dict[str, int] = {}
    stretches = defaultdict(list)
    last = max(datetime.fromisoformat(message["timestamp"]).toordinal() for message in history)
    for message in history:
        if (session := message["session_id"]) not in began:
            began[session] = datetime.fromisoformat(message["timestamp"]).toordinal()
        length = days if began[session] > last - _RECENT_DAYS else max(days, _OLD_DAYS_AT_ONCE)
        stretches[length, began[session] // length].append(message)
    return list(stretches.values())
