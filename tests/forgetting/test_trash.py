"""What is in the trash is used nowhere, outlasts every kind of upkeep, and is erased after seven days."""

import pytest

from memflow import Memflow, NotFound
from memflow.records import events
from memflow.records.bodies import Reject
from tests.forgetting.conftest import everything
from tests.support.server import text_of
from tests.support.tools import contents, holders, rebuild, run, tool

FACT = "The user's therapist is Zorbek, on 0117 496 0321."
SAID = "My therapist is Zorbek, on 0117 496 0321. Also, I keep bees."
CLOCK = """
import pathlib, time
real, days = time.time, pathlib.Path({!r})
time.time = lambda: real() + 86400 * float(days.read_text())
"""


@pytest.fixture
def secret(memory, llm):
    llm.knows("My therapist is Zorbek", FACT, entities=["Zorbek"], importance=0.9)
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn(SAID, "Noted.", "s1")
    memory.drain(60)
    return memory.recall("therapist", kind="fact", mode="fts")[0].id


def all_that_is_shown(memory, provider, cli, configure, path, id):
    cli("export", path, "--force")
    try:
        read = memory.read(id)
    except NotFound:
        read = None
    configure(briefing_max_tokens=0)  # prefetch leaves out what the briefing has
    prefetched = memory.prefetch("When do I see my therapist Zorbek?")
    configure(briefing_max_tokens=None)
    found = {
        "keywords": memory.recall("therapist", mode="fts", history=True),
        "vectors": memory.recall("my therapist is", mode="vector", history=True),
        "prefetch": prefetched,
        "briefing": memory.briefing(),
        "list": memory.list(history=True),
        "read": read,
        "entities": memory.entities(),
        "rejected": memory.rejected(),
        "scratchpad": tool(provider, "scratchpad", action="read"),
        "the agent's preview": tool(provider, "forget", action="preview", id=id),
        "export": path.read_text("utf-8"),
    }
    return {name: "Zorbek" in str(shown) for name, shown in found.items()}


def test_what_is_in_the_trash_is_in_no_prompt_search_or_export(
    memory, embedder, secret, start, agent_forgets, configure, cli, tmp_path
):
    id = secret
    tool(
        provider := start("s2"),
        "scratchpad",
        action="write",
        content="Ring Zorbek on 0117 496 0321. Buy milk.",
    )
    turn = memory.list("turn")[-1].id
    claim = Reject("r1", "no quote", [turn], "The user trusts Zorbek.", "Zorbek")
    memory._handle.append([events.make(memory._scope, claim)])
    memory.drain(60)

    def showing():
        found = all_that_is_shown(memory, provider, cli, configure, tmp_path / "all.jsonl", id)
        return {name for name, shows in found.items() if shows}

    before = showing()
    assert len(before) == 11, str(before)
    agent_forgets(id)
    assert showing() == set()
    memory.drain(60)
    assert showing() == set() and "Buy milk" in tool(provider, "scratchpad", action="read")["content"]
    memory.restore(id)
    memory.drain(60)
    assert showing() == before


def test_it_is_in_no_request_to_a_model_and_outlasts_a_replay_a_rollback_and_a_rebuild(
    memory, llm, embedder, secret, agent_forgets
):
    before = sorted(contents(memory.list()))
    agent_forgets(secret)
    memory.drain(60)
    llm.chats.clear()
    llm.embeds.clear()
    trashed = memory.trash()
    memory.add_turn("I need a new therapist.", "", "s1")
    for upkeep in (memory.replay, lambda: memory.replay(rollback=True), lambda: rebuild(memory)):
        upkeep()
        memory.drain(60)
        assert memory.trash() == trashed and "Zorbek" not in str(everything(memory))
    assert llm.chats and "Zorbek" not in str([*map(text_of, llm.chats), llm.embeds])
    memory.restore(secret)
    memory.drain(60)
    assert sorted(contents(memory.list())) == sorted([*before, "I need a new therapist."])


def test_a_message_that_is_trashed_before_its_extraction_is_extracted_only_once_restored(
    memory, llm, agent_forgets
):
    llm.knows("I keep bees", "The user keeps bees.")
    (turn,) = memory.add_turn("I keep bees.", "", "s1")
    agent_forgets(turn)
    assert memory.drain(60)["facts"] == 0 and llm.chats == []
    memory.restore(turn)
    assert memory.drain(60)["facts"] == 1


def test_the_trash_outlasts_a_backup(memory, secret, agent_forgets, cli, tmp_path):
    before = everything(memory)
    agent_forgets(secret)
    cli("backup", path := tmp_path / "backup.zip")
    run(other := tmp_path / "other", "restore", path)
    with Memflow(other) as restored:
        assert restored.trash() == memory.trash() and "Zorbek" not in str(everything(restored))
        restored.restore(all=True)
        assert everything(restored) == before


def test_after_seven_days_it_is_in_no_file(in_the_worker, memory, home, agent_forgets, tmp_path):
    (days := tmp_path / "days").write_text("0")
    in_the_worker(CLOCK.format(str(days)))
    id = memory.remember(FACT)["id"]
    memory.add_turn("Ring Zorbek on 0117 496 0321. Buy milk.")
    memory.drain(60)
    agent_forgets(id)
    for passed, is_there in (("6.9", True), ("7.1", False)):
        (draft := tmp_path / "draft").write_text(passed)
        draft.replace(days)
        memory.drain(60)
        assert bool(memory.trash()) == bool(holders(home, "Zorbek")) == is_there
    assert contents(memory.list()) == ["[forgotten] Buy milk."]
    with pytest.raises(NotFound):
        memory.restore(id)


def test_an_agent_that_wipes_memory_can_be_undone_and_says_how(memory, start, cli):
    for n in range(8):
        memory.remember(f"The user owns bicycle {n}.")
    before, provider = everything(memory), start()
    ids = [
        row["id"] for row in tool(provider, "forget", action="preview", query="the user owns")["candidates"]
    ]
    told = tool(provider, "forget", action="delete", ids=ids)["tell_user"]
    assert memory.list("fact") == [] and f"trash restore {' '.join(ids)}" in told and "7 days" in told
    memory.drain(60)
    cli("trash", "restore", *ids)
    assert everything(memory) == before


@pytest.mark.parametrize("how", ["by id", "by an identifier", "its session", "the user", "emptied"])
def test_a_persons_forget_reaches_into_the_trash(memory, home, agent_forgets, how):
    (turn,) = memory.add_turn("Ring Zorbek on 0117 496 0321.", "", "s1")
    agent_forgets(turn)
    memory.drain(60)
    {
        "by id": lambda: memory.forget(turn),
        "by an identifier": lambda: memory.forget(memory.remember(FACT)["id"]),
        "its session": lambda: memory.forget_session("s1"),
        "the user": memory.forget_user,
        "emptied": memory.empty_trash,
    }[how]()
    assert memory.trash() == memory.list() == []
    assert memory.drain(60)["trash"] == 0 and not holders(home, "Zorbek")


def test_emptying_the_trash_spares_a_fact_that_was_said_again(memory, agent_forgets):
    agent_forgets(memory.remember("The user keeps bees.")["id"])
    memory.remember("The user keeps bees.")
    memory.empty_trash()
    assert contents(memory.list()) == ["The user keeps bees."]
    memory.drain(60)
    assert contents(memory.list()) == ["The user keeps bees."]


def test_a_restored_fact_that_was_said_again_is_current_once(memory, agent_forgets):
    agent_forgets(id := memory.remember("The user keeps bees.")["id"])
    memory.remember("The user keeps bees.")
    memory.restore(id)
    memory.drain(60)
    assert contents(memory.list()) == ["The user keeps bees."]


def test_one_users_trash_is_closed_to_another(memory, home, no_worker, agent_forgets):
    agent_forgets(id := memory.remember(FACT)["id"])
    with Memflow(home, "bob") as bob:
        assert bob.trash() == bob.restore(all=True) == bob.empty_trash() == []
        for reach in (bob.restore, bob.forget):
            with pytest.raises(NotFound):
                reach(id)
    assert [row["content"] for row in memory.trash()] == [FACT]
