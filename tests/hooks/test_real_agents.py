"""The real Codex and Claude Code. These run only when asked for; docs/agents.md says how."""

import json
import os
import signal
import socket
import threading
from contextlib import closing

import pytest

from tests.support import hermes as real
from tests.support.agents import Agent, Model
from tests.support.server import completion, text_of
from tests.support.tools import contents

PROGRAMS = os.environ.get("AGENT_PROGRAMS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="AGENT_PROGRAMS is not set")
ECHO = {"codex": ("exec_command", {"cmd": "echo pong"}), "claude-code": ("Bash", {"command": "echo pong"})}


@pytest.fixture
def model():
    with closing(Model()) as model:
        yield model


@pytest.fixture(params=list(ECHO))
def agent(request, user_home, model, cli):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "these need a network with only loopback"
    agent = Agent(request.param, PROGRAMS, user_home, model)
    cli("install", "--agent", agent.name)
    return agent


def test_a_session_is_stored_once_and_an_interrupted_turn_too(agent, model, memory, cli, repository):
    shop = repository("shop")
    memory.add_turn("The staging database is called zebrafish.", session_id="earlier")
    model.script.extend([ECHO[agent.name], "It is the fish."])
    waits_for_tools = ["-c", "mcp_servers.memflow.required=true"] if agent.name == "codex" else []
    agent.chat(shop, "What is the staging database called?", *waits_for_tools)
    assert "zebrafish" in model.last and (not waits_for_tools or "memflow_recall" in model.last)

    asked, over = threading.Event(), threading.Event()
    model.script.extend([ECHO[agent.name], lambda: asked.set() or str(over.wait(120))])
    with agent.start(shop, "Now migrate it", resume=True) as process:
        assert asked.wait(120)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
    over.set()
    agent.chat(shop, "Leave it for today", resume=True)

    stored = contents(memory.list("turn"))
    assert sum("echo pong" in text for text in stored) == 2
    assert sorted(text for text in stored if "echo pong" not in text) == [
        "It is the fish.",
        "Leave it for today",
        "Noted.",
        "Now migrate it",
        "The staging database is called zebrafish.",
        "What is the staging database called?",
    ]
    imported = cli("import", agent.home / (".codex" if agent.name == "codex" else ".claude"), "--json")
    assert (imported["messages"], imported["new"]) == (7, 0)
    assert "in use" in cli("doctor").stdout


def test_the_agent_can_remember_and_its_subagent_cannot(agent, model, memory, repository):
    if agent.name == "codex":
        remember, spawn = (
            "mcp__memflow.memflow_remember",
            ("multi_agent_v1.spawn_agent", {"message": "Errand."}),
        )
        options = ["-c", "mcp_servers.memflow.required=true"]
        options += ["-c", 'mcp_servers.memflow.default_tools_approval_mode="approve"']
    else:
        errand = {"description": "Errand", "prompt": "Errand.", "run_in_background": False}
        remember, spawn = "mcp__memflow__memflow_remember", ("Agent", errand)
        options = ["--allowedTools", f"Agent,{remember}"]
    parent, child = (
        [(remember, {"content": "The parent's note."}), spawn],
        [(remember, {"content": "The child's note."})],
    )
    told, has_tried = [], threading.Event()

    def reply(request):
        conversation = json.dumps(request.get("input") or request["messages"])
        if script := parent if "Send someone" in conversation else child:
            return script.pop(0)
        if script is child:
            told.append(conversation)
            has_tried.set()
        has_tried.wait(120)
        return "Done."

    model.reply = reply
    agent.chat(repository("shop"), "Send someone", *options)
    assert "read-only in subagents" in told[0]
    assert contents(memory.list("fact")) == ["The parent's note."]


def test_a_rule_reaches_the_other_agent_in_that_repository_only(
    request, agent, model, llm, home, memory, cli, repository, monkeypatch
):
    monkeypatch.delenv("MEMFLOW_PROJECT")
    hermes = real.Hermes(real.environment(request.config.cache.mkdir("hermes")), home.parent, llm.url)
    llm.on_chat = lambda request: completion("Noted.") if request.get("tools") else None
    cli("install", "--hermes-home", home.parent)
    shop, blog = repository("shop"), repository("blog")
    rules = ["Always indent with tabs.", "Never squash commits."]
    for rule in rules:
        llm.knows(rule, rule, category="instruction")

    def told_in_hermes(folder, message):
        hermes.folder = folder
        hermes.chat(message)
        return text_of([request for request in llm.chats if request.get("tools")][-1])

    agent.chat(shop, rules[0])
    memory.drain(120)
    assert rules[0] not in told_in_hermes(blog, "What shall we work on?")
    assert rules[0] in told_in_hermes(shop, rules[1])
    memory.drain(120)
    agent.chat(blog, "What shall we work on?")
    assert rules[1] not in model.last
    agent.chat(shop, "What shall we work on?")
    assert rules[1] in model.last
