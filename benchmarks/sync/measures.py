"""Every machine is a home on this one, with a real worker, keywords only, and a scripted LLM."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

import psutil
import psycopg

from benchmarks.speed.corpus import Corpus
from benchmarks.speed.figures import Figure, percentile, times_ms
from hermes_provider.provider import MemflowProvider
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Turn
from memflow.records.scope import Scope
from memflow.store.outbox.write import Outbox
from memflow.sync.postgres import EventRow
from memflow.sync.space import Space
from tests.support.server import Server
from tests.support.tools import until
from tests.sync.machines import KEY, Machine, Site

_EVENTS = 10_000
_USERS = 200
_CORPUS = Corpus(None)


def _provider(machine: Machine) -> MemflowProvider:
    provider = MemflowProvider()
    provider.initialize("s1", hermes_home=str(machine.home.parent), platform="cli")
    return provider


def _append(machine: Machine, turns: list[tuple[str, str, str]]) -> None:
    """Each is a user, what they said and the reply."""
    with closing(Outbox(Home(machine.home))) as outbox:
        outbox.append(
            [
                events.make(
                    Scope(user),
                    Turn([events.message("user", said), events.message("assistant", reply)]),
                    "s1",
                )
                for user, said, reply in turns
            ]
        )


def latency(site: Site, server: Server) -> Iterator[Figure]:
    here, there = (site.machine(name, llm=False).join() for name in ("here", "there"))
    site.settle()
    provider, pauses, seconds = _provider(here), random.Random(0), []
    for n in range(60):
        time.sleep(pauses.random() / 2)  # so that turns fall anywhere between two polls
        began = time.perf_counter()
        provider.sync_turn(f"My ticket is zq{n:04}.", "Noted.")
        until(lambda n=n: any(f"zq{n:04}" in row.content for row in there.memory.recall(f"zq{n:04}")))
        seconds.append(time.perf_counter() - began)
    provider.shutdown()
    yield Figure("From a turn to its recall on another machine, p50", median(seconds), "s")
    yield Figure("The same, p95", percentile(seconds, 0.95), "s")


def pull(site: Site, server: Server) -> Iterator[Figure]:
    old = site.machine("old", llm=False)
    _append(old, [(f"user:{n % 10}", *turn) for n, turn in enumerate(_CORPUS.turns(_EVENTS))])
    old.join().memory.drain()
    old.memory.stop()
    began = time.perf_counter()
    with psycopg.connect(site.url) as db:
        rows = db.execute("SELECT * FROM memflow.events ORDER BY number", binary=True).fetchall()
    bare = len(rows) / (time.perf_counter() - began)
    new = site.machine("new", llm=False, worker_autostart=False)
    began, cpu = time.perf_counter(), time.process_time()
    new.join()
    rate = len(rows) / (pulled := time.perf_counter() - began)
    yield Figure("A new machine pulls", rate, "events/s")
    yield Figure("The same", rate, "events/s", bare, "a bare read of the rows")
    yield Figure("The same, by the client's CPU time", len(rows) / (time.process_time() - cpu), "events/s")
    new.configure(worker_autostart=True)
    began = time.perf_counter()
    new.memory.drain()
    yield Figure(
        "Pulled and indexed by keyword", len(rows) / (pulled + time.perf_counter() - began), "events/s"
    )
    ((size, body),) = site.sql(
        "SELECT pg_total_relation_size('memflow.events'), avg(length(body)) FROM memflow.events"
    )
    yield Figure("An event in PostgreSQL", size / len(rows), "bytes", float(body), "its sealed body")

    old.configure(worker_autostart=False)
    for machine in (old, new):
        machine.cli("--user", "user:0", "remember", f"Said on the {machine.home.parent.name} machine.")
    new.memory.drain()
    old.configure(worker_autostart=True)
    old.memory.drain()
    (line,) = [line for line in (old.home / "worker.log").read_text().splitlines() if "reordered" in line]
    yield Figure(
        f"Settling a clash, for a person with {_EVENTS // 10:,} turns", float(line.split("seconds=")[1]), "s"
    )


def workers(site: Site, server: Server) -> Iterator[Figure]:
    server.knows("I keep bees", "The user keeps bees.")
    server.on_chat = lambda request: time.sleep(1)
    machines = [site.machine(f"worker{n}") for n in range(4)]
    seconds = []
    for count in (1, 4):
        for machine in machines[:count]:
            machine.say("I keep bees.", user=f"first:{machine.home.parent.name}")  # loads the LLM's client
            machine.drain()
        for machine in machines[:count]:
            machine.join()
        site.settle(*machines[:count])
        calls, began = len(server.chats), time.perf_counter()
        _append(machines[0], [(f"of{count}:{n}", "I keep bees.", "Noted.") for n in range(_USERS)])
        machines[0].memory.drain()
        seconds.append(time.perf_counter() - began)
        assert len(server.chats) - calls == _USERS, "each turn must be extracted once"
    yield Figure(f"One worker drains {_USERS} users", seconds[0], "s")
    yield Figure("Four workers", _USERS / seconds[1], "users/s", _USERS / seconds[0], "one")


def reply_path(site: Site, server: Server) -> Iterator[Figure]:
    """The two homes take turns, so that both meet the same load."""
    homes = site.machine("on", llm=False).join(), site.machine("off", llm=False)
    providers = list(map(_provider, homes))
    for machine in homes:
        machine.drain()
    captures: tuple[list[float], ...] = ([], [])
    recalls: tuple[list[float], ...] = ([], [])
    for n, turn in enumerate(_CORPUS.turns(600)):
        for side in (n % 2, 1 - n % 2):
            captures[side].extend(times_ms(lambda turn, side=side: providers[side].sync_turn(*turn), [turn]))
            time.sleep(0.01)
    for machine in homes:
        machine.drain()
    for n, question in enumerate((_CORPUS.questions * 300)[:300]):
        for side in (n % 2, 1 - n % 2):
            recalls[side].extend(times_ms(homes[side].memory.recall, [question]))
    for provider in providers:
        provider.shutdown()
    running = [psutil.Process(machine.drain()["worker_pid"]) for machine in homes]
    for process in running:
        process.cpu_percent()
    time.sleep(15)
    yield Figure(
        "A worker that polls, with sync on",
        running[0].cpu_percent(),
        "% of a core",
        running[1].cpu_percent(),
        "off",
    )
    for name, (on, off) in (("`sync_turn`", captures), ("Recall", recalls)):
        for share in (50, 95):
            yield Figure(
                f"{name} with sync on, p{share}",
                percentile(on, share / 100),
                "ms",
                percentile(off, share / 100),
                "off",
            )


def lock(site: Site, server: Server) -> Iterator[Figure]:
    """How many pushes the space's one row lock lets through, from four connections at once."""
    spaces = [Space(site.url, KEY, "default", create=True) for _ in range(4)]

    def push(space: Space) -> None:
        for _ in range(250):
            with space.log.appending(0) as look:
                number = look.head + 1
                space.log.append([EventRow(number, number.to_bytes(16), b"stream", 0, bytes(1_000))])
        space.close()

    began = time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(push, spaces))
    yield Figure("Pushes through one space's lock", 1_000 / (time.perf_counter() - began), "a second")


MEASURES = {"latency": latency, "pull": pull, "workers": workers, "reply": reply_path, "lock": lock}
