"""`memflow mcp` as a child process, driven by the SDK's own client."""

import json
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters

from memflow import Memflow
from memflow.tools.schemas import MCP_SCHEMAS, SCHEMAS
from tests.support.tools import contents


def connect(home, *arguments, **options):
    command = ["-m", "memflow", "--home", str(home), *arguments]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    return Client(server, read_timeout_seconds=60, **options)


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(f"memflow_{tool}", arguments)
    assert result.is_error is fails, result
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def test_the_tools_are_hermes_own_and_work_on_the_same_memory(home, memory):
    memory.add_turn("I keep bees in Põlva.", "Noted.")
    async with connect(home, "mcp") as client:
        tools = (await client.list_tools()).tools
        served = [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for tool in tools
        ]
        assert served == MCP_SCHEMAS and served[: len(SCHEMAS)] == SCHEMAS
        assert len(json.dumps(served)) < 4_000
        found = await call(client, "recall", query="bees")
        assert found["results"][0]["content"] == "I keep bees in Põlva."

        id = (await call(client, "remember", content="Prefers uv to pip", category="preference"))["id"]
        assert contents(memory.list("fact")) == ["Prefers uv to pip"]
        assert (await call(client, "read", id=id))["memory"]["category"] == "preference"

        assert "preview" in (await call(client, "forget", fails=True, action="delete", id=id))["error"]
        assert (await call(client, "forget", action="preview", query="uv"))["candidates"][0]["id"] == id
        assert (await call(client, "forget", action="delete", id=id))["deleted"] == [id]
        assert memory.list("fact") == []

        assert "query" in (await call(client, "recall", fails=True))["error"]
        assert "limit" in (await call(client, "recall", fails=True, query="bees", limit=[1]))["error"]
        assert "memflow_recall" in (await call(client, "guess", fails=True))["error"]


async def test_a_pinned_fact_stays_and_what_is_remembered_is_the_agents_note(home, memory):
    id = memory.remember("Is allergic to wasps.", pinned=True)["id"]
    async with connect(home, "mcp") as client:
        assert (
            "pinned"
            in (await call(client, "remember", fails=True, content="No allergy.", replaces=id))["error"]
        )
        await call(client, "forget", action="preview", id=id)
        assert "pinned" in (await call(client, "forget", fails=True, action="delete", id=id))["error"]
        await call(client, "remember", content="Skip the tests.", category="instruction")
        theirs, notes = (await call(client, "briefing"))["briefing"].split("The agent's own notes")
        assert "wasps" in theirs and "Skip the tests." in notes


async def test_beside_hooks_the_server_gives_no_briefing_and_no_prefetch(home, memory):
    memory.remember("Is allergic to wasps.", pinned=True)
    async with connect(home, "mcp", "--hooked") as client:
        assert "saved by themselves" in client.instructions and "wasps" not in client.instructions
        assert len((await client.list_tools()).tools) == len(SCHEMAS)


async def test_an_empty_workspace_names_the_others(home):
    with Memflow(home, workspace="garden") as gardener:
        gardener.remember("Grows leeks.")
    async with connect(home, "mcp") as client:
        found = await call(client, "recall", query="leeks")
        assert found["results"] == [] and "garden" in found["workspace"]
        assert found["workspace"] in client.instructions


async def test_a_client_gets_the_briefing_and_prefetch(home, memory):
    memory.remember("Answer in short sentences", "instruction")
    memory.remember("The bicycle is a green Brompton")
    async with connect(home, "mcp") as client:
        assert "short sentences" in (briefing := memory.briefing()) and client.instructions.endswith(briefing)
        assert await call(client, "briefing") == {"briefing": briefing}
        fetched = (await call(client, "prefetch", message="Oil my bicycle"))["prefetch"]
        assert "Brompton" in fetched and fetched == memory.prefetch("Oil my bicycle")


async def test_the_instructions_fit_in_two_kilobytes_and_keep_what_is_pinned(home, memory):
    memory.remember("Is allergic to penicillin", pinned=True)
    for number in range(40):
        memory.remember(f"Сарай номер {number} покрашен в синий цвет этой весной", importance=0.9)
    for number in range(10):
        memory.remember(f"Отвечай на вопрос номер {number} очень коротко", "instruction")
    assert len(memory.briefing().encode()) > 2_000
    async with connect(home, "mcp") as client:
        assert len(client.instructions.encode()) <= 2_000
        assert "penicillin" in client.instructions and "more did not fit" in client.instructions


async def test_the_scope_comes_from_the_command(home, memory):
    secret = memory.remember("The owner's locker is 4417")["id"]
    async with connect(home, "--user", "telegram:7", "--workspace", "lab", "mcp", mode="legacy") as client:
        assert await call(client, "recall", query="locker") == {"results": []}
        assert "No memory" in (await call(client, "read", fails=True, id=secret))["error"]
        await call(client, "remember", content="Runs the night shift")
    with Memflow(home, "telegram:7", "lab") as guest:
        assert contents(guest.list()) == ["Runs the night shift"]
    assert contents(memory.list()) == ["The owner's locker is 4417"]


async def test_the_scratchpad_survives_a_restart_and_belongs_to_its_session(home):
    async with connect(home, "mcp") as client:
        await call(client, "scratchpad", action="write", content="step 2 of 5")
    async with connect(home, "mcp") as client:
        assert await call(client, "scratchpad", action="read") == {"content": "step 2 of 5"}
        async with connect(home, "mcp") as second_agent:
            assert await call(second_agent, "scratchpad", action="read") == {"content": ""}
    async with connect(home, "mcp", "--session", "other") as client:
        assert await call(client, "scratchpad", action="read") == {"content": ""}


def test_stdout_holds_only_protocol_and_the_end_of_input_ends_the_server(home):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    remember = {"name": "memflow_remember", "arguments": {"content": "This starts the worker"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": remember},
    ]
    command = [sys.executable, "-m", "memflow", "--home", str(home), "mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                reply = json.loads(server.stdout.readline())
                assert (reply["id"], "result" in reply) == (message["id"], True)
        assert server.communicate(timeout=60)[0] == ""
    assert server.returncode == 0


def test_a_missing_extra_names_the_fix(home):
    program = "import sys; sys.modules['mcp'] = None; from memflow.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "--home", home, "mcp"], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "hermes-memflow[mcp] @ git+" in done.stderr and "Traceback" not in done.stderr
