"""Fit the weights of the `tuned` fusion, and cross-validate them by history.

Prints each signal's weight with vectors and without, for memflow/recall/signals.py, and the recall that is
lost when the rest are fitted without it.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.recall import fitting, in_process, stores
from benchmarks.recall.datasets import EVERYDAY, BenchmarkError, Case, read_cases
from benchmarks.recall.fitting import Sample
from benchmarks.recall.report import headline
from memflow.config import Settings
from memflow.recall import signals
from memflow.recall.evidence import Evidence
from memflow.recall.query import Query

MODES = ("hybrid", "fts")  # in the order of each pair in `signals.WEIGHTS`


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall.tune", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a data set in its official format, or its .gz")
    add("--stores", type=Path, default=stores.DEFAULT_ROOT, help="where stores are kept (%(default)s)")
    arguments = parser.parse_args(argv)
    found: dict[str, list[Sample]] = {mode: [] for mode in MODES}
    try:
        for path in [*arguments.paths, EVERYDAY]:
            for number, case in enumerate(read_cases(path)):
                for mode, sample in samples(arguments.stores, case, number % fitting.FOLDS):
                    found[mode].append(sample)
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 2
    for column, mode in enumerate(MODES):
        print(f"### {mode}\n\n{table(found[mode], column)}\n")
    return 0


def samples(root: Path, case: Case, fold: int) -> Iterator[tuple[str, Sample]]:
    settings = Settings()
    if not stores.is_drained(path := stores.folder(root, case, settings)):
        with stores.served(path, case, settings):
            print(f"Filled {path}", file=sys.stderr)
    k = int(headline(case.dataset).partition("@")[2])
    with in_process.opened(path) as (view, nearest):
        sessions = {message.session for message in case.messages}
        refs = {row.id: row.ref for session in sessions for row in view.session(session)}
        for question in case.questions:
            for mode in MODES:
                evidence = Evidence(view, Query(question.text, question.now.timestamp(), mode=mode))
                evidence.gather(nearest)
                cards, columns = signals.signals(evidence)
                values = np.array([columns.get(name, [0] * len(cards)) for name in signals.WEIGHTS], float).T
                hits = np.array([refs[card.id] in question.evidence for card in cards], float)
                yield mode, Sample(case.dataset, fold, k, values, hits, len(question.evidence))


def table(found: Sequence[Sample], column: int) -> str:
    shipped = np.array([pair[column] for pair in signals.WEIGHTS.values()])
    weights, validated = fitting.fit(found), fitting.cross_validate(found)
    rows = [["Signal", "Weight", *validated], ["---", *["--:"] * (1 + len(validated))]]
    for name, recalls in (
        ("All, as shipped", fitting.mean_recall(found, [shipped] * fitting.FOLDS)),
        ("All, cross-validated", validated),
    ):
        rows.append([name, "", *(f"{value:.3f}" for value in recalls.values())])
    for at, name in enumerate(signals.WEIGHTS):
        if weights[at]:
            rest = fitting.cross_validate(fitting.without(found, at))
            lost = (f"{validated[dataset] - rest[dataset]:+.3f}" for dataset in validated)
            rows.append([name, f"{weights[at]:.1f}", *lost])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
