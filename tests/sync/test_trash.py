"""The trash on many machines, and what a forget does to rows that its machine had not seen."""

import subprocess
import sys

import pytest

from memflow.store.memory import trash
from tests.support.tools import contents, rebuild, until

KITE, BOAT = "The user has a kite.", "The user has a zq4172 boat."


def test_trash_restore_and_empty_travel(site, server, pair):
    laptop, tower = pair
    server.knows("I keep bees", "The user keeps bees.")
    laptop.say("I keep bees. I like tea.")
    boat = laptop.memory.remember(BOAT)["id"]
    site.settle()
    before = tower.state()
    bees = laptop.memory.recall("bees", kind="fact")[0].id
    laptop.agent_forgets(bees)
    site.agree()
    assert not tower.memory.recall("bees") and "The user keeps bees." in tower.trash()
    tower.memory.restore(bees)
    site.agree()
    assert laptop.state() == before

    laptop.agent_forgets(boat)
    site.settle()
    tower.memory.empty_trash()
    site.agree()
    assert not site.holders("zq4172") and not laptop.trash()


def test_an_offline_forget_of_everything_only_trashes_what_it_had_not_seen(site, pair):
    laptop, tower = pair
    tower.memory.remember(BOAT)
    site.settle()
    laptop.line.stop()
    preview = laptop.memory.preview_forget_user()
    assert len(preview["candidates"]) == 1 and "go to the trash" in preview["notices"][0]
    laptop.memory.forget_user(seen=preview["seen"])
    for n in range(10):
        tower.say(f"Parcel {n} has come.")
    tower.memory.remember(KITE)
    tower.drain()
    laptop.line.start()
    site.agree()
    assert not tower.memory.list() and len(tower.trash()) == 21 and not site.holders("zq4172")
    tower.memory.restore(all=True)
    site.agree()
    assert laptop.facts() == [KITE] and len(laptop.memory.list("turn", 99)) == 20
    rebuild(laptop.memory)
    site.agree()
    assert laptop.facts() == [KITE] and not laptop.trash()


def test_a_home_that_was_cleared_after_a_leave_only_trashes_the_others_rows(site, server, pair):
    laptop, tower = pair
    server.knows("I keep bees", "The user keeps bees.")
    tower.say("I keep bees.")
    tower.memory.edit(tower.memory.remember(KITE)["id"], pinned=True, tags=["toy"])
    site.settle()
    before = tower.state()
    laptop.cli("sync", "leave")
    laptop.memory.remember(BOAT)
    assert "If it joins again" in laptop.cli("forget", "--all", "--yes").stdout
    laptop.drain()
    assert not laptop.memory.list() and site.holders("bees") == {"tower", "database"}
    assert "trash restore" in laptop.cli("sync", "join").stderr
    site.agree()
    assert not tower.memory.list() and KITE in tower.trash() and not site.holders("zq4172")
    laptop.memory.restore(all=True)
    site.agree()
    assert laptop.state() == before


def test_a_home_that_was_cleared_takes_nothing_to_another_space(site):
    laptop = site.machine("laptop", llm=False).join()
    laptop.memory.remember(BOAT)
    laptop.drain()
    laptop.cli("sync", "leave")
    laptop.memory.forget_user()
    assert laptop.cli("sync", "join", "--space", "other", "--json")["trashed"] == 0
    laptop.drain()
    assert not laptop.memory.restore(all=True) and not laptop.memory.list()


@pytest.mark.parametrize(("had_the_fact", "by"), [(True, "person"), (False, "person"), (False, "agent")])
def test_a_forgotten_number_goes_from_a_turn_that_an_offline_machine_held(site, pair, had_the_fact, by):
    laptop, tower = pair
    laptop.drain()
    if not had_the_fact:
        laptop.line.stop()
    id = tower.memory.remember("The user's account is 4172 9053 88.")["id"]
    site.settle(*pair) if had_the_fact else tower.drain()
    laptop.line.stop()
    laptop.say("Pay it into 4172-9053-88 today. I like tea.")
    if by == "agent":
        tower.agent_forgets(id)
        tower.memory.empty_trash()
    else:
        tower.memory.forget(id)
    tower.drain()
    laptop.line.start()
    site.agree()
    said = " ".join(contents(tower.memory.list("turn")))
    assert "I like tea" in said and "9053" not in said
    assert tower.trash() == ["Pay it into 4172-9053-88 today."]
    tower.memory.empty_trash()
    site.agree()
    assert not site.holders("4172-9053") and not site.holders("4172 9053")


def test_a_restore_keeps_an_amendment_that_it_crossed(site, pair):
    laptop, tower = pair
    kite = tower.memory.remember(KITE)["id"]
    site.settle()
    laptop.line.stop()
    laptop.memory.edit(kite, tags=["toy"])
    tower.agent_forgets(kite)
    tower.drain()
    laptop.line.start()
    site.agree()
    assert laptop.trash() == [KITE] and not laptop.facts()
    laptop.line.stop()
    laptop.memory.restore(kite)
    tower.memory.restore(kite)
    tower.memory.edit(kite, pinned=True)
    tower.drain()
    laptop.line.start()
    site.agree()
    assert [(row.id, row.pinned, list(row.tags)) for row in laptop.memory.list()] == [(kite, True, ["toy"])]


def test_of_a_restore_and_an_expiry_the_one_that_reaches_the_database_first_holds(site, pair):
    laptop, tower = pair
    kite, boat = (laptop.memory.remember(text)["id"] for text in (KITE, BOAT))
    laptop.agent_forgets(kite), laptop.agent_forgets(boat)
    site.settle()
    tower.configure(worker_autostart=False)
    tower.memory.stop()
    laptop.memory.restore(kite)
    laptop.drain()
    laptop.line.stop()
    laptop.memory.restore(boat)
    a_week_later = [sys.executable, "-m", "tests.sync.skewed", tower.home, str((trash.DAYS + 1) * 86_400)]
    with subprocess.Popen(a_week_later, stderr=subprocess.DEVNULL) as worker:
        try:
            until(lambda: not tower.trash())
        finally:
            worker.terminate()
    tower.configure(worker_autostart=True)
    laptop.line.start()
    site.agree()
    assert laptop.facts() == [KITE] and not laptop.trash() and not site.holders("zq4172")
