import time

from memflow.records.rows import Memory
from memflow.records.times import DAY
from tests.support.tools import contents, holders


def test_sleep_condenses_aged_sessions_without_an_llm(memory, cli):
    said = memory.add_turn("We planned the Lisbon trip. The ferry is booked.", "Good.", "s1", at="2024-05-01")
    memory.add_turn("This chat is still going on.", "", "s2")
    for _ in range(2):
        cli("sleep")
        memory.drain(60)
    (episode,) = memory.list("episode")
    assert "2024-05-01" in episode.content and "Lisbon" in episode.content
    assert episode.provenance_turn_ids == said
    assert memory.recall("ferry", kind="turn")[0].id == said[0]


def test_retention_erases_turns_and_keeps_their_facts_and_episode(memory, home, llm, configure):
    configure(retention_days=30)
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees. The weather is zq-foggy.", "", "s1", at="2024-05-01")
    memory.add_turn("A recent turn", "", "s2", at=time.time() - 2 * DAY)
    memory.sleep()
    memory.drain(60)
    assert contents(memory.list("turn")) == ["A recent turn"] and not holders(home, "zq-foggy")
    memory.replay()
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user keeps bees."]
    assert "On 2024-05-01: A scripted summary." in contents(memory.list("episode"))


def test_importance_halves_with_each_half_life_unless_pinned():
    fact = Memory(1, "f1", "fact", 1, "", 0.0, 1, "text", "hash", base=0.8)
    assert round(fact.weight(20 * DAY, 10), 6) == 0.2
    assert fact._replace(pinned=1).weight(20 * DAY, 10) == 1


def test_the_profile_is_current_traceable_private_and_fixed_for_a_session(start, memory, cli):
    old = memory.remember("Prefers pip", "preference")["id"]
    new = memory.remember("Prefers uv", replaces=old)["id"]
    memory.remember("The build broke on Monday", "event")
    assert cli("profile").stdout.strip() == f"- Prefers uv [{new}]"
    provider = start()
    block = provider.system_prompt_block()
    memory.remember("Prefers short answers", "preference")
    assert "Prefers uv" in block and provider.system_prompt_block() == block
    assert "short answers" in start("s2").system_prompt_block()
    memory.link("telegram:1", "owner")
    group = start("g", platform="telegram", user_id=1, chat_type="group", chat_id="-9")
    assert "Prefers" not in group.system_prompt_block()
    memory.forget(new)
    assert "Prefers uv" not in provider.system_prompt_block()
