import pytest

from memflow import InputError
from tests.crashes.test_kills import kill_worker
from tests.support.server import error, text_of
from tests.support.tools import contents, until

FIRST = ["The user keeps bees.", "The user owns a kiln.", "The user rows."]
SECOND = ["The user is a beekeeper.", "The user lives by a lake.", "The user rows."]


def facts(memory):
    return sorted(contents(memory.list("fact")))


@pytest.fixture
def extracted(memory, llm):
    """The first generation is in, and the model has since changed its mind."""
    for quote, content in zip(["I keep bees", "I own a kiln", "I row"], FIRST, strict=True):
        llm.knows(quote, content)
    memory.add_turn("I keep bees. I own a kiln.", "", "s1", at="2026-01-01")
    memory.add_turn("I row on our lake.", "", "s2", at="2026-02-01")
    memory.drain(60)
    llm.facts.clear()
    llm.chats.clear()
    for quote, content in zip(["I keep bees", "on our lake", "I row"], SECOND, strict=True):
        llm.knows(quote, content)


def test_a_replay_shows_its_differences_and_rolls_back_with_no_call(memory, llm, extracted, cli):
    before = memory.list("fact")
    cli("config", "set", "extraction_instructions", "Note where people live.")
    changes = cli("replay", "--wait", "--json")
    assert facts(memory) == SECOND and "Note where people live." in text_of(llm.chats[0])
    assert [row["content"] for row in changes["added"]] == ["The user lives by a lake."]
    assert [row["content"] for row in changes["dropped"]] == ["The user owns a kiln."]
    assert [(one["old"]["content"], one["new"]["content"]) for one in changes["changed"]] == [
        (FIRST[0], SECOND[0])
    ]
    assert "beekeeper" in cli("replay", "--diff").stdout
    llm.chats.clear()
    cli("replay", "--rollback")
    memory.drain(60)
    assert memory.list("fact") == before and not llm.chats
    with pytest.raises(InputError, match="no replay"):
        memory.replay(rollback=True)


def test_a_dry_run_estimates_and_changes_nothing(memory, llm, extracted, cli):
    cost = cli("replay", "--dry-run", "--json")
    memory.drain(60)
    assert (cost["messages"], cost["calls"]) == (2, 2) and cost["tokens"] > 500
    assert facts(memory) == FIRST and not llm.chats


@pytest.mark.parametrize("selection", [{"session": "s2"}, {"since": "2026-01-15"}])
def test_a_replay_of_a_session_or_a_period_leaves_the_rest(memory, llm, extracted, selection):
    memory.replay(**selection)
    memory.drain(60)
    assert facts(memory) == sorted([*FIRST, "The user lives by a lake."]) and len(llm.chats) == 1


def test_the_old_generation_serves_until_the_new_is_whole_even_after_a_crash(
    memory, llm, extracted, configure
):
    configure(llm_concurrency=1)
    llm.script.extend([lambda request: None, llm.hang])
    memory.replay()
    until(lambda: len(llm.chats) == 2)
    assert facts(memory) == FIRST and memory.recall("beekeeper") == []
    kill_worker(memory)
    memory.drain(60)
    assert facts(memory) == SECOND and len(llm.chats) == 3


def test_what_the_user_touched_survives_both_directions(memory, extracted):
    ids = {row.content: row.id for row in memory.list("fact")}
    memory.remember("The shed is green")
    memory.edit(ids["The user keeps bees."], "The user keeps 3 hives.")
    memory.edit(ids["The user owns a kiln."], pinned=True)
    memory.forget(ids["The user rows."])
    touched = ["The shed is green", "The user keeps 3 hives.", "The user owns a kiln."]
    memory.replay()
    memory.drain(60)
    assert facts(memory) == sorted([*touched, "The user lives by a lake."])
    memory.replay(rollback=True)
    memory.drain(60)
    assert facts(memory) == touched


def test_a_turn_that_cannot_be_extracted_again_keeps_its_facts(memory, llm, extracted):
    llm.on_chat = lambda request: error(400) if "I own a kiln" in text_of(request) else None
    memory.replay()
    assert memory.drain(60)["dead"] == 1
    assert set(FIRST) < set(facts(memory))
