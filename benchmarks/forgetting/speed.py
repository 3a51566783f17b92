"""What a preview costs beside a recall, and how that grows with the text that it must read."""

from __future__ import annotations

import random
from itertools import groupby, islice
from pathlib import Path

from benchmarks.recall.datasets import read_cases
from benchmarks.speed.figures import Figure, percentile, times_ms
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Quote, Remember
from memflow.text.sentences import sentences

TURNS = 10_000
_MESSAGES_A_FACT = 5  # of the user's
_SAMPLE = 60
_QUERIES = ("my job", "the user", "where I live", "my family", "what I like to eat")


def measure(data: Path, home: Path) -> list[Figure]:
    """`data` is a recall data set, whose messages are stored whole. The home is kept between runs."""
    cases = list(read_cases(data))
    config.save(Home(home), {"extraction": False, "sleep_after_hours": 10**9})
    with Memflow(home) as memory:
        try:
            if not memory.drain()["turns"]:
                _fill(memory, list({one.content: one for case in cases for one in case.messages}.values()))
                memory.drain()
            questions = [question.text for case in cases for question in case.questions][:_SAMPLE]
            return _ratios(memory, questions) + _growth(memory)
        finally:
            memory.stop()


def _fill(memory: Memflow, messages: list) -> None:
    """A fact is a sentence of one of the user's messages, which it quotes."""
    asked = []
    for session, said in groupby(islice(messages, TURNS), key=lambda message: message.session):
        lines = [{"role": one.role, "content": one.content} for one in said if one.content.strip()]
        ids = memory.add_messages(lines, session, extract=False)
        asked += [id for id, line in zip(ids, lines, strict=False) if line["role"] == "user"]
    facts = []
    for id in asked[::_MESSAGES_A_FACT]:
        text = memory.read(id)["memory"].content
        start, stop = max(sentences(text), key=lambda span: min(span[1] - span[0], 120))
        fact = Remember(
            events.new_id("fact"), text[start:stop][:300], detailed=True, sources=[Quote(id, start, stop)]
        )
        facts.append(events.make(memory._scope, fact))
    memory._handle.append(facts)


def _ratios(memory: Memflow, questions: list[str]) -> list[Figure]:
    pick = random.Random(1)
    facts = [row.id for row in pick.sample(memory.list("fact", TURNS), _SAMPLE)]
    said = [row.id for row in pick.sample(memory.list("turn", TURNS), _SAMPLE)]
    times_ms(memory.recall, questions[:10])
    kinds = {
        "Preview of a fact": (lambda id: memory.preview_forget(id=id), facts),
        "Preview of a message": (lambda id: memory.preview_forget(id=id), said),
        "Preview by a question": (memory.preview_forget, questions),
        "Preview by common words": (memory.preview_forget, _QUERIES * 4),
    }
    figures = []
    for name, (preview, inputs) in kinds.items():
        # In turn, so that a busy spell slows both.
        pairs = [
            times_ms(preview, [one]) + times_ms(memory.recall, [ask])
            for one, ask in zip(inputs, questions, strict=False)
        ]
        for label, share in (("p50", 0.5), ("p95", 0.95)):
            ours, recall = (percentile(times, share) for times in zip(*pairs, strict=True))
            figures.append(Figure(f"{name}, {label}", ours, "ms", recall, "a recall"))
    return figures


def _growth(memory: Memflow) -> list[Figure]:
    """The long messages belong to another user, so the store stays as it is for the next run."""
    text = " ".join(row.content for row in memory.list("turn", 2_000))
    with Memflow(memory.status()["home"], "long") as other:
        config.save(Home(memory.status()["home"]), {"worker_autostart": False})
        memory.stop()
        took = {}
        for size in (40_000, 400_000):
            other.add_messages([{"role": "user", "content": text[:size]}], str(size), extract=False)
            took[size] = min(times_ms(lambda name: other.preview_forget(session_id=name), [str(size)] * 3))
            other.forget_user()
        config.save(Home(memory.status()["home"]), {"worker_autostart": True})
    return [Figure("Preview of a session of 400 kB", took[400_000], "ms", took[40_000], "one of 40 kB")]
