import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import pytest

from memflow import Memflow
from tests.support.tools import contents, holders
from tests.transfer.conftest import bring


def test_the_lancedb_plugins_facts_keep_their_provenance(home, memory, tmp_path):
    import lancedb

    when = datetime(2026, 6, 2, 9, tzinfo=UTC)
    blank = {"kind": "turn", "role": "user", "session_id": "s", "user_id": "", "platform": "cli"}
    blank |= {"agent_workspace": "hermes", "created_at": when, "category": "", "tags": ["x"]}
    blank |= {"provenance_turn_ids": ["none"]}
    fact = {"kind": "fact", "role": "", "category": "entity", "provenance_turn_ids": ["t1", "lost"]}
    rows = [
        {"id": "f1", "content": "The user buys glaze from Northfield.", **fact},
        {"id": "t1", "content": "My glaze comes from Northfield. I fire on Thursdays."},
        {"id": "t2", "content": "Mine is secret.", "user_id": "7", "platform": "slack"},
    ]
    lancedb.connect(tmp_path).create_table("memories", [blank | row for row in rows])
    table = tmp_path / "memories.lance"
    before = sorted(table.rglob("*"))
    result = bring(home, table)
    assert (result["imported"], result["users"]) == (3, ["owner", "slack:7"])
    assert sorted(table.rglob("*")) == before
    memory.drain(60)
    (found,) = memory.list("fact")
    assert (found.category, found.tags, found.created_at) == ("entity", ["x"], when.isoformat())
    assert memory.read(found.id)["provenance"][0].quotes == ["My glaze comes from Northfield."]

    memory.forget(found.id)
    memory.drain(60)
    assert bring(home, table)["imported"] == 0
    assert contents(memory.list()) == ["[forgotten] I fire on Thursdays."]
    assert not holders(home, "Northfield")


def test_mnemosyne_keeps_history_scopes_and_true_times(home, memory, tmp_path):
    columns = "id, content, timestamp, created_at, session_id, importance, metadata_json, valid_until"
    columns += ", superseded_by, summary_of"

    def row(id, content, hour, session="hermes_s1", until=None, successor=None, of=None, metadata="{}"):
        local, utc = f"2026-03-09T{hour + 2}:00:00.25", f"2026-03-09 {hour}:00:00"
        return id, content, local, utc, session, 0.8, metadata, until, successor, of

    tables = {
        "working_memory": [
            row("a", "Standup is at 9.", 10, until="2026-03-09T13:00:00", successor="b"),
            row("b", "Standup is at 10.", 11),
            row("c", "[USER] I keep bees.", 12),
            row("d", "[USER] My pin is private.", 12, "hermes_agent:main:telegram:dm:7"),
        ],
        "memories": [row("b", "Standup is at 10.", 11), row("e", "Prefers tabs.", 13)],
        "episodic_memory": [
            row("f", "Talked about an apiary.", 14, of="c"),
            row("g", "Standup is@10.", 14, of="b", metadata='{"llm_used": false}'),
        ],
    }
    with closing(sqlite3.connect(path := tmp_path / "mnemosyne.db")) as db, db:
        for name, rows in tables.items():
            db.execute(f"CREATE TABLE {name} ({columns})")
            db.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * 10)})", rows)
    assert bring(home, path)["users"] == ["owner", "telegram:7"]
    memory.drain(60)
    episode, tabs, bees, standup = memory.list()
    assert (episode.kind, episode.provenance_turn_ids) == ("episode", [bees.id])
    assert (tabs.content, tabs.importance, bees.role, bees.content) == (
        "Prefers tabs.",
        0.8,
        "user",
        "I keep bees.",
    )
    assert standup.created_at == "2026-03-09T11:00:00+00:00"
    assert contents(memory.read(standup.id)["history"]) == ["Standup is at 9.", "Standup is at 10."]
    assert bring(home, path)["imported"] == 0


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"results": rows, "relations": []}])
def test_mem0_facts_go_to_their_users(no_worker, home, memory, tmp_path, wrap):
    rows = [
        {"id": "1", "memory": "Likes tea", "created_at": "2025-01-02T03:00:00-08:00", "metadata": None},
        {"id": "2", "memory": "Likes golf", "user_id": "al", "metadata": {"category": "hobbies"}},
    ]
    (path := tmp_path / "mem0.json").write_text(json.dumps(wrap(rows), indent=1))
    assert [bring(home, path)["imported"] for _ in range(2)] == [2, 0]
    assert [(row.content, row.created_at) for row in memory.list()] == [
        ("Likes tea", "2025-01-02T11:00:00+00:00")
    ]
    with Memflow(home, "al") as al:
        assert [(row.content, row.tags) for row in al.list()] == [("Likes golf", ["hobbies"])]


def test_a_memory_that_its_store_has_edited_replaces_the_old_wording(no_worker, home, memory, write):
    def brought(text, day):
        record = {"id": "1", "memory": text, "created_at": "2025-01-01", "updated_at": f"2025-01-0{day}"}
        bring(home, write("mem0.json", [record]))
        return [row.content for row in memory.list() if not row.outdated]

    assert brought("Likes tea", 1) == ["Likes tea"]
    assert brought("Likes coffee", 3) == ["Likes coffee"]
    assert brought("Likes tea", 1) == brought("Likes milk", 2) == ["Likes coffee"]
    assert brought("Likes tea", 4) == brought("Likes tea", 4) == ["Likes tea"]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


TEA = {"id": "1", "memory": "Likes tea", "created_at": "2025-01-02T03:00:00Z", "categories": ["food"]}
KEPT = {"id": "1", "content": "Likes tea", "state": "active", "created_at": TEA["created_at"]}
GONE = KEPT | {"id": "2", "content": "Likes golf", "state": "deleted"}
BACKUP = {
    "user": {"id": "u1", "user_id": "al"},
    "categories": [{"id": "c1", "name": "food"}],
    "memories": [KEPT | {"user_id": "u1", "category_ids": ["c1"]}, GONE],
}
OUTPUT = {"status": "success", "command": "list", "scope": {"user_id": "al"}}
MEM0 = {
    "the command's list": (json.dumps(OUTPUT | {"count": 1, "data": [TEA]}), "al", ""),
    "the command's one": (json.dumps(OUTPUT | {"data": TEA}), "al", ""),
    "the command's, sorted": (json.dumps(OUTPUT | {"data": [TEA]}, sort_keys=True), "al", ""),
    "a page": (json.dumps({"results": [TEA], "count": 250, "next": "?page=2"}), "owner", "1 of 250"),
    "a page with no count": (json.dumps({"next": "?page=2", "results": [TEA]}), "owner", "one page"),
    "all pages": ([{"count": 2, "next": page, "results": [TEA]} for page in ("2", None)], "owner", ""),
    "a backup": (zipped({"memories.json": json.dumps(BACKUP), "memories.jsonl.gz": ""}), "al", ""),
    "a backup's lines": (gzip.compress(json.dumps(KEPT | {"categories": ["food"]}).encode()), "owner", ""),
}


@pytest.mark.parametrize(("data", "user", "missing"), MEM0.values(), ids=MEM0)
def test_each_shape_of_mem0_gives_its_facts_and_says_what_is_missing(
    no_worker, home, write, data, user, missing
):
    result = bring(home, path := write("saved", data))
    assert (result["format"], len(result["notes"])) == ("mem0", bool(missing))
    assert missing in "".join(result["notes"])
    with Memflow(home, user) as memory:
        assert [(row.content, row.tags) for row in memory.list()] == [("Likes tea", ["food"])]
    assert bring(home, path)["imported"] == 0
