"""A home with no config.json: the shipped embedder, and the shipped deadline for prefetch.

A busy machine may miss that deadline, so the test asks until one answer is in time. Nothing is timed.
"""

from itertools import count

import pytest

from tests.support.tools import tool, until


@pytest.fixture
def home(tmp_path):
    return tmp_path / "profile" / "memflow"


def test_a_later_chat_recalls_by_meaning_within_the_deadline(start, memory, home):
    provider = start()
    provider.on_turn_start(1, "My dog Biscuit can't eat chicken.")
    provider.sync_turn("My dog Biscuit can't eat chicken.", "Noted.")
    provider.sync_turn("The train leaves at noon.", "Have a good trip.", session_id="trip")
    assert memory.drain(300)["state"] == "ok"

    later = start("s2")
    assert "chicken" in tool(later, "recall", query="pet food allergy")["results"][0]["content"]

    def prefetched_with_vectors():
        before = memory.status()["prefetch"]
        later.on_session_switch(f"s{next(numbers)}", reset=True)  # a chat is shown nothing twice
        text = later.prefetch("What can't my dog Biscuit eat?")
        after = memory.status()["prefetch"]
        return text if (after["late"], after["keywords"]) == (before["late"], before["keywords"]) else ""

    numbers = count(3)
    text = until(prefetched_with_vectors, 120)
    assert "chicken" in text and "train" not in text
    assert not (home / "config.json").exists()
