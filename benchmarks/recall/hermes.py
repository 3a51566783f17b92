"""Hermes' own session search, run on Hermes' interpreter over the same messages."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from benchmarks.recall.datasets import BenchmarkError, Case
from benchmarks.recall.metrics import LIMIT, Result, Search

WHOLE, ORED = "Hermes, whole question", "Hermes, words OR-ed"


def find_python() -> Path | None:
    """The interpreter beside the `hermes` command."""
    command = shutil.which("hermes")
    python = Path(command).resolve().with_name("python") if command else None
    return python if python and python.exists() else None


def searches(python: Path, folder: Path, case: Case) -> dict[str, list[Search]]:
    """Hermes requires every word of a query, so a whole question seldom matches. OR is fairer to it."""
    whole = [question.text for question in case.questions]
    ored = [" OR ".join(re.findall(r"\w+", text.lower())) for text in whole]
    request = {
        "messages": [
            (one.session, one.role, _said(one.speaker, one.content), one.at.timestamp())
            for one in case.messages
        ],
        "queries": whole + ored,
        "limit": LIMIT,
    }
    folder.mkdir(exist_ok=True)
    try:
        child = subprocess.run(
            [python, "-I", Path(__file__).with_name("hermes_child.py")],
            input=json.dumps(request),
            env=os.environ | {"HERMES_HOME": str(folder.absolute())},
            capture_output=True,
            text=True,
        )
    except OSError as error:
        raise BenchmarkError(f"Cannot run {python}: {error.strerror}. Check --hermes-python.") from error
    if child.returncode:
        raise BenchmarkError(f"Hermes' search failed on {python}. Check --hermes-python.\n{child.stderr}")
    found = [
        Search([Result([case.messages[index].ref], snippet) for index, snippet in hits], seconds)
        for hits, seconds in json.loads(child.stdout.splitlines()[-1])
    ]
    return {WHOLE: found[: len(whole)], ORED: found[len(whole) :]}


def _said(speaker: str | None, content: str) -> str:
    """Hermes has no field for a speaker, so the name goes where its search can find it."""
    return f"{speaker}: {content}" if speaker else content
