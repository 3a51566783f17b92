"""Measure what reaches the model in each life. All of the lives are model-written and model-labelled."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from benchmarks.lives import homes, life, scoring
from benchmarks.lives.filler import EARLIER_YEARS, Crowd, crowded
from benchmarks.lives.life import Life
from benchmarks.lives.scoring import Outcome
from benchmarks.recall import stores, systems
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lives", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="LIFE", help="a life's JSON file (those beside this program)")
    add("--stores", type=Path, default=homes.DEFAULT_ROOT, help="where homes are kept (%(default)s)")
    add("--grown", action="store_true", help="add earlier years from NAME.patterns.txt, up to 1,500 facts")
    add("--misses", action="store_true", help="print each miss")
    arguments = parser.parse_args(argv)
    try:
        paths = arguments.paths or sorted(life.FOLDER.glob("*.json"))
        lives = dict(_grown(path) if arguments.grown else (path.stem, life.read(path)) for path in paths)
    except (OSError, ValidationError) as error:
        parser.error(f"Cannot read a life: {error}")
    lines = []
    for name, one in lives.items():
        for how, outcomes in _measure(one, arguments.stores / name).items():
            lines.append({"Life": name, "Recall": how} | scoring.figures(outcomes))
            for miss in (outcome for outcome in outcomes if arguments.misses and not outcome.good):
                print(f"{name}, {how}: {miss.probe.message}\nneeds {miss.probe.expected}\n{miss.prefetch}\n")
    for cells in (lines[0], ["---"] * len(lines[0]), *(line.values() for line in lines)):
        print(f"| {' | '.join(cells)} |")
    return 0


def _grown(path: Path) -> tuple[str, Life]:
    crowd = Crowd(path.with_suffix(".patterns.txt"), path.stem, path.stem.title(), EARLIER_YEARS)
    return f"{path.stem}-grown", crowded(life.read(path), crowd)


def _measure(one: Life, home: Path) -> dict[str, list[Outcome]]:
    homes.lived(one, home)
    config.save(Home(home), {"worker_autostart": True})
    with Memflow(home, project="") as memory:
        try:
            systems.warm_up(memory, config.load(Home(home)))
            found = {"with the worker": _ask(memory, one)}
        finally:
            memory.stop()
    with stores.cold(home) as memory:
        return found | {"keywords alone": _ask(memory, one)}


def _ask(memory: Memflow, one: Life) -> list[Outcome]:
    briefing = memory.briefing(now=one.now)
    return [
        scoring.judge(
            probe,
            briefing,
            memory.prefetch(probe.message, probe.id, previous=probe.previous or "", now=one.now),
        )
        for probe in one.probes
    ]


if __name__ == "__main__":
    sys.exit(main())
