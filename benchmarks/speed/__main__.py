"""Measure speed. The first run makes two Hermes environments and embeds 111,000 rows; both are kept."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.recall.datasets import BenchmarkError
from benchmarks.speed import background, endurance, figures, hooks, reply_path, searching
from benchmarks.speed.corpus import Corpus
from benchmarks.speed.homes import Bench, note
from memflow import MemflowError

_MEASURES = {
    "sync": reply_path.sync,
    "start": reply_path.start,
    "recall": searching.recall,
    "small": searching.small,
    "growth": searching.growth,
    "large": searching.large,
    "first": reply_path.first,
    "new-chat": reply_path.new_chat,
    "prefetch": reply_path.prefetch,
    "hook": hooks.prompt,
    "backlog": background.backlog,
    "rest": background.rest,
    "disk": background.disk,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--text", type=Path, help="a LongMemEval or LoCoMo file to take text from (Python's manual)")
    add("--stores", type=Path, default=Path(".bench/speed"), help="where things are kept (%(default)s)")
    add("--python", help="for Hermes' environments, when they are made; its SQLite should load extensions")
    add("--chart", type=Path, help="also write an SVG chart here")
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--only", nargs="+", choices=_MEASURES, default=list(_MEASURES), help="some of the measures")
    choice("--rows", type=int, help="instead, upkeep at this many rows; needs the bench dependency group")
    choice("--soak", type=float, metavar="MINUTES", help="instead, a soak of this length")
    arguments = parser.parse_args(argv)
    measures = {name: _MEASURES[name] for name in arguments.only}
    if arguments.rows:
        measures = {"rows": partial(endurance.million, rows=arguments.rows)}
    elif arguments.soak:
        measures = {"soak": partial(endurance.soak, minutes=arguments.soak)}
    found = []
    try:
        bench = Bench(arguments.stores, Corpus(arguments.text), arguments.python)
        for figure in (figure for measure in measures.values() for figure in measure(bench)):
            note(figures.markdown([figure]).splitlines()[-1])
            found.append(figure)
    except (BenchmarkError, MemflowError) as error:
        print(error, file=sys.stderr)
        return 1
    print(figures.markdown(found))
    if arguments.chart:
        arguments.chart.write_text(figures.chart(found), encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
