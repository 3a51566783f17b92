"""What release 0.1.0 wrote opens whole."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from memflow import Memflow
from tests.crashes.test_kills import drain_through_every_boundary
from tests.migration.released import reading
from tests.support.server import text_of
from tests.support.tools import contents, holders, rebuild, tool

FIXTURES = Path(__file__).with_name("format1")
EXPECTED, SURFACE = (
    json.loads((FIXTURES / f"{one}.json").read_text("utf-8")) for one in ("expected", "surface")
)


def readings(home, fields=SURFACE["row"]):
    """With the fields that a release had."""

    def released(row):
        return {key: value for key, value in row.to_dict().items() if key in fields}

    found = {}
    for scope in EXPECTED["readings"]:
        with Memflow(home, *scope.split()) as memory:
            found[scope] = {row.id: reading(memory, row.id) for row in memory.list(limit=999, history=True)}
    return json.loads(json.dumps(found, default=released))


@pytest.fixture
def released(home, configure):
    with zipfile.ZipFile(FIXTURES / "home.zip") as archive:
        archive.extractall(home)
    configure(worker_autostart=True)


@pytest.fixture
def restored(cli, configure):
    cli("restore", FIXTURES / "backup.zip")


@pytest.mark.parametrize("source", ["released", "restored"])
def test_a_home_and_a_backup_of_format_1_open_whole_and_can_be_rebuilt(request, source, home, memory, start):
    request.getfixturevalue(source)
    assert readings(home) == EXPECTED["readings"]
    llm = request.getfixturevalue("llm")
    assert memory.drain(60)["state"] == "ok"
    sent = "\n".join(text_of(chat) for chat in llm.chats)
    assert "I play the oboe" in sent and "I switched to pixi" not in sent  # only what was pending
    llm.chats.clear()
    for _ in range(2):
        assert readings(home) == EXPECTED["readings"]
        assert memory.status()["links"] == {"telegram:1": "owner"}
        report = memory.replay_report()
        assert [len(report[part]) for part in ("added", "changed", "dropped")] == [1, 1, 1]
        assert not any(holders(home, secret) for secret in ("zq4172", "zq5520", "zq10"))
        rebuild(memory)
    assert not llm.chats
    assert "blue bowls" in tool(start("chat"), "scratchpad", action="read")["content"]
    memory.replay(rollback=True)
    memory.drain(60)
    facts = {row.id for row in memory.list("fact", limit=99, history=True)}
    before = EXPECTED["before_replay"]["owner hermes"]
    assert {id for id, one in before.items() if one["memory"]["kind"] == "fact"} < facts
    assert "The user is a beekeeper." not in contents(memory.list("fact"))


def test_a_fact_of_format_1_leaves_no_trace_when_it_is_forgotten(released, home, memory):
    memory.drain(60)
    for word in ("green tea", "kiln"):
        memory.forget(memory.recall(word, kind="fact")[0].id)
    before = memory.drain(60) and readings(home)
    assert not holders(home, "Likes tea") and not holders(home, "kiln")
    rebuild(memory)
    assert readings(home) == before


@pytest.mark.slow
def test_the_migration_survives_a_kill_at_every_commit_boundary(released, home, memory, configure, tmp_path):
    configure(worker_autostart=False)
    (record := tmp_path / "boundaries").touch()
    drain_through_every_boundary(memory, home, record)
    assert "after memflow.legacy.migration.migrate" in record.read_text()
    configure(worker_autostart=True)
    rebuild(memory)
    assert readings(home) == EXPECTED["readings"]


def test_turns_that_the_old_provider_appends_or_spools_meanwhile_are_kept(released, home, memory):
    def turn(text):
        return {"messages": [{"id": f"t{len(text):014}", "role": "user", "text": text, "digest": "0"}]}

    with closing(sqlite3.connect(home / "outbox.db", isolation_level=None)) as old:
        old.execute("SELECT 1 FROM events").fetchall()
        memory.drain(60)
        query = "INSERT INTO events VALUES (NULL, 1, 'turn', 'owner', 'hermes', '', 's', 1e9, 1e9, NULL, ?)"
        old.execute(query, (json.dumps(turn("Appended")),))
    event = ["turn", ["owner", "hermes", ""], turn("Spooled"), "s", 1e9, "spool:1", 0, 0.0]
    (home / "spool").mkdir()
    (home / "spool" / "1.json").write_text(json.dumps({"version": 1, "event": event}))
    memory.drain(60)
    assert {"Appended", "Spooled"} < set(contents(memory.list("turn", limit=99)))


def test_an_export_of_format_1_opens_whole(home, memory, cli, llm):
    cli("import", FIXTURES / "export.jsonl")
    memory.drain(60)
    assert readings(home) == EXPECTED["readings"]
    assert not any("I switched to pixi" in text_of(chat) for chat in llm.chats)


def test_an_event_of_an_unknown_kind_stops_ingest_with_the_advice_to_upgrade(home, memory, cli):
    memory.remember("Before")
    with closing(sqlite3.connect(home / "outbox.db", isolation_level=None)) as db:
        columns = "version, kind, user, workspace, chat, session, at, logged, body"
        db.execute(
            f"""INSERT INTO events ({columns}) VALUES (2, 'dream', 'o', 'w', '', '', 1, 1, '{{"a": 1}}')"""
        )
    assert "Upgrade memflow" in cli("drain", "--timeout", 3, code=1).stderr
