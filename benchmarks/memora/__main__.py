"""Run one persona of Memora from import to answer to judge. The figures are model-labelled."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.endpoint import Endpoint, add_options, remembering, write_results
from benchmarks.memora import persona
from benchmarks.memora.answering import Tools, answer
from benchmarks.memora.persona import Question
from benchmarks.recall.datasets import BenchmarkError
from memflow import MemflowError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memora", description=__doc__)
    parser.add_argument("persona", type=Path, help="its folder, such as data/weekly/content_writer")
    parser.add_argument("--tools", action="store_true", help="let the model search, list and read")
    add_options(parser)
    try:
        _run(parser.parse_args(argv))
    except (BenchmarkError, MemflowError, OSError) as error:
        parser.exit(1, f"{error}\n")
    return 0


def _run(options: argparse.Namespace) -> None:
    questions, endpoint = persona.questions(options.persona), Endpoint(options)
    with (
        remembering(persona.history(options.persona), "UTC", options) as memory,
        closing(Tools(options.keep / "home")) as tools,
    ):
        # One at a time, so that no prefetch misses its deadline by waiting for the others.
        shown = [
            (asked, f"{memory.briefing(now=asked.now)}\n\n{memory.prefetch(asked.text, now=asked.now)}")
            for asked in questions
        ]
        results = endpoint.map(lambda pair: _graded(endpoint, tools if options.tools else None, *pair), shown)
        cost = endpoint.cost(memory.status())
    write_results(options.keep / ("answers-tools.json" if options.tools else "answers.json"), results)
    print("| Task | Questions | FAMA |\n|---|--:|--:|")
    for task in dict.fromkeys(question.task for question in questions):
        scores = [result["fama"] for result in results if result["task"] == task]
        print(f"| {task} | {len(scores)} | {100 * fmean(scores):.0f} |")
    print(cost)


def _graded(endpoint: Endpoint, tools: Tools | None, question: Question, memory: str) -> dict[str, Any]:
    response, steps = answer(endpoint, question, memory, tools)
    exchange = f"Question: {question.text}\nResponse: {response}"
    verdicts = endpoint.judge(exchange, [check.text for check in question.checks])
    checks = [
        {"check": check.text, "right": is_yes == check.expects_yes, "why": why}
        for check, (is_yes, why) in zip(question.checks, verdicts, strict=True)
    ]
    return {
        "task": question.task,
        "question": question.text,
        "memory": memory,
        "steps": steps,
        "answer": response,
        "checks": checks,
        "fama": persona.fama(question.checks, [bool(check["right"]) for check in checks]),
    }


if __name__ == "__main__":
    sys.exit(main())
