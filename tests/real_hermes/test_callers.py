"""Who is chatting, through real Hermes. The people are invented."""

import json
from contextlib import closing

import pytest

from memflow import Memflow
from tests.real_hermes.conftest import turns_sent
from tests.support.api_server import ApiServer
from tests.support.server import tool_call
from tests.support.tools import contents, until


def last_request(server):
    return json.dumps(turns_sent(server)[-1]["messages"])


def test_clients_of_the_api_server_share_nothing(hermes, server, llm, home, memory, cli):
    memory.remember("The owner's diagnosis is asthma.", pinned=True)
    with Memflow(home, user="api_server:anonymous") as earlier:
        earlier.remember("An earlier client's diagnosis is gout.", pinned=True)
    server.knows("diagnosis is lupus", "The user's diagnosis is lupus.", importance=0.9)
    server.knows("diagnosis is anaemia", "The user's diagnosis is anaemia.", importance=0.9)

    with closing(ApiServer(hermes)) as api:

        def known(*texts, **client):
            """What reaches the model, unasked or by its own search."""
            server.script.append(tool_call("memflow_recall", query="diagnosis"))
            api.chat(*texts, "What is my diagnosis?", **client)
            return {word for word in ("asthma", "gout", "lupus", "anaemia") if word in last_request(server)}

        api.chat("hi", "Hello.", "My diagnosis is lupus.", key="ana")
        api.chat("hi", "Hello.", "My diagnosis is anaemia.")
        until(lambda: memory.drain(60)["facts"] == 4)
        assert known(key="ana") == known(key="ana", session="named") == {"lupus"}
        assert known(key="ben") == known(key="anonymous") == known() == known(session="other") == set()

        # Hermes gives chats that open alike one session, and one stored system prompt.
        api.chat("hi", key="ana")
        assert "lupus" in last_request(server)
        assert known("hi", "Hello.", key="ben") == known("hi", "Hello.") == set()

        hint = "memflow identity link api_server:anonymous owner"
        assert hint in last_request(server) and any(hint in note for note in memory.status()["notes"])
        cli(*hint.split()[1:])
        assert known() == {"asthma", "gout", "anaemia"} and known(key="ben") == set()
        cli("identity", "unlink", "api_server:anonymous")
        assert known() == set()
    assert contents(memory.list("fact")) == ["The owner's diagnosis is asthma."]


def test_a_kanban_worker_reads_but_writes_nothing(hermes, server, memory, cli, home):
    memory.remember("The release train leaves on Thursdays.", pinned=True)
    hermes.env["HERMES_KANBAN_TASK"] = "t_0a1b2c3d"
    server.script.append(tool_call("memflow_remember", content="The user works on kanban tasks."))
    hermes("--cli", "--accept-hooks", "chat", "-q", "work kanban task t_0a1b2c3d")
    assert "Thursdays" in last_request(server) and "read-only" in last_request(server)
    cli("import", home.parent)
    memory.drain(60)
    assert contents(memory.list()) == ["The release train leaves on Thursdays."]


@pytest.mark.slow
def test_the_prompt_names_no_tool_that_the_model_lacks(hermes, server, memory, configure):
    configure(extraction=False, briefing_max_tokens=80)
    for number in range(20):
        memory.remember(f"Shed number {number} is blue.", pinned=True)
    hermes.chat("What colour is my shed?", "-t", "todo")
    assert "is blue" in last_request(server) and "memflow_" not in json.dumps(turns_sent(server)[-1])
