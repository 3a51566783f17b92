"""Replay and Health, in headless Chromium."""

import re
from contextlib import closing
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support import hermes
from tests.support.server import error, text_of
from tests.support.tools import until
from tests.sync import machines
from tests.sync.conftest import postgres  # noqa: F401
from tests.ui.browsing import press, rows, visit


@pytest.mark.slow
def test_a_replays_differences_and_the_retry_of_a_dead_job(page, site, memory, llm):
    llm.knows("a dog called Pixel", "The user has a dog.")
    llm.knows("I may skip my run", "The user may skip a run.")
    memory.add_turn("I have a dog called Pixel. I may skip my run. I play the oboe.")
    memory.drain()
    page.goto(f"{site.url}#view=replay")
    expect(page.locator(".empty")).to_contain_text("No replay has run")
    llm.facts.clear()
    llm.knows("a dog called Pixel", "The user has a dog called Pixel.")
    llm.knows("I play the oboe", "The user plays the oboe.")
    memory.replay()
    memory.drain()
    page.reload()
    expect(page.locator(".row:has(.added) .text")).to_have_text("The user plays the oboe.")
    expect(page.locator(".row:has(.dropped) .text")).to_have_text("The user may skip a run.")
    expect(page.locator(".row:has(.changed) ins")).to_have_text("called Pixel")
    page.locator(".row:has(.dropped)").click()
    expect(page.locator(".subject")).to_contain_text("dropped by the replay")
    expect(page.locator(".sources mark")).to_have_text("I may skip my run")

    llm.on_chat = lambda request: error(400) if "the oboe" in str(request) else None
    memory.replay()
    memory.drain()
    expect(page.locator("#view .notice")).to_contain_text("The replay failed")
    llm.on_chat = lambda request: None
    press(page, "Retry")
    expect(page.locator("#view")).to_contain_text("Finished")

    llm.on_chat = lambda request: error(400) if "poison" in text_of(request) else None
    memory.add_turn("A poison message.", session_id="other")
    tokens = memory.drain()["tokens"]
    visit(page, "Health")
    expect(page.locator(".tile b").first).to_have_text("Degraded")
    expect(page.locator("a.card .text")).to_have_text("A poison message.")
    expect(page.locator(".chart", has_text="LLM tokens").locator(".legend b")).to_have_text(f"{tokens:,}")
    llm.on_chat = lambda request: None
    press(page, "Retry all")
    expect(page.locator(".tile b").first).to_have_text("Healthy")
    assert memory.status()["dead"] == 0


@pytest.mark.slow
def test_health_in_an_outage_and_with_no_worker(page, site, memory, llm, configure):
    configure(extraction_idle_s=3600)  # an import does not wait for that
    llm.on_chat = lambda request: error(503)
    memory.add_messages([{"role": "user", "content": f"I keep {n} bees."} for n in range(21)], "imported")
    until(lambda: llm.chats)
    page.goto(f"{site.url}#view=health")
    expect(page.locator(".outage")).to_contain_text(re.compile(r"The next try is at .*\d\d:\d\d:\d\d"))
    expect(page.locator(".backlog th")).to_have_text(["ingest", "extract"])  # no embedder is set
    asked, answer = Event(), Event()

    def answer_late(request):
        asked.set()
        answer.wait(60)

    llm.on_chat = answer_late
    press(page, "Try now")
    expect(page.locator("#toast")).to_have_text("Trying now.")
    expect(page.locator(".outage")).to_contain_text("under way")
    assert asked.wait(60) and memory.status()["state"] == "degraded"  # until the LLM has answered
    answer.set()
    memory.drain()
    configure(worker_autostart=False)
    memory.stop()
    memory.add_turn("I keep hens.")
    configure(worker_autostart=True)
    expect(page.locator(".tile").first).to_have_text("StateWaitingno worker is running")
    press(page, "Start it")
    expect(page.locator(".tile").first).to_contain_text("worker running")


def test_health_shows_the_machines_in_sync(request, page, site, postgres, tmp_path):  # noqa: F811
    venv = hermes.environment(request.config.cache.mkdir("hermes"))
    with closing(machines.Site(postgres, tmp_path, {}, venv)) as shared:
        ours, other = (
            shared.machine(name).join() for name in ("profile", "server")
        )  # ours is the page's home
        other.memory.remember("Grows leeks.")
        for machine in (other, ours):
            machine.memory.drain(60)
        page.goto(site.url)
        expect(rows(page)).to_have_text(["Grows leeks."])
        visit(page, "Health")
        expect(page.locator(".machines dd")).to_contain_text(["up to date", "up to date"])
        expect(page.locator(".machines dt", has_text="(this one)")).to_have_count(1)
