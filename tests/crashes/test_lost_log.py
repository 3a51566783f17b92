"""outbox.db is lost, and memory.db is the only copy."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.tools import contents


def spoil_table(name):
    def spoil(path):
        with closing(sqlite3.connect(path)) as db:
            (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,)).fetchone()
        with open(path, "r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)

    return spoil


DAMAGE = {
    "deleted": os.remove,
    "emptied": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "its events overwritten": spoil_table("events"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.slow
def test_what_memory_db_holds_outlives_the_log(memory, home, llm, cli, start, tmp_path, damage):
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees.", "Noted.", "s1")
    memory.remember("The shed is green", pinned=True)
    memory.add_turn("Somebody changed that gate code again.", "", "s0")
    memory.forget(memory.remember("The gate code is zq5520")["id"], mentions=True)
    memory.drain(60)
    assert memory.trash()
    held = contents(memory.list())
    memory.stop()
    memory.close()
    DAMAGE[damage](home / "outbox.db")
    before = (home / "memory.db").read_bytes()

    start("s2").sync_turn("Said meanwhile", "")
    for command in (["recall", "shed"], ["remember", "x"], ["drain"], ["backup", tmp_path / "b.zip"]):
        assert "`memflow export FILE`" in cli(*command, code=1).stderr, command
    saved = cli("export", file := tmp_path / "saved.jsonl", "--json")
    assert saved["facts"] == 2 and "log is lost" in saved["notes"][0]
    assert "gate" not in file.read_text() and (home / "memory.db").read_bytes() == before

    for path in (*home.glob("outbox.db*"), *home.glob("memory.db*")):
        path.rename(tmp_path / path.name)
    cli("import", file)
    assert memory.drain(60)["state"] == "ok"
    assert sorted(contents(memory.list())) == sorted([*held, "Said meanwhile"])
