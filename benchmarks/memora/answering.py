"""Answers a question as a new chat would: from the briefing and prefetch, and perhaps the reading tools."""

from __future__ import annotations

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.endpoint import Endpoint
from benchmarks.memora.persona import Question
from memflow.client.handle import Handle
from memflow.client.workspaces import scope_for
from memflow.home.paths import Home
from memflow.records.scope import OWNER
from memflow.tools.schemas import SCHEMAS
from memflow.tools.toolbox import Toolbox

_ROUNDS = 4
_ANSWER = "You are the user's assistant. Answer their message from what you remember of them."
_READING = [tool for tool in SCHEMAS if tool["name"] in ("memflow_recall", "memflow_list", "memflow_read")]
# Calls are plain text, so that an endpoint with no function calling will do.
_TOOLS = (
    "To use tools before you answer, reply with nothing but one line for each call:\n"
    'CALL {"name": "...", "arguments": {...}}\n'
    f"The tools:\n{json.dumps(_READING)}"
)


class Tools:
    """The agent's own tools. A search is made on the question's day, so that "this week" is that week."""

    def __init__(self, home: Path) -> None:
        self._handle = Handle(Home(home))
        self._scope = scope_for(self._handle, OWNER, None)
        self._schemas = [
            tool | {"parameters": {"properties": tool["parameters"]["properties"] | {"now": {}}}}
            for tool in _READING
        ]

    def call(self, call: dict[str, Any], now: datetime) -> dict[str, Any]:
        name, arguments = call.get("name"), call.get("arguments", {})
        if name == "memflow_recall" and isinstance(arguments, dict):
            arguments = arguments | {"now": now}
        toolbox = Toolbox(self._handle, self._scope, "question", read_only=True, schemas=self._schemas)
        return toolbox.call(name, arguments)

    def close(self) -> None:
        self._handle.close()


def answer(endpoint: Endpoint, question: Question, memory: str, tools: Tools | None) -> tuple[str, list[str]]:
    """The answer, and each tool call with its result."""
    asked = f"{memory}\n\nToday is {question.now:%A %Y-%m-%d}.\nUser: {question.text}"
    steps: list[str] = []
    for _ in range(_ROUNDS if tools else 0):
        reply, calls = endpoint.ask(f"{_ANSWER}\n{_TOOLS}", "\n\n".join([asked, *steps]), _with_calls)
        if not (calls and tools):
            return reply, steps
        for call in calls:
            result = json.dumps(tools.call(call, question.now), ensure_ascii=False)
            steps.append(f"You called {json.dumps(call)}\nResult: {result}")
    return endpoint.ask(_ANSWER, "\n\n".join([asked, *steps]), str), steps


def _with_calls(reply: str) -> tuple[str, list[dict[str, Any]]]:
    lines = [line for line in reply.splitlines() if line.startswith("CALL {")]
    return reply, [json.loads(line.removeprefix("CALL ")) for line in lines]
