"""What two machines did while one was offline."""

import time
from unittest.mock import patch

import pytest

from memflow import Memflow
from tests.support.server import text_of
from tests.support.tools import contents, tool


def test_the_last_edit_wins_whichever_is_sent_first(site, pair):
    laptop, tower = pair
    kite, boat = (tower.memory.remember(f"The user has a red {thing}.")["id"] for thing in ("kite", "boat"))
    site.settle()
    laptop.line.stop()
    for machine, id, words in (
        (laptop, kite, "green kite"),
        (tower, kite, "blue kite"),
        (tower, boat, "blue boat"),
        (laptop, boat, "green boat"),
    ):
        machine.memory.edit(id, importance=0.9 if "blue" in words else 0.1)
        machine.memory.edit(id, f"The user has a {words}.")
        time.sleep(0.05)  # the clocks are compared no more closely than a query takes
    tower.drain()
    laptop.line.start()
    site.agree()
    assert tower.facts() == ["The user has a blue kite.", "The user has a green boat."]
    assert [tower.memory.read(id)["memory"].importance for id in (kite, boat)] == [0.9, 0.1]


def test_a_pin_or_a_tag_holds_when_the_other_machine_rewords_the_fact(site, pair):
    laptop, tower = pair
    kite, boat = (tower.memory.remember(f"The user has a red {thing}.")["id"] for thing in ("kite", "boat"))
    site.settle()
    laptop.line.stop()
    laptop.memory.edit(kite, pinned=True, tags=["toy"], importance=0.1)
    tower.memory.edit(kite, "The user has a blue kite.", importance=0.9)
    tower.memory.edit(boat, pinned=True, tags=["toy"], importance=0.1)
    laptop.memory.edit(boat, "The user has a blue boat.", importance=0.9)
    tower.drain()
    laptop.line.start()
    site.agree()
    facts = tower.memory.list("fact")
    assert tower.facts() == ["The user has a blue boat.", "The user has a blue kite."]
    assert [(row.pinned, list(row.tags)) for row in facts] == [(True, ["toy"])] * 2
    assert [tower.memory.edit(row.id, pinned=False).importance for row in facts] == pytest.approx(
        [0.9] * 2, abs=0.01
    )


@pytest.mark.parametrize("away", ["the forget", "the rest"])
def test_a_forget_beats_all_that_was_not_said_after_it(site, server, start, pair, away):
    forgetter, other = pair if away == "the forget" else pair[::-1]
    fact = "The user's account is 41729053."
    server.knows("My account is 41729053", fact)
    other.say("My account is 41729053.")
    site.settle()
    (secret,) = other.memory.list("fact")
    tool(start(hermes_home=str(other.home.parent)), "scratchpad", action="write", content=f"{fact} Buy tea.")
    assert (
        "41729053" in tool(start(hermes_home=str(other.home.parent)), "scratchpad", action="read")["content"]
    )
    pair[0].line.stop()
    forgetter.memory.forget(secret.id)
    clock = time.time
    with patch("time.time", lambda: clock() + 30 * 86_400):
        other.say("My account is 41729053. I like tea.", session="s2")
        other.memory.edit(secret.id, pinned=True)
        other.memory.edit(secret.id, "The user's savings account is 41729053.")
    pair[0].ingested()
    pair[1].drain()
    pair[0].line.start()
    site.agree()
    assert not other.facts() and "41729053" not in str(contents(other.memory.list(history=True)))
    assert "The user's savings account is 41729053." in other.trash()
    other.memory.empty_trash()
    site.agree()
    assert not site.holders("41729053")
    assert any("I like tea" in text for text in contents(forgetter.memory.list("turn")))

    other.say("My account is 41729053.", session="s3")
    site.agree()
    assert forgetter.facts() == [fact]


@pytest.mark.slow
def test_homes_with_a_past_merge(site, server, tmp_path):
    server.knows("I keep bees", "The user keeps bees.")
    server.knows("I row", "The user rows.")
    laptop, tower = site.machine("laptop"), site.machine("tower", **server.embedder)
    for machine in (laptop, tower):
        machine.memory.remember(f"Before the {machine.home.parent.name} was wiped.")
        machine.memory.forget_user()  # which is no concern of the other's
        machine.say("I keep bees.")
        machine.memory.remember("The user has a kite.")
        machine.drain()
    laptop.say("I row. My locker code is zq4172.", session="s2")
    laptop.drain()
    laptop.cli("export", tmp_path / "all.jsonl")
    tower.cli("import", tmp_path / "all.jsonl")
    tower.drain()
    extracted = sum("I keep bees" in text_of(one) for one in server.chats)

    tower.join().drain()
    laptop.join()
    site.agree()
    assert laptop.facts() == ["The user has a kite.", "The user keeps bees.", "The user rows."]
    assert sum("I keep bees" in text_of(one) for one in server.chats) == extracted
    assert contents(tower.memory.recall("bees", mode="vector", kind="fact"))[0] == "The user keeps bees."
    laptop.memory.forget_session("s2")
    site.agree()
    assert not site.holders("zq4172")


@pytest.mark.slow
def test_a_machine_can_be_limited_to_some_people(site, server):
    server.knows("I keep bees", "The user keeps bees.")
    gateway, laptop = site.machine("gateway").join(), site.machine("laptop").join("telegram:ada")
    for user in ("telegram:ada", "telegram:bo", "slack:ada"):
        gateway.say(f"I keep bees, says {user.replace(':', '-')}.", user=user)
    laptop.say("I keep bees, says the-owner.")
    site.settle()
    assert laptop.facts("telegram:ada") == laptop.facts() == ["The user keeps bees."]
    assert site.holders("telegram-bo") == site.holders("slack-ada") == {"gateway", "database"}
    assert site.holders("the-owner") == {"laptop"}
    assert "holds only some people" in laptop.cli("replay", code=2).stderr

    gateway.memory.link("slack:ada", "telegram:ada")
    gateway.memory.replay()
    site.settle()
    with Memflow(laptop.home, "telegram:ada") as ada:
        assert len(ada.list("turn")) == 4
    assert "laptop" not in site.holders("telegram-bo") and laptop.facts() == ["The user keeps bees."]


def test_each_machine_mirrors_its_own_hermes_files(site, start):
    laptop, tower = (site.machine(name, llm=False).join() for name in ("laptop", "tower"))
    for machine, entry in ((laptop, "Keeps bees."), (tower, "Rides a tandem.")):
        (machine.home.parent / "memories").mkdir()
        (machine.home.parent / "memories" / "USER.md").write_text(entry)
        start(hermes_home=str(machine.home.parent)).shutdown()
        site.settle()
    assert laptop.facts() == tower.facts() == ["Keeps bees.", "Rides a tandem."]
