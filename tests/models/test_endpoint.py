import json

import pytest

from memflow import DrainTimeout
from memflow.extraction import replies
from memflow.models.failures import Unclear
from tests.support.server import Reply, completion, error, text_of
from tests.support.tools import until

BEES = json.dumps({"facts": [{"content": "The user keeps bees.", "quote": "I keep bees"}]})
DRAFT = json.dumps({"facts": [{"content": "A draft.", "quote": "I keep"}]})


@pytest.fixture
def bees(memory, llm, configure):
    configure(extraction_idle_s=0)
    llm.knows("I keep bees", "The user keeps bees.")
    return lambda: memory.add_turn("I keep bees.", "Noted.", "s1")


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
