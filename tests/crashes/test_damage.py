import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from memflow import Memflow, StoreError
from tests.support.tools import contents, holders, lance_table, until

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX limits, modes or signals")


@pytest.fixture
def filled(memory, llm):
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees.", "Noted.", "s1")
    memory.remember("The shed is green", pinned=True)
    memory.forget(memory.remember("The gate code is zq5520")["id"])
    memory.drain(60)
    return memory.list()


@pytest.mark.parametrize("damage", ["deleted", "deleted while running", "overwritten"])
def test_memory_db_is_rebuilt(memory, home, filled, damage):
    if damage != "deleted while running":
        memory.stop()
    memory.close()
    if damage == "overwritten":
        (home / "memory.db-wal").unlink(missing_ok=True)
        (home / "memory.db").write_bytes(b"not a database" * 1000)
        assert "memory.db is damaged" in memory.status()["problems"][0]
    else:
        (home / "memory.db").unlink()
    assert "The shed is green" in contents(memory.recall("shed"))
    assert memory.drain(60)["state"] == "ok"
    assert memory.list() == filled and not holders(home, "zq5520")


def test_damage_deep_in_memory_db_is_named_by_doctor_and_healed(memory, home, filled, cli):
    memory.stop()
    memory.close()
    with closing(sqlite3.connect(home / "memory.db")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'memories'").fetchone()
    with open(home / "memory.db", "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert any("memory.db is damaged" in problem for problem in cli("doctor", "--json", code=1)["problems"])
    assert memory.drain(60)["state"] == "ok"
    assert memory.list() == filled


def test_the_vector_table_is_rebuilt_with_no_llm_call(memory, home, embedder, filled):
    def empty_newest_manifest():
        memory.stop()
        max((home / "memories.lance" / "_versions").glob("*.manifest"), key=os.path.getmtime).write_bytes(b"")

    calls = len(embedder.chats)
    for damage in (lambda: shutil.rmtree(home / "memories.lance"), empty_newest_manifest, memory.reindex):
        damage()
        assert "The shed is green" in contents(memory.recall("shed"))
        assert memory.drain(60)["state"] == "ok"
        assert lance_table(home).count_rows() == len(filled)
        assert memory.recall("shed green", mode="vector")[0].content == "The shed is green"
    assert len(embedder.chats) == calls


def test_a_damaged_outbox_is_named_and_left_as_it_is(memory, home, filled, cli, start):
    memory.stop()
    memory.close()
    (home / "outbox.db-wal").unlink(missing_ok=True)
    (home / "outbox.db").write_bytes(junk := b"not a database" * 1000)
    before = (home / "memory.db").read_bytes()
    assert "outbox.db is damaged" in cli("remember", "x", code=1).stderr
    assert "outbox.db is damaged" in cli("drain", code=1).stderr
    assert "outbox.db is damaged" in cli("status", "--json", code=1)["problems"][0]
    warnings = []
    start(warning_callback=warnings.append).sync_turn("Kept all the same", "")
    assert "outbox.db is damaged" in warnings[0] and holders(home / "spool", "Kept all the same")
    assert ((home / "outbox.db").read_bytes(), (home / "memory.db").read_bytes()) == (junk, before)


@pytest.mark.parametrize("name", ["outbox.db", "memory.db"])
def test_a_store_of_a_later_release_is_refused(memory, home, filled, cli, name):
    memory.stop()
    with closing(sqlite3.connect(home / name)) as db:
        db.execute("PRAGMA user_version = 99")
    for command in (["list"], ["remember", "x"], ["drain"]):
        assert "Upgrade memflow" in cli(*command, code=1).stderr
    with closing(sqlite3.connect(home / name)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (99,)


def test_a_vector_table_of_a_later_release_is_refused(home):
    import lancedb
    import pyarrow as pa

    from memflow.store.vectors.lance import Table

    schema = pa.schema([("vector", pa.list_(pa.float32(), 2))], metadata={"memflow_version": "99"})
    lancedb.connect(home).create_table("memories", schema=schema)
    with pytest.raises(StoreError, match="Upgrade memflow"):
        Table.open(home / "memories.lance")


@posix
def test_a_full_disk_is_a_clear_error_and_harms_nothing(memory, home, filled, cli):
    import resource

    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    memory.stop()
    assert (
        "disk is full" in cli("remember", "word " * 6_000 + "\u4e00" * 1_900, code=1, preexec_fn=full).stderr
    )
    assert memory.drain(60)["state"] == "ok"
    assert memory.list() == filled


@posix
def test_a_read_only_home_still_recalls_and_refuses_writes_clearly(memory, home, filled, cli):
    def as_anyone():
        import ctypes

        for capability in (1, 2, 3) if os.geteuid() == 0 else ():  # those that let root ignore file modes
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)

    memory.stop()
    memory.close()
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        assert "The shed is green" in cli("recall", "shed", preexec_fn=as_anyone).stdout
        assert "permissions" in cli("remember", "The barn is red", code=1, preexec_fn=as_anyone).stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert memory.list() == filled


@posix
def test_a_lancedb_that_dies_on_import_leaves_capture_and_keywords(
    home, embedder, cli, tmp_path, monkeypatch
):
    (tmp_path / "old_cpu").mkdir()
    (tmp_path / "old_cpu" / "lancedb.py").write_text(
        "import os, signal\nos.kill(os.getpid(), signal.SIGILL)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "old_cpu"))
    with Memflow(home) as memory:
        memory.add_turn("The shed is green")
        status = memory.drain(60)
        assert status["turns"] == 1 and "lancedb-compat" in status["problems"][0]
        assert contents(memory.recall("shed")) == ["The shed is green"]
        assert "lancedb-compat" in cli("doctor", "--json", code=1)["problems"][0]
        assert memory.drain(60)["worker_pid"] == status["worker_pid"]


def test_a_failed_clean_up_shows_in_status(memory, home, filled):
    with closing(sqlite3.connect(home / "memory.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM memories").fetchall()
        memory.forget(filled[0].id)
        assert "WAL" in until(lambda: memory.status()["problems"])[0]
    assert memory.drain(60)["state"] == "ok"


def test_no_write_is_lost_after_the_host_has_read_the_files_itself(memory, home, cli):
    memory.add_turn("before")
    memory.drain(60)
    assert memory.list() and holders(home, "before")  # closing a file drops this process's locks on it
    memory.stop()
    cli("remember", "between")
    memory.add_turn("after")
    cli("drain")
    assert [row["content"] for row in cli("list", "--json")["results"]] == ["after", "between", "before"]
    assert contents(memory.list()) == ["after", "between", "before"]
