import json

import pytest

from memflow import Memflow
from tests.support.server import completion, text_of
from tests.support.tools import contents, until


def facts_reply(*facts):
    return completion(json.dumps({"facts": facts}))


def test_a_fact_keeps_its_details_and_its_source(memory, llm):
    details = {"category": "entity", "tags": ["home"], "importance": 0.7, "event_date": "2026-03-09"}
    llm.knows("I moved to Tartu", "The user lives in Tartu.", **details)
    said, _ = memory.add_turn("Yesterday I moved to Tartu!", "Noted.", "s1", at="2026-03-10T09:00:00Z")
    memory.drain(60)
    (fact,) = memory.list("fact")
    assert {key: getattr(fact, key) for key in details} == details
    assert (fact.session_id, fact.created_at[:10], fact.provenance_turn_ids) == ("s1", "2026-03-10", [said])
    assert [row.quotes for row in memory.read(fact.id)["provenance"]] == [["I moved to Tartu"]]


def test_a_repeat_adds_provenance_within_its_scope_only(memory, home, llm):
    llm.knows("I keep bees", "The user keeps bees.")
    llm.knows("from my bees", "the user  keeps BEES")
    said = memory.add_turn("I keep bees.", "", "s1") + memory.add_turn("Back from my bees.", "", "s2")
    with Memflow(home, workspace="work") as at_work:
        at_work.add_turn("I keep bees.", "", "s3")
    assert memory.drain(60)["facts"] == 2
    (fact,) = memory.list("fact")
    assert fact.provenance_turn_ids == said and fact.importance > 0.5


def test_the_assistant_repeating_a_fact_adds_no_weight(memory, llm):
    llm.knows("The shed is green", "The shed is green.")
    memory.add_turn("The shed is green.", "", "s1")
    memory.drain(60)
    before = memory.list("fact")
    for n in range(10):
        memory.add_turn(
            f"Question {n} <memory-context>hidden</memory-context>",
            "The shed is green, as you know.",
            f"r{n}",
        )
    memory.drain(60)
    assert memory.list("fact") == before
    assert not any("hidden" in text for text in contents(memory.list(limit=99)))


def test_a_fact_with_no_quote_in_any_turn_is_rejected_and_counted(memory, llm):
    invented = {"content": "User keeps bees", "quote": "I keep bees"}
    llm.script.append(facts_reply(invented, invented | {"quote": "ok"}, {"content": "No quote"}, 7))
    memory.add_turn("ok, continue")
    status = memory.drain(60)
    assert (status["state"], status["facts"], status["rejected"]) == ("ok", 0, 4)


def test_a_line_of_the_prompt_is_no_fact_even_with_a_real_quote(memory, llm):
    llm.knows("I moved to Tartu", "The user is the authority on the user.")
    memory.add_turn("I moved to Tartu")
    status = memory.drain(60)
    assert (status["facts"], status["rejected"]) == (0, 1)


def test_the_assistants_guess_about_the_user_is_not_a_fact(memory, llm):
    llm.knows("You must hate spreadsheets", "The user hates spreadsheets.")
    llm.knows("pinning numpy fixed the build", "Pinning numpy fixed the build.", category="case")
    memory.add_turn("Hello", "You must hate spreadsheets.", "s1")
    memory.add_turn("Next topic.", "Done: pinning numpy fixed the build.", "s1")
    memory.drain(60)
    assert contents(memory.list("fact")) == ["Pinning numpy fixed the build."]


def test_a_turn_with_no_facts_is_done_and_still_found(memory, llm):
    memory.add_turn("Valve B takes the short gasket")
    assert memory.drain(60)["pending"] == 0 and len(llm.chats) == 1
    assert contents(memory.recall("gasket")) == ["Valve B takes the short gasket"]


def test_turns_share_a_call_and_a_session_end_makes_them_due(start, memory, llm, configure):
    configure(extraction_idle_s=3600)
    provider = start()
    for n in range(5):
        provider.sync_turn(f"Line {n}", "Noted.")
    until(lambda: memory.status()["turns"] == 10)
    assert not llm.chats
    provider.on_session_end([])
    until(lambda: memory.status()["pending"] == 0)
    assert len(llm.chats) == 1


def test_a_long_message_is_extracted_to_its_end(memory, llm):
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("Nothing much happened that day. " * 1_500 + "I keep bees.")
    assert memory.drain(60)["facts"] == 1
    assert max(len(text_of(request)) for request in llm.chats) < 16_000


def test_calls_overlap_up_to_the_set_concurrency(memory, llm, configure):
    configure(llm_concurrency=3, extraction_idle_s=0)
    llm.on_chat = llm.hang
    for n, topic in enumerate(["kilns", "violins", "glaciers", "parsley", "trams", "owls"]):
        memory.add_turn(topic, "", f"s{n}")
    until(lambda: memory.status()["turns"] == 6 and len(llm.chats) >= 3)
    assert memory.recall("owls") and len(llm.chats) == 3
    llm.release.set()
    assert memory.drain(60)["pending"] == 0 and len(llm.chats) == 6


def test_with_no_llm_extraction_waits_and_status_says_how_to_turn_it_on(memory, server, configure):
    server.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees.")
    status = memory.drain(60)
    assert (status["state"], status["backlog"]["extract"]) == ("ok", 1) and "llm_model" in status["notes"][0]
    configure(**server.llm)
    assert memory.drain(60)["facts"] == 1


@pytest.mark.parametrize(
    ("prompt", "answer", "facts"),
    [
        ("You probably dislike cilantro.", "Let us move on to dessert", 0),
        ("Do you dislike cilantro?", "Yes", 1),
        ("Do you dislike cilantro?", "It tastes of soap to me", 1),
    ],
)
def test_the_assistants_words_need_the_users_assent(memory, llm, prompt, answer, facts):
    llm.knows(answer, "The user dislikes cilantro.", category="preference")
    llm.supported += ["The user dislikes cilantro."] if facts else []
    memory.add_turn("Any recipes?", prompt, "s1")
    memory.add_turn(answer, "", "s1")
    assert memory.drain(60)["facts"] == facts
    assert f'"{prompt}"\nThe user said: "{answer}"' in text_of(llm.chats[1])
