"""An idle machine leaves the database alone, and is up to date as soon as it is used."""

import subprocess
import sys

import pytest

from memflow.home.paths import Home
from tests.support.tools import contents, until
from workers import pace


@pytest.fixture
def hurry():
    """Puts a worker that soon rests in the place of a machine's own."""
    started = []

    def hurry(machine):
        machine.drain()
        machine.configure(worker_autostart=False)
        machine.memory.stop()
        started.append(subprocess.Popen([sys.executable, "-m", "tests.sync.hurried", machine.home]))
        until(Home(machine.home).resting.exists)
        return machine

    yield hurry
    for worker in started:
        worker.terminate()
        worker.wait(30)


def connections(site):
    query = (
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'memflow' AND datname = current_database()"
    )
    return site.sql(query)


def test_rests_grow_to_half_an_hour_and_end_together(monkeypatch):
    monkeypatch.setattr(pace.time, "time", lambda: 5 * 3600 + 600)
    idle = (5, 20, 600, 86400)
    assert [pace.rest_for(seconds, is_relied_on=False) for seconds in idle] == [0, 10, 300, 1200]
    assert [pace.rest_for(seconds, is_relied_on=True) for seconds in idle] == [0, 10, 60, 60]


def test_an_idle_machine_disconnects_and_any_use_brings_it_up_to_date(site, hurry, start):
    laptop, desktop = site.machine("laptop", llm=False).join(), site.machine("desktop", llm=False).join()
    resting = Home(hurry(desktop).home).resting
    gate = laptop.memory.remember("The gate code is zq5520")["id"]
    assert [one["running"] for one in laptop.drain()["sync"]["machines"]] == [True, True]
    laptop.memory.stop()
    until(lambda: not connections(site))
    assert desktop.memory.status()["facts"] == 0  # a monitor does not wake it
    assert contents(desktop.memory.recall("gate")) == ["The gate code is zq5520"]

    until(resting.exists)
    laptop.memory.forget(gate)
    laptop.memory.remember("The shed is green", pinned=True)
    laptop.drain()
    prompt = start(hermes_home=str(desktop.home.parent)).system_prompt_block()
    assert "The shed is green" in prompt and "zq5520" not in prompt

    until(resting.exists)
    desktop.say("The hens are laying again.")
    until(lambda: laptop.memory.recall("hens"))


def test_a_resting_machine_still_does_the_llm_work_of_one_that_has_none(site, hurry, server):
    server.knows("I keep bees", "The user keeps bees.")
    laptop = site.machine("laptop", llm=False).join()
    laptop.drain()
    hurry(site.machine("server").join())
    laptop.say("I keep bees.")
    laptop.drain()
    assert laptop.facts() == ["The user keeps bees."]


def test_a_url_as_a_host_prints_it_works_and_an_unknown_option_is_named(site, pooler):
    laptop, url = site.machine("laptop"), pooler().url(site.database)
    laptop.set_secrets(f"{url}?sslmod=disable")
    assert "no option 'sslmod'" in laptop.cli("sync", "join", code=2).stderr
    for options in ("pgbouncer=true", "pgbouncer=true&sslmode=disable&connection_limit=1"):
        laptop.set_secrets(f"{url}?{options}")
        assert laptop.cli("sync", "join", "--json")["joined"]
