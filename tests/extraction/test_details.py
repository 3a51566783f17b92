"""Facts that no extraction gave their topic, cues and times. All data is invented."""

import pytest

from tests.extraction.test_merge import fill, says
from tests.migration.test_format2 import unpack
from tests.support.server import error, label_of, text_of
from tests.support.tools import holders, until


def asks_for_details(request):
    return "easy to find" in request["messages"][0]["content"]


def test_facts_with_no_cues_get_them_once_and_status_shows_the_cost(memory, home, llm, configure):
    configure(extraction=False)
    allergy = memory.remember("The user is allergic to peanuts.")["id"]
    memory.remember("The shed is green.")
    memory.remember("Answer in French.", "instruction")
    status = memory.drain(60)
    assert (status["pending"], status["cues"]["waiting"], llm.chats) == (0, 3, [])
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
    llm.on_chat = lambda request: answer[trouble](request) if asks_for_details(request) else None
    llm.knows("I keep bees", "The user keeps bees.")
    fill(memory, 45)
    until(lambda: llm.chats and memory.status()["facts"] == 45)
    memory.add_turn("I keep bees")
    until(lambda: memory.status()["facts"] == 46)


def test_a_remembered_plan_gets_its_day_and_an_edit_moves_it(memory, llm):
    def dated(request):
        day = "2027-01-19" if "19 January" in text_of(request) else "2027-01-12"
        return says(facts=[{"label": "F1", "topic": "Boiler", "event_date": day, "planned": True}])

    llm.on_chat = dated
    id = memory.remember("Boiler service is on 12 January", at="2026-12-28T12:00Z")["id"]
    memory.drain(60)
    assert "Monday 2026-12-28" in text_of(llm.chats[0])
    assert [(row.topic, row.event_date) for row in memory.list("fact")] == [("Boiler", "2027-01-12")]
    memory.edit(id, "Boiler service is on 19 January")
    memory.drain(60)
    assert [(row.topic, row.event_date) for row in memory.list("fact")] == [("Boiler", "2027-01-19")]


def test_an_instruction_gets_a_topic_and_an_end_but_no_cues(memory, llm):
    given = {"label": "F1", "topic": "Replies", "cues": ["translating"], "valid_until": "2099-01-20"}
    llm.on_chat = lambda request: says(facts=[given])
    memory.remember("Answer in Spanish until 20 January 2099.", "instruction")
    memory.drain(60)
    (rule,) = memory.list("fact")
    assert (rule.topic, rule.valid_until, rule.cues) == ("Replies", "2099-01-20", [])


def test_the_facts_of_an_earlier_release_get_their_topics(memory, home, server, configure):
    unpack("home", home)
    topics = says(facts=[{"label": f"F{n}", "topic": "Old"} for n in range(1, 21)])
    server.on_chat = lambda request: topics if asks_for_details(request) else None
    configure(worker_autostart=True, **server.llm)
    memory.drain(60)
    assert {row.topic for row in memory.list("fact")} == {"Old"}


def test_a_fact_forgotten_during_the_call_lends_no_detail_to_another(memory, home, llm, configure):
    configure(extraction=False)
    memory.remember("The user has a check-up in May.")
    illness = memory.remember("The user has lupus.")["id"]
    memory.drain(60)
    reply = says(facts=[{"label": label, "topic": "Lupus care"} for label in ("F1", "F2")])
    llm.script.append(lambda request: llm.hang(request) or reply)
    configure(extraction=True, extraction_idle_s=0)
    memory.remember("The shed is green.")
    until(lambda: not llm.script)
    memory.forget(illness)
    llm.release.set()
    memory.drain(60)
    assert not holders(home, "Lupus care")
