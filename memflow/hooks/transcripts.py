"""The last turns of a running session, as an import would read them."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

from memflow.hermes import transcript
from memflow.transfer.sources.agent_logs import AgentTurn
from memflow.transfer.sources.claude_code import ClaudeCodeLog
from memflow.transfer.sources.codex import CodexLog
from memflow.transfer.sources.documents import Document

_FIRST_READ_BYTES = 1 << 18
_UNHOOKED = 10  # turns, such as commands, that may lie between. A prompt that was refused is in no transcript


class _LiveCodexLog(CodexLog):
    def _digest(self, text: str) -> str:
        return ""  # only an import makes ids from it


def turns_between(agent: str, path: Path, start: int, stop: int | None = None) -> list[AgentTurn]:
    """`start` and `stop` are offsets in the file. A line that `start` cuts is left out, as any damaged line is."""
    with open(path, "rb") as file:
        file.seek(start)
        lines = b"{}\n" + file.read(-1 if stop is None else stop - start)  # so that it begins as a log does
        lines += file.readline()  # a prompt with an image can be longer than the whole span
    document = Document(str(path), len(lines), lambda: io.BytesIO(lines), lambda *_: iter(()), "utf-8")
    return (_LiveCodexLog if agent == "codex" else ClaudeCodeLog)(document).read().turns


def last_turns(agent: str, path: Path, prompts: Sequence[str]) -> list[AgentTurn]:
    """Reads back until it has the first of these `prompts`, which are digests. With none, until it has any."""
    size, length = path.stat().st_size, _FIRST_READ_BYTES
    while True:
        turns = turns_between(agent, path, max(0, size - length))
        said = [
            digest for turn in turns for line in turn.said for digest in transcript.digests("user", line.text)
        ]
        is_past_them = sum(bool(turn.said) for turn in turns) > len(prompts) + _UNHOOKED
        if (
            length >= size
            or is_past_them
            or (said.count(prompts[0]) >= prompts.count(prompts[0]) if prompts else said)
        ):
            return turns
        length *= 4
