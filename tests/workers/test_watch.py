"""The clock, the home and the settings change under a worker."""

import json
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from memflow import Memflow
from memflow.home.locks import is_held
from memflow.home.paths import Home
from tests.support.server import error
from tests.support.tools import until

CLOCK = """
import os, time
real = time.time
time.time = lambda: real() - 3600 * os.path.exists({!r})
"""


def test_a_clock_that_steps_back_holds_nothing_up(memory, llm, configure, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(CLOCK.format(str(stepped := tmp_path / "stepped")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    llm.knows("I keep bees", "The user keeps bees.")
    llm.knows("I row", "The user rows.")
    configure(extraction_idle_s=0)
    llm.on_chat = lambda request: error(503)
    memory.add_turn("I keep bees", "", "s1")
    until(lambda: memory.status()["problems"])
    stepped.touch()
    llm.on_chat = lambda request: None
    until(lambda: memory.status()["facts"] == 1)
    configure(extraction_idle_s=600)
    memory.add_turn("I row", "", "s2")  # by this process's clock, an hour ahead of the worker's
    assert memory.drain(60)["facts"] == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot move a folder that is in use")
def test_the_worker_is_reached_after_its_home_is_moved_and_linked_back(memory, home, tmp_path):
    memory.add_turn("before")
    memory.drain(60)
    home.rename(moved := tmp_path / "moved")
    home.symlink_to(moved)
    with Memflow(home) as later:
        later.add_turn("after")
        assert later.drain(30)["turns"] == 2
        assert later.stop() and not is_held(Home(home).worker_lock)


def test_an_emptied_config_is_named_and_sends_nothing(memory, home, cli):
    (home / "config.json").write_text("")
    assert "config.json is empty" in cli("status", "--json", code=1)["problems"][0]
    assert "config.json is empty" in cli("drain", code=2).stderr


def test_stop_ends_a_worker_that_is_still_starting(memory, home, tmp_path, monkeypatch):
    wait = f"import os, time\nwhile not os.path.exists({str(go := tmp_path / 'go')!r}): time.sleep(0.01)"
    (tmp_path / "sitecustomize.py").write_text(wait)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    memory.add_turn("hello")
    (worker,) = (one for one in psutil.Process().children() if str(home) in one.cmdline())
    assert memory.stop()
    go.touch()
    until(lambda: not worker.is_running())
    assert not (home / "memory.db").exists()


def test_a_date_that_is_only_a_month_is_mended_at_import(memory, cli, tmp_path):
    fact = {"kind": "fact", "id": "f1", "user": "owner", "workspace": "hermes", "origin": "manual"}
    fact |= {"created_at": "2024-04-01", "content": "The user moved house.", "event_date": "2024-03"}
    lines = [{"memflow_export": 1}, fact, {"kind": "end"}]
    (path := tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cli("import", path)
    assert memory.recall("moved house in March 2024")[0].event_date == "2024-03-01"


def test_a_changed_setting_reaches_the_running_worker(memory, server, cli, monkeypatch, home):
    server.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees.")
    assert "llm_model" in memory.drain(60)["notes"][0]
    for key, value in server.llm.items():
        cli("config", "set", key, value)
    assert memory.drain(60)["facts"] == 1
    monkeypatch.setenv("MEMFLOW_LLM_MODEL", "another")
    memory.add_turn("I keep hens.")
    cli("drain")
    assert server.chats[-1]["model"] == "another"


def test_an_upgraded_memflow_replaces_the_old_worker(home, memory, tmp_path):
    import memflow

    old = tmp_path / "old"
    for package in ("memflow", "workers"):
        shutil.copytree(os.path.join(memflow.__path__[0], "..", package), old / package)
    version = old / "memflow" / "__init__.py"
    version.write_text(version.read_text().replace(memflow.__version__, "0.0.1"))
    subprocess.run([sys.executable, "-m", "memflow", "--home", home, "drain"], cwd=old, check=True)
    memory.drain(60)
    versions = [
        line.split("version=")[1].split()[0]
        for line in (home / "worker.log").read_text().splitlines()
        if "version=" in line
    ]
    assert versions == ["0.0.1", memflow.__version__]
