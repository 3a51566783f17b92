"""What Hermes waits for: loading the provider, capturing a turn, and prefetch."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from statistics import median

import psutil

from benchmarks.speed.figures import Figure, percentile
from benchmarks.speed.homes import Bench, note
from memflow.home import config

_PAUSE_S = 0.002
_BACKLOG = 30_000
_WARM_TURNS = 1_500  # after these, the outbox and the bare table both reuse their WAL
_FIRST_TRIES = 100
# Each message has no word in common with its memory, so only a search by meaning finds it.
_PLANTED = {
    "Which meat makes the dog ill?": "My puppy is allergic to chicken.",
    "Who fixes the car?": "Our mechanic at the corner garage repairs the automobile.",
    "Which instrument does the kid practise?": "My daughter takes violin lessons.",
    "What drug helps with headaches?": "I take sumatriptan for my migraine.",
    "Where does mom reside?": "My mother lives in Lisbon.",
    "Which seat is best on planes?": "When flying I always sit by the window of the aircraft.",
}
_DEADLINE_MS = config.Settings().prefetch_timeout_ms


def start(bench: Bench) -> Iterator[Figure]:
    turns = bench.corpus.turns(3)
    bench.mnemosyne_profile()
    with bench.home("start") as memory:
        bench.append("start", 500)
        memory.drain()
        runs = {
            name: [bench.in_hermes(name, "start", turns=turns) for _ in range(6)]
            for name in ("start", "mnemosyne")
        }
    ours, theirs = (
        {key: median(run[key] for run in runs[name][1:]) for key in ("ms", "mb")} for name in runs
    )
    yield Figure("Start-up, with the briefing", ours["ms"], "ms", theirs["ms"], "Mnemosyne")
    yield Figure("Memory added to Hermes, in use", ours["mb"], "MB")
    yield Figure("The same for Mnemosyne", ours["mb"], "MB", theirs["mb"], "Mnemosyne")


def sync(bench: Bench) -> Iterator[Figure]:
    turns = bench.corpus.turns(1_000)
    bench.mnemosyne_profile()
    theirs = median(bench.in_hermes("mnemosyne", "sync", turns=turns[:200], pause=_PAUSE_S)["sync"])
    with bench.home("sync") as memory:
        calm = bench.in_hermes("sync", "sync", turns=turns * 3, pause=_PAUSE_S)
        calm = {name: times[_WARM_TURNS:] for name, times in calm.items()}
        bench.append("sync", _BACKLOG)
        busy = bench.in_hermes("sync", "sync", turns=turns * 2, pause=_PAUSE_S)
        assert memory.status()["pending"], "the backlog ran out before the measure did"
    yield Figure("`sync_turn` p50", median(calm["sync"]), "ms", median(calm["bare"]), "bare insert")
    yield Figure(
        "`sync_turn` p50, CPU time", median(calm["sync_cpu"]), "ms", median(calm["bare_cpu"]), "bare insert"
    )
    yield Figure("`sync_turn` p50", median(calm["sync"]), "ms", theirs, "Mnemosyne")
    ours, bare = (percentile(busy[name], 0.99) for name in ("sync", "bare"))
    yield Figure("`sync_turn` p99, worker busy", ours, "ms", bare, "bare insert")


def first(bench: Bench) -> Iterator[Figure]:
    """A new process for each try, with no worker up and a busy loop on every core."""
    planted = _PLANTED["Which meat makes the dog ill?"]
    with bench.home("first") as memory:
        memory.add_turn(planted)
        bench.append("first", 1_000)
        memory.drain()
        loops = [
            subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(psutil.cpu_count())
        ]
        try:
            tries = []
            for _ in range(_FIRST_TRIES):
                memory.stop()
                tries.append(bench.in_hermes("first", "first", question="Is the puppy allergic to chicken?"))
        finally:
            for loop in loops:
                loop.kill()
                loop.wait()
    found, whole = sum(planted in text for *_, text in tries), [start + fetch for start, fetch, _ in tries]
    yield Figure("First prefetch finds its memory, cores busy", 100 * found / len(tries), "%")
    yield Figure("Its reply path p50, with the wait for code to load", median(whole), "ms")


def new_chat(bench: Bench) -> Iterator[Figure]:
    """A new process for each try, with the worker up. Each times its first turn, and then later ones."""
    questions = bench.corpus.questions
    with bench.home("10k", 10_000) as memory:
        bench.in_hermes("10k", "first", question=questions[0])  # the worker restarts, to learn of this Hermes
        memory.drain()
        memory.recall("Is the worker warm?")
        tries = [bench.in_hermes("10k", "new_chat", questions=questions[n::20]) for n in range(20)]
    later = median(ms for *_, times in tries for ms in times)
    started, whole = median(ms for ms, *_ in tries), median(start + fetch for start, fetch, _ in tries)
    yield Figure("A new chat's first `on_turn_start` p50", started, "ms", later, "a later reply path")
    yield Figure("A new chat's first reply path p50", whole, "ms", later, "a later reply path")


def prefetch(bench: Bench) -> Iterator[Figure]:
    with bench.home("prefetch") as memory:
        for planted in _PLANTED.values():
            memory.add_turn(planted, session_id=planted)
        bench.append("prefetch", 500)
        # The worker restarts once, to learn of this Hermes.
        bench.in_hermes("prefetch", "start", turns=bench.corpus.turns(1))
        memory.drain()
        # This measures the deadline, so it asks what passes the relevance floor while all is calm.
        asked = [
            message
            for message, planted in _PLANTED.items()
            if planted in memory.prefetch(message)
            and all(row.content != planted for row in memory.recall(message, mode="fts"))
        ]
        bench.append("prefetch", _BACKLOG, skip=500)
        messages = list(islice(cycle(asked), 600))
        before = memory.status()["prefetch"]
        busy = bench.in_hermes("prefetch", "prefetch", questions=messages, pause=0.03)
        status = memory.status()
        assert status["pending"], "the backlog ran out before the measure did"
    in_time = sum(
        ms <= _DEADLINE_MS and _PLANTED[one] in text for one, (ms, text) in zip(messages, busy, strict=True)
    )
    note(f"{len(asked)} messages; status counted {before} before, and {status['prefetch']} after")
    yield Figure("Prefetch by meaning in time, during an import", 100 * in_time / len(busy), "%")

    with bench.home("10k", 10_000) as memory:
        worker = psutil.Process(memory.status()["worker_pid"])
        worker.suspend()
        try:
            frozen = bench.in_hermes("10k", "prefetch", questions=bench.corpus.questions, pause=0.01)
        finally:
            worker.resume()
    yield Figure("Slowest prefetch after the first, worker frozen", max(ms for ms, _ in frozen[1:]), "ms")
