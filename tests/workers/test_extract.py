"""The extraction loop under a rate limit, a daily cap and a message that always fails."""

import json
import re
import time

import pytest

from memflow import DrainTimeout
from memflow.store import sqlite
from memflow.store.queue import state
from memflow.store.schema import MEMORY
from tests.support.server import error, text_of
from tests.support.tools import contents, until


@pytest.fixture
def bees(memory, llm, configure):
    configure(extraction_idle_s=0)
    llm.knows("I keep bees", "The user keeps bees.")
    return lambda: memory.add_turn("I keep bees.", "Noted.", "s1")


def query(home, statement):
    db = sqlite.open_reader(home / "memory.db")
    try:
        return statement(db) if callable(statement) else db.execute(statement).fetchall()
    finally:
        db.close()


@pytest.mark.parametrize(
    ("failure", "named", "at_least"),
    [(error(429, Retry_After=120), "429", 100), (error(429, "insufficient_quota"), "quota", -60)],
)
def test_a_rate_limit_snoozes_and_spends_no_attempt(memory, home, llm, bees, failure, named, at_least):
    llm.on_chat = lambda request: failure
    bees()
    assert named in until(lambda: memory.status()["problems"])[0]
    assert until(lambda: query(home, state.failures))["llm"].until - time.time() > at_least
    assert query(home, "SELECT max(attempts) FROM jobs") == [(0,)]
    assert "I keep bees." in contents(memory.recall("bees"))
    llm.on_chat = lambda request: None
    memory.retry()
    assert memory.drain(60)["facts"] == 1


def test_back_off_stops_growing_at_a_minute(memory, home):
    memory.drain(60)
    memory.stop()
    db = sqlite.open_writer(home / "memory.db", MEMORY, timeout=5, durable=False)
    waits = []
    for _ in range(30):
        waits.append(state.snooze(db, "llm", "down") - time.time())
        db.execute("UPDATE failures SET until = 0")
    db.close()
    assert waits[0] < 5 and 30 < max(waits) <= 60


def test_a_poison_turn_goes_dead_alone_and_retry_revives_it(memory, llm, cli):
    llm.on_chat = lambda request: error(400) if "poison" in text_of(request) else None
    said = ["I keep bees", "I keep poison ivy", "I keep hens", "I keep goats"]
    for text in said:
        llm.knows(text, text.replace("I keep", "The user keeps"))
    memory.add_messages([{"role": "user", "content": text} for text in said], "s1")
    status = memory.drain(60)
    assert (status["state"], status["facts"], status["dead"]) == ("degraded", 3, 1)
    assert "memflow retry" in status["problems"][0] and "poison" not in json.dumps(status["dead_jobs"])
    llm.on_chat = lambda request: None
    cli("retry")
    status = memory.drain(60)
    assert (status["state"], status["facts"], status["dead"]) == ("ok", 4, 0)


def test_drain_waits_for_a_call_that_was_under_way_when_the_daily_cap_was_reached(memory, llm, configure):
    configure(llm_daily_tokens=50, llm_concurrency=2, extraction_idle_s=0)
    llm.knows("I keep bees", "The user keeps bees.")
    llm.script.append(llm.hang)
    memory.add_turn("I keep bees.", "Noted.", "s1")
    until(lambda: llm.chats)
    memory.add_turn("Lovely weather today.", "Indeed.", "s2")
    until(lambda: memory.status()["tokens"] == 100)
    with pytest.raises(DrainTimeout):
        memory.drain(1)
    llm.release.set()
    memory.drain(60)
    assert contents(memory.list(kind="fact")) == ["The user keeps bees."]


def test_each_turn_is_sent_once_and_the_daily_cap_loses_none(start, memory, llm, configure):
    configure(llm_daily_tokens=150, llm_concurrency=1, extraction_batch_tokens=200)
    provider, history = start(), []
    for n in range(100):
        history += [{"role": "user", "content": f"Entry <{n}> of the diary"}]
        provider.sync_turn(history[-1]["content"], "", messages=history)
    assert "daily token cap" in memory.drain(60)["problems"][0] and len(llm.chats) == 2
    configure(llm_daily_tokens=None)
    status = memory.drain(60)
    assert (status["state"], status["tokens"]) == ("ok", 100 * len(llm.chats))
    sent = re.sub(r"already noted\n.*", "", "".join(map(text_of, llm.chats)))  # the exchange before a batch
    assert [sent.count(f"<{n}>") for n in range(100)] == [1] * 100


def test_a_session_does_not_overtake_an_earlier_one_that_has_to_wait(memory, llm, configure):
    configure(llm_concurrency=4, extraction_idle_s=3600)
    llm.on_chat = lambda request: llm.hang(request) if "kilns fire" in text_of(request) else None
    said = {"03": "violins", "02": "kilns and violins", "01": "kilns fire", "04": "owls"}
    for day, text in said.items():
        memory.add_turn(text, "", day, at=f"2026-03-{day}")
    until(lambda: memory.status()["turns"] == 4)
    with pytest.raises(DrainTimeout):
        memory.drain(0.1)
    until(lambda: any("owls" in text_of(request) for request in llm.chats))
    llm.release.set()
    memory.drain(60)
    assert [text_of(request).splitlines()[-1] for request in llm.chats[2:]] == [said["02"], said["03"]]


def test_retried_messages_go_in_one_call_and_give_one_episode(memory, llm):
    llm.on_chat = lambda request: error(400) if "Entry" in text_of(request) else None
    memory.add_messages([{"role": "user", "content": f"Entry {n}"} for n in range(4)], "s1")
    assert memory.drain(60)["dead"] == 4
    llm.on_chat, llm.episodes, before = (
        lambda request: None,
        {"Entry": {"summary": "A diary."}},
        len(llm.chats),
    )
    memory.retry()
    assert (memory.drain(60)["episodes"], len(llm.chats) - before) == (1, 1)


@pytest.mark.parametrize("failure", [None, error(503, Retry_After=1), error(400)])
def test_a_sessions_batches_are_read_in_turn(memory, llm, configure, failure):
    configure(extraction=False, llm_concurrency=4, extraction_batch_tokens=200)
    said, read, failures = ["violins", "kilns", "owls"], [], [failure, failure]
    memory.add_messages([{"role": "user", "content": f"{word} " * 70} for word in said], "s1")

    def answer(request):
        word = text_of(request).split()[-1]
        if word == said[0] and failures and (failed := failures.pop()):
            return failed
        time.sleep(0.5 * (word == said[0]))
        read.append(word)
        return None

    llm.on_chat, llm.episodes = answer, {"user": {"summary": "A diary."}}
    configure(extraction=True)
    assert memory.drain(60)["episodes"] == 1
    assert [word for word in read if word in said] == said


def test_a_batch_that_alone_meets_an_outage_holds_up_its_session_no_longer(memory, llm, configure):
    configure(extraction_idle_s=0, extraction_batch_tokens=200)
    llm.on_chat = lambda request: (
        error(502, Retry_After=0.1) if text_of(request).split()[-1] == "violins" else None
    )
    memory.add_messages([{"role": "user", "content": f"{word} " * 70} for word in ("violins", "owls")], "s1")
    until(lambda: llm.chats)
    memory.add_turn("Lovely weather.", "", "s2")
    until(lambda: any("owls" in text_of(request) for request in llm.chats))
