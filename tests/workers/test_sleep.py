import time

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
