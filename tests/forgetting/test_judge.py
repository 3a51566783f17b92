"""The LLM puts restatements in the trash. However it fails, the forget and its purge go ahead."""

import pytest

from tests.forgetting.conftest import everything, said
from tests.support.server import completion, error, text_of
from tests.support.tools import contents, holders, tool, until

TOLD, NEAR = "I've been living with HIV for six years.", "I'm positive that I locked the door."


@pytest.fixture
def fact(memory, llm):
    llm.tells = ["living with HIV"]
    id = memory.remember("The user is HIV positive, says clinic zq4172.")["id"]
    memory.add_turn(f"{TOLD} Book a table.", "", "s1")
    memory.add_turn(NEAR, "", "s2")
    memory.drain(60)
    llm.chats.clear()
    return id


def test_the_judge_trashes_a_restatement_and_leaves_a_near_miss(memory, home, llm, fact):
    assert memory.forget(fact)["judging"]
    memory.drain(60)
    assert said(memory, "user") == [NEAR, "[forgotten] Book a table."]
    assert [(row["content"], row["reason"]) for row in memory.trash()] == [(TOLD, "judged")]
    assert NEAR in text_of(llm.chats[0]) and not holders(home, "zq4172")


def test_all_that_a_wrong_judge_takes_can_be_restored_and_a_pinned_fact_stays(memory, llm, fact):
    memory.remember("The user's brother is HIV positive.")
    memory.remember("Never bring up HIV.", pinned=True)
    memory.drain(60)
    before, llm.tells = everything(memory), [""]
    memory.forget(fact)
    memory.drain(60)
    assert contents(memory.list("fact")) == ["Never bring up HIV."] and len(memory.restore(all=True)) == 3
    memory.drain(60)
    assert everything(memory) == {id: row for id, row in before.items() if id != fact}


@pytest.mark.parametrize(
    "answer", ["{}", '{"tells": ["S99", "F1"]}', '{"tells": "yes"}', "All of them, surely."]
)
def test_a_judge_that_answers_junk_takes_nothing(memory, home, llm, fact, answer):
    llm.on_chat = lambda request: completion(answer)
    memory.forget(fact)
    memory.drain(60)
    assert llm.chats and memory.trash() == [] and len(memory.list()) == 2 and not holders(home, "zq4172")


def test_a_judge_that_is_down_holds_nothing_up_and_catches_up(memory, home, llm, fact):
    llm.on_chat = lambda request: error(503)
    memory.forget(fact)
    assert memory.list("fact") == []
    assert "restatements" in str(memory.drain(60)["problems"]) and not holders(home, "zq4172")
    llm.on_chat = lambda request: None
    until(memory.trash)
    assert memory.drain(60)["problems"] == [] and said(memory, "user")[1] == "[forgotten] Book a table."


def test_a_judge_that_hangs_does_not_hold_up_the_purge(memory, home, llm, fact):
    llm.on_chat = llm.hang
    memory.forget(fact)
    until(lambda: llm.chats)
    until(lambda: not holders(home, "zq4172"))
    assert memory.trash() == []
    llm.release.set()
    assert until(memory.trash)[0]["content"] == TOLD


def test_nothing_is_judged_away_once_the_fact_is_restored_or_if_it_was_said_later(
    memory, llm, fact, agent_forgets
):
    llm.on_chat = llm.hang
    agent_forgets(fact)
    until(lambda: llm.chats)
    memory.restore(fact)
    llm.release.set()
    memory.drain(60)
    assert memory.trash() == []
    memory.forget(fact)
    memory.add_turn("Yes, I am living with HIV.", "", "s3")
    memory.drain(60)
    assert [row["content"] for row in memory.trash()] == [TOLD]


def test_only_the_sentences_that_tell_it_leave_a_long_reply(memory, llm):
    code = "```python\n" + "\n".join(f"rows.append(read({n}))" for n in range(200)) + "\n```"
    llm.knows("I'm on warfarin", "The user takes warfarin.")
    llm.tells = ["warfarin"]
    memory.add_turn(
        "I'm on warfarin. Now write the import script", f"Noted, you're on warfarin.\n{code}", "s1"
    )
    memory.drain(60)
    memory.forget(memory.list("fact")[0].id)
    memory.drain(60)
    assert contents(memory.list()) == [f"[forgotten]\n{code}", "[forgotten]. Now write the import script"]


def test_the_judge_reads_any_language_notes_and_what_a_quote_left(memory, home, llm, start):
    llm.knows("my nickname", "The user's nickname is walnut.")
    llm.tells = ["walnut", "塔尔图", "литий"]
    memory.add_turn("So my nickname is walnut. I keep bees.", "", "s1")
    for fact, reply in {
        "用户住在塔尔图。": "你住在塔尔图。",
        "Пользователь принимает литий.": "Ты принимаешь литий.",
    }.items():
        memory.remember(fact)
        memory.add_turn("Go on.", reply, "s2")
    tool(start("s3"), "scratchpad", action="write", content="Say walnut to stop.\nBuy milk.")
    memory.drain(60)
    memory.forget([row.id for row in memory.list("fact")])
    memory.drain(60)
    assert {text.replace("[forgotten] ", "") for text in contents(memory.list())} == {
        "Go on.",
        "I keep bees.",
    }
    memory.empty_trash()
    memory.drain(60)
    assert not any(holders(home, word) for word in llm.tells)
    assert tool(start("s3"), "scratchpad", action="read")["content"] == "[forgotten]\nBuy milk."
