"""Measure prefetch among a few memories in one language. The memories and prompts are model-written.

Settings come from MEMFLOW_<KEY> variables.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.recall import systems
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home

PROMPTS = Path(__file__).with_name("prompts.txt")
# With no profile, no memory is in the briefing. The deadline is for benchmarks/speed to measure.
SETTINGS = {"extraction": False, "profile_max_tokens": 0, "prefetch_timeout_ms": 5_000}


class Language(NamedTuple):
    needs: dict[str, str]  # each memory, with a prompt that needs it
    off_topic: list[str]


def read(path: Path) -> dict[str, Language]:
    found: dict[str, Language] = {}
    for line in path.read_text("utf-8-sig").splitlines():
        if not line.strip() or line.startswith("#"):
            continue
        if line.startswith("["):
            language = found[line.strip("[]")] = Language({}, [])
        elif " | " in line:
            memory, _, prompt = line.partition(" | ")
            language.needs[memory] = prompt
        else:
            language.off_topic.append(line)
    return found


def fill(memory: Memflow, language: Language, kind: str) -> None:
    for number, text in enumerate(language.needs):
        if kind == "facts":
            memory.remember(text)
        else:
            memory.add_turn(text, session_id=f"chat-{number}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.languages", description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=PROMPTS, help="in the form of prompts.txt")
    languages = read(parser.parse_args(argv).path)
    print("| Language | Stored as | On topic: got its memory | Off topic: got nothing |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as home, Memflow(home) as owner:
        model = config.load(Home(home)).embedder_name  # named, or it would follow the language
        config.save(Home(home), SETTINGS | {"embedding_model": model})
        try:
            for name, language in languages.items():
                for kind in ("facts", "messages"):
                    with Memflow(home, workspace=f"{name} {kind}", project="") as memory:
                        fill(memory, language, kind)
                        memory.drain()
                        systems.warm_up(memory, config.load(Home(home)))
                        print(f"| {name} | {kind} | {_figures(memory, language)} |", flush=True)
        finally:
            owner.stop()
    return 0


def _figures(memory: Memflow, language: Language) -> str:
    found = sum(text in memory.prefetch(prompt) for text, prompt in language.needs.items())
    quiet = sum(not memory.prefetch(prompt) for prompt in language.off_topic)
    return f"{found}/{len(language.needs)} | {quiet}/{len(language.off_topic)}"


if __name__ == "__main__":
    sys.exit(main())
