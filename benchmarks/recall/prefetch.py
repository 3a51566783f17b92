"""Whether prefetch holds the evidence when memory has an answer, and keeps quiet when it has none."""

from __future__ import annotations

import re
from pathlib import Path

from benchmarks.recall.datasets import Case, Question
from benchmarks.recall.systems import refs_of
from memflow import Memflow

EVIDENCE, ANSWERED, EMPTY = "share of the evidence", "questions answered", "off-topic prompts empty"
# The histories of these are padded with chats on every subject, so no prompt is off topic there.
ON_EVERYTHING = ("LongMemEval", "PrefEval")
_ID = re.compile(r"^- \[(\w+)\]", re.M)


def off_topic_prompts() -> list[str]:
    lines = Path(__file__).with_name("off_topic.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def outcomes(memory: Memflow, case: Case) -> dict[str, list[float]]:
    """Each prompt opens a chat of its own, so none is held back as a repeat or read as a follow-up."""
    texts = [memory.prefetch(question.text, now=question.now) for question in case.questions]
    found = {
        EVIDENCE: [_share(memory, *pair) for pair in zip(case.questions, texts, strict=True)],
        ANSWERED: [float(bool(text)) for text in texts],
    }
    if case.dataset not in ON_EVERYTHING:
        found[EMPTY] = [float(not memory.prefetch(text)) for text in off_topic_prompts()]
    return found


def _share(memory: Memflow, question: Question, text: str) -> float:
    refs = {ref for id in _ID.findall(text) for ref in refs_of(memory, memory.read(id)["memory"])}
    return len(question.evidence & refs) / len(question.evidence)
