"""Secrets that only the model recognises. Every secret here is invented."""

import json

from memflow.hermes import transcript
from memflow.records import events
from tests.support.server import completion
from tests.support.tools import contents, holders

SECRET = "otter7lamp"
TOLD = f"The shed is green, and what gets you into it is {SECRET} as always."


def reply(secrets, *facts):
    return completion(json.dumps({"facts": facts, "secrets": secrets}))


def test_a_secret_that_the_model_names_goes_to_the_trash_and_no_fact_keeps_it(memory, home, llm):
    fact = {"content": f"The shed is green, and {SECRET} gets you into it.", "quote": TOLD, "cues": [SECRET]}
    rejected = {"content": f"The user keeps {SECRET} bees.", "quote": f"I keep {SECRET} bees"}
    llm.script.append(reply([SECRET, "never said"], fact, rejected))
    memory.add_turn(TOLD, f"Noted: {SECRET}.", "s1")
    assert memory.drain(60)["state"] == "ok"
    assert contents(memory.list("fact")) == ["The shed is green, and [REDACTED] gets you into it."]
    assert SECRET not in str(memory.list(limit=99)) + str(memory.recall(SECRET))
    assert {(entry["reason"], entry["content"]) for entry in memory.trash()} == {("secret", SECRET)}

    sent = len(llm.chats)
    memory.add_turn(f"Did {SECRET} work for the plumber?", "It did.", "s2")
    memory.drain(60)
    assert llm.chats[sent:] and SECRET not in str(llm.chats[sent:]) + str(memory.list(limit=99))

    memory.empty_trash()
    memory.drain(60)
    assert not holders(home, SECRET) and not holders(home, events.message("user", TOLD).digest)
    assert any(holders(home, digest) for digest in transcript.digests("user", TOLD))


def test_what_the_model_mistook_for_a_secret_can_be_restored(memory, llm):
    memory.add_turn("Green is my colour.", "", "s0")
    memory.add_turn("The gate is green.", "", "s0")
    memory.drain(60)
    llm.script.append(reply(["green"]))
    said, _ = memory.add_turn("The shed is green, near the evergreens.", "Nice.", "s1")
    memory.drain(60)
    assert [(entry["id"], entry["content"]) for entry in memory.trash()] == [(said, "green")]
    memory.restore([said])
    assert "The shed is green, near the evergreens." in contents(memory.list("turn"))


def test_the_episode_of_a_chat_with_a_secret_stays_and_lacks_it(memory, llm):
    summed_up = {"summary": f"They spoke of the shed and {SECRET}.", "open": ["Paint the shed"]}
    llm.script.append(completion(json.dumps({"facts": [], "secrets": [SECRET], **summed_up})))
    memory.add_turn(TOLD, "Noted.", "s1")
    memory.drain(60)
    (episode,) = memory.list("episode")
    assert episode.open == ["Paint the shed"] and SECRET not in episode.content
