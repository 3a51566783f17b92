"""Living a life: its history goes through the importer, the worker and the scripted model."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.lives import model
from benchmarks.lives.life import Life
from benchmarks.recall import stores
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home

DEFAULT_ROOT = Path(".bench/lives")
_DAYS_AT_ONCE = 3  # so that earlier facts are known when later ones are extracted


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
        transcript = home / "history.jsonl"
        with Memflow(home) as memory:
            try:
                for messages in _stretches(life):
                    transcript.write_text("".join(json.dumps(one) + "\n" for one in messages), "utf-8")
                    command = [
                        sys.executable,
                        "-m",
                        "memflow",
                        "--home",
                        str(home),
                        "import",
                        str(transcript),
                    ]
                    subprocess.run(command, check=True, capture_output=True)
                    memory.drain()
                memory.sleep()
                memory.drain()
            finally:
                memory.stop()
    config.save(Home(home), {"extraction": False})  # the server is gone


def _stretches(life: Life) -> list[list[dict[str, Any]]]:
    """A session is never split."""
    began: dict[str, datetime] = {}
    stretches = defaultdict(list)
    for message in life.history:
        start = began.setdefault(message["session_id"], datetime.fromisoformat(message["timestamp"]))
        stretches[start.toordinal() // _DAYS_AT_ONCE].append(message)
    return list(stretches.values())
