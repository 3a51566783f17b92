"""`memflow hook AGENT`: one event in, one answer out, and exit code 0 whatever happens."""

from __future__ import annotations

import gc
import json
import os
import re
import sys
import threading
from collections.abc import Sequence
from typing import Any, NoReturn

from memflow.errors import InputError, describe

AGENTS = {"claude-code": "Claude Code", "codex": "Codex"}
DEADLINE_S = 8  # for a stalled disk or an input that never ends. Recall and the append have shorter ones
OPTIONS = ("--home", "--user", "--workspace", "--project")  # the command's own
_READ_ONLY = "Memory is read-only in subagents. Put it in your result instead."


def run(names: Sequence[str], words: Sequence[str]) -> NoReturn:
    """`words` is the whole command line, and `names` are those after `hook` that are no option."""
    gc.disable()  # the process ends in a moment
    answer: dict[str, Any] = {}
    work = threading.Thread(target=_guarded, args=(names, words, answer), daemon=True)
    try:
        work.start()
        work.join(DEADLINE_S)
        if work.is_alive():
            answer["systemMessage"] = f"memflow: the hook gave up after {DEADLINE_S} s. Run `memflow doctor`."
        if answer:
            print(json.dumps(answer), flush=True)
    finally:
        os._exit(0)  # 2 would erase the user's prompt. No thread is waited for, and every append is on disk


def _guarded(names: Sequence[str], words: Sequence[str], answer: dict[str, Any]) -> None:
    try:
        _respond(names, words, answer)
    except Exception as error:  # noqa: BLE001 - the user is told, and the prompt goes on
        answer["systemMessage"] = f"memflow: {describe(error)}"
        print(answer["systemMessage"], file=sys.stderr, flush=True)


def _respond(names: Sequence[str], words: Sequence[str], answer: dict[str, Any]) -> None:
    given = sys.stdin.buffer.read()  # first, so that the agent never writes to a closed pipe
    if len(names) != 1 or names[0] not in AGENTS:
        raise InputError("Name the agent: `memflow hook claude-code` or `memflow hook codex`.")
    options, event = _options(words), _event(given)
    name = event["hook_event_name"]
    if _is_subagent(names[0], event):
        if name == "PreToolUse" and not _only_reads(event.get("tool_input")):
            refusal = {"permissionDecision": "deny", "permissionDecisionReason": _READ_ONLY}
            answer["hookSpecificOutput"] = {"hookEventName": name, **refusal}
    elif name != "PreToolUse":
        from memflow.hooks.session import Session

        def tell_model(text: str) -> None:
            if text:  # capture drops this block, wherever it comes back
                block = f"<memory-context>\n{text}\n</memory-context>"
                answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": block}

        Session(names[0], event, **options).respond(tell_model)


def _is_subagent(agent: str, event: dict[str, Any]) -> bool:
    """What one agent tells another is not the user's word. Hermes sets the variable for the commands that it runs."""
    if event.get("agent_id") or os.environ.get("HERMES_SESSION_ID"):
        return True
    if agent != "codex" or not os.path.isfile(path := str(event.get("transcript_path"))):
        return False
    with open(path, "rb") as file:  # not every release of Codex names a subagent in its events
        return re.search(rb'"source": ?\{ ?"subagent"', file.readline()) is not None


def _only_reads(arguments: object) -> bool:
    """Of a call to one of the tools that can write."""
    return isinstance(arguments, dict) and arguments.get("action") in ("preview", "read")


def _options(words: Sequence[str]) -> dict[str, str]:
    options, rest = {}, iter(words)
    for word in filter(lambda word: word.startswith("-"), rest):
        name, _, value = word.partition("=")
        if name not in OPTIONS or not (value := value or next(rest, "")):
            raise InputError(f"A hook takes only {', '.join(OPTIONS)}, each with a value, and not {word!r}.")
        options[name.removeprefix("--")] = value
    return options


def _event(given: bytes) -> dict[str, Any]:
    try:
        event = json.loads(given)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict) or not isinstance(event.get("hook_event_name"), str):
        raise InputError("A hook reads the agent's event on stdin: a JSON object with a hook_event_name.")
    return event
