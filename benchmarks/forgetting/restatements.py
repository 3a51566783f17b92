"""Stores every case in one home, forgets each fact, and sees what became of each sentence."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from benchmarks.lives import life
from memflow import Memflow, NotFound
from memflow.records import events
from memflow.records.bodies import Quote, Remember

CASES = Path(__file__).with_name("cases.json")


class Said(BaseModel):
    role: str
    text: str


class Case(BaseModel):
    language: str
    fact: str
    said: str  # the message that states it
    quote: str
    restatements: list[Said]
    near_misses: list[Said]


class Cases(BaseModel):
    about: str
    cases: list[Case]


class Outcome(NamedTuple):
    sentence: str
    restates: bool
    rank: int | None  # among the mentions of its own fact, from 1
    gone: bool


def measure(memory: Memflow, path: Path, lives: Sequence[Path]) -> list[Outcome]:
    """The chats of `lives` are stored too, for the cases to be found among."""
    for file in lives:
        for session, lines in groupby(life.read(file).history, key=lambda line: line["session_id"]):
            said = [{"role": line["role"], "content": line["content"]} for line in lines]
            memory.add_messages(said, f"{file.stem}-{session}", extract=False)
    cases = Cases.model_validate_json(path.read_bytes()).cases
    stored = dict(_store(memory, f"case-{n}", case) for n, case in enumerate(cases))
    memory.drain()
    # Every list is taken first, so that no verdict of the judge changes one.
    listed = {fact: [row.id for row in memory.preview_forget(id=fact)["mentions"]] for fact in stored}
    for fact in stored:
        memory.forget(fact)
    memory.drain()
    return [
        Outcome(
            text,
            restates,
            listed[fact].index(id) + 1 if id in listed[fact] else None,
            _is_gone(memory, id, text),
        )
        for fact, sentences in stored.items()
        for text, restates, id in sentences
    ]


def _store(memory: Memflow, session: str, case: Case) -> tuple[str, list[tuple[str, bool, str]]]:
    """The fact is stored as extraction would store it, with its quote. Each sentence has a chat of its own."""

    def add(role: str, text: str, where: str) -> str:
        return memory.add_messages([{"role": role, "content": text}], where, extract=False)[0]

    start = case.said.index(case.quote)
    quote = Quote(add("user", case.said, session), start, start + len(case.quote))
    fact = Remember(events.new_id("fact"), case.fact, detailed=True, sources=[quote])
    memory._handle.append([events.make(memory._scope, fact, session)])
    return fact.id, [
        (said.text, said in case.restatements, add(said.role, said.text, f"{session}-{n}"))
        for n, said in enumerate([*case.restatements, *case.near_misses])
    ]


def _is_gone(memory: Memflow, id: str, text: str) -> bool:
    try:
        return memory.read(id)["memory"].content != text
    except NotFound:
        return True
