"""What is worked out when a memory is written: repeats and replacements."""

import json

import pytest

from memflow import Memflow
from tests.support.server import completion, text_of
from tests.support.tools import contents, tool, until


def says(**reply):
    return completion(json.dumps(reply))


def fill(memory, count):
    """Facts that are newer than those before them, and too many to show at once."""
    for n in range(count):
        memory.remember(
            f"Shelf {n} of the old store picked up today holds jar number {n} and its spare lids."
        )


@pytest.mark.parametrize(("confirmed", "current"), [(False, 2), (True, 1)])
def test_a_replacement_with_nothing_in_common_takes_a_second_opinion(memory, llm, confirmed, current):
    memory.remember("Der Nutzer hat das Klavier verkauft.", at="2026-01-01")
    memory.drain(60)
    claim = {"content": "Der Nutzer arbeitet in einer Bäckerei.", "quote": "Bäckerei", "replaces": ["F1"]}
    llm.script.extend([says(facts=[claim]), says(facts=[{"label": "F2", "replaces": ["F1"]}] * confirmed)])
    memory.add_turn("Ich arbeite in einer Bäckerei")
    memory.drain(60)
    assert len(memory.list("fact")) == current and not llm.script


@pytest.mark.parametrize(("supported", "facts"), [(["C1"], 1), ([], 0), (["C1", "C2"], 0)])
def test_the_model_is_asked_where_only_the_meaning_can_tell(memory, llm, supported, facts):
    claim = {"content": "The user is vegetarian.", "quote": "meat is off the table"}
    llm.script.extend([says(facts=[claim]), says(supported=supported)])
    memory.add_turn("For me meat is off the table")
    assert memory.drain(60)["facts"] == facts and not llm.script


def test_a_negation_that_the_model_calls_a_repeat_is_kept_apart(memory, llm):
    llm.knows("Ninakunywa kahawa", "Mtumiaji anakunywa kahawa.")
    llm.knows("sinywi kahawa", "Mtumiaji hanywi kahawa.", repeats=["kahawa"])
    for n, said in enumerate(["Ninakunywa kahawa", "Sasa sinywi kahawa"]):
        memory.add_turn(said, "", f"s{n}")
        memory.drain(60)
    assert len(memory.list("fact")) == 2


def test_among_many_facts_rules_are_offered_and_an_unseen_rival_is_compared(memory, llm):
    memory.remember("The user drives a 2017 Subaru Outback.", at="2026-01-01")
    memory.remember("Answer in French.", "instruction", at="2026-01-01")
    fill(memory, 70)
    memory.drain(60)
    llm.chats.clear()
    llm.knows("picked up the Ioniq 5", "The user drives an Ioniq 5.", replaces=["Subaru"])
    llm.knows("English from now on", "Use English.", category="instruction", replaces=["French"])
    memory.add_turn("picked up the Ioniq 5 today! traded the old one in. English from now on")
    memory.drain(60)
    system, conversation = (message["content"] for message in llm.chats[0]["messages"])
    assert "French" in system and "Subaru" not in system and "[F1]" not in conversation
    current = " ".join(contents(memory.list("fact", 99)))
    assert "Ioniq" in current and "Subaru" not in current and "French" not in current


def test_the_assistant_never_ends_the_users_rule_even_by_a_later_comparison(memory, llm, configure):
    configure(extraction_idle_s=0)
    llm.on_chat = lambda request: llm.hang(request) if "Fixed" in text_of(request) else None
    llm.knows("git push origin main", "The fix was a push to main.", category="case", replaces=["Never push"])
    memory.add_messages([{"role": "assistant", "content": "Fixed with git push origin main"}], "s1")
    until(lambda: llm.chats)
    memory.remember("Never push to main.", "instruction", at="2026-01-01")
    until(lambda: memory.status()["facts"] == 1)
    llm.release.set()
    memory.drain(60)
    assert len(memory.list("fact")) == 2 and any("[F2]" in text_of(request) for request in llm.chats)


def test_a_fact_keeps_its_cues_entities_and_dates_and_a_rule_holds_everywhere(home, llm):
    entities = ["Lisbon", {"name": "Anu", "aliases": ["sister"]}]
    plan = {"event_date": "2026-12-10", "event_end": "2026-12-17", "cues": ["booking time off"]}
    llm.knows("Lisbon with Anu", "The user goes to Lisbon with Anu.", entities=entities, **plan)
    llm.knows("in every project I use uv", "Use uv.", category="instruction", everywhere=True)
    with Memflow(home, workspace="shop") as shop, Memflow(home, workspace="blog") as blog:
        shop.add_turn("Lisbon with Anu, Dec 10 to 17. And in every project I use uv")
        shop.drain(60)
        (trip,) = shop.list("fact", category="event") or shop.list("fact", category="general")
        assert {key: getattr(trip, key) for key in plan} == plan
        assert trip.entities == ["Lisbon", "Anu (sister)"] and contents(blog.list()) == ["Use uv."]
    assert len(llm.chats) == 1


def test_extraction_confirms_a_rule_that_the_agent_stored_in_its_own_words(start, memory, llm):
    provider, said = start(), "from now on, metric units only"
    llm.knows(said, "Always use metric units.", category="instruction")
    provider.on_turn_start(1, said)
    id = tool(provider, "remember", content="Always use metric units.", category="instruction")["id"]
    assert memory.read(id)["memory"].category == "preference"
    provider.sync_turn(said, "Noted.")
    memory.drain(60)
    assert [(row.id, row.category) for row in memory.list("fact")] == [(id, "instruction")]


def test_a_live_turn_goes_before_a_bulk_of_messages(memory, llm, configure):
    configure(llm_concurrency=1, extraction_idle_s=0, extraction_batch_tokens=200)
    llm.on_chat = llm.hang
    memory.add_messages([{"role": "user", "content": f"Entry {n} of the diary"} for n in range(100)], "old")
    memory.add_turn("I keep bees", "", "live")
    until(lambda: memory.status()["turns"] == 101 and llm.chats)
    llm.release.set()
    memory.drain(60)
    assert len(llm.chats) > 5 and any("bees" in text_of(request) for request in llm.chats[:2])
