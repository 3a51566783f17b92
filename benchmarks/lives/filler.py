"""Everyday facts, which crowd a life as years of use would. They are invented, and made from patterns."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.lives.life import Fact, Life, Summary

EARLIER_YEARS = 130, 1_500  # days before the present of a life, which is about four months long
_FACTS, _IN_A_CHAT = 1_500, 2
_CATEGORIES = {
    "fix": "case",
    "is": "entity",
    "likes": "preference",
    "rule": "instruction",
    "how": "procedure",
}
_DATED, _REPEATED = ("once", "again", "fix", "plan"), ("again", "plan")
_NUMBERS = {"few": (2, 9), "small": (12, 60), "big": (65, 149)}
_REPLIES = ("Noted.", "Got it.", "Saved.", "Understood.")


class Crowd(NamedTuple):
    file: Path  # benchmarks/tune/patterns.txt explains the format
    patterns: str  # the name of a set in it
    person: str
    days: tuple[int, int]  # the least and the most by which a chat precedes the life's present


class _Draw(NamedTuple):
    topic: str
    pattern: str
    slots: dict[str, str]


def crowded(life: Life, crowd: Crowd) -> Life:
    """The life with 1,500 facts. None that is added could pass for the answer to a probe."""
    chance = random.Random(0)
    answers = re.compile("|".join(chain(*(probe.expected + probe.stale for probe in life.probes))), re.I)
    draws = list(islice(_draws(crowd, chance), _FACTS - len(life.facts)))
    draws.sort(key=lambda draw: (draw.topic, chance.random()))
    history, facts, summaries = [], [], []
    for number, chat in groupby(enumerate(draws), lambda pair: pair[0] // _IN_A_CHAT):
        session, at = f"filler-{number}", life.now - timedelta(chance.uniform(*crowd.days))
        made = [_fact(draw, crowd.person, session, at, chance) for _, draw in chat]
        if not (made := [fact for fact in made if not answers.search(f"{fact.content}\n{fact.quote}")]):
            continue
        for fact in made:
            for role, text in (("user", f"{fact.quote}."), ("assistant", chance.choice(_REPLIES))):
                history.append({"session_id": session, "role": role, "content": text, "timestamp": str(at)})
        facts += made
        summaries.append(Summary(session_id=session, summary=f"A few notes. {made[0].content}", open=[]))
    return life.model_copy(
        update={
            "history": history + life.history,
            "facts": facts + life.facts,
            "summaries": summaries + life.summaries,
        }
    )


def _draws(crowd: Crowd, chance: random.Random) -> Iterator[_Draw]:
    """Every value of every pattern, and then those that can happen again, without end."""
    words, patterns, topic = {}, [], ""
    section = crowd.file.read_text("utf-8").partition(f"\n[{crowd.patterns}]\n")[2].partition("\n[")[0]
    for line in section.splitlines():
        if line.startswith("="):
            slot, _, choices = line[1:].partition(" ")
            words[slot] = choices.split(";")
        elif line.startswith("@"):
            topic = line[1:]
        else:
            pattern, _, values = line.rpartition("|")
            patterns += [(topic, pattern, value) for value in values.split(";")]
    repeated = [entry for entry in patterns if entry[1].startswith(_REPEATED)]
    for topic, pattern, value in chain(patterns, iter(lambda: chance.choice(repeated), None)):
        slots = {slot: chance.choice(choices) for slot, choices in words.items()}
        slots |= {slot: str(chance.randint(*bounds)) for slot, bounds in _NUMBERS.items()}
        slots["x"], _, slots["y"] = value.partition(">")
        yield _Draw(topic, pattern, slots)


def _fact(draw: _Draw, person: str, session: str, at: datetime, chance: random.Random) -> Fact:
    head, said, stated, cues = draw.pattern.split("|")
    kind, importance = head.split()
    slots = draw.slots | {"date": f"{at.day} {at:%B %Y}", "weekday": f"{at:%A}"}
    content = stated.format(**slots).replace("~", person)
    if kind in _DATED and slots["date"] not in content:
        content += f" on {slots['date']}"
    return Fact(
        content=f"{content[0].upper()}{content[1:]}.",
        quote=said.format(**slots),
        session_id=session,
        supersedes=[],
        topic=draw.topic,
        category=_CATEGORIES.get(kind, "event"),
        importance=round(min(1.0, max(0.05, float(importance) + chance.uniform(-0.1, 0.1))), 2),
        event_date=str(at.date()) if kind in _DATED else None,
        entities=re.findall(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)*", stated.format(**slots | {"date": ""})),
        cues=cues.split(";"),
    )
