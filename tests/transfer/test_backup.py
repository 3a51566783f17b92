import json
import os
import subprocess
import sys
import threading
import zipfile
from contextlib import closing

import pytest

from memflow import Memflow
from memflow.client.handle import Handle
from memflow.errors import InputError
from memflow.home.paths import Home
from memflow.transfer import backups
from tests.support.tools import contents, holders, run, tool, until
from tests.transfer.conftest import silent


def back_up(home, path):
    with closing(Handle(Home(home))) as handle:
        backups.back_up(handle, path, silent, force=False)
    return path


def test_a_backup_taken_during_writes_restores_with_no_llm_call(llm, cli, configure, memory, tmp_path):
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees.")
    memory.drain(60)
    written, stop = [], threading.Event()

    def write():
        while not stop.wait(0.002):
            written.extend(
                memory.add_messages([{"role": "user", "content": f"n{len(written)}"}], extract=False)
            )

    (writer := threading.Thread(target=write)).start()
    try:
        until(lambda: memory.status()["turns"] > 20)
        acknowledged = len(written)
        cli("backup", path := tmp_path / "backup.zip")
    finally:
        stop.set()
        writer.join()
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600

    run(other := tmp_path / "other", "restore", path)
    with Memflow(other) as restored:
        assert restored.drain(60)["state"] == "ok"
        ids = [row.id for row in restored.list("turn", 10**6)][::-1][1:]
        assert contents(restored.list("fact")) == ["The user keeps bees."]
    assert len(ids) >= acknowledged and ids == written[: len(ids)]
    assert len(llm.chats) == 1


def test_restore_replaces_a_home_only_when_told_and_open_clients_follow(cli, home, memory, tmp_path):
    memory.remember("Before")
    path = back_up(home, tmp_path / "backup.zip")
    memory.remember("After")
    memory.drain(60)
    assert "--force" in cli("restore", path, code=2).stderr
    assert contents(memory.list()) == ["After", "Before"]
    cli("restore", path, "--force")
    memory.remember("Later")
    assert memory.drain(60)["state"] == "ok"
    assert contents(memory.list()) == ["Later", "Before"]


def test_a_backup_holds_nothing_that_was_forgotten(home, configure, memory, tmp_path):
    secret = memory.remember("The locker code is zq4172")["id"]
    memory.remember("Likes tea")
    memory.drain(60)
    configure(worker_autostart=False)
    memory.stop()
    memory.forget(secret)
    with zipfile.ZipFile(back_up(home, tmp_path / "backup.zip")) as zip:
        data = b"".join(map(zip.read, zip.namelist()))
    assert b"Likes tea" in data and b"zq4172" not in data


def rewritten(name, change):
    def damage(path):
        with zipfile.ZipFile(path) as zip:
            members = {one: zip.read(one) for one in zip.namelist()}
        with zipfile.ZipFile(path, "w") as zip:
            for one, data in members.items():
                zip.writestr(one, change(data) if one == name else data)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (rewritten(backups.MANIFEST, lambda _: json.dumps({"version": 9})), "version 9.*Upgrade memflow"),
        (rewritten("outbox.db", lambda data: data[:63] + b"\x63" + data[64:]), "version 99.*Upgrade memflow"),
        (rewritten("outbox.db", lambda data: data[:4096] + b"x" * 8192), "outbox.db is damaged"),
        (rewritten("outbox.db", lambda _: b""), "outbox.db is"),
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), "cut short"),
        (lambda path: path.write_text('{"memflow_export": 1}'), "memflow import"),
    ],
)
def test_a_newer_or_damaged_backup_changes_nothing(no_worker, home, memory, tmp_path, damage, cause):
    memory.remember("Before")
    damage(path := back_up(home, tmp_path / "backup.zip"))
    memory.remember("After")
    with pytest.raises(InputError, match=cause):
        backups.restore(Home(home), path, silent, force=True)
    assert contents(memory.list()) == ["After", "Before"]


def test_the_commands_load_nothing_heavy_until_they_run():
    code = "import sys, memflow.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"memflow.transfer", "pydantic", "dateutil", "lancedb"} & set(loaded.split())


def test_with_a_damaged_store_the_log_is_still_saved_and_the_gap_is_named(cli, home, memory, other, tmp_path):
    memory.remember("Likes tea")
    memory.drain(60)
    memory.stop()
    memory.close()
    (home / "memory.db").write_bytes(b"x" * 8192)
    for side in home.glob("memory.db-*"):
        side.unlink()
    assert "Extracted facts are missing" in cli("backup", tmp_path / "backup.zip", code=1).stderr
    backups.restore(Home(other), tmp_path / "backup.zip", silent, force=False)
    with Memflow(other) as restored:
        assert contents(restored.list()) == ["Likes tea"]


def test_a_restore_brings_back_nothing_that_the_home_has_forgotten_since(home, memory, cli, start, tmp_path):
    memory.add_turn("My locker is zq4172.", "Noted.", "s1")
    old = memory.remember("Standup is at nine")["id"]
    new = memory.remember("Standup is in room zq1010", replaces=old)["id"]
    kite, boat = (memory.remember(f"The user has a {thing}.")["id"] for thing in ("kite", "boat"))
    cli("backup", tmp_path / "before.zip")
    memory.forget_session("s1")
    memory.forget(new)
    for id in (kite, boat):
        tool(agent := start(), "forget", action="preview", id=id)
        tool(agent, "forget", action="delete", id=id)
    memory.restore(boat)
    memory.remember("Said after the backup")
    for _ in range(2):
        assert cli("restore", tmp_path / "before.zip", "--force", "--json")["forgets_kept"] == 4
        memory.drain(60)
        assert contents(memory.list()) == ["The user has a boat."]
        assert not holders(home, "zq4172") and not holders(home, "zq1010")
    assert [row["id"] for row in memory.restore(kite)] == [kite]
