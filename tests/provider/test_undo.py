"""A turn that was undone in Hermes is the source of nothing."""

import pytest

from memflow.home import config
from memflow.home.paths import Home
from memflow.ipc import launch
from memflow.ipc.launch import Launcher
from tests.provider import framed as f
from tests.support.state_db import said
from tests.support.tools import contents, holders, until


@pytest.fixture
def no_worker(configure):
    configure(worker_autostart=False)


def chat(provider, state, *texts):
    state.chat("s1", *texts)
    for user, reply in zip(texts[::2], texts[1::2], strict=True):
        provider.sync_turn(user, reply)


def undo(state, rows=2):
    latest = "SELECT id FROM messages WHERE active ORDER BY id DESC LIMIT ?"
    state.db.execute(f"UPDATE messages SET active = 0 WHERE id IN ({latest})", (rows,))


@pytest.mark.parametrize("noticed_by", ["the hook", "the next provider", "a drain", "the worker"])
def test_what_an_undone_turn_replaced_holds_again(start, llm, memory, home, state, noticed_by):
    llm.knows("we deploy to us-west-2", "The team deploys to us-west-2.")
    llm.knows("we now deploy to eu-central-1", "The team deploys to eu-central-1.", replaces=["us-west-2"])
    provider = start()
    for text in ("we deploy to us-west-2", "we now deploy to eu-central-1"):
        chat(provider, state, text, "Noted.")
        memory.drain(60)
    assert contents(memory.list("fact")) == ["The team deploys to eu-central-1."]
    undo(state)
    if noticed_by == "the hook":
        provider.on_session_switch("s1", rewound=True)
    elif noticed_by == "the next provider":
        start()
    elif noticed_by == "a drain":
        memory.drain(60)
    else:
        launch.stop(Home(home))
        Launcher(Home(home)).wake(config.load(Home(home)))
        until(lambda: len(said(home)) == 2)
    assert contents(memory.list("fact")) == ["The team deploys to us-west-2."]
    memory.drain(60)
    assert said(home) == ["we deploy to us-west-2", "Noted."]
    assert not holders(home, "eu-central")


@pytest.mark.parametrize("again", ["Sent.", "Done."])
def test_the_same_words_before_and_after_stay(no_worker, start, home, state, again):
    provider = start()
    chat(provider, state, "yes", "Done.", "hello", "Hi.", "yes", "Done.")
    undo(state)
    chat(provider, state, "yes", again)
    for _ in range(2):
        start()
        assert said(home) == ["yes", "Done.", "hello", "Hi.", "yes", again]


def test_a_turn_that_a_compression_copied_can_be_undone(no_worker, start, home, state):
    provider = start()
    chat(provider, state, "hello", "Hi.", f.TRIGGER + "a slip", "Oh.", f.PROCESS, "It ran.")
    state.db.execute("UPDATE messages SET active = 0, compacted = 1")
    state.chat("s1", f.TRIGGER + "a slip", "Oh.", f.PROCESS, "It ran.")
    undo(state)
    start()
    assert said(home) == ["hello", "Hi.", "a slip", "Oh."]
    undo(state)
    start()
    assert said(home) == ["hello", "Hi."]


def test_a_message_that_a_compression_kept_stays(no_worker, start, home, state):
    start().sync_turn("hello", "")
    state.say("s1", "user", "hello", active=0, message_uid="u1")
    state.say("s1", "user", "[CONTEXT COMPACTION] A summary.", message_uid="u1")
    start()
    assert said(home) == ["hello"]


@pytest.mark.parametrize(
    "joined",
    [
        {"text": "Reworded.", "message_uid": "u1", "absorbed_message_uids": '["u2"]'},
        {"text": "Are you there?\n\nMy locker is by the door."},
    ],
)
def test_a_message_that_a_compression_joined_to_another_stays(no_worker, start, home, state, joined):
    provider = start()
    provider.sync_turn("My locker is by the door.", "Noted.")
    provider.sync_turn("A slip.", "Oh.")
    state.say("s1", "user", "Are you there?", active=0, message_uid="u1")
    state.say("s1", "user", "My locker is by the door.", active=0, message_uid="u2")
    state.say("s1", "assistant", "Noted.", active=0)
    state.say("s1", "user", **joined)
    state.say("s1", "assistant", "Noted.")
    state.chat("s1", "A slip.", "Oh.", active=0)
    start()
    assert said(home) == ["My locker is by the door.", "Noted."]
