import gzip
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from memflow import Memflow
from tests.migration import test_format2
from tests.migration.test_format1 import EXPECTED, FIXTURES, readings
from tests.support.postgres import PASSWORD
from tests.support.tools import contents, rebuild
from tests.sync.machines import KEY


def test_a_home_in_no_space_loads_nothing_of_sync(cli, home):
    assert len({cli("sync", "key").stdout.strip(), cli("sync", "key", "--json")["key"]}) == 2
    assert cli("sync", "status", "--json") == {"joined": False}
    script = f"""
import sys
import zipfile
from hermes_provider.provider import MemflowProvider
provider = MemflowProvider()
provider.initialize("s1", hermes_home={str(home.parent)!r}, platform="cli")
provider.sync_turn("I keep bees.", "Noted."), provider.prefetch("Which bees?"), provider.shutdown()
print([name for name in sys.modules if name.startswith(("memflow.sync", "psycopg")) or "shar" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.slow
def test_each_fault_of_set_up_names_its_fix_and_changes_nothing(site, tmp_path):
    site.machine("first", worker_autostart=False).join()
    machine = site.machine("second", worker_autostart=False)

    def refused(words, code, **options):
        said = machine.cli("sync", "join", code=code, **options).stderr
        assert words in said and not any(secret in said for secret in (PASSWORD, KEY, "127.0.0.1", "tenant"))
        assert not (machine.home / "outbox.db").exists()

    machine.set_secrets(key="another key")
    refused("MEMFLOW_SYNC_KEY is not the key", 2)
    machine.set_secrets(key="")
    refused("MEMFLOW_SYNC_KEY is not set", 2)
    machine.set_secrets(site.url.replace(PASSWORD, "wrong"))
    refused("refuses the user or the password", 1)
    machine.set_secrets(f"{site.url}x")
    refused("no database of that name", 1)
    machine.set_secrets(site.url.replace("postgresql://", "mysql://"))
    refused("not a PostgreSQL connection string", 2)
    machine.set_secrets()
    (tmp_path / "psycopg.py").write_text("raise ModuleNotFoundError('psycopg')")
    refused("hermes-memflow[postgres]", 1, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    site.sql("UPDATE memflow.version SET version = 2")
    refused("Upgrade memflow", 1)
    site.postgres.stop()
    refused("cannot be reached", 1)


@pytest.mark.slow
def test_spaces_are_apart_and_a_home_that_leaves_keeps_its_copy(site, monkeypatch):
    work = site.machine("work", llm=False, worker_autostart=False)
    (work.home.parent / ".env").unlink()
    monkeypatch.setenv("MEMFLOW_SYNC_URL", site.url), monkeypatch.setenv("MEMFLOW_SYNC_KEY", KEY)
    work.memory.remember("The user has a kite.")
    assert work.cli("sync", "join", "--space", "work", "--json")["unsent"] == 0
    assert "sync leave" in work.cli("sync", "join", "--space", "play", code=2).stderr
    other = site.machine("other", llm=False).join()
    other.memory.remember("The user has a boat.")
    other.drain()
    assert other.facts() == ["The user has a boat."]
    checks = {one["name"]: one for one in other.cli("doctor", "--json")["checks"]}
    assert checks["sync"]["ok"] and "0 events behind" in checks["sync"]["detail"]

    other.cli("sync", "leave")
    assert other.drain()["sync"] is None and other.facts() == ["The user has a boat."]
    other.cli("sync", "join", "--space", "work")
    work.configure(worker_autostart=True)
    site.agree()
    assert work.facts() == ["The user has a boat.", "The user has a kite."] and not site.leaks()


@pytest.mark.slow
def test_a_copy_or_a_backup_is_another_machine(site, tmp_path):
    first = site.machine("first", llm=False)
    first.memory.remember("The user has a kite.")
    secret = first.memory.remember("Locker zq4172 opens by hand.")["id"]
    first.cli("backup", tmp_path / "before.zip")
    first.join().drain()
    first.memory.stop()
    copy, restored = site.machine("copy", llm=False), site.machine("restored", llm=False)
    shutil.copytree(first.home, copy.home, dirs_exist_ok=True)
    first.memory.forget(secret)
    first.drain()
    restored.cli("restore", tmp_path / "before.zip")
    for machine in site.machines:
        machine.memory.remember(f"The {machine.home.parent.name} home spoke.")
    restored.join()
    site.agree()
    assert len(first.facts()) == 4 and not site.holders("zq4172")
    assert len(first.cli("sync", "status", "--json")["machines"]) == 3
    assert len({machine.drain()["sync"]["machine"] for machine in site.machines}) == 3


def test_a_home_of_format_1_joins_whole(site):
    other = site.machine("other", llm=False).join()
    with Memflow(other.home, "slack:9") as stranger:
        stranger.remember("The user has a kite.")
    other.drain()
    old = site.machine("old", llm=False)
    with zipfile.ZipFile(FIXTURES / "home.zip") as archive:
        archive.extractall(old.home)
    old.cli("sync", "join")
    old.configure(worker_autostart=True)
    site.agree()
    assert readings(other.home) == EXPECTED["readings"] and old.facts("slack:9") == ["The user has a kite."]


def test_a_space_of_format_2_goes_on_with_its_forgets(site):
    site.postgres.restore(
        site.database, gzip.decompress((test_format2.FIXTURES / "space.sql.gz").read_bytes())
    )
    for name in ("laptop", "tower"):
        test_format2.unpack(name, (machine := site.machine(name, llm=False)).home)
        machine.configure(worker_autostart=True)
    late = site.machine("late", llm=False).join()
    for _ in range(2):
        site.agree()
        assert late.facts() == ["The user has a kite.", "The user keeps bees."] and not late.trash()
        assert late.facts("bob") == ["Rides a tandem"]
        assert sorted(contents(late.memory.list("turn"))) == test_format2.EXPECTED["shared_turns"]
        assert not site.holders("zq100") and not site.holders("zq200")
        for machine in site.machines:
            rebuild(machine.memory)
