"""What holds for an import from any source."""

import json
import sqlite3
from contextlib import closing

import pytest

from memflow import Memflow
from memflow.errors import StoreError
from memflow.store.outbox.write import Outbox
from tests.support.server import completion, text_of
from tests.support.tools import contents, holders
from tests.transfer.conftest import bring
from tests.transfer.test_transcripts import LINES, jsonl


def test_the_command_estimates_imports_and_refuses(llm, cli, home, memory, save):
    llm.knows("My café is in Tartu", "The user has a café in Tartu.")
    dry = cli("import", save(jsonl()), "--dry-run", "--json")
    assert (dry["new"], dry["imported"], dry["estimate"]["calls"]) == (2, 0, 2)
    assert not (home / "outbox.db").exists()
    assert "line 3" in cli("import", save(jsonl() + "{"), code=2).stderr

    cli("import", save(jsonl([LINES[0] | {"session_id": "free"}])), "--no-extract")
    assert (memory.drain(60)["turns"], llm.chats) == (1, [])
    assert "2 were imported" in cli("import", save(jsonl())).stdout
    memory.drain(60)
    assert [row.created_at for row in memory.list("fact")] == ["2024-03-14T09:30:00+00:00"]


def test_the_estimate_counts_the_calls_that_are_made(llm, home, memory, save, write):
    notes = write("MEMORY.md", "".join(f"- Shelf {n} holds glaze {n}.\n" for n in range(45)))
    llm.episodes = {"": {"summary": "A chat."}}
    topics = json.dumps({"facts": [{"label": f"F{n}", "topic": "Glazes"} for n in range(1, 21)]})
    llm.on_chat = lambda request: completion(topics) if "easy to find" in text_of(request) else None
    estimates = [bring(home, path)["estimate"] for path in (notes, save(jsonl()))]
    memory.drain(60)
    memory.sleep()
    memory.drain(60)
    assert [estimate["calls"] for estimate in estimates] == [4, 2]
    assert len(llm.chats) == 6


def test_scopes_and_repeats_are_kept_and_secrets_are_not(no_worker, home, memory, save):
    yes = LINES[0] | {"content": "yes"}
    bobs = LINES[0] | {"user": "bob", "workspace": "w", "ref": "D1", "content": "password=hunter2hunter2"}
    bring(home, save(jsonl([yes, yes, bobs])))
    assert contents(memory.list()) == ["yes", "yes"]
    with Memflow(home, "bob", "w") as bob:
        assert [(row.content, row.ref) for row in bob.list()] == [("password=[REDACTED]", "D1")]
    assert not holders(home, "hunter2")


def test_what_was_forgotten_does_not_come_back(home, memory, save):
    bring(home, path := save(jsonl()))
    memory.forget(memory.recall("Tartu")[0].id)
    assert bring(home, path)["imported"] == 0
    memory.drain(60)
    assert bring(home, path)["imported"] == 0
    assert not holders(home, "Tartu")


def test_an_import_that_runs_out_of_room_says_so_and_resumes(no_worker, home, memory, save, monkeypatch):
    path = save(jsonl(LINES[0] | {"content": f"Message {n} {'x ' * 200}"} for n in range(1200)))
    opened = Outbox._open

    def small(outbox):
        (db := opened(outbox)).execute("PRAGMA max_page_count = 140")
        return db

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="500 of 1,200 records are in"):
        patch.setattr(Outbox, "_open", small)
        bring(home, path)
    assert bring(home, path)["imported"] == 700
    with closing(sqlite3.connect(home / "outbox.db")) as db:
        assert db.execute("SELECT count(*), count(DISTINCT body) FROM events").fetchone() == (1200, 1200)
