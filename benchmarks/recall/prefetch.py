"""Whether prefetch speaks when memory has an answer, and keeps quiet when it has none."""

from __future__ import annotations

from pathlib import Path

from benchmarks.recall.datasets import Case
from memflow import Memflow

ANSWERED, EMPTY = "questions answered", "off-topic prompts empty"


def off_topic_prompts() -> list[str]:
    lines = Path(__file__).with_name("off_topic.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def outcomes(memory: Memflow, case: Case) -> dict[str, list[bool]]:
    """Each prompt opens a chat of its own, so none is held back as a repeat or read as a follow-up."""

    def speaks(label: str, prompts: list[str]) -> list[bool]:
        return [bool(memory.prefetch(text, session_id=f"{label}-{at}")) for at, text in enumerate(prompts)]

    found = {ANSWERED: speaks("question", [question.text for question in case.questions])}
    # LongMemEval's histories are padded with chats on every subject, so no prompt is off topic there.
    if case.dataset != "LongMemEval":
        found[EMPTY] = [not spoke for spoke in speaks("off-topic", off_topic_prompts())]
    return found
