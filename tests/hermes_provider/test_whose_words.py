"""What the provider stores as the user's, and what it does not."""

import json
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from memflow import Memflow
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Quote, Remember, Turn
from memflow.records.scope import Scope
from memflow.store.outbox.write import Outbox
from tests.support import framed as f
from tests.support.server import completion
from tests.support.tools import contents, holders


def rows(memory):
    return [(row.role, row.content) for row in reversed(memory.list("turn", limit=1000))]


def turn(user, reply, *calls):
    """A turn's messages. Each call is a tool's name, its arguments and its result."""
    messages = [{"role": "user", "content": user}]
    for name, arguments, result in calls:
        call = {
            "id": f"{user}{len(messages)}",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return messages + [{"role": "assistant", "content": reply}] * bool(reply)


@pytest.fixture(autouse=True)
def _no_worker(configure, request):
    configure(worker_autostart="llm" in request.fixturenames)


def test_a_platforms_note_is_in_no_row_and_no_query(start, memory, home):
    before = start("before")
    for text in ["The kayak is in the north shed", *(f"Parcel {n} has left the depot" for n in range(10))]:
        before.sync_turn(f.TRIGGER + text, "")
    recalled = start().prefetch(f.TRIGGER + "where is the kayak?")
    assert "north shed" in recalled and "Parcel" not in recalled
    assert start().prefetch(f.PROCESS.replace("anchovies", "the kayak in the north shed")) == ""
    assert not holders(home, "Triggering")


@pytest.mark.parametrize("synced", [True, False])
def test_notices_and_skills_are_not_the_users(start, memory, synced):
    provider, messages = start(), []
    for number, text in enumerate([f.PROCESS, f.DELEGATION, f.GOAL, f.SKILL + "plan my week"]):
        messages += turn(text, f"Reply {number}.")
        if synced:
            provider.sync_turn(text, f"Reply {number}.", messages=messages)
    provider.on_pre_compress(messages)
    assert [text for role, text in rows(memory) if role == "user"] == ["plan my week"]
    assert len(rows(memory)) == 5


@pytest.mark.parametrize("how", ["synced", "interrupted", "compressed midway"])
def test_steering_is_the_users_and_steps_are_kept_once(start, memory, how):
    provider = start()
    messages = turn(
        "deploy it", "Done.", ("terminal", {"command": "deploy"}, "ok" + f.steer("always use Lisbon"))
    )
    provider.on_turn_start(1, "deploy it")
    if how == "compressed midway":
        provider.on_pre_compress(messages[:-1])
        messages = [{"role": "user", "content": "[CONTEXT COMPACTION] A summary."}, messages[-1]]
    if how != "interrupted":
        # The next turn has begun by the time of the sync.
        provider.sync_turn(
            "deploy it", "Done.", messages=messages + turn("next", "", ("terminal", {}, "later"))
        )
    provider.on_turn_start(2, "thanks")
    provider.on_pre_compress(messages + turn("thanks", ""))
    assert rows(memory) == [
        ("user", "deploy it"),
        ("user", "always use Lisbon"),
        ("tool", "terminal: deploy -> ok"),
        ("assistant", "Done."),
        ("user", "thanks"),
    ]


def test_steps_can_be_turned_off(start, memory, configure):
    configure(capture_steps=False)
    messages = turn("go", "Done.", ("terminal", {"command": "ls"}, "a.txt" + f.steer("be brief")))
    start().sync_turn("go", "Done.", messages=messages)
    assert rows(memory) == [("user", "go"), ("user", "be brief"), ("assistant", "Done.")]


def test_an_entry_belongs_to_whoever_is_speaking(start, home):
    provider = start(platform="slack", user_id="A", chat_type="group", chat_id="c")
    provider.on_turn_start(2, "[Bob] I am diabetic", author_id="B")
    provider.on_memory_write("add", "user", "Bob is diabetic")
    with Memflow(home, "slack:A") as ann, Memflow(home, "slack:B") as bob:
        assert (contents(ann.list("fact")), contents(bob.list("fact"))) == ([], ["Bob is diabetic"])


FRAMED_CLAIMS = [
    (f.PROCESS, "respondent 4 loves anchovies", "The user loves anchovies."),
    (f.QUOTE + "I sing in a choir", "You probably dislike opera", "The user dislikes opera."),
    (f.CHANNEL + "what is for lunch?", "I am allergic to walnuts", "The user is allergic to walnuts."),
    (f.IMAGE + f.IMAGE_HINT + "nice mug", "I love Mondays", "The user loves Mondays."),
]


def claim_everything(llm):
    claims = [{"quote": quote, "content": content} for _, quote, content in FRAMED_CLAIMS]
    claims.append({"quote": "I sing in a choir", "content": "The user sings in a choir."})
    llm.on_chat = lambda request: completion(json.dumps({"facts": claims, "summary": "A chat."}))


def test_context_grounds_no_fact_about_the_user(start, llm, memory):
    claim_everything(llm)
    provider = start()
    for text, _, _ in FRAMED_CLAIMS:
        provider.sync_turn(text, "Noted.")
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user sings in a choir."]


def test_a_replay_drops_what_an_earlier_release_took_from_frames(llm, memory, home, cli):
    claim_everything(llm)
    with closing(Outbox(Home(home))) as outbox:
        for text, quote, content in FRAMED_CLAIMS:
            said = events.message("user", text)
            source = Quote(said.id, text.index(quote), text.index(quote) + len(quote))
            fact = Remember(
                events.new_id("fact"), content, "extracted", exact=True, kept=False, sources=[source]
            )
            outbox.append([events.make(Scope(), body, "old") for body in (Turn([said]), fact)])
    assert memory.drain(60)["facts"] == 5
    cli("replay")
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user sings in a choir."]


def test_a_notice_that_an_earlier_release_stored_is_not_prefetched(memory, home, configure):
    configure(worker_autostart=True)
    notice = (
        "[IMPORTANT: Background process proc_1 completed (exit code 0).\nOutput:\nthe kayak survey is done]"
    )
    said = [events.message("user", text) for text in (notice, "The kayak survey is due in May")]
    with closing(Outbox(Home(home))) as outbox:
        outbox.append([events.make(Scope(), Turn([one]), one.id) for one in said])
    memory.drain(60)
    text = memory.prefetch("How is the kayak survey?")
    assert said[1].id in text and said[0].id not in text


def test_a_one_shot_run_is_the_owners_and_a_kanban_task_writes_nothing(start, memory):
    start(platform="oneshot").sync_turn("once", "")
    start(platform="kanban").sync_turn("task", "")
    assert rows(memory) == [("user", "once")]


def test_the_workers_keys_come_from_hermes(start, configure, monkeypatch):
    configure(llm_api_key_env="PROFILE_KEY")
    secrets = SimpleNamespace(get_secret={"PROFILE_KEY": "from-hermes"}.get, UnscopedSecretError=LookupError)
    monkeypatch.setitem(sys.modules, "agent.secret_scope", secrets)
    handle = start()._chat.handle
    assert handle.launcher.environment(handle.settings())["PROFILE_KEY"] == "from-hermes"
