"""The command takes what people type, and answers within a screen."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from memflow import InputError, Memflow
from memflow.cli.dates import moment
from memflow.records.bodies import Remember
from memflow.records.events import Event

TALLINN = ZoneInfo("Europe/Tallinn")
NOW = datetime(2026, 4, 1, 0, 30, tzinfo=TALLINN).timestamp()  # a Wednesday, three days into summer time


@pytest.mark.parametrize(
    ("typed", "options", "meant"),
    [
        ("yesterday", {}, "03-31 00:00"),
        ("Yesterday", {"end": True}, "03-31 23:59"),
        ("gestern", {}, "03-31 00:00"),
        ("last week", {}, "03-23 00:00"),
        ("last week", {"end": True}, "03-29 23:59"),
        ("two weeks ago", {}, "03-18 00:00"),
        ("in two weeks", {"end": True, "ahead": True}, "04-15 23:59"),
        ("last 3 days", {}, "03-29 00:00"),
        ("friday", {}, "03-27 00:00"),
        ("friday", {"ahead": True}, "04-03 00:00"),
        ("February", {"end": True}, "02-28 23:59"),
        ("5 March", {}, "03-05 00:00"),
        ("13/02/2026", {}, "02-13 00:00"),
        ("2026-3-9", {}, "03-09 00:00"),
        ("2026", {}, "01-01 00:00"),
        ("2 hours ago", {}, "03-31 22:30"),
        ("2d", {}, "03-30 00:30"),
        ("2 days", {"ahead": True}, "04-03 00:30"),
        ("yesterday at 2pm", {}, "03-31 14:00"),
        ("9:15", {}, "04-01 09:15"),
        ("now", {}, "04-01 00:30"),
    ],
)
def test_dates_as_people_type_them(typed, options, meant):
    read = datetime.fromtimestamp(moment("--since", typed, NOW, TALLINN, **options), TALLINN)
    assert f"{read:%Y-%m-%d %H:%M}" == f"2026-{meant}"


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("03/04/2026", "2026-03-04 or 2026-04-03"),
        ("31 February 2026", "must be a time"),
        ("not yesterday", "must be a time"),
        ("yesterday 25:00", "must be a time"),
        ("last week 14:00", "must be a time"),
    ],
)
def test_a_date_in_doubt_is_never_guessed(typed, named):
    with pytest.raises(InputError, match=named):
        moment("--since", typed, NOW, TALLINN)


def test_an_unquoted_query_with_a_typed_date_in_the_users_zone(cli, memory, configure):
    configure(timezone="Pacific/Auckland")
    memory.remember("The old shed was red", at="2024-03-01T20:00:00Z")
    new = cli("remember", "The", "new", "shed", "is", "green", "--expires", "in 3 days", "--json")["id"]
    found = cli("recall", "the", "shed", "--since", "yesterday", "--json")["results"]
    assert [(row["id"], row["content"]) for row in found] == [(new, "The new shed is green")]
    shown = cli("list", "--since", "2 March 2024", "--until", "2 March 2024")
    assert "2024-03-02  fact  The old shed" in shown.stdout and "2024-03-02 00:00 NZDT" in shown.stderr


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
    assert cli("forget", "--id", "fabc2", "--mentions", "--yes", "--json")["deleted"]
    assert "4 characters" in cli("forget", "--id", "f", "--yes", code=2).stderr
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


def test_the_demo_meets_a_need_follows_a_change_and_forgets_exactly(cli):
    shown = cli("demo").stdout
    learned, need, change, forget = shown.split("\n\n")[1:5]
    assert "given by the demo, not extracted" in learned
    assert "peanuts" in need
    assert "now:    The user lives in Tartu." in change and "before: The user lives in Riga." in change
    assert "Take a towel." in forget.partition("kept:")[2] and "now in 0 of" in forget


def test_with_an_llm_the_demo_gives_no_fact(cli, llm):
    llm.knows("I'm allergic to peanuts", "The user is allergic to peanuts.", cues=["ordering dinner"])
    done = cli("demo", "--json")
    assert done.keys() >= {"status", "extraction", "recalls", "forgotten"} and done["forgotten"]
    assert done["given"] == [] and "peanuts" in done["prefetch"]["added"]
