import json
import time

import pytest

from memflow import DrainTimeout
from memflow.extraction import replies
from memflow.models.failures import Unclear
from memflow.store import sqlite
from memflow.store.queue import state
from memflow.store.schema import MEMORY
from tests.support.server import Reply, completion, error, text_of
from tests.support.tools import contents, until

BEES = json.dumps({"facts": [{"content": "The user keeps bees.", "quote": "I keep bees"}]})
DRAFT = json.dumps({"facts": [{"content": "A draft.", "quote": "I keep"}]})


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
    "reply",
    [
        f"Notes {{draft}} follow\n```json\n{BEES}\n```\nDone {{ok}}",
        f'{BEES} and, for the record, {{"note": 1}}',
        f'{BEES} If there were none I would say {{"facts": []}}',
        f"<think>Perhaps {DRAFT}</think>{BEES}",
        f"First I thought of {DRAFT}. The answer: {BEES}",
        BEES[10:-1],
        BEES[11:-2],
        f'{{"result": {BEES}}}',
        BEES.replace("facts", "memories"),
        BEES.replace("content", "Fact").replace("quote", "evidence"),
        BEES.replace("}]", "},]"),
        BEES.replace('"', "'"),
        '{facts: [{content: "The user keeps bees.", quote: "I keep "bees""}]}',
        BEES.replace("[", "[ // one\n"),
    ],
)
def test_the_answer_is_found_among_prose_and_reasoning(reply):
    assert [claim.content for claim in replies.claims(reply)] == ["The user keeps bees."]


@pytest.mark.parametrize("reply", ["[]", "```json\n[]\n```", "{}", '{"facts": null}', '{"memories": []}'])
def test_an_empty_list_means_no_facts(reply):
    assert replies.claims(reply) == []


def test_no_beginning_of_a_reply_is_taken_for_the_whole():
    whole = json.dumps(
        {"facts": [{"content": "a", "quote": "b", "cues": []}, {"content": "c", "quote": "d"}]}
    )
    for reply in (whole, whole[10:-1]):
        for stop in range(len(reply)):
            with pytest.raises(Unclear):
                replies.claims(reply[:stop])


@pytest.mark.parametrize(
    "reply",
    ["I cannot help.", f"<think>{DRAFT}", "<html></html>", '{"facts": ["Keeps bees"]}', '{"error": "busy"}'],
)
def test_a_reply_with_no_answer_never_means_no_facts(reply):
    with pytest.raises(Unclear):
        replies.claims(reply)


def test_deeply_nested_junk_is_not_mended():
    with pytest.raises(Unclear):
        replies.claims("[{" * 5_000 + "}]" * 5_000)


def test_errors_and_a_hang_are_outlasted(memory, llm, bees, configure):
    configure(llm_timeout_s=1)
    llm.script.extend([*[error(503)] * 5, llm.hang])
    bees()
    status = memory.drain(90)
    assert (status["state"], status["facts"], status["dead"]) == ("ok", 1, 0)


def test_junk_with_status_200_is_retried(memory, llm, bees):
    llm.script.extend([Reply("<html>Sign in</html>"), completion(refusal="No."), completion(BEES[:20])])
    bees()
    assert memory.drain(90)["facts"] == 1


def test_a_cut_off_reply_is_retried_with_a_smaller_batch(memory, llm):
    def cut_off(request):
        return completion(BEES[:20], "length") if text_of(request).count("kilns.") > 2 else None

    llm.on_chat = cut_off
    for n in range(2, 8):
        llm.knows(f"I own {n} kilns", f"The user owns {n} of them")
    memory.add_messages([{"role": "user", "content": f"I own {n} kilns."} for n in range(2, 8)], "s1")
    status = memory.drain(60)
    assert (status["facts"], status["dead"]) == (6, 0)


@pytest.mark.parametrize(
    ("refused", "kept"), [(["json_schema"], "json_object"), (["json_schema", "json_object"], None)]
)
def test_a_refused_reply_format_is_not_tried_again(memory, llm, bees, refused, kept):
    def asked(request):
        return request.get("response_format", {}).get("type")

    llm.on_chat = lambda request: error(400) if asked(request) in refused else None
    bees()
    assert memory.drain(60)["facts"] == 1
    memory.stop()
    llm.chats.clear()
    memory.add_turn("I keep hens.", "", "s2")
    memory.drain(60)
    assert list(map(asked, llm.chats)) == [kept]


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


def test_a_bad_embedding_key_shows_in_status_and_clears_by_itself(memory, embedder, cli):
    embedder.on_embed = lambda request: error(401)
    for n in range(4):
        memory.add_turn(f"Shelf {n} holds the jars")
    until(lambda: memory.status()["problems"])
    status = cli("status", "--json", code=1)
    assert status["state"] == "degraded" and status["pending"] == 4 and status["oldest_pending_s"] > 0
    assert "401" in status["problems"][0] and "embedding_api_key_env" in status["problems"][0]
    assert len(memory.recall("jars")) == 4
    with pytest.raises(DrainTimeout, match="401"):
        memory.drain(3)
    embedder.on_embed = lambda request: None
    until(lambda: memory.status()["state"] == "ok")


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
    sent = "".join(map(text_of, llm.chats))
    assert [sent.count(f"<{n}>") for n in range(100)] == [1] * 100
