"""A home on a file system that a container's host or a network shares."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from memflow import Memflow
from memflow.errors import OutOfTime
from memflow.home import config, mounts
from memflow.home.files import read_hint
from memflow.home.paths import Home
from memflow.records.scope import Scope
from memflow.store.reader import Reader
from tests.support.tools import contents, holders, until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Linux's table of mounts, and Unix sockets")


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Adds a line to the table of mounts that this process reads. The worker learns of it from the home."""
    table = tmp_path / "mountinfo"
    table.write_text("20 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n")
    monkeypatch.setattr(mounts, "_TABLE", table)

    def mount(place, kind):
        escaped = str(place).replace(" ", "\\040")
        table.write_text(f"{table.read_text()}31 20 0:40 / {escaped} rw - {kind} share rw\n")

    return mount


def has_wal(home):
    side_files = [*home.glob("*-wal"), *home.glob("*-shm")]
    headers = [(home / name).read_bytes()[18] for name in ("outbox.db", "memory.db")]
    return 2 in headers or bool(side_files)


def test_the_innermost_mount_decides(mount, tmp_path):
    mount(tmp_path / "my data", "virtiofs")
    mount(tmp_path / "my data" / "volume", "ext4")
    mount(tmp_path / "nas", "ext4")
    mount(tmp_path / "nas", "fuse.sshfs")
    folders = ("my data/memflow", "my data/volume/memflow", "my database", "nas")
    assert [mounts.shared_kind(tmp_path / name) for name in folders] == ["virtiofs", None, None, "fuse.sshfs"]


def test_a_new_home_works_with_no_wal(mount, home, memory, llm, start):
    mount(home.parent, "9p")
    llm.knows("I keep bees", "The user keeps bees.")
    start().sync_turn("I keep bees.", "Noted.")
    memory.forget(memory.remember("The gate code is zq5520")["id"])
    assert memory.drain(60)["state"] == "ok"
    assert "The user keeps bees." in contents(memory.recall("bees"))
    assert not has_wal(home) and not holders(home, "zq5520")


def test_a_home_that_is_moved_there_keeps_what_its_wal_held(mount, home, memory, configure, tmp_path):
    memory.drain(60)
    memory.stop()
    configure(worker_autostart=False)
    memory.remember("The shed is green")
    shutil.copytree(home, moved := tmp_path / "share" / "memflow", ignore=shutil.ignore_patterns(".cache"))
    config.save(Home(moved), {"worker_autostart": True})
    assert b"shed" not in (moved / "outbox.db").read_bytes()
    mount(moved.parent, "virtiofs")
    with closing(Reader(Home(moved))) as reader, reader.stores():
        assert not has_wal(moved)
    with Memflow(moved) as there:
        there.remember("The shed has a tin roof")
        assert there.drain(60)["state"] == "ok"
        assert len(there.recall("shed")) == 2 and not has_wal(moved)


def test_a_reader_undoes_a_killed_writers_half_commit_and_keeps_its_deadline(mount, home, memory, configure):
    mount(home, "virtiofs")
    memory.remember("The shed is green")
    memory.drain(60)
    memory.stop()
    configure(worker_autostart=False)
    half = """import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM memories; CREATE TABLE a AS SELECT zeroblob(900000)")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", half, home / "memory.db"], check=True)
    assert (home / "memory.db-journal").exists()
    assert contents(memory.recall("shed")) == ["The shed is green"]
    with closing(sqlite3.connect(home / "memory.db")) as writer, closing(Reader(Home(home))) as reader:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(OutOfTime), reader.view(Scope("owner", "", ""), deadline=time.monotonic() + 0.05):
            pytest.fail("it read a locked file")


@pytest.mark.parametrize(
    ("refused", "listens"),
    [
        ("event == 'os.chmod' and str(details[0]).endswith('.sock')", "in the home"),
        ("event == 'socket.bind' and '.cache' in details[1]", "elsewhere"),
        ("event == 'socket.connect' and '.cache' in details[1]", "elsewhere"),
        ("event == 'socket.bind' and isinstance(details[1], str)", "on a port"),
    ],
)
def test_the_worker_serves_wherever_a_socket_is_refused(tmp_path_factory, refused, listens):
    home = Home(tmp_path_factory.mktemp("h"))
    program = f"""import runpy, sys
def refuse(event, details):
    if {refused}:
        raise OSError(95, "Operation not supported")
sys.addaudithook(refuse)
runpy.run_module("memflow", run_name="__main__")"""
    command = [sys.executable, "-c", program, "--home", home.path, "worker"]
    env = os.environ | {"MEMFLOW_EMBEDDING_PROVIDER": "none"}
    with subprocess.Popen(command, env=env) as worker, Memflow(home.path) as memory:
        try:
            socket = until(lambda: read_hint(home.endpoint)).get("socket")
            place = "on a port" if not socket else "in the home" if ".cache" in socket else "elsewhere"
            assert (place, memory.status()["worker_pid"]) == (listens, worker.pid)
        finally:
            worker.terminate()
