"""What is taken back in real Hermes, which tells a provider nothing of it."""

import sqlite3
from contextlib import closing

import pytest

from memflow import Memflow
from tests.support import hermes as real
from tests.support.server import completion, tool_call
from tests.support.state_db import said
from tests.support.tools import contents, until
from tests.support.tui import Tui, keep_offline


@pytest.fixture
def hermes(request, home, server, cli, configure):
    """Its model numbers its replies."""
    hermes = real.Hermes(real.environment(request.config.cache.mkdir("hermes")), home.parent, server.url)
    keep_offline(hermes)
    configure(extraction=False)
    replies = (completion(f"Reply {number}.") for number in range(1, 99))
    server.on_chat = lambda request: next(replies) if request.get("tools") else completion("A summary.")
    cli("install", "--hermes-home", home.parent)
    return hermes


@pytest.fixture
def tui(hermes):
    with closing(Tui(hermes)) as tui:
        yield tui


def holds(home, *texts):
    until(lambda: said(home)[-1:] == list(texts[-1:]) and len(said(home)) == len(texts))
    assert said(home) == list(texts)


def can_be_restored(memory, *texts):
    trashed = memory.trash()
    assert sorted(row["content"] for row in trashed) == sorted(texts)
    assert {row["reason"] for row in trashed} == {"undone"}
    memory.restore(all=True)
    memory.drain(60)  # which looks at Hermes again
    assert memory.trash() == []
    assert set(texts) <= set(contents(memory.list(limit=100, history=True)))


def test_the_tuis_undo_retry_and_edit(tui, home, memory):
    tui.open()
    tui.say("I keep bees.")
    tui.say("I live in Riga.")
    kept = ["I keep bees.", "Reply 1."]
    holds(home, *kept, "I live in Riga.", "Reply 2.")

    tui.call("session.undo")
    tui.say("I live in Tartu.")
    holds(home, *kept, "I live in Tartu.", "Reply 3.")

    tui.say(tui.call("command.dispatch", name="retry")["message"])
    holds(home, *kept, "I live in Tartu.", "Reply 4.")

    tui.say("My car is red.")
    holds(home, *kept, "I live in Tartu.", "Reply 4.", "My car is red.", "Reply 5.")
    tui.say("I live in Pärnu.", truncate_before_user_ordinal=1)
    kept += ["I live in Pärnu.", "Reply 6."]
    holds(home, *kept)

    tui.say("A slip.")
    holds(home, *kept, "A slip.", "Reply 7.")
    tui.call("session.undo")
    tui.call("session.close")
    holds(home, *kept)
    asked = ["I live in Riga.", "I live in Tartu.", "I live in Tartu.", "My car is red.", "A slip."]
    can_be_restored(memory, *asked, *(f"Reply {number}." for number in (2, 3, 4, 5, 7)))


def test_a_message_that_is_stopped_and_then_edited(tui, server, home, memory):
    tui.open()
    tui.say("I keep bees.")
    server.script.append(server.hang)
    tui.submit("I live in Riga.")
    until(lambda: not server.script)
    tui.call("session.interrupt")
    tui.wait()
    tui.say("I live in Tartu.", truncate_before_user_ordinal=1)
    holds(home, "I keep bees.", "Reply 1.", "I live in Tartu.", "Reply 2.")
    can_be_restored(memory, "I live in Riga.")


@pytest.mark.slow
def test_an_edit_of_a_session_that_another_process_began(hermes, tui, home, memory):
    hermes.chat("I live in Riga.")
    tui.open(resume=memory.list("turn")[0].session_id)
    tui.say("I live in Tartu.", truncate_before_user_ordinal=0)
    holds(home, "I live in Tartu.", "Reply 2.")
    can_be_restored(memory, "I live in Riga.", "Reply 1.")


@pytest.mark.slow
def test_compression_and_a_branch_take_nothing(tui, home, memory):
    tui.open()
    texts = [f"Note {number}: " + "the hive is calm. " * 400 + "End." for number in range(6)]
    for text in texts:
        tui.say(text)
    assert tui.call("session.compress")["removed"]
    tui.say("After the summary.")
    tui.session = tui.call("session.branch")["session_id"]
    tui.call("session.undo")
    tui.say("In the branch.")
    until(lambda: "Reply 8." in said(home))
    tui.call("session.close")
    memory.drain(60)
    assert said(home)[::2] == [*texts, "After the summary.", "In the branch."]
    assert memory.trash() == []


@pytest.mark.slow
def test_the_commands_retry_after_a_resume(hermes, home, memory):
    hermes.chat("I have a boat.")
    hermes.chat("Name it.", "--continue")
    hermes.python(f"""
import cli
chat = cli.HermesCLI(resume={memory.list("turn")[0].session_id!r}, toolsets=["memory"])
chat._preload_resumed_session()
for _ in range(2):
    chat.process_command("/retry")
    chat.chat(chat._pending_input.get_nowait())
    chat.agent._memory_manager.flush_pending(30)
""")
    holds(home, "I have a boat.", "Reply 1.", "Name it.", "Reply 4.")
    can_be_restored(memory, "Name it.", "Reply 2.", "Name it.", "Reply 3.")


@pytest.mark.slow
def test_a_deleted_session_goes_and_a_pruned_one_stays(hermes, tui, home, memory):
    for text in ("I keep bees.", "I live in Riga.", "My car is red."):
        tui.open()
        tui.say(text)
        until(lambda text=text: text in said(home))
        tui.call("session.close")
    _, deleted, old = [row.session_id for row in memory.list("turn")[::2]]
    with closing(sqlite3.connect(home.parent / "state.db")) as db, db:
        long_ago = "started_at - 200 * 86400"
        db.execute(f"UPDATE sessions SET started_at = {long_ago}, ended_at = {long_ago} WHERE id = ?", (old,))
    memory.drain(60)
    assert "Pruned 1 " in hermes("sessions", "prune", "--yes")
    hermes("sessions", "delete", deleted, "--yes")
    holds(home, "I keep bees.", "Reply 1.", "My car is red.", "Reply 3.")  # the worker saw it
    can_be_restored(memory, "I live in Riga.", "Reply 2.")


def test_a_reset_of_hermes_notes(hermes, server, memory):
    server.script.append(tool_call("memory", action="add", target="user", content="Lives in Riga"))
    server.script.append(
        tool_call("memory", action="replace", target="user", old_text="Riga", content="Lives in Tartu")
    )
    server.script.append(tool_call("memory", action="add", target="memory", content="The build needs Java"))
    hermes.chat("Take notes.")
    assert len(memory.list("fact", history=True)) == 3
    hermes("memory", "reset", "--target", "user", "--yes")
    memory.drain(60)
    assert contents(memory.list("fact", history=True)) == ["The build needs Java"]
    can_be_restored(memory, "Lives in Riga", "Lives in Tartu")
    assert sorted(contents(memory.list("fact"))) == ["Lives in Tartu", "The build needs Java"]


def test_what_hermes_review_writes_after_a_gateway_users_turn_is_theirs(hermes, server, home, memory, start):
    review = [tool_call("memory", action="add", target="user", content="Is allergic to nuts")]
    server.script.append(completion("Noted."))
    server.script.append(lambda request: until(lambda: said(home, "telegram:7")) and review[0])
    hermes.python(f"""
import threading
from run_agent import AIAgent
agent = AIAgent(
    model="scripted", provider="custom", base_url={server.url!r}, api_key="none", quiet_mode=True,
    enabled_toolsets=["memory"], platform="telegram", user_id="7", chat_id="7", chat_type="dm",
)
agent._memory_nudge_interval = 1
agent.run_conversation("I am allergic to nuts.")
for thread in threading.enumerate():
    if thread.name == "bg-review":
        thread.join()
""")
    start().shutdown()  # the owner's chat is the first to see the file
    with Memflow(home, "telegram:7") as theirs:
        assert (memory.list("fact"), contents(theirs.list("fact"))) == ([], ["Is allergic to nuts"])
