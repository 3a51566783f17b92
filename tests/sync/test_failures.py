import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from memflow.errors import SyncError
from memflow.home.paths import Home
from memflow.store.outbox.write import Outbox
from memflow.sync.connect import connect
from tests.support.server import text_of
from tests.support.tools import until

BEES = "The user keeps bees."


def calls(server):
    return [one for one in server.chats if "I keep bees" in text_of(one)]


@pytest.mark.slow
def test_a_kill_in_a_push_or_a_pull_loses_and_doubles_nothing(site):
    from tests.sync.doomed import POINTS  # needs the extra

    doomed = site.machine("doomed", llm=False, worker_autostart=False).join()
    other = site.machine("other", llm=False).join()
    for n, point in enumerate(POINTS):
        doomed.memory.remember(f"Locker zq417{n} opens by hand.")
        doomed.say(f"Here, {point}.")
        other.say(f"There, {point}.")
        other.drain()
        if point == "in an erasure":
            secret = next(row.id for row in doomed.memory.list("fact") if "zq4170" in row.content)
            doomed.memory.forget(secret)
        command = [sys.executable, "-m", "tests.sync.doomed", doomed.home, point]
        assert subprocess.run(command, capture_output=True, timeout=120).returncode == -signal.SIGKILL
    doomed.configure(worker_autostart=True)
    site.agree()
    assert len(other.facts()) == len(POINTS) - 1 and not site.holders("zq4170")
    said = [row.content for row in other.memory.list("turn", 100) if row.role == "user"]
    assert sorted(said) == sorted(f"{who}, {point}." for who in ("Here", "There") for point in POINTS)


@pytest.mark.slow
def test_a_join_that_was_killed_is_resumed(site):
    first = site.machine("first", llm=False).join()
    for n in range(10):
        first.memory.remember(f"The user owns {n} kites.")
    first.drain()
    late = site.machine("late", llm=False, worker_autostart=False)
    late.memory.remember("The user rides a tandem.")
    for point in ("in a pull", "after a pull", "in a pull"):
        command = [sys.executable, "-m", "tests.sync.doomed", late.home, point, "join"]
        assert subprocess.run(command, capture_output=True, timeout=120).returncode == -signal.SIGKILL
    late.configure(worker_autostart=True)
    late.cli("sync", "join")
    site.agree()
    assert len(first.facts()) == 11


@pytest.mark.parametrize("days", [3, -3])
@pytest.mark.slow
def test_a_worker_whose_clock_is_days_off_extracts_once_for_another(site, server, days):
    server.knows("I keep bees", BEES)
    laptop = site.machine("laptop", llm=False).join()
    tower = site.machine("tower", worker_autostart=False).join()
    with subprocess.Popen(
        [sys.executable, "-m", "tests.sync.skewed", tower.home, str(days * 86_400)]
    ) as worker:
        try:
            laptop.say("I keep bees.")
            until(lambda: laptop.facts() == [BEES])
            site.agree()
            laptop.memory.forget(laptop.memory.list("fact")[0].id)
            site.agree()
        finally:
            worker.terminate()
    assert len(calls(server)) == 1 and not site.holders("bees")


@pytest.mark.parametrize("fate", ["killed", "lapsed"])
@pytest.mark.slow
def test_another_machine_takes_over_a_call_in_flight_and_its_facts_land_once(site, server, fate):
    server.knows("I keep bees", BEES)
    first, second = site.machine("first").join(), site.machine("second", worker_autostart=False).join()

    def late(request):
        server.release.wait()
        server.facts[0]["content"] = "The user keeps bees, says a late answer."

    server.script.append(late)
    first.say("I keep bees.")
    until(lambda: calls(server))
    (lease,) = second.cli("sync", "status", "--json")["leases"]
    assert lease["person"] == "owner"
    assert "holds the lease of owner" in until(
        lambda: first.memory.status()["sync"]["leases"] and first.cli("status").stdout
    )
    pid = first.memory.status()["worker_pid"]
    os.kill(pid, signal.SIGKILL if fate == "killed" else signal.SIGSTOP)
    try:
        site.sql("UPDATE memflow.leases SET until = now()")  # in place of waiting for it
        second.configure(worker_autostart=True)
        second.drain()
    finally:
        if fate == "lapsed":
            os.kill(pid, signal.SIGCONT)
    server.release.set()
    site.agree()
    assert first.facts() == [BEES] and len(calls(server)) == 2


def test_an_answer_is_refused_once_its_lease_has_lapsed_and_kept_through_a_restart(site, server):
    server.knows("I keep bees", BEES)
    only = site.machine("only").join()
    server.script.extend(
        [
            lambda request: site.sql("UPDATE memflow.leases SET until = now()"),
            lambda request: site.postgres.stop(signal.SIGQUIT),
        ]
    )
    only.say("I keep bees.")
    until(lambda: only.memory.status()["problems"])
    assert "late_answer_refused" in (only.home / "worker.log").read_text() and not only.facts()
    site.postgres.start()
    assert only.drain()["state"] == "ok"
    assert only.facts() == [BEES] and len(calls(server)) == 2


@pytest.mark.slow
def test_a_database_that_was_restored_or_emptied_is_filled_again(site):
    laptop, tower = (site.machine(name, llm=False).join() for name in ("laptop", "tower"))
    secret = laptop.memory.remember("Locker zq4172 opens by hand.")["id"]
    site.settle()
    earlier = site.postgres.dump(site.database)
    tower.memory.forget(secret)
    tower.memory.remember("The user rides a tandem.")
    site.settle()
    for machine in (laptop, tower):
        machine.memory.stop()

    site.postgres.restore(site.database, earlier)
    late = site.machine("late", llm=False).join()  # its events take the numbers that the others have pulled
    for n in range(4):
        late.memory.remember(f"The user owns {n} kites.")
    late.drain()
    site.agree()
    assert len(late.facts()) == 5 and not site.holders("zq4172")

    late.memory.stop(), tower.memory.stop()
    site.sql("DROP SCHEMA memflow CASCADE")
    laptop.drain()
    assert "tandem" in site.bodies()
    site.agree()
    assert len(late.facts()) == 5


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE memflow.events SET body = set_byte(body, 20, get_byte(body, 20) # 1) WHERE number = 2",
        "UPDATE memflow.events SET body = (SELECT body FROM memflow.events WHERE number = 1) WHERE number = 2",
        "UPDATE memflow.events SET stream = name WHERE number = 2",
        "DELETE FROM memflow.events WHERE number = 2",
    ],
)
def test_a_changed_moved_or_deleted_row_is_detected(site, change):
    from memflow.sync.exchange import Exchange  # needs the extra

    first = site.machine("first", worker_autostart=False).join()
    for n in range(3):
        first.say(f"Kite {n}.")
    home = Home(first.home)
    with (
        closing(Outbox(home)) as outbox,
        closing(Exchange(home, outbox, connect(home, "default", create=False))) as exchange,
    ):
        exchange.push(3)
    site.sql(change)
    second = site.machine("second", worker_autostart=False)
    with pytest.raises(SyncError, match="Event 2 in the database was changed"):
        second.join()
    assert not second.memory.list("turn")
