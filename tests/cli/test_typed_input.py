"""The command takes what people type, and answers within a screen."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from memflow import Memflow
from memflow.records.bodies import Remember
from memflow.records.events import Event


def test_the_start_of_an_id_is_enough_if_no_other_of_the_users_has_it(cli, memory, home):
    def store(client, id, text):
        client._handle.append([Event(client._scope, Remember(id, text), "", time.time())])

    store(memory, "fabc10000000000", "The shed is green")
    with Memflow(home, "telegram:7") as guest:
        store(guest, "fabc19999999999", "Takes oat milk")
    memory.add_turn("Is a blue gate lucky?")
    memory.drain()
    store(memory, "fabc20000000000", "The user's gate is blue")
    assert cli("pin", "FABC1", "--json")["id"] == "fabc10000000000"
    refusal = cli("forget", "--id", "fabc", "--yes", code=2).stderr
    assert "The shed is green" in refusal and "gate is blue" in refusal and "oat" not in refusal
    assert cli("forget", "--id", "fabc2", "--yes", "--json")["deleted"] == ["fabc20000000000"]
    assert cli("forget", "--id", "fabc2", "--mentions", "--yes", "--json")["trashed"]
    assert "4 characters" in cli("pin", "f", code=2).stderr
    assert [row.id for row in memory.list()] == ["fabc10000000000"]


def on_a_terminal(home, *arguments):
    """The lines that the command prints on one of 80 columns and 24 lines."""
    ours, theirs = os.openpty()
    env = os.environ | {
        "COLUMNS": "80",
        "LINES": "24",
        "TERM": "xterm",
        "NO_COLOR": "1",
        "TTY_COMPATIBLE": "0",
    }
    command = [sys.executable, "-m", "memflow", "--home", home, *arguments]
    with subprocess.Popen(command, stdout=theirs, env=env), open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode().splitlines()


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_output_fits_a_screen_and_a_plain_list_leads_with_facts(cli, memory, home):
    fact = memory.remember("The user's sister is Anu.", at="2024-03-01")["id"]
    for n in range(30):
        memory.add_turn(f"{'Here is some more news. ' * 12}Anu rang about thing {n}.", "Understood.", f"s{n}")
    memory.drain()
    for command in (
        ["list"],
        ["recall", "Anu"],
        ["forget", "Anu"],
        ["forget", "--id", fact],
        ["forget", "--all"],
    ):
        lines = on_a_terminal(home, *command)
        assert 3 < sum(-(-len(line) // 80) or 1 for line in lines) <= 23, "\n".join(lines)
        if command[-1] == "Anu":
            assert sum("Anu" in line for line in lines) >= 10
    listed = cli("list").stdout
    assert fact in listed.splitlines()[1] and "Understood" not in listed
    assert "Understood" in cli("list", "--kind", "any").stdout
    rows = cli("list", "--json")["results"]
    assert len(rows) == 50 and rows[0]["content"] == "Understood."


def test_outside_a_repository_the_workspaces_are_named(cli, configure, tmp_path):
    configure(workspace_from="git")
    (project := tmp_path / "project").joinpath(".git").mkdir(parents=True)
    stored = cli("remember", "The shed is green", cwd=project).stdout
    assert str(project) in stored
    for command, code in ((["list"], 0), (["recall", "shed"], 0), (["read", stored.split()[2]], 2)):
        remark = cli(*command, code=code, cwd=tmp_path).stderr
        assert "outside a git repository" in remark and str(project) in remark and "--workspace" in remark
    assert cli("list", cwd=project).stderr == ""
