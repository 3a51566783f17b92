"""Stores made from the lives, since a fit needs more kinds than the lives are: crowded, bilingual and new ones."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.languages.__main__ import PROMPTS, read
from benchmarks.lives.life import Life, Probe
from benchmarks.recall.datasets import EVERYDAY, read_cases
from benchmarks.recall.prefetch import off_topic_prompts
from benchmarks.recall.stores import is_drained
from memflow import Memflow
from memflow.home import config
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Done, Quote, Remember, Turn
from memflow.records.events import AnyEvent, Event
from memflow.records.fact import CHECKS
from memflow.records.scope import Scope
from memflow.store.outbox.write import Outbox
from memflow.text.terms import content_terms

_DAYS = ("event_date", "event_end", "valid_from", "valid_until")
_FACTS, _SESSIONS = (1, 2, 4, 8, 16, 32), (1, 1, 2, 3, 6)  # the sizes of new stores
_PARAPHRASES = (1, 1, 2, 3, 5, 8)
_RELATED, _UNRELATED = 6, 3  # messages for each of those
_BY_NAME = ("{}", "{}?", "Tell me about {}", "What do you know about {}?")
_PASTED = 40  # facts
_DRAIN_S = 3_600


class New(NamedTuple):
    """One workspace of the store that holds all the new ones."""

    kind: str
    source: str  # the life, or the language
    workspace: str
    events: list[AnyEvent]
    probes: list[Probe]


def filled(home: Path, made: Callable[[], Sequence[AnyEvent]], embedder: str = "") -> Path:
    """It is kept between runs."""
    if not is_drained(home):
        config.save(
            Home(home), {"extraction": False, "embedding_model": embedder or Settings().embedder_name}
        )
        if not Home(home).outbox.exists():
            with closing(Outbox(Home(home))) as outbox:
                outbox.append(made())
        with Memflow(home) as memory:
            try:
                memory.drain(_DRAIN_S)
            finally:
                memory.stop()
        (home / "drained").touch()
    return home


def events_of(
    life: Life, workspace: str = Scope().workspace, sessions: Collection[str] = (), days_ago: int = 0
) -> list[AnyEvent]:
    """What living a life, or some of its sessions, would leave in the log."""
    scope, made, said, ids = Scope(workspace=workspace), list[AnyEvent](), {}, dict[str, str]()
    for line in life.history:
        if line["content"].strip() and (not sessions or line["session_id"] in sessions):
            at = (datetime.fromisoformat(line["timestamp"]) - timedelta(days_ago)).timestamp()
            message = events.message(line["role"], line["content"])
            said.setdefault(line["session_id"], []).append((message, at))
            made.append(Event(scope, Turn([message]), line["session_id"], at))
    for fact in (fact for fact in life.facts if fact.session_id in said):
        quoting = [pair for pair in said[fact.session_id] if fact.quote in pair[0].text]
        message, at = (quoting or said[fact.session_id])[0]
        start, fields = max(0, message.text.find(fact.quote)), _fields(fact.model_dump())
        for key in fields.keys() & _DAYS:
            fields[key] = (date.fromisoformat(fields[key]) - timedelta(days_ago)).isoformat()
        ids[fact.content] = events.new_id("fact")
        replaces = [(ids[old], "update") for old in fact.supersedes if old in ids]
        sources = [Quote(message.id, start, start + len(fact.quote))]
        body = Remember(
            ids[fact.content], fact.content, "extracted", sources=sources, replaces=replaces, **fields
        )
        made.append(Event(scope, body, fact.session_id, at))
    for summary in (summary for summary in life.summaries if summary.session_id in said):
        messages = said[summary.session_id]
        sources = [Quote(message.id, 0, 0) for message, _ in messages]
        body = Remember(
            events.new_id("episode"), summary.summary, "sleep", "episode", open=summary.open, sources=sources
        )
        done = Done("extract", [(message.id, 0, len(message.text)) for message, _ in messages])
        made += [Event(scope, part, summary.session_id, messages[-1][1]) for part in (body, done)]
    return made


def new(lives: Mapping[str, Life]) -> Iterator[New]:
    """A few facts with cues or without, a few chats extracted or not, and a few memories in each language."""
    for name, life in lives.items():
        chance = random.Random(name)
        probes = [probe for probe in life.probes if not probe.previous]
        # Most are ones that a message needs, or a store this small would hardly ever have one.
        needed = [fact for fact in life.facts if any(_held(probe, [fact.content]) for probe in probes)]
        for size in _FACTS:
            for left_out in ((), ("cues", "entities", "importance", "topic")):
                picked = chance.sample(needed, min(len(needed), -(-size // 2))) + chance.sample(
                    life.facts, size // 2
                )
                facts = {fact.content: _fields(fact.model_dump(), *left_out, *_DAYS[2:]) for fact in picked}
                workspace = f"{name} {size} facts {bool(left_out)}"
                yield New(
                    "A few facts",
                    name,
                    workspace,
                    _remembered(workspace, facts),
                    _asked(probes, list(facts), chance),
                )
        sessions = sorted({fact.session_id for fact in needed})
        for number, size in enumerate(_SESSIONS):
            picked_sessions = chance.sample(sessions, min(size, len(sessions)))
            for part in (life, life.model_copy(update={"facts": [], "summaries": []})):
                workspace = f"{name} chats {number} {bool(part.facts)}"
                texts = [line["content"] for line in life.history if line["session_id"] in picked_sessions]
                texts += [fact.content for fact in part.facts if fact.session_id in picked_sessions]
                asked = _asked(probes, texts, chance)
                made = events_of(part, workspace, picked_sessions) + _asked_before(workspace, asked[:3], life)
                yield New("A few chats", name, workspace, made, asked)
        yield _document(name, life, chance)
    for name, language in read(PROMPTS).items():
        asked = [probe_of(prompt, re.escape(text)) for text, prompt in language.needs.items()]
        asked += _padded([*asked, *map(probe_of, language.off_topic[::2])], language.off_topic)
        made = _remembered(name, {text: {} for text in language.needs})
        yield New(
            "Languages",
            name,
            name,
            made,
            [*asked, *map(probe_of, [*language.off_topic, *lengthened(language.off_topic)])],
        )
    yield from _everyday()


def _document(name: str, life: Life, chance: random.Random) -> New:
    """A long paste beside a few facts. No fact stands for what it says."""
    workspace, picked = f"{name} document", chance.sample(life.facts, min(len(life.facts), _PASTED))
    facts = {fact.content: _fields(fact.model_dump(), *_DAYS) for fact in picked[: len(picked) // 6]}
    pasted = [fact.content for fact in picked[len(facts) :]]
    paste = Event(Scope(workspace=workspace), Turn([events.message("user", "\n".join(pasted))]), "paste", 1e9)
    probes = [probe for probe in life.probes if not (probe.previous or _held(probe, list(facts)))]
    return New(
        "A document", name, workspace, [*_remembered(workspace, facts), paste], _asked(probes, pasted, chance)
    )


def _asked_before(workspace: str, probes: Sequence[Probe], life: Life) -> list[AnyEvent]:
    """Questions that were put the day before too, and got no answer."""
    scope, at = Scope(workspace=workspace), (life.now - timedelta(1)).timestamp()
    return [
        Event(scope, Turn([events.message("user", probe.message)]), f"before {number}", at)
        for number, probe in enumerate(probes)
        if "?" in probe.message
    ]


def _everyday() -> Iterator[New]:
    """Facts with no cues, each asked for in other words."""
    for case in read_cases(EVERYDAY):
        chance, first = random.Random(case.name), 0
        for size in _PARAPHRASES:
            questions, first = case.questions[first : first + size], first + size
            asked = [probe_of(question.text, re.escape(question.answer)) for question in questions]
            idle = chance.sample(off_topic_prompts(), size + _UNRELATED)
            asked += _padded([*asked, *map(probe_of, idle[:size])], off_topic_prompts())
            asked += map(probe_of, [*idle, *lengthened(idle)])
            made = _remembered(
                workspace := f"{case.name} {first}", {question.answer: {} for question in questions}
            )
            yield New("Paraphrases", case.name, workspace, made, asked)


def lengthened(idle: Sequence[str]) -> list[str]:
    """Idle messages that are written for a test are short, and the fit must not learn that long ones need memory."""
    return [" ".join(idle[first : first + 3]) for first in range(0, len(idle) - 2, 3)]


def _padded(probes: Sequence[Probe], idle: Sequence[str]) -> list[Probe]:
    """Nor must it learn that they need none. Each of these is followed by many idle sentences."""
    chance = random.Random(0)
    return [
        probe.model_copy(
            update={"message": " ".join([probe.message, *chance.sample(idle, chance.randint(3, 9))])}
        )
        for probe in probes
    ]


def probe_of(message: str, *expected: str) -> Probe:
    return Probe(id="", kind="", message=message, expected=list(expected), also_relevant=[], stale=[])


def _fields(fact: Mapping, *left_out: str) -> dict:
    return {key: fact[key] for key in CHECKS if fact.get(key) and key not in left_out}


def _remembered(workspace: str, facts: Mapping[str, dict]) -> list[AnyEvent]:
    scope = Scope(workspace=workspace)
    return [
        Event(scope, Remember(events.new_id("fact"), text, **fields), "", 1e9)
        for text, fields in facts.items()
    ]


def _held(probe: Probe, texts: Sequence[str]) -> list[str]:
    return [pattern for pattern in probe.expected if any(re.search(pattern, text, re.I) for text in texts)]


def _asked(probes: Sequence[Probe], texts: Sequence[str], chance: random.Random) -> list[Probe]:
    """Each expects only what the store holds. One more asks for a long word of it, and some share one by chance."""
    words = re.findall(r"\b[^\W\d]{6,14}\b", " ".join(texts))
    named = [
        probe_of(chance.choice(_BY_NAME).format(word), word)
        for word in chance.sample(words, min(1, len(words)))
    ]
    narrowed = [probe.model_copy(update={"expected": _held(probe, texts)}) for probe in probes]
    related, unrelated = (
        [probe for probe in narrowed if bool(probe.expected) == wanted] for wanted in (True, False)
    )
    related = chance.sample(related, min(_RELATED, len(related)))
    held = set(content_terms(" ".join(texts)))
    by_chance = [probe_of(text) for text in off_topic_prompts() if not held.isdisjoint(content_terms(text))]
    idle = [
        probe for some in (unrelated, by_chance) for probe in chance.sample(some, min(_UNRELATED, len(some)))
    ]
    return named + related + idle
