"""Runs as a script on Hermes' interpreter, so it imports nothing of memflow. One JSON request, one reply."""

import json
import os
import sys
from typing import Any


def call(request: dict[str, Any]) -> dict[str, Any]:
    stage = "import"
    try:
        if request["root"]:
            sys.path.append(request["root"])
        from hermes_cli.env_loader import load_hermes_dotenv

        load_hermes_dotenv(hermes_home=os.environ["HERMES_HOME"])  # the client does not load .env itself
        from agent.auxiliary_client import call_llm

        stage = "call"
        messages = [{"role": role, "content": request[role]} for role in ("system", "user")]
        answer = call_llm(task="memflow", messages=messages, timeout=request["timeout"])
        choice = answer.choices[0]
        return {
            "content": choice.message.content,
            "finish": getattr(choice, "finish_reason", None),
            "tokens": getattr(getattr(answer, "usage", None), "total_tokens", None),
        }
    except Exception as error:  # noqa: BLE001 - handed to the worker, without a message that may quote text
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        return {
            "error": type(error).__name__,
            "stage": stage,
            "status": getattr(error, "status_code", None),
            "code": getattr(error, "code", None),
            "retry_after": headers.get("retry-after"),
        }


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as reply:
        os.dup2(2, 1)  # whatever Hermes prints must not mix with the reply
        json.dump(call(json.loads(sys.stdin.buffer.read())), reply, default=str)
