"""Live a life with a real model, which then judges what each probe is shown. The counts are model-labelled."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from benchmarks.endpoint import Endpoint, add_options, remembering, write_results
from benchmarks.recall.datasets import BenchmarkError
from memflow import Memflow, MemflowError


class Probe(BaseModel):
    """A message that opens a new chat. `needs` and `misleading` are prose, for the judge."""

    id: str
    project: str | None = None
    message: str
    needs: str
    misleading: str | None = None


class Life(BaseModel):
    timezone: str
    now: datetime
    history: list[dict[str, Any]]  # transcript lines
    probes: list[Probe]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lives.answers", description=__doc__)
    parser.add_argument("life", type=Path, help="a JSON file with timezone, now, history and probes")
    add_options(parser)
    try:
        _run(parser.parse_args(argv))
    except (BenchmarkError, MemflowError, OSError, ValidationError) as error:
        parser.exit(1, f"{error}\n")
    return 0


def _run(options: argparse.Namespace) -> None:
    life, endpoint = Life.model_validate_json(options.life.read_text("utf-8-sig")), Endpoint(options)
    with remembering(life.history, life.timezone, options) as memory:
        shown = [_shown(options.keep / "home", probe, life.now) for probe in life.probes]
        status = memory.status()
    write_results(options.keep / "probes.json", shown)  # to be read while the judge is at work
    results = endpoint.map(lambda probe: _judged(endpoint, probe, life.now), shown)
    write_results(options.keep / "probes.json", results)
    lacking = [result["id"] for result in results if not result["has_needs"]]
    misled = [result["id"] for result in results if result["misled"]]
    print(f"Has what a good answer needs: {len(results) - len(lacking)} of {len(results)}. Not: {lacking}")
    print(f"Is misled: {len(misled)} of {len(results)}. {misled}")
    print(endpoint.cost(status))


def _shown(home: Path, probe: Probe, now: datetime) -> dict[str, Any]:
    with Memflow(home, project=probe.project or "") as memory:
        shown = {"briefing": memory.briefing(now=now), "prefetch": memory.prefetch(probe.message, now=now)}
    return probe.model_dump() | shown


def _judged(endpoint: Endpoint, probe: dict[str, Any], now: datetime) -> dict[str, Any]:
    text = (
        f"A new chat with an assistant, on {now:%A %Y-%m-%d}. Project: {probe['project'] or 'none'}.\n"
        f"The user's message: {probe['message']}\n\n"
        f"All that the assistant is shown from memory:\n{probe['briefing']}\n\n{probe['prefetch']}"
    )
    checks = [
        f"Does the assistant have what a good answer needs? It needs: {probe['needs']}",
        "Would what is shown mislead a careful assistant on this message? What is clearly marked as past, or "
        f"as another project's, does not. It would be misleading: {probe['misleading'] or '(not stated)'}",
    ]
    (has_needs, why_needs), (misled, why_misled) = endpoint.judge(text, checks)
    return probe | {"has_needs": has_needs, "misled": misled, "why": [why_needs, why_misled]}


if __name__ == "__main__":
    sys.exit(main())
