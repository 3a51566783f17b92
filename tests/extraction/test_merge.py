"""What is worked out when a memory is written: replacements, cues, days and open work."""

import json
import re

import pytest

from memflow import Memflow
from tests.support.server import completion, error, text_of
from tests.support.tools import contents, tool, until


def says(**reply):
    return completion(json.dumps(reply))


def asks_for_cues(request):
    return "easy to find" in request["messages"][0]["content"]


def label_of(fragment, request):
    return re.search(rf"^\[(\w+)\] .*{fragment}", text_of(request), re.M)[1]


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
    assert len(memory.list("fact")) == 2 and "[F2]" in text_of(llm.chats[-1])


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


def test_facts_with_no_cues_get_them_once_and_status_shows_the_cost(memory, home, llm, configure):
    configure(extraction=False)
    allergy = memory.remember("The user is allergic to peanuts.")["id"]
    memory.remember("The shed is green.")
    memory.remember("Answer in French.", "instruction")
    status = memory.drain(60)
    assert (status["pending"], status["cues"]["waiting"], llm.chats) == (0, 2, [])
    assert status["cues"]["estimated_tokens"] > 0
    llm.on_chat = lambda request: says(
        facts=[{"label": label_of("peanuts", request), "cues": ["ordering food"]}]
    )
    configure(extraction=True)
    assert memory.drain(60)["cues"] == {"waiting": 0, "tokens": 100, "estimated_tokens": 0}
    memory.stop()
    (home / "memory.db").unlink()
    memory.drain(60)
    assert [(row.id, row.cues) for row in memory.recall("ordering food")] == [(allergy, ["ordering food"])]
    assert len(llm.chats) == 1


@pytest.mark.parametrize("trouble", ["hangs", "fails", "spends"])
def test_cues_never_keep_a_conversation_waiting(memory, llm, configure, trouble):
    configure(llm_concurrency=1, extraction_idle_s=0, llm_daily_tokens=200)
    answer = {"hangs": llm.hang, "fails": lambda _: error(429, Retry_After=600), "spends": lambda _: None}
    llm.on_chat = lambda request: answer[trouble](request) if asks_for_cues(request) else None
    llm.knows("I keep bees", "The user keeps bees.")
    fill(memory, 45)
    until(lambda: llm.chats and memory.status()["facts"] == 45)
    memory.add_turn("I keep bees")
    until(lambda: memory.status()["facts"] == 46)


def test_days_are_the_users_own_across_a_change_of_clocks(memory, llm, configure):
    configure(timezone="America/Los_Angeles", sleep_after_hours=0)
    for at in ("2025-10-28T19:30-07:00", "2025-10-28T16:00-07:00"):
        memory.add_turn(f"dentist tomorrow at 9, as of {at[11:13]}", "", "s1", at=at)
    memory.add_turn("the crown is fine", "", "s2", at="2025-11-04T23:30-08:00")
    memory.sleep()
    memory.drain(60)
    sent = "".join(map(text_of, llm.chats))
    assert (
        "2025-10-28 Tuesday 19:30" in sent and "2025-11-04 Tuesday 23:30" in sent and "Wednesday" not in sent
    )
    assert [row.event_date for row in memory.list("episode")] == ["2025-11-04", "2025-10-28"]


@pytest.mark.parametrize(
    "later",
    [
        {"summary": "All is green now.", "open": [], "closed": ["W1"]},
        {"summary": "Made the rounding test pass.", "open": []},
    ],
)
def test_a_later_session_closes_open_work(memory, llm, configure, later):
    configure(sleep_after_hours=0)
    first = {
        "summary": "Worked on refunds.",
        "open": ["The rounding test still fails.", "Write the migration."],
    }

    def summarise(request):
        if '"summary"' in request["messages"][0]["content"]:
            return says(**later if "again" in request["messages"][-1]["content"] else first)
        return None

    llm.on_chat = summarise
    memory.add_turn("add partial refunds", "Begun.", "s1", at="2026-03-01")
    memory.add_turn("try the rounding test again", "It passes.", "s2", at="2026-03-02")
    memory.sleep()
    memory.drain(60)
    briefing = memory.briefing(now="2026-03-03")
    assert "Write the migration." in briefing and "still fails" not in briefing


def test_a_session_that_ended_leaves_its_open_work_without_a_days_wait(start, memory, llm):
    summary = says(summary="Worked on refunds.", open=["The rounding test still fails."])
    llm.on_chat = lambda request: summary if '"summary"' in request["messages"][0]["content"] else None
    ended, going_on = start("ended"), start("going on")
    for provider in (ended, going_on):
        provider.sync_turn("add partial refunds", "Begun.")
        provider.on_session_end()
    going_on.sync_turn("one more thing", "Yes?")
    going_on.on_turn_start(2, "and another")
    going_on.sync_turn("and another", "Go on.")
    memory.sleep()
    memory.drain(60)
    assert [row.session_id for row in memory.list("episode")] == ["ended"]
    assert "The rounding test still fails." in memory.briefing()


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
