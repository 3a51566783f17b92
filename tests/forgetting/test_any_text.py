"""Seeded: whatever the text, a forget does what its preview showed, and a restore undoes the trash."""

import random

import pytest

from memflow.client.forget import Request, forget
from tests.forgetting.conftest import everything, store_fact
from tests.support.tools import rebuild

PLAIN = (
    "the user is positive my van As of March 2026 50 mg, Dr. e.g. likes PostgreSQL 16. ? ! … ' \" % _ * ( OR"
)
ODD = "ـ ٱلسَّلَام 住在塔尔图。 литий İß ﬃ e\u0301 👩‍👩‍👧 ๆ नमस्ते। ½ ² [forgotten] [S1] \\ <b>"
WORDS = [
    *PLAIN.split(),
    *ODD.split(),
    *["\n", "\t", ". ", "078-05-1120", "078051120", "4815 1623", "ada@example.org", "x" * 700],
]


def text(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, 12)))


def fill(memory, rng):
    for n in range(8):
        memory.add_turn(f"{text(rng)} {n}", text(rng), f"s{n % 3}", at=1_700_000_000 + n)
    turns = memory.list("turn", limit=99)
    for n in range(10):
        quotes = []
        for turn in rng.sample(turns, rng.randint(1, 2)):
            size = len(turn.content)
            quotes.append((turn.id, start := rng.randrange(size), rng.randint(start + 1, size)))
        store_fact(memory, f"{text(rng)} {n}", *quotes, cues=[" ".join(text(rng).split())[:60] or "cue"])
    id = None
    for n in range(7):
        id = memory.remember(f"{text(rng)} {n}!", replaces=id if n % 4 else None, pinned=n == 3)["id"]


@pytest.mark.parametrize("worker", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_forget_of_any_text_is_exactly_its_preview(memory, configure, seed, worker):
    configure(worker_autostart=worker)
    fill(memory, rng := random.Random(seed))
    if worker:
        memory.drain(60)
    while rows := everything(memory):
        root = rng.choice(list(rows.values()))
        memory.preview_forget(root.content[:200])
        effect = memory.preview_forget(id=root.id)["together"]
        memory.forget(root.id)
        gone = {root.id, *(row.id for row in effect["erased"])}
        trimmed = {row.id: row for row in effect["trimmed"]}
        expected = {id: trimmed.get(id, row) for id, row in rows.items() if id not in gone}
        if worker and rng.random() < 0.1:
            memory.drain(60)
        assert texts(everything(memory)) == texts(expected)
        taken = [rows[id] for id in gone - {root.id} if rows[id].kind == "fact"]
        assert all(fact.provenance_turn_ids == [root.id] for fact in taken)
    configure(worker_autostart=True)
    assert memory.drain(60)["state"] == "ok" and memory.trash() == []


def texts(rows):
    return {id: (row.content, row.cues) for id, row in rows.items()}


@pytest.mark.parametrize("worker", ["down", "up", "down for the restore", "rebuilt"])
@pytest.mark.parametrize("seed", range(2))
def test_a_restore_gives_back_exactly_the_same_rows(memory, configure, seed, worker):
    fill(memory, rng := random.Random(seed))
    memory.drain(60)
    before = everything(memory)
    if worker == "down":
        configure(worker_autostart=False)
        memory.stop()
    for _ in range(8):
        id = rng.choice(list(everything(memory)))
        forget(memory._handle, memory._scope, Request([id]), by_agent=True)
        assert id not in everything(memory)
    hidden = texts(everything(memory))
    if worker != "down":
        rebuild(memory) if worker == "rebuilt" else memory.drain(60)
        assert texts(everything(memory)) == hidden
    if worker == "down for the restore":
        configure(worker_autostart=False)
        memory.stop()
    while trashed := memory.trash():
        memory.restore(rng.choice(trashed)["id"])
    assert everything(memory) == before
    configure(worker_autostart=True)
    assert memory.drain(60)["state"] == "ok" and everything(memory) == before
    if worker == "rebuilt":
        rebuild(memory)
        assert everything(memory) == before
