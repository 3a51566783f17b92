"""What a person forgets holds at once, leaves the disk, and does not come back."""

import pytest

from memflow import Memflow, NotFound
from tests.support.server import text_of
from tests.support.tools import contents, holders, tool, until

SAID = "My locker code is zq417293. Also, I keep bees."


@pytest.fixture
def secret(memory, llm):
    llm.knows("My locker code is zq417293", "The user's locker code is zq417293.", tags=["zq417293"])
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn(SAID, "Got it: zq417293, and bees.", "s1", at="2024-05-01")
    memory.drain(60)
    return memory.recall("locker", kind="fact", mode="fts")[0].id


def test_a_forget_holds_at_once_and_spares_other_facts(memory, secret, configure):
    configure(worker_autostart=False)
    memory.stop()
    preview = memory.preview_forget("locker code")
    assert {row.kind for row in preview["candidates"]} == {"fact", "turn"}
    effect = preview["effects"][secret]
    assert contents(effect["erased"]) == ["Got it: zq417293, and bees."]
    assert contents(effect["trimmed"]) == ["[forgotten] Also, I keep bees."]
    memory.forget(secret)
    assert sorted(contents(memory.list(history=True))) == [
        "The user keeps bees.",
        "[forgotten] Also, I keep bees.",
    ]
    assert memory.recall("zq417293") == memory.recall("locker") == []
    with pytest.raises(NotFound):
        memory.read(secret)


@pytest.mark.parametrize(
    ("quote", "left"),
    [
        ("my nickname is walnut", "I keep bees, and [forgotten]."),
        ("my nickname", "I keep bees, and [forgotten] is walnut."),
    ],
)
def test_only_the_facts_own_words_leave_a_shared_sentence(memory, llm, quote, left):
    llm.knows(quote, "The user's nickname is walnut.")
    memory.add_turn("I keep bees, and my nickname is walnut.", "", "s1")
    memory.drain(60)
    memory.forget(memory.list("fact")[0].id)
    memory.drain(60)
    assert contents(memory.list()) == [left]


def test_after_the_purge_the_text_is_in_no_file(memory, home, embedder, secret, start):
    memory.add_messages(
        {"role": "user", "content": f"Filler number {n} about the weather"} for n in range(300)
    )
    memory.add_turn("What was my code?", "Your locker code is zq417293.", "s2", at="2024-06-01")
    tool(start("s3"), "scratchpad", action="write", content="The locker code is zq417293. Buy milk.")
    memory.sleep()
    memory.drain(60)
    assert {"outbox.db", "memory.db", "memories.lance"} <= holders(home, "zq417293")
    memory.forget(secret)
    memory.drain(60)
    assert not holders(home, "zq417293")
    assert "Buy milk" in tool(start("s3"), "scratchpad", action="read")["content"]
    assert memory.recall("keeps bees", mode="vector")[0].content == "The user keeps bees."


def test_an_episode_drawn_from_it_goes_too(memory, home, configure):
    memory.add_turn(SAID, "", "s1", at="2024-05-01")
    memory.sleep()
    memory.drain(60)
    assert "zq417293" in memory.list("episode")[0].content
    memory.forget(memory.list("turn")[0].id)
    memory.drain(60)
    assert memory.list() == [] and not holders(home, "zq417293")


def test_no_replay_brings_it_back_but_the_user_can_say_it_anew(memory, llm, secret):
    memory.forget(secret)
    llm.knows("locker code", "The code of the locker is zq417293.")
    memory.replay()
    memory.drain(60)
    assert "zq417293" not in text_of(llm.chats[-1]) and memory.recall("zq417293", history=True) == []
    memory.replay(rollback=True)
    memory.drain(60)
    assert memory.recall("zq417293", history=True) == []
    llm.facts.pop()
    memory.add_turn("My locker code is zq417293", "", "s2")
    memory.drain(60)
    assert contents(memory.recall("zq417293", kind="fact")) == ["The user's locker code is zq417293."]


def test_an_extraction_in_flight_does_not_bring_it_back(memory, home, llm, configure):
    configure(extraction_idle_s=0)
    llm.knows("My locker code is zq417293", "The user's locker code is zq417293.")
    llm.on_chat = llm.hang
    turn, _ = memory.add_turn(SAID, "Noted.", "s1")
    until(lambda: llm.chats)
    memory.forget(turn)
    llm.release.set()
    assert memory.drain(60)["facts"] == 0
    assert not holders(home, "zq417293")


def test_a_remembered_fact_takes_the_request_and_its_earlier_wording_with_it(memory, home, start):
    provider = start()
    id = tool(provider, "remember", content="The user's door code is zq880041")["id"]
    provider.sync_turn("Remember zq880041 for the door. Lunch is at noon.", "Saved zq880041.")
    memory.drain(60)
    memory.forget(memory.edit(id, "The user's front door code is zq880142").id)
    memory.drain(60)
    assert contents(memory.list(history=True)) == ["[forgotten] Lunch is at noon."]
    assert not holders(home, "zq880")


def test_forgetting_the_current_fact_does_not_revive_the_old_one(memory):
    old = memory.remember("Standup is at 9")["id"]
    memory.forget(memory.remember("Standup is at 10", replaces=old)["id"])
    assert memory.list() == []
    memory.drain(60)
    assert memory.list() == [] and contents(memory.list(history=True)) == ["Standup is at 9"]


def test_a_session_can_be_forgotten(memory, home, secret, cli):
    memory.add_turn("Lunch is at noon", "", "s2")
    assert len(cli("forget", "--session", "s1", "--json")["candidates"]) == 4
    cli("forget", "--session", "s1", "--yes")
    assert contents(memory.list()) == ["Lunch is at noon"]
    memory.drain(60)
    assert not holders(home, "zq417293") and not holders(home, "bees")


def test_a_user_can_be_forgotten_in_every_workspace(memory, home, secret, cli):
    with Memflow(home, workspace="work") as at_work, Memflow(home, user="telegram:2") as other:
        at_work.remember("The badge is zq9000")
        other.remember("Lunch is at noon")
        cli("forget", "--all", "--yes")
        assert memory.list() == at_work.list() == []
        memory.drain(60)
        assert not any(holders(home, text) for text in ("zq417293", "zq9000", "bees"))
        assert len(other.list()) == 1


def test_the_same_words_about_someone_else_stay_and_so_does_a_fact_from_the_reply(memory, llm):
    llm.knows("is allergic to peanuts", "Tom is allergic to peanuts.")
    llm.knows("Staging runs on port 8443", "Staging runs on port 8443.")
    llm.supported.append("Staging runs on port 8443.")
    memory.add_turn("Tom is allergic to peanuts", "Staging runs on port 8443.", "s1")
    memory.add_turn("Our dog is allergic to peanuts too", "", "s1")
    memory.drain(60)
    memory.forget(memory.recall("Tom", kind="fact")[0].id)
    memory.drain(60)
    assert contents(memory.list("fact")) == ["Staging runs on port 8443."]
    assert sorted(contents(memory.list("turn"))) == [
        "Our dog is allergic to peanuts too",
        "Staging runs on port 8443.",
        "Tom [forgotten]",
    ]


def test_compression_does_not_bring_back_what_was_never_synced(memory, home, start):
    provider = start()
    provider.on_turn_start(1, "My safe code is zq9911, and")  # interrupted
    memory.forget(memory.remember("The safe code is zq9911")["id"], mentions=True)
    memory.empty_trash()
    provider.on_turn_start(2, "Lunch is at noon")
    said = ["My safe code is zq9911, and", "Lunch is at noon"]
    provider.on_pre_compress([{"role": "user", "content": text} for text in said])
    memory.drain(60)
    assert contents(memory.list()) == ["Lunch is at noon"] and not holders(home, "zq9911")


def test_a_mirrored_fact_goes_with_its_twin_its_turn_and_its_echo_in_any_workspace(memory, home, start):
    provider = start()
    tool(provider, "remember", content="Passport number is zq774193")
    provider.on_memory_write("add", "user", "Passport number is zq774193")
    provider.sync_turn("Note my passport: zq774193", "Saved.")
    with Memflow(home, workspace="work") as at_work:
        at_work.add_turn("Passport?", "Your passport number is zq774193.")
    memory.drain(60)
    memory.forget(memory.list("fact", tag="USER.md")[0].id)
    memory.drain(60)
    assert not holders(home, "zq774193")


def test_a_session_takes_the_facts_that_outlived_its_turns(memory, home, secret, configure):
    configure(retention_days=1)
    memory.sleep()
    assert memory.drain(60)["turns"] == 0
    memory.forget_session("s1")
    memory.drain(60)
    assert memory.list() == [] and not holders(home, "zq417293")
