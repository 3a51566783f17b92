"""Steps: a short, redacted digest of the tool calls in one turn, so that a fix made by a tool is remembered."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from memflow.text.clean import one_line, scrub, without_context, without_encoded_data
from memflow.text.patterns import lazy_pattern
from memflow.text.redact import redact

MOST_STEPS = 50
_MOST_OUTPUTS = 10  # the other steps are listed without theirs, since a procedure needs them all
_BARE_INPUT_CHARS = 160
_INPUT_CHARS = 300
_OUTPUT_CHARS = 300
_READ_CHARS = 2_000  # of each end of a value; far more than is kept, so that redaction sees a secret whole
# These give memory back. Storing that would let recall feed on itself, and undo a forget.
_MEMORY_TOOL = lazy_pattern(r"memflow|\A(?:memory|session_search)\Z")
_READS_MEMORY = lazy_pattern(
    r"\bmemflow(?:\.exe)? +[a-z-]|\bhermes +sessions\b|\b(?:USER|MEMORY)\.md|\b(?:state|memory|outbox)\.db"
)
_FAILURE = lazy_pattern(
    r"error|exception|traceback|fail|fatal|denied|refused|not found|exit_code: [^0]", re.I
)
_MAIN_KEYS = ("command", "output", "content")  # their values need no label
_WRAPPED = lazy_pattern(r"<untrusted_tool_result[^>\n]*>\n.*?\n\n", re.S)


class Step(NamedTuple):
    tool: str
    input: object  # text, or any JSON value
    output: object


def digest(steps: Iterable[Step]) -> str:
    """One line for each step, as `tool: input -> output`. Empty if there is none to keep."""
    read = [(step, as_text(step.input)) for step in steps if not _MEMORY_TOOL.search(step.tool)]
    calls = [
        (step.tool, given, as_text(step.output)) for step, given in read if not _READS_MEMORY.search(given)
    ]
    ranked = _most_useful([output for _, _, output in calls])
    whole, chosen = ranked[:_MOST_OUTPUTS], sorted(ranked[:MOST_STEPS])
    lines = [_line(*calls[number]) if number in whole else _call(*calls[number][:2]) for number in chosen]
    if left_out := len(calls) - len(chosen):
        lines.append(f"(and {left_out} more)")
    return "\n".join(lines)


def _most_useful(outputs: list[str]) -> list[int]:
    """The first failure, the steps that follow a failure, which hold the fix, and then the latest."""
    numbers = range(len(outputs))
    if len(outputs) <= _MOST_OUTPUTS:
        return list(numbers)
    failed = [number for number in numbers if _FAILURE.search(_ends(outputs[number], _OUTPUT_CHARS))]
    around = [near for number in reversed(failed) for near in numbers[number : number + 3]]
    return list(dict.fromkeys([*failed[:1], numbers[-1], *around, *reversed(numbers)]))


def _call(tool: str, given: str, most: int = _BARE_INPUT_CHARS) -> str:
    return f"{_short(tool, 80)}: {_short(given, most)}".rstrip()


def _line(tool: str, given: str, output: str) -> str:
    call = _call(tool, given, _INPUT_CHARS)
    return f"{call} -> {result}" if (result := _short(output, _OUTPUT_CHARS)) else call


def _short(text: str, most: int) -> str:
    safe = redact(scrub(_ends(without_context(without_encoded_data(text)), 2 * _READ_CHARS, "\n")))
    return _ends(one_line(safe), most)


def _ends(text: str, most: int, joint: str = " … ") -> str:
    return text if len(text) <= most else f"{text[: most // 2]}{joint}{text[-(most // 2) :]}"


def as_text(value: object) -> str:
    """Arguments and results are mostly JSON, whose escapes would hide words from search and from redaction."""
    if isinstance(value, str):
        if wrapper := _WRAPPED.match(value):
            value = value[wrapper.end() :].removesuffix("</untrusted_tool_result>")
        try:
            value = json.loads(value) if value.startswith(("{", "[")) else value
        except (ValueError, RecursionError):
            return str(value)
    return "\n".join(_fields(value))


def _fields(value: object) -> Iterator[str]:
    waiting: list[tuple[str, object]] = [("", value)]
    while waiting:
        key, inner = waiting.pop()
        if isinstance(inner, Mapping):
            waiting += [(str(name), item) for name, item in reversed(list(inner.items()))]
        elif isinstance(inner, list | tuple):
            waiting += [(key, item) for item in reversed(inner)]
        elif inner is not None and inner != "":
            yield f"{key}: {inner}" if key and key not in _MAIN_KEYS else str(inner)
