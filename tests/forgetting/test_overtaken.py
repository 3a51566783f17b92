"""The worker goes on while a forget is being planned."""

from memflow.client import forget
from tests.support.tools import holders


def test_a_fact_that_is_extracted_while_its_turn_is_being_forgotten_goes_with_it(
    memory, home, llm, configure, cli, monkeypatch
):
    configure(worker_autostart=False)
    llm.knows("I keep zq4172 bees", "The user keeps zq4172 bees.")
    memory.add_turn("I keep zq4172 bees.", "", "s1")
    (turn,) = memory.list()
    ask_the_judge = forget.ask_the_judge

    def extract_meanwhile(*arguments):
        monkeypatch.setattr(forget, "ask_the_judge", ask_the_judge)
        configure(worker_autostart=True)
        assert cli("drain", "--json")["facts"] == 1
        return False

    monkeypatch.setattr(forget, "ask_the_judge", extract_meanwhile)
    assert len(memory.forget(turn.id)["deleted"]) == 2 and not memory.list()
    memory.drain(60)
    assert not memory.trash() and not holders(home, "zq4172")
