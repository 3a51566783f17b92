"""Turns that real Hermes starts and never syncs. The people are invented."""

import pytest

from tests.hermes_provider.test_capture import said
from tests.real_hermes.conftest import turns_sent
from tests.support.server import error, text_of
from tests.support.tools import holders, run

ASKED = "My son is allergic to zq-cillin. Write the school a letter."
# The model is hanging on the first request when the user goes on, as they do in the command and the gateway.
CHAT = """
import os, subprocess, threading, time
from hermes_state import SessionDB
from run_agent import AIAgent

agent = AIAgent(
    model="scripted", provider="custom", base_url={url!r}, api_key="none", platform="cli", quiet_mode=True,
    enabled_toolsets=["memory"], session_id="s1", session_db=SessionDB(),
)

def interrupt():
    while not os.path.exists("asked"):
        time.sleep(0.02)
    {interruption}

threading.Thread(target=interrupt, daemon=True).start()
first = agent.run_conversation({asked!r})
assert first["interrupted"]
{meanwhile}
second = agent.run_conversation("Make it short", conversation_history=first["messages"])
agent._memory_manager.flush_pending(30)
agent._memory_manager.on_pre_compress(second["messages"])
agent.shutdown_memory_provider(second["messages"])
"""


@pytest.fixture
def chat(hermes, server, configure, home):
    def hang(request):
        (home.parents[1] / "asked").touch()
        server.hang(request)

    def chat(interruption='agent.interrupt("Make it short")', meanwhile=""):
        configure(extraction=False)
        server.script.append(hang)
        hermes.python(
            CHAT.format(url=server.url, asked=ASKED, interruption=interruption, meanwhile=meanwhile)
        )

    return chat


def test_an_interrupted_message_is_kept_once(chat, server, memory, home):
    chat()
    assert f"{ASKED}\n\nMake it short" in text_of(turns_sent(server)[-1])
    assert said(memory) == [ASKED, "Make it short", "Noted."]
    assert run(home, "import", home.parent, "--json")["imported"] == 0


def test_a_forget_after_an_interrupt_holds(chat, hermes, memory, home):
    command = [str(hermes.command), "memflow", "forget", "--session", "s1", "--yes"]
    chat(meanwhile=f"subprocess.run({command!r}, check=True)")
    run(home, "import", home.parent)
    memory.drain(60)
    assert said(memory) == ["Make it short", "Noted."] and not holders(home, "zq-cillin")


def test_the_message_outlives_a_hermes_that_dies_in_the_turn(chat, memory):
    chat(interruption="os._exit(0)")
    memory.drain(60)
    assert said(memory) == [ASKED]


@pytest.mark.slow
def test_the_message_of_a_failed_turn_is_kept_once(hermes, server, configure, memory):
    configure(extraction=False)
    server.script.append(error(400))
    hermes("chat", "-Q", "-q", ASKED, code=1)
    assert said(memory) == [ASKED]
    hermes.chat("Make it short", "-c")
    memory.drain(60)
    assert said(memory) == [ASKED, "Make it short", "Noted."]
