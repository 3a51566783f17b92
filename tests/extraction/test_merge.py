"""What is worked out when a memory is written: repeats and replacements."""

import json
import time

import pytest

from memflow import Memflow
from tests.support.server import completion, error, label_of, text_of
from tests.support.tools import contents, holders, tool, until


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
    assert len(memory.list("fact")) == 2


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


def comparisons(llm):
    return [text_of(request) for request in llm.chats if "noted separately" in text_of(request)]


def replaces(llm, new, old):
    """Every comparison says so, whichever pair it was asked about."""

    def answer(request):
        if "noted separately" in (text := text_of(request)) and new in text and old in text:
            return says(facts=[{"label": label_of(new, request), "replaces": [label_of(old, request)]}])
        return None

    llm.on_chat = answer


def test_a_fact_forgotten_during_the_call_is_not_restated(memory, home, llm, configure):
    configure(extraction_idle_s=0)
    ages = memory.remember("Maya is 7 and Leopold is 4.", at="2026-01-01")["id"]
    memory.drain(60)
    llm.knows("Maya turned 8", "Maya is 8.")
    llm.supported.append("Leopold is 4.")
    claims = [{"quote": "Maya turned 8", "content": "Maya is 8."}, {"content": "Leopold is 4."}]
    reply = says(facts=[claim | {"replaces": ["F1"]} for claim in claims], summary="Leopold's sister is 8.")
    llm.script.append(lambda request: llm.hang(request) or reply)
    memory.add_turn("Maya turned 8")
    until(lambda: not llm.script)
    memory.forget(ages)
    llm.release.set()
    memory.drain(60)
    assert contents(memory.list("fact")) == ["Maya is 8."] and not holders(home, "Leopold")


def test_a_forget_of_something_else_costs_no_second_call(memory, llm, configure):
    configure(extraction_idle_s=0)
    (other,) = memory.add_turn("The shed is green", "", "s0")
    memory.drain(60)
    llm.knows("I keep bees", "The user keeps bees.")
    llm.script.append(llm.hang)
    memory.add_turn("I keep bees", "", "s1")
    until(lambda: not llm.script)
    memory.forget(other)
    llm.release.set()
    assert memory.drain(60)["facts"] == 1 and len(llm.chats) == 2


def test_a_fact_that_holds_everywhere_is_compared_with_one_of_its_workspace(home, llm):
    llm.knows("I now use pixi", "The user uses pixi.", everywhere=True, replaces=["uses conda"])
    with Memflow(home, workspace="shop") as shop:
        shop.remember("The user uses conda.", "preference", at="2026-01-01", pinned=True)
        shop.drain(60)
        shop.add_turn("I now use pixi")
        shop.drain(60)
        assert contents(shop.list("fact")) == ["The user uses pixi."] and len(comparisons(llm)) == 1


def test_a_comparison_ends_only_what_it_was_asked_about(memory, llm):
    old = ["The user drives a Subaru.", "The user drives a Vespa."]
    for day, fact in enumerate(old, 1):
        memory.remember(fact, at=f"2026-01-0{day}", pinned=True)
    memory.drain(60)
    llm.knows("I drive an Ioniq", new := "The user drives an Ioniq.", replaces=old)
    replaces(llm, old[1], old[0])
    memory.add_turn("I drive an Ioniq")
    memory.drain(60)
    assert set(contents(memory.list("fact"))) == {*old, new} and comparisons(llm)


@pytest.mark.parametrize(
    ("role", "pinned", "stays"), [("user", False, False), ("user", True, True), ("assistant", False, False)]
)
def test_a_comparison_alone_ends_any_fact_but_a_pinned_one(memory, llm, configure, role, pinned, stays):
    configure(extraction_idle_s=0)
    old, new = "The camera uploads to Dropbox.", "The camera uploads to the NAS."
    llm.knows("camera uploads to the NAS", new, category="entity")
    llm.supported.append(new)
    replaces(llm, new, old)
    llm.script.append(llm.hang)
    memory.add_messages([{"role": role, "content": "Now the camera uploads to the NAS"}], "s1")
    until(lambda: llm.chats)
    memory.remember(old, at="2026-01-01", pinned=pinned)
    until(lambda: memory.status()["facts"] == 1)
    llm.release.set()
    memory.drain(60)
    assert set(contents(memory.list("fact"))) == ({old, new} if stays else {new})


def hides(llm, fact):
    """The context is too short for any extraction that shows this fact."""

    def answer(request):
        if "Conversation." in text_of(request) and fact in text_of(request):
            return error(400, "context_length_exceeded")
        return None

    llm.on_chat = answer


def test_a_known_fact_that_did_not_fit_the_context_is_compared(memory, llm):
    fill(memory, 4)
    memory.remember("The user drives a Subaru.", at=time.time() + 0.01)
    memory.drain(60)
    hides(llm, "Subaru")
    llm.knows("I drive an Ioniq", "The user drives an Ioniq.", replaces=["Subaru"])
    memory.add_turn("I drive an Ioniq")
    memory.drain(60)
    assert "Subaru" not in str(contents(memory.list("fact"))) and comparisons(llm)


def test_a_replay_keeps_a_replacement_whose_target_did_not_fit_the_context(memory, llm):
    memory.remember("The user drives a Subaru.", at="2026-01-01")
    llm.knows("drive an Ioniq", "The user drives an Ioniq.", replaces=["Subaru"], valid_from="2026-06-01")
    memory.drain(60)
    memory.add_turn("From June I drive an Ioniq", at="2026-03-01")
    memory.drain(60)
    before = memory.list("fact", history=True)
    hides(llm, "Subaru")
    memory.replay()
    memory.drain(60)
    assert memory.list("fact", history=True) == before and any(row.replaced_by for row in before)
