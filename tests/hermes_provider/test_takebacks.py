"""A turn that was undone in Hermes is the source of nothing."""

import sqlite3
import time
from contextlib import closing

import pytest

from memflow.home import config
from memflow.home.paths import Home
from memflow.ipc import launch
from memflow.ipc.launch import Launcher
from tests.support import framed as f
from tests.support.state_db import said
from tests.support.tools import contents, holders, until


@pytest.fixture
def no_worker(configure):
    configure(worker_autostart=False)


def chat(provider, state, *texts):
    state.chat("s1", *texts)
    for user, reply in zip(texts[::2], texts[1::2], strict=True):
        provider.sync_turn(user, reply)
        provider.queue_prefetch(user)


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
    assert len(memory.empty_trash()) == 3
    memory.drain(60)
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


BEES = ("I keep bees.", "Noted.")
RIGA = ("I live in Riga.", "Nice.")
DAY = 86_400


def listed(*texts):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]


def turn(provider, state, *transcript, session="s1"):
    """The last two texts are new. Gives the list that Hermes goes on with."""
    provider.on_turn_start(1, transcript[-2])
    state.chat(session, *transcript[-2:])
    provider.sync_turn(*transcript[-2:], messages=(messages := listed(*transcript)))
    provider.queue_prefetch(transcript[-2])
    return messages


def delete(state, session):
    state.db.execute("UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id = ?", (session,))
    state.db.execute("DELETE FROM messages WHERE session_id = ?", (session,))
    state.db.execute("DELETE FROM sessions WHERE id = ?", (session,))


def rewrite(state, *texts):
    state.db.execute("DELETE FROM messages WHERE session_id = 's1'")
    state.chat("s1", *texts)


@pytest.fixture
def talk(no_worker, start, state):
    """A provider in a session that has one turn."""
    state.session("s1")
    turn(provider := start(), state, *BEES)
    return provider


def test_a_turn_that_left_hermes_list_is_gone_before_the_next_prefetch(talk, state, home):
    del turn(talk, state, *BEES, *RIGA)[-2:]
    talk.on_turn_start(3, "Where do I live?")
    assert said(home) == [*BEES]


@pytest.mark.parametrize("again", ["Nice.", "Lovely."])
def test_a_retry_leaves_one_turn_and_words_said_twice_leave_two(talk, state, home, again):
    turn(talk, state, *BEES, *RIGA)
    turn(talk, state, *BEES, RIGA[0], again)
    assert said(home) == [*BEES, RIGA[0], again]
    turn(talk, state, *BEES, RIGA[0], again, RIGA[0], again)
    assert said(home) == [*BEES, RIGA[0], again, RIGA[0], again]


def test_a_retry_is_noticed_with_no_hook_after_its_sync(talk, state, home):
    turn(talk, state, *BEES, *RIGA)
    state.chat("s1", RIGA[0], "Lovely.")
    talk.sync_turn(RIGA[0], "Lovely.", messages=listed(*BEES, RIGA[0], "Lovely."))
    until(lambda: said(home) == [*BEES, RIGA[0], "Lovely."])


def test_two_processes_in_one_session_take_nothing_from_each_other(talk, start, state, home):
    turn(start(), state, *BEES, *RIGA)
    turn(talk, state, *BEES, "And a dog.", "Good.")
    assert said(home) == [*BEES, *RIGA, "And a dog.", "Good."]


def test_a_list_that_was_emptied_or_compressed_takes_nothing(talk, start, state, home):
    turn(talk, state, *BEES, *RIGA)
    merged = "[PRIOR CONTEXT]\nAnd a dog.\n\n[END OF PRIOR CONTEXT]\n\n[CONTEXT COMPACTION] A summary."
    state.chat("s1", "And a dog.", "Good.")
    talk.sync_turn("And a dog.", "Good.", messages=listed(*BEES, merged, "Good."))
    turn(start(), state, "Hello.", "Hi.")
    assert said(home) == [*BEES, *RIGA, "And a dog.", "Good.", "Hello.", "Hi."]


def test_a_gateways_retry_takes_the_last_turn_and_none_that_were_compressed(no_worker, start, state, home):
    state.session("s1", source="telegram")
    chat(
        start(platform="telegram", user_id="7", chat_type="dm"), state, "yes", "Sent.", *BEES, "yes", "Done."
    )
    rewrite(state, "[CONTEXT COMPACTION] A summary.", "Understood.", *BEES)
    start(platform="telegram", user_id="7", chat_type="dm")
    assert said(home, "telegram:7") == ["yes", "Sent.", *BEES]


def test_a_rewrite_that_leaves_only_a_summary_takes_nothing(talk, start, state, home):
    rewrite(state, "[CONTEXT COMPACTION] A summary.")
    start()
    assert said(home) == [*BEES]


def test_a_session_that_state_db_never_held_stays(no_worker, start, state, home):
    start().sync_turn(*BEES)
    start("s2")
    assert said(home) == [*BEES]


@pytest.mark.parametrize("fate", ["missing", "unreadable", "replaced", "restored", "restored and used"])
def test_a_state_db_that_is_not_the_same_takes_nothing(talk, start, state, home, tmp_path, fate):
    with closing(sqlite3.connect(tmp_path / "earlier.db")) as earlier:
        state.db.backup(earlier)
        turn(talk, state, *BEES, *RIGA)
        state.session("s2")
        turn(start("s2"), state, "And a dog.", "Good.", session="s2")
        earlier.backup(state.db)
        earlier.execute("UPDATE sqlite_sequence SET seq = 99").connection.commit()
    if fate == "restored and used":
        state.session("s3", *["Other words."] * 8)
    elif fate != "restored":
        state.db.close()
        if fate == "unreadable":
            state.path.write_bytes(b"not a database" * 100)
        elif fate == "replaced":
            (tmp_path / "earlier.db").replace(state.path)
        else:
            state.path.unlink()
    talk.on_turn_start(3, "Hello.")
    start("s4")
    assert said(home) == [*BEES, *RIGA, "And a dog.", "Good."]


@pytest.mark.parametrize(
    ("age", "has_ended", "other_age", "goes"),
    [
        (0, False, None, True),
        (0, True, 0, True),
        (0, True, None, False),
        (200, False, None, True),
        (200, True, 300, True),
        (200, True, 100, False),
    ],
)
def test_a_session_goes_only_if_pruning_cannot_have_taken_it(
    talk, start, state, home, age, has_ended, other_age, goes
):
    began = time.time() - age * DAY
    state.db.execute(
        "UPDATE sessions SET started_at = ?, ended_at = ?", (began, began if has_ended else None)
    )
    if other_age is not None:
        state.clock = time.time() - other_age * DAY
        state.session("other", ended_at=state.clock)
    talk.shutdown()
    delete(state, "s1")
    start("s2")
    assert said(home) == ([] if goes else [*BEES])


def test_an_old_session_that_ended_unseen_and_was_pruned_stays(talk, start, state, home):
    delete(state, "s1")
    state.insert("state_meta", key="last_auto_prune", value=str(time.time()))
    start("s2")
    assert said(home) == [*BEES]


def test_what_a_branch_copied_stays_until_the_branch_is_deleted_too(talk, start, state, home):
    turn(talk, state, *BEES, *RIGA)
    state.session("branch", *BEES, parent_session_id="s1")
    start("branch")
    delete(state, "s1")
    start("s2")
    assert said(home) == [*BEES]
    delete(state, "branch")
    start("s2")
    assert said(home) == []


def test_an_undo_spares_an_earlier_turn_that_state_db_has_dropped(no_worker, start, state, home):
    (provider := start()).sync_turn("yes", "Sent.")
    state.clock = time.time() + DAY
    chat(provider, state, "yes", "Done.")
    undo(state)
    start()
    assert said(home) == ["yes", "Sent."]


def test_the_fact_of_a_retried_turn_is_learned_again(start, llm, state, memory):
    llm.knows("I live in Riga", "The user lives in Riga.")
    state.session("s1")
    turn(provider := start(), state, *RIGA)
    memory.drain(60)
    turn(provider, state, RIGA[0], "Lovely.")
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user lives in Riga."]
    assert "Nice." in [row["content"] for row in memory.empty_trash()]
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user lives in Riga."]


def test_a_turn_comes_back_only_by_a_restore_and_then_stays(talk, start, state, home, memory, cli):
    turn(talk, state, *BEES, *RIGA)
    turn(talk, state, *BEES, "A slip.", "Oh.")  # Riga left the list, and state.db still has it
    undo(state)
    start().on_pre_compress(listed(*BEES, *RIGA))
    cli("import", state.path)
    assert said(home) == [*BEES]
    memory.restore(all=True)
    start()
    assert said(home) == [*BEES, *RIGA, "A slip.", "Oh."]
