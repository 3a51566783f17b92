"""What release 0.2.0 wrote opens whole, and what it had forgotten stays forgotten."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.migration import test_format1
from tests.support.server import text_of
from tests.support.tools import contents, holders, rebuild

FIXTURES = Path(__file__).with_name("format2")
EXPECTED, SURFACE = (
    json.loads((FIXTURES / f"{name}.json").read_text("utf-8")) for name in ("expected", "surface")
)
FORGOTTEN = "zq100"  # starts a word in each thing that was forgotten


def readings(home):
    return test_format1.readings(home, SURFACE["row"])


def unpack(name, home):
    with zipfile.ZipFile(FIXTURES / f"{name}.zip") as archive:
        archive.extractall(home)


@pytest.mark.parametrize("source", ["home", "backup", "export"])
def test_format_2_opens_whole_and_keeps_its_forgets_through_a_rebuild_and_a_replay(
    source, home, memory, cli, configure, server
):
    if source == "home":
        unpack("home", home)
    elif source == "backup":
        cli("restore", FIXTURES / "backup.zip")
    else:
        cli("import", FIXTURES / "export.jsonl")
    assert readings(home) == EXPECTED["readings"]
    configure(worker_autostart=True, **server.llm)
    assert memory.drain(60)["state"] == "ok"
    assert readings(home) == EXPECTED["readings"] and not holders(home, FORGOTTEN)
    rebuild(memory)
    assert readings(home) == EXPECTED["readings"] and not memory.trash()

    server.knows("I keep bees", "The user keeps bees.")
    memory.replay()
    memory.drain(60)
    facts = contents(memory.list("fact", history=True))
    assert "The user keeps bees." in facts and FORGOTTEN not in str(facts)
    assert not any(FORGOTTEN in text_of(chat) for chat in server.chats)


def test_a_restore_keeps_the_forgets_of_format_2(home, memory, cli, configure, tmp_path):
    """The backup is of the log before its last forget, which is of a whole user and lists no ids."""
    unpack("home", home)
    with closing(sqlite3.connect(home / "outbox.db", isolation_level=None)) as db:
        (last,) = db.execute("SELECT max(seq) FROM events WHERE kind = 'forget'").fetchone()
        db.execute("DELETE FROM events WHERE seq >= ?", (last,))
    cli("backup", tmp_path / "before.zip")
    for path in home.glob("*.db*"):
        path.unlink()
    unpack("home", home)
    assert cli("restore", tmp_path / "before.zip", "--force", "--json")["forgets_kept"] == 1
    configure(worker_autostart=True)
    memory.drain(60)
    assert not holders(home, FORGOTTEN)
