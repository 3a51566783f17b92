"""An operation that is declared with `@command` needs no code in the command line."""

import json
import subprocess
import sys

NEW_OPERATION = '''
from typing import Annotated
from memflow.client.operation import command

@command
def tally(
    self, query: str, *, category: str | None = None, doubled: Annotated[bool, "Twice."] = False
) -> dict[str, int]:
    """Count the matches."""
    return {"matches": len(self.recall(query, category=category)) * (2 if doubled else 1)}

@command
def kinds(self) -> list[dict[str, object]]:
    return [{"kind": "fact", "rows": self.count("fact")}]

from memflow.cli import main
main()
'''


def test_a_declared_operation_is_a_command_with_its_options_help_and_json(memory, home, no_worker):
    def run(*words):
        command = [sys.executable, "-c", NEW_OPERATION, "--home", home, *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    memory.remember("The green shed holds the bikes", "entity")
    memory.remember("Paints the shed green", "preference")
    assert json.loads(run("tally", "green", "shed", "--json")) == {"matches": 2}
    assert run("tally", "shed", "--category", "entity", "--doubled").split() == ["matches", "2"]
    assert run("kinds").split() == ["kind", "rows", "fact", "2"]
    assert json.loads(run("kinds", "--json")) == {"results": [{"kind": "fact", "rows": 2}]}
    assert (
        "Count the matches." in (shown := run("tally", "--help"))
        and "preference, entity" in shown
        and "Twice." in shown
    )


def test_each_kind_of_result_is_printed_and_has_its_json(memory, cli, no_worker):
    assert "briefing is empty" in cli("briefing").stderr
    id = memory.remember("Sam mends the pipes", entities=["Sam (plumber)"], pinned=True, tags=["a", "b"])[
        "id"
    ]
    assert "Sam mends the pipes" in cli("briefing", "--json")["briefing"]
    assert "a, b" in cli("read", id[:5]).stdout
    assert cli("entities", "Sam").stdout.startswith("Sam (plumber)")
    assert cli("edit", id[:5], "--tag", "", "--json")["memory"]["tags"] == []
    assert cli("compact", "--json") == {"status": "queued"}
