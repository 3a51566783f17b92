"""Putting memory right."""

import pytest

from memflow import InputError
from tests.support.server import error
from tests.support.tools import contents, rebuild


def test_a_forget_offers_to_reopen_the_fact_that_it_leaves_closed(memory, cli):
    old = memory.remember("Standup is at 9")["id"]
    wrong = memory.remember("Standup is at 10", replaces=old)["id"]
    assert f"{old}  Standup is at 9" in (output := cli("forget", "--id", wrong, "--yes").stdout)
    assert "memflow reopen" in output and memory.list() == []
    assert cli("reopen", old, "--json")["memory"]["valid_to"] is None
    for step in (lambda: None, memory.drain, lambda: rebuild(memory)):
        step()
        assert contents(memory.list()) == ["Standup is at 9"]
    with pytest.raises(InputError, match="current already"):
        memory.reopen(old)


def test_erasing_mentions_spares_the_fact_that_is_offered_for_reopening(memory):
    old = memory.remember("The user lives in Riga.")["id"]
    new = memory.remember("The user lives in Tartu.", replaces=old)["id"]
    assert [row.id for row in memory.forget(new, mentions=True)["reopenable"]] == [old]


def test_reopening_parts_a_fact_from_what_wrongly_replaced_it(memory):
    first = memory.remember("Has an upright piano", at="2024-01-01")["id"]
    piano = memory.remember("Has a grand piano", replaces=first, at="2024-02-01")["id"]
    memory.remember("Works at a bakery", replaces=piano)
    memory.reopen(piano)
    memory.drain(60)
    assert contents(memory.list()) == ["Works at a bakery", "Has a grand piano"]
    assert contents(memory.read(piano)["history"]) == ["Has an upright piano", "Has a grand piano"]


def test_a_correction_keeps_the_date_and_leaves_the_message_alone(memory, llm):
    llm.knows("I live in Porto", "The user lives in Portland.")
    for month in (1, 2):
        memory.add_turn("I live in Porto", "", f"s{month}", at=f"2025-0{month}-01")
        memory.drain(60)
    right = memory.edit(memory.list("fact")[0].id, "The user lives in Porto.")
    for step in (lambda: None, memory.drain):
        step()
        assert right.created_at[:10] == "2025-01-01" and len(right.provenance_turn_ids) == 2
        assert (
            contents(memory.list("fact"))
            == contents(memory.list("fact", as_of="2025-01-15"))
            == [right.content]
        )
        assert not any(row.outdated for row in memory.list())
    memory.remember("The user lives in Graz.", replaces=right.id)
    assert all(row.outdated for row in memory.list("turn"))


def test_editing_a_fact_into_anothers_wording_leaves_one(memory):
    tea = memory.remember("Likes tea")["id"]
    assert memory.edit(memory.remember("Likes tee", pinned=True)["id"], "Likes tea").id == tea
    memory.drain(60)
    assert [(row.content, row.pinned) for row in memory.list()] == [("Likes tea", True)]


def test_a_failed_replay_says_so_drops_no_fact_and_is_finished_by_retry(memory, llm, cli):
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees")
    memory.drain(60)
    llm.facts[0]["content"] = "The user is a beekeeper."
    llm.on_chat = lambda request: error(400) if "I keep bees" in str(request) else None
    assert "memflow retry" in cli("replay", "--wait", code=1).stdout
    assert memory.replay_report()["phase"] == "failed" and memory.status()["state"] == "degraded"
    assert contents(memory.list("fact")) == ["The user keeps bees."]
    llm.on_chat = lambda request: None
    memory.retry()
    for step in (memory.drain, lambda: rebuild(memory)):
        step()
        assert contents(memory.list("fact")) == ["The user is a beekeeper."]
        assert (memory.replay_report()["phase"], len(memory.replay_report()["changed"])) == ("done", 1)
    memory.replay(rollback=True)
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user keeps bees."]


def test_an_edited_fact_ranks_above_the_episode_that_has_its_old_value(memory, llm):
    llm.knows("invoice was $96", "The plumber's invoice was $96.")
    llm.episodes["invoice was $96"] = {"summary": "The user asked how much the plumber's $96 invoice left."}
    memory.add_turn("The plumber's invoice was $96. How much is left?", "About $400.", "s")
    memory.drain()
    assert memory.count("episode") == 1
    corrected = memory.edit(memory.list("fact")[0].id, "The plumber's invoice was $98.")
    memory.drain()
    assert memory.recall("How much was the plumber's invoice?")[0].id == corrected.id
