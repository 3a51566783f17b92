"""What Claude Code and Codex wait for: a new process at every prompt."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from statistics import median

from benchmarks.speed.figures import Figure
from benchmarks.speed.homes import Bench, note

_PROMPTS, _A_SESSION = 60, 6
_ROWS = 1_000
_PAUSE_S = 0.5  # in which the worker takes in the last prompt, as it does while the agent answers


def prompt(bench: Bench) -> Iterator[Figure]:
    """The two take turns, so that a machine's drift reaches both. The worker is up."""
    hooks, bare = [], []
    with bench.home("hook") as memory:
        bench.append("hook", _ROWS)
        before = memory.drain()
        command = [sys.executable, "-P", "-m", "memflow", "--home", before["home"], "hook", "codex"]
        for number, question in enumerate(islice(cycle(bench.corpus.questions), _PROMPTS)):
            event = {
                "session_id": f"hooked-{number // _A_SESSION}",
                "cwd": str(bench.root),
                "prompt": question,
            }
            if number % _A_SESSION == 0:
                _run(command, event | {"hook_event_name": "SessionStart"})
            time.sleep(_PAUSE_S)
            bare.append(_run([sys.executable, "-c", "pass"], {}))
            hooks.append(_run(command, event | {"hook_event_name": "UserPromptSubmit"}))
        after = memory.drain()
    assert after["turns"] == before["turns"] + _PROMPTS, "a hook stored nothing"
    note(f"prefetches: {after['prefetch']}")
    for index, name in enumerate(("Prompt hook p50", "Of that, its own CPU time")):
        ours, theirs = (median(run[index] for run in runs) for runs in (hooks, bare))
        yield Figure(name, ours, "ms", theirs, "bare Python")


def _run(command: Sequence[str], event: dict[str, str]) -> tuple[float, float]:
    """Milliseconds on the clock, and on a core."""
    started, used = time.perf_counter(), _children_s()
    subprocess.run(command, input=json.dumps(event).encode(), stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) * 1000, (_children_s() - used) * 1000


def _children_s() -> float:
    if sys.platform == "win32":
        return 0.0  # Windows does not count it
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
