"""Fit the weights and thresholds of the one score, and print what they give on histories that the fit left out.

Some signals depend on which rows the present weights put first, so run it twice after a large change.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.lives import life
from benchmarks.recall import stores
from benchmarks.recall.datasets import EVERYDAY, BenchmarkError, read_cases
from benchmarks.tune import examples, queries, thresholds
from benchmarks.tune.examples import Labelled
from benchmarks.tune.fitting import Array, Problem, Signal
from memflow.recall import weights

TABLES = ("MESSAGE", "FACT", "NOTHING")
# What a query counts for, beside one of a whole life. Sets with many alike count for less.
_SHARES = {
    "A few facts": 0.2,
    "A few chats": 0.2,
    "Languages": 0.3,
    "Bilingual": 0.5,
    queries.MISLEADING: 0.7,
    "LoCoMo": 1.5,
    "LongMemEval": 6.0,
    "PrefEval": 2.5,
    "MADial-en": 3.0,
    "MADial-zh": 2.0,
    "Needles": 1.5,
    "Everyday": 2.0,
    "Paraphrases": 2.0,
}
_KEYWORDS_ALONE = 0.6
_PUBLIC = ("LoCoMo", "LongMemEval", "PrefEval", "MADial-en", "MADial-zh")
_WITHOUT_CUES = (*_PUBLIC, "Everyday", "Paraphrases", "Languages")
# These have fewer idle messages than real use has, so each counts several times.
_IDLE = dict.fromkeys(_PUBLIC, 3.0) | {"A few facts": 1.5, "A few chats": 1.5}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tune", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a data set in its official format, or its .gz")
    add("--stores", type=Path, default=stores.DEFAULT_ROOT, help="where their stores are kept (%(default)s)")
    add("--homes", type=Path, default=Path(".bench/tune"), help="where the lives' are kept (%(default)s)")
    add("--embedded", type=int, metavar="N", help="embed only N LongMemEval histories of each question type")
    add("--write", action="store_true", help="put the fit in memflow/recall/weights.py")
    arguments = parser.parse_args(argv)
    lives = {name: life.read(life.FOLDER / f"{name}.json") for name in queries.LIVES}
    asked = chain(
        *(
            queries.of_cases(arguments.stores, read_cases(path), arguments.embedded)
            for path in (*arguments.paths, EVERYDAY)
        ),
        queries.of_lives(arguments.homes, lives),
        queries.of_new_stores(arguments.homes, lives),
    )
    try:
        source, report = tune([labelled for query in asked for labelled in examples.labelled(query)])
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 2
    print(report)
    if arguments.write:
        Path(weights.__file__).write_text(source, encoding="utf-8")
    return 0


def tune(found: Sequence[Labelled]) -> tuple[str, str]:
    """The new text of weights.py, and a table of figures."""
    signals = [(table, name) for table in TABLES for name in getattr(weights, table)]
    fitted, scores = cross_validate(found, signals)
    groups = defaultdict(list)
    for query, held_out in zip(found, scores, strict=True):
        groups[query.group, query.has_vectors].append((query, held_out))
    choices = {key: thresholds.Choice(scored) for key, scored in groups.items()}
    public = [choice for (group, _), choice in choices.items() if group in _WITHOUT_CUES]
    chosen = thresholds.fit(choices, public, weights.THRESHOLDS)
    lines = [
        "| Set | Vectors | Top 5 | Top 10 | In prefetch | Needs met | Junk | Left alone | Lines |",
        "| --- " * 9 + "|",
    ]
    for (group, has_vectors), scored in sorted(groups.items()):
        got = choices[group, has_vectors].figures(chosen)
        shares = (top(scored, 5), top(scored, 10), got.evidence, got.met, got.junk, got.quiet)
        lines.append(
            f"| {group} | {has_vectors} | {' | '.join(f'{share:.3f}' for share in shares)} | {got.lines:.1f} |"
        )
    return _source(dict(zip(signals, fitted.reshape(2, -1).T.tolist(), strict=True)), chosen), "\n".join(
        lines
    )


def cross_validate(found: Sequence[Labelled], signals: Sequence[Signal]) -> tuple[Array, list[Array]]:
    """The weights that all the queries give, and each query's log-odds under those that its fold had no part in."""
    columns = {signal: at for at, signal in enumerate(signals)}
    made = [examples.example(query, columns, _share(query)) for query in found]
    folds, problem = np.array([query.fold for query in found]), Problem(made, signals)
    # The loss is convex, so where a fit starts changes only how long it takes.
    start = np.array([getattr(weights, table)[name] for table, name in signals], float).T.ravel()
    fitted = problem.fit(folds >= 0, start)
    by_fold = [problem.fit(folds != fold, fitted).reshape(2, -1) for fold in range(queries.FOLDS)]
    return fitted, [
        example.values[:-1] @ ((example.trust, 1 - example.trust) @ by_fold[fold])
        for example, fold in zip(made, folds, strict=True)
    ]


def _share(query: Labelled) -> float:
    share = _SHARES.get(query.group, 1.0) * (1 if query.has_vectors else _KEYWORDS_ALONE)
    return share * _IDLE.get(query.group, 1.0) if query.is_idle else share


def top(scored: Sequence[tuple[Labelled, Array]], rows: int) -> float:
    """The mean share of a query's needs that its best rows meet."""
    shares = [
        query.needs[:, np.argsort(-scores)[:rows]].any(axis=1).mean()
        for query, scores in scored
        if len(query.needs)
    ]
    return float(np.mean(shares)) if shares else 1.0


def _source(fitted: dict[Signal, list[float]], chosen: thresholds.Thresholds) -> str:
    """Only the numbers change, so the comments stay."""
    lines, table = [], ""
    for line in Path(weights.__file__).read_text("utf-8").splitlines(keepends=True):
        table = match[0] if (match := re.match("[A-Z]+(?=[: ])", line)) else table
        if entry := re.match(r' +"(.+)": (\(.*?\))', line):
            numbers = chosen[entry[1]] if table == "THRESHOLDS" else fitted[table, entry[1]]
            written = ", ".join(f"{number:.2f}" for number in numbers)
            lines.append(f"{line[: entry.start(2)]}({written}){line[entry.end(2) :]}")
        else:
            lines.append(line)
    return "".join(lines)


if __name__ == "__main__":
    sys.exit(main())
