"""A date with no zone is one of the user's own days."""

import json

from tests.support.tools import contents


def test_a_date_is_the_users_day_in_the_tool_the_command_and_python(memory, configure, cli, start):
    configure(timezone="America/Los_Angeles", worker_autostart=False)
    memory.add_turn("Tea on Sunday evening", at="2026-03-01T19:00:00-08:00")
    memory.add_turn("Tea on Monday evening", at="2026-03-02T19:00:00-08:00")
    day = {"since": "2026-03-02", "until": "2026-03-02"}
    assert contents(memory.list(**day)) == ["Tea on Monday evening"]
    found = [
        start().handle_tool_call("memflow_recall", {"query": "tea", "kind": "turn", **day}),
        json.dumps(cli("list", "--since", "2026-03-02T18:00", "--until", "2026-03-02", "--json")),
    ]
    assert all("Monday evening" in text and "Sunday evening" not in text for text in found)
