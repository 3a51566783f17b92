"""Three homes do things at random, online and offline, with clocks that are days apart. They end up equal."""

import os
import random
import time
from contextlib import suppress
from unittest.mock import patch

import pytest

from memflow.errors import InputError
from memflow.store import sqlite

CITIES = ("Tartu", "Porto", "Osaka")
PETS = ("ferret", "gecko", "parrot")
# SEEDS=0-50 tries more.
FIRST, LAST = map(int, os.environ.get("SEEDS", "0-0").split("-"))


class Life:
    def __init__(self, site, seed):
        self.site, self.random = site, random.Random(seed)
        self.offline, self.secrets, self.forgotten = set(), {}, []
        self.clocks = dict(zip(site.machines, (0, 3 * 86_400, -0.5 * 86_400), strict=True))

    def step(self):
        machine = self.random.choice(self.site.machines)
        weights = {
            self.say: 5, self.remember: 3, self.confide: 2, self.edit: 3, self.pin: 3, self.forget: 3,
            self.forget_session: 0.5, self.wipe: 0.2, self.replay: 0.7, self.roll_back: 0.3,
            self.agent_forgets: 3, self.choose_mentions: 1.5, self.restore: 2, self.empty: 0.7,
        }  # fmt: skip
        if self.random.random() < 0.2:
            return self.cut_or_mend(machine)
        (act,) = self.random.choices(list(weights), list(weights.values()))
        print(machine.home.parent.name, act.__name__)
        clock = time.time
        # What was listed a moment ago may have been changed by another machine since.
        with patch("time.time", lambda: clock() + self.clocks[machine]), suppress(InputError):
            act(machine)
        if self.random.random() < 0.3:
            machine.ingested() if machine in self.offline else machine.drain()
        return None

    def cut_or_mend(self, machine):
        self.offline ^= {machine}
        print(machine.home.parent.name, "offline" if machine in self.offline else "online")
        machine.line.stop() if machine in self.offline else machine.line.start()

    def facts(self, machine):
        facts = sorted(machine.memory.list("fact", 100), key=lambda row: row.content)
        return self.random.sample(facts, min(1, len(facts)))

    def say(self, machine):
        said = [f"I moved to {city}." for city in CITIES] + [f"I adopted a {pet}." for pet in PETS]
        machine.say(self.random.choice(said), session=self.random.choice("ab"))

    def remember(self, machine):
        replaced = [row.id for row in self.facts(machine) if self.random.random() < 0.3] or [None]
        machine.memory.remember(f"The user has a {self.random.choice(PETS)}.", replaces=replaced[0])

    def confide(self, machine):
        code = f"zq{self.random.randrange(10**6, 10**7)}"
        self.secrets[machine.memory.remember(f"Locker {code} opens by hand.")["id"]] = code

    def edit(self, machine):
        for row in self.facts(machine):
            machine.memory.edit(row.id, f"{row.content} Checked {self.random.randrange(99)}.")

    def pin(self, machine):
        for row in self.facts(machine):
            machine.memory.edit(row.id, pinned=not row.pinned, importance=self.random.random())

    def forget(self, machine):
        for row in self.facts(machine):
            machine.memory.forget(row.id)
            self.forgotten += [self.secrets[row.id]] if row.id in self.secrets else []

    def agent_forgets(self, machine):
        for row in self.facts(machine):
            machine.agent_forgets(row.id)

    def choose_mentions(self, machine):
        for row in self.facts(machine):
            listed = machine.memory.preview_forget(id=row.id)["mentions"]
            machine.memory.forget(row.id, mentions=[mention.id for mention in listed[:2]])

    def restore(self, machine):
        if trashed := sorted(machine.memory.trash(), key=lambda row: row["content"]):
            machine.memory.restore(self.random.choice(trashed)["id"])

    def empty(self, machine):
        machine.memory.empty_trash()

    def forget_session(self, machine):
        machine.memory.forget_session(self.random.choice("ab"))

    def wipe(self, machine):
        machine.memory.forget_user()

    def replay(self, machine):
        machine.memory.replay()

    def roll_back(self, machine):
        machine.memory.replay(rollback=True)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_three_homes_converge(site, server, pooler, seed):
    for city in CITIES:
        server.knows(f"I moved to {city}", f"The user lives in {city}.", replaces=["lives in"])
    for pet in PETS:
        server.knows(f"I adopted a {pet}", f"The user has a {pet}.")
    machines = [site.machine(name, llm=name != "c").behind(pooler) for name in "abc"]
    life = Life(site, seed)
    for machine in machines[:2]:  # these two have a past of their own
        life.say(machine), life.say(machine), life.remember(machine)
        machine.drain()
    for machine in machines:
        machine.join()
    machines[2].drain()  # its worker must not start under a clock that jumps about
    for _ in range(2):
        for _ in range(45):
            life.step()
        for machine in list(life.offline):
            life.cut_or_mend(machine)
        site.agree()

    machines[2].memory.stop()
    sqlite.remove(machines[2].home / "memory.db")
    site.machine("late", llm=False).join()
    site.agree()
    site.machines[-1].memory.empty_trash()
    site.agree()
    assert not [code for code in life.forgotten if site.holders(code)]
    assert all(machine.drain()["state"] == "ok" for machine in site.machines)
