import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from unittest.mock import patch

import psutil
import pytest

from memflow import DrainTimeout
from memflow.home.locks import is_held
from memflow.home.paths import Home
from memflow.store import schema, sqlite
from memflow.tools.forgetting import ForgetTool
from tests.support.tools import contents, holders, lance_table, until

HOST = """
import os, sys
from hermes_provider.provider import MemflowProvider
provider = MemflowProvider()
provider.initialize(sys.argv[2], hermes_home=sys.argv[1], platform="cli")
for n in range(int(sys.argv[3])):
    provider.sync_turn(f"Turn {n} of {sys.argv[2]}", "")
"""


def host(home, session, turns, then=""):
    return subprocess.Popen([sys.executable, "-c", HOST + then, str(home.parent), session, str(turns)])


def kill_worker(memory):
    worker = psutil.Process(until(lambda: memory.status()["worker_pid"]))
    worker.kill()
    until(lambda: not is_held(Home(memory.status()["home"]).worker_lock))


def drain_through_every_boundary(memory, home, record):
    """Each worker dies at one new boundary, until one gets through."""
    while True:
        worker = subprocess.Popen(
            [sys.executable, "-m", "tests.support.doomed_worker", home, record], stderr=subprocess.DEVNULL
        )
        while worker.poll() is None:
            with suppress(DrainTimeout):
                memory.drain(0.3)
                memory.stop()
        if worker.returncode == 0:
            return
        assert worker.returncode != 1, "the worker raised"


@pytest.mark.slow
def test_a_worker_killed_at_every_commit_boundary_lands_everything_once(
    memory, home, llm, embedder, configure, tmp_path
):
    configure(worker_autostart=False, sleep_after_hours=0)
    llm.knows("I keep bees", "The user keeps bees.")
    llm.knows("my pin is zq7731", "The user's pin is zq7731.")
    memory.add_turn("I keep bees, and my pin is zq7731.", "Noted.", "s1")
    memory.add_turn("yes", "yes", "s1")
    doomed = memory.remember("The gate code is zq5520")["id"]
    (record := tmp_path / "boundaries").touch()
    drain_through_every_boundary(memory, home, record)
    assert len(memory.list("turn")) == 4 and len(memory.list("fact")) == 3

    memory.forget(doomed)
    memory.forget(memory.recall("pin", kind="fact", mode="fts")[0].id)
    for chore in (memory.replay, memory.reindex, memory.sleep):
        chore()
    record.write_text(
        "".join(f"{line}\n" for line in record.read_text().splitlines() if "Ingester" not in line)
    )
    drain_through_every_boundary(memory, home, record)
    assert len(record.read_text().splitlines()) >= 25
    assert contents(memory.list("fact")) == ["The user keeps bees."]
    assert (len(memory.list("turn")), len(memory.list("episode"))) == (4, 1)
    assert sorted(lance_table(home).to_arrow()["id"].to_pylist()) == sorted(row.id for row in memory.list())
    assert not holders(home, "zq7731") and not holders(home, "zq5520")
    assert memory.status()["state"] == "ok"


def agent_forgets(memory, id):
    agent = ForgetTool(memory._handle, memory._scope)
    agent.preview(None, [id], 0)
    agent.delete([id], False)


@pytest.mark.slow
def test_the_judge_and_the_trash_survive_a_kill_at_every_commit_boundary(
    memory, home, llm, configure, tmp_path
):
    def through_every_boundary():
        (record := tmp_path / "boundaries").write_text("")
        drain_through_every_boundary(memory, home, record)
        return record.read_text()

    def trash():
        return sorted(row["content"] for row in memory.trash())

    configure(sleep_after_hours=0)
    llm.tells.append("zq3301")
    memory.add_turn("My asthma pump is a zq3301. I keep bees.", "", "s1")
    asthma = memory.remember("The user has asthma.")["id"]
    kite, gate, safe = (memory.remember(text)["id"] for text in ("A red kite", "Gate zq5520", "Safe zq6610"))
    memory.drain(60)
    configure(worker_autostart=False)
    memory.stop()
    memory.forget(asthma)
    agent_forgets(memory, kite)
    with patch("time.time", lambda clock=time.time: clock() - 8 * 86_400):
        agent_forgets(memory, gate)
    died = through_every_boundary()
    assert "_note_judged" in died and "append_decided" in died
    assert trash() == ["A red kite", "My asthma pump is a zq3301."] and not holders(home, "zq5520")

    memory.restore(kite)
    agent_forgets(memory, safe)
    memory.empty_trash()
    through_every_boundary()
    assert contents(memory.list("fact")) == ["A red kite"] and not trash()
    assert not any(holders(home, word) for word in ("zq3301", "zq6610", "asthma"))
    assert "I keep bees" in memory.list("turn")[0].content and memory.status()["state"] == "ok"


def test_a_host_killed_right_after_sync_turn_loses_nothing(home, memory):
    assert host(home, "s1", 200, "os.kill(os.getpid(), 9)").wait() != 0
    assert memory.drain(60)["turns"] == 200


def test_eight_processes_append_while_the_worker_runs(home, memory):
    memory.drain(60)
    hosts = [host(home, f"s{n}", 125) for n in range(8)]
    assert [one.wait() for one in hosts] == [0] * 8
    memory.drain(60)
    assert len(set(contents(rows := memory.list(limit=2_000)))) == len(rows) == 1_000
    sqlite.check(home / "outbox.db")


def test_a_short_batch_is_extracted_once_after_the_idle_limit_despite_a_kill(memory, llm, configure):
    configure(extraction_idle_s=3600)
    for n in range(3):
        llm.knows(f"I own {n + 2} kilns", f"The user owns {n + 2} kilns.")
        memory.add_turn(f"I own {n + 2} kilns.", "", "s1")
    until(lambda: memory.status()["turns"] == 3)
    kill_worker(memory)
    assert len(memory.recall("kilns")) == 3 and not llm.chats
    configure(extraction_idle_s=0.2)
    until(lambda: memory.retry() or memory.status()["facts"] == 3)
    assert len(llm.chats) == 1


def test_the_host_exits_while_the_llm_hangs(home, memory, llm, configure):
    configure(extraction_idle_s=0)
    llm.knows("Turn 0", "There was a first turn.")
    llm.on_chat = llm.hang
    assert host(home, "s1", 1).wait(60) == 0
    until(lambda: llm.chats)
    assert memory.stop()
    llm.release.set()
    assert memory.drain(60)["facts"] == 1


def test_five_providers_start_one_worker_beside_a_killed_ones_files(home, memory, configure):
    memory.drain(60)
    kill_worker(memory)
    configure(worker_idle_exit_s=2)
    hosts = [host(home, f"s{n}", 1) for n in range(5)]
    assert [one.wait() for one in hosts] == [0] * 5
    until(lambda: memory.status()["turns"] == 5)

    def workers():
        return [one for one in psutil.process_iter(["cmdline"]) if str(home) in (one.info["cmdline"] or ())]

    until(lambda: not workers())
    lines = (home / "worker.log").read_text().splitlines()
    lives = [line for line in lines if "event=started" in line or "event=stopping" in line][1:]
    assert ["started" in line for line in lives] == [True, False] * (len(lives) // 2)
    assert "outcome=idle" in lives[-1]


def test_a_turn_survives_another_process_holding_the_write_lock(home, memory, start):
    memory.add_turn("before", "")
    memory.drain(60)
    rival = sqlite.open_writer(home / "outbox.db", schema.OUTBOX, timeout=30, durable=True)
    rival.execute("BEGIN IMMEDIATE")
    provider = start()
    provider.sync_turn("during", "")
    assert memory.status()["pending"] == 1
    rival.execute("ROLLBACK")
    rival.close()
    provider.sync_turn("after", "")
    memory.drain(60)
    assert sorted(contents(memory.list())) == ["after", "before", "during"]


def test_threads_share_one_client(memory):
    def write(n):
        for turn in range(25):
            memory.add_turn(f"thread {n} turn {turn}")
            memory.recall("thread")

    threads = [threading.Thread(target=write, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert memory.drain(60)["turns"] == 100


@pytest.mark.skipif(os.name == "nt", reason="needs SIGTERM")
def test_the_foreground_worker_refuses_a_rival_and_ends_cleanly_on_sigterm(home, memory, cli, configure):
    configure(worker_autostart=False)
    worker = subprocess.Popen(
        [sys.executable, "-m", "memflow", "--home", home, "worker"], stderr=subprocess.DEVNULL
    )
    memory.add_turn("hello")
    assert memory.drain(60)["worker_pid"] == worker.pid
    assert "memflow stop" in cli("worker", code=1).stderr
    worker.terminate()
    assert worker.wait(60) == 0
