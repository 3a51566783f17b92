"""Seeded runs of random operations on a real home, checked against a model of what it should hold."""

import random

import pytest

from tests.crashes.test_kills import agent_forgets, kill_worker
from tests.support.tools import contents, holders, lance_table, rebuild


class Model:
    def __init__(self, memory, server, seed):
        self.memory, self.server, self.random = memory, server, random.Random(seed)
        self.turns, self.manual, self.forgotten = set(), set(), set()
        self.trashed = {}  # by marker: the id that was named, and the set that a restore puts it back in

    def marker(self):
        return f"zq{self.random.randrange(10**8):08}"

    def append(self):
        marker = self.marker()
        self.server.knows(f"my parcel is {marker}", f"The user's parcel is {marker}.")
        self.memory.add_turn(f"my parcel is {marker}", "", f"s{self.random.randrange(3)}")
        self.turns.add(marker)

    def remember(self):
        marker = self.random.choice([self.marker(), *sorted(self.manual)[:1]])
        status = self.memory.remember(f"The ticket is {marker}")["status"]
        assert status == ("exists" if marker in self.manual else "stored")
        self.manual.add(marker)

    def forget(self):
        if known := sorted(self.turns | self.manual):
            marker = self.random.choice(known)
            self.memory.forget(
                self.random.choice([row.id for row in self.memory.list(limit=999) if marker in row.content])
            )
            self.forgotten.add(marker)
            self.turns.discard(marker)
            self.manual.discard(marker)

    def trash(self):
        if known := sorted(self.turns | self.manual):
            marker = self.random.choice(known)
            id = self.random.choice([row.id for row in self.memory.list(limit=999) if marker in row.content])
            agent_forgets(self.memory, id)
            self.trashed[marker] = id, self.turns if marker in self.turns else self.manual
            self.trashed[marker][1].remove(marker)

    def restore(self):
        if self.trashed:
            id, markers = self.trashed.pop(marker := self.random.choice(sorted(self.trashed)))
            self.memory.restore(id)
            markers.add(marker)

    def empty(self):
        self.memory.empty_trash()
        self.forgotten |= self.trashed.keys()
        self.trashed.clear()

    def crash(self):
        if self.memory.status()["worker_pid"]:
            kill_worker(self.memory)

    def replay(self):
        self.memory.replay()

    def reindex(self):
        self.memory.reindex()

    def drain(self):
        assert self.memory.drain(120)["state"] == "ok"
        facts = {f"The user's parcel is {one}." for one in self.turns} | {
            f"The ticket is {one}" for one in self.manual
        }
        assert sorted(contents(self.memory.list("fact", limit=999, history=True))) == sorted(facts)

    def rebuild(self):
        """Every row comes back with its id, its sources and its history, and the model is not asked."""

        def everything():
            rows = self.memory.list(limit=999, history=True)
            return (
                [self.memory.read(row.id) for row in rows],
                self.memory.replay_report(),
                self.memory.trash(),
            )

        self.drain()
        before, calls = everything(), len(self.server.chats)
        rebuild(self.memory)
        assert everything() == before and len(self.server.chats) == calls

    def step(self):
        steps = {
            self.append: 8,
            self.remember: 4,
            self.forget: 4,
            self.trash: 4,
            self.restore: 2,
            self.empty: 1,
            self.crash: 1,
            self.replay: 1,
            self.reindex: 1,
            self.drain: 2,
            self.rebuild: 1,
        }
        self.random.choices(list(steps), list(steps.values()))[0]()
        rows = self.memory.list(limit=999, history=True)
        assert sorted(row.content for row in rows if row.kind == "turn") == sorted(
            f"my parcel is {one}" for one in self.turns
        )
        assert not any(marker in row.content for marker in (*self.forgotten, *self.trashed) for row in rows)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_any_sequence_of_operations_matches_the_model(memory, home, llm, embedder, configure, seed):
    configure(extraction_idle_s=0)
    model = Model(memory, llm, seed)
    for _ in range(50):
        model.step()
    model.rebuild()
    assert sorted(lance_table(home).to_arrow()["id"].to_pylist()) == sorted(
        row.id for row in memory.list(limit=999)
    )
    assert model.forgotten and not any(holders(home, marker) for marker in model.forgotten)


class Life(Model):
    """Facts that replace one another out of order, under a model that changes its wording at each replay."""

    places = ("Tartu", "Riga", "Porto", "Graz")

    def teach(self):
        verb = self.random.choice(["lives in", "is based in", "resides in"])
        self.server.facts = [
            {"quote": f"I moved to {place}", "content": f"The user {verb} {place}.", "replaces": self.places}
            for place in self.places
        ] + [{"quote": "I sing", "content": "The user sings."}, {"quote": "I sing", "content": "Unfounded."}]

    def say(self):
        text = (
            f"I moved to {self.random.choice(self.places)}. {self.random.choice(['I sing.', self.marker()])}"
        )
        self.memory.add_turn(text, "Noted.", self.marker(), at=1.6e9 + self.random.randrange(10**7))

    def touch(self):
        memory, pick = self.memory, self.random.choice
        if rows := sorted(
            memory.list(limit=999, history=True), key=lambda row: (row.created_at, row.content)
        ):
            row = pick(rows)
            if row.kind != "fact" or self.random.random() < 0.3:
                memory.forget(row.id)
            elif row.valid_to and row.content not in contents(memory.list("fact", limit=999)):
                memory.reopen(row.id)
            elif not row.valid_to:
                pick([lambda: memory.edit(row.id, pinned=True), lambda: memory.edit(row.id, self.marker())])()

    def replay(self):
        if self.memory.replay_report()["phase"] == "done" and self.random.random() < 0.5:
            self.memory.replay(rollback=True)
        else:
            self.teach()
            self.memory.replay()

    def drain(self):
        assert self.memory.drain(120)["state"] == "ok"

    def step(self):
        steps = {self.say: 6, self.touch: 4, self.replay: 2, self.memory.sleep: 1}
        self.random.choices(list(steps), list(steps.values()))[0]()
        self.drain()


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_a_rebuild_gives_the_same_histories_whatever_was_done_to_them(memory, llm, seed):
    life = Life(memory, llm, seed)
    life.teach()
    for _ in range(2):
        for _ in range(15):
            life.step()
        life.rebuild()
