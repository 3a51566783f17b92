from itertools import permutations

import pytest

from memflow import InputError, Memflow
from tests.support.server import text_of
from tests.support.tools import contents, tool

STANDUPS = [
    ("2026-01-10", "Standup is at 9", 9),
    ("2026-03-10", "moved to 10", 10),
    ("2026-05-10", "now 11", 11),
]


def test_event_time_decides_in_every_order_of_arrival(home, llm):
    for _, said, hour in STANDUPS:
        llm.knows(said, f"Standup is at {hour}.", replaces=["Standup"])
    clients = [(Memflow(home, workspace=str(order)), order) for order in permutations(range(3))]
    for step in range(3):
        for memory, order in clients:
            day, said, _ = STANDUPS[order[step]]
            memory.add_turn(said, "", day, at=day)
        memory.drain(60)
    for memory, _ in clients:
        with memory:
            assert contents(memory.recall("standup", kind="fact")) == ["Standup is at 11."]
            assert contents(memory.recall("standup", kind="fact", as_of="2026-04-01")) == [
                "Standup is at 10."
            ]
            now, march, january = memory.list("fact", history=True)
            assert (january.valid_to[:10], january.replaced_by) == ("2026-03-10", march.id)
            assert (march.valid_to[:10], march.replaced_by) == ("2026-05-10", now.id)


def test_an_outdated_turn_is_marked_when_recalled(memory, llm, cli):
    llm.knows("I use uv for packages", "The user installs with uv.")
    llm.knows("I switched from uv to pixi", "The user installs with pixi.", replaces=["uv"])
    memory.add_turn("I use uv for packages", "", "s1", at="2026-01-01")
    memory.add_turn("I switched from uv to pixi", "", "s2", at="2026-02-01")
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user installs with pixi."]
    assert [row.outdated for row in memory.list("turn")] == [False, True]
    assert "outdated" in memory.prefetch("what do I use for packages?")
    assert "outdated" in cli("recall", "packages").stdout
    memory.sleep()
    memory.drain(60)
    assert [row.outdated for row in memory.list("episode")] == [False, True]


def test_going_back_to_an_old_preference_makes_it_current_again(memory, llm):
    llm.knows("I use uv", "The user installs with uv.", replaces=["pixi"])
    llm.knows("I use pixi", "The user installs with pixi.", replaces=["uv"])
    for month, name in enumerate(["uv", "pixi", "uv"], 1):
        memory.add_turn(f"I use {name}", "", f"s{month}", at=f"2026-0{month}-01")
        memory.drain(60)
    assert contents(memory.list("fact")) == ["The user installs with uv."]
    assert contents(memory.list("fact", as_of="2026-02-15")) == ["The user installs with pixi."]


def test_a_reworded_repeat_strengthens_and_another_number_never_merges(memory, llm):
    llm.knows("I own 2 kilns", "The user owns 2 kilns.")
    llm.knows("both my kilns", "The user has 2 kilns.", repeats=["2 kilns"])
    llm.supported += ["The user has 2 kilns.", "The user owns 3 kilns."]
    llm.knows("my 3 kilns", "The user owns 3 kilns.", repeats=["2 kilns"])
    for n, said in enumerate(["I own 2 kilns", "I fired both my kilns", "I fired my 3 kilns"]):
        memory.add_turn(said, "", f"s{n}")
        memory.drain(60)
    three, two = memory.list("fact")
    assert (three.content, two.content) == ("The user owns 3 kilns.", "The user owns 2 kilns.")
    assert len(two.provenance_turn_ids) == 2 and two.importance > three.importance


def test_a_replay_years_later_shows_the_model_the_turns_own_date(memory, llm):
    llm.knows("repotted the fern yesterday", "The user repotted the fern.", event_date="2021-03-09")
    memory.add_turn("I repotted the fern yesterday", "", "s1", at="2021-03-10")
    memory.drain(60)
    memory.replay()
    memory.drain(60)
    assert len(llm.chats) == 2 and "2021-03-10 Wednesday" in text_of(llm.chats[-1])
    assert [(row.event_date, row.created_at[:10]) for row in memory.list("fact")] == [
        ("2021-03-09", "2021-03-10")
    ]


def test_edits_pins_and_expiries_are_in_the_log(memory, home, llm, cli):
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees", "", "s1")
    memory.drain(60)
    old = memory.list("fact")[0].id
    new = cli("edit", old, "The user keeps wasps.", "--json")["id"]
    cli("pin", new)
    trip = cli("remember", "The user is in Riga", "--expires", "2020-01-01", "--json")["id"]
    with pytest.raises(InputError, match=new):
        memory.edit(old, "Too late")
    before = memory.list("fact", history=True)
    memory.stop()
    (home / "memory.db").unlink()
    memory.drain(60)
    assert memory.list("fact", history=True) == before
    assert [(row.content, row.pinned) for row in memory.list("fact")] == [("The user keeps wasps.", True)]
    assert contents(memory.read(new)["history"]) == ["The user keeps bees.", "The user keeps wasps."]
    cli("edit", trip, "--expires", "never")
    assert memory.recall("Riga")[0].id == trip


def test_the_agent_can_replace_a_fact(start, memory):
    provider = start()
    old = tool(provider, "remember", content="Standup is at 9")["id"]
    tool(provider, "remember", content="Standup is at 10", replaces=old)
    assert [row["content"] for row in tool(provider, "recall", query="standup")["results"]] == [
        "Standup is at 10"
    ]


def test_one_projects_news_does_not_end_a_fact_that_holds_everywhere(memory, home, llm):
    memory.remember("Uses uv", everywhere=True)
    llm.knows("switched to pixi", "The user uses pixi.", replaces=["uv"])
    with Memflow(home, workspace="shop") as shop:
        shop.add_turn("In this repo I switched to pixi")
    assert memory.drain(60)["facts"] == 2 and contents(memory.list()) == ["Uses uv"]
