"""A fact replaces what its machine had seen, whatever the two clocks say."""

import time
from unittest.mock import patch


def test_a_fact_said_after_the_pull_replaces_one_from_a_fast_clock(site, server):
    server.knows("live in Riga", "The user lives in Riga.")
    server.knows("moved to Tartu", "The user lives in Tartu.", replaces=["Riga"])
    fast, right = site.machine("fast").join(), site.machine("right").join()
    clock = time.time
    with patch("time.time", lambda: clock() + 3600):
        fast.memory.add_turn("I live in Riga", "Noted.", "one")
    site.agree()
    right.memory.add_turn("I moved to Tartu", "Noted.", "two")
    site.agree()
    assert [[row.content for row in machine.memory.list("fact")] for machine in (fast, right)] == [
        ["The user lives in Tartu."]
    ] * 2
