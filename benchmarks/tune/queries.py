"""Every query that the fit learns from, with the rows that it needs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.languages.__main__ import PROMPTS, read
from benchmarks.lives.filler import EARLIER_YEARS, Crowd, crowded
from benchmarks.lives.life import Life, Probe
from benchmarks.recall import in_process
from benchmarks.recall import stores as kept
from benchmarks.recall.datasets import Case
from benchmarks.recall.needles import needles
from benchmarks.recall.prefetch import ON_EVERYTHING, off_topic_prompts
from benchmarks.tune import stores
from memflow.home.config import Settings
from memflow.models.recipes import MULTILINGUAL
from memflow.recall import briefing, chat
from memflow.records import times
from memflow.records.query import Nearest, Query
from memflow.records.rows import Memory
from memflow.records.scope import DEFAULT_WORKSPACE
from memflow.store.memory.view import View

FOLDS = 4
MULTILINGUAL_GROUP, MISLEADING = "Multilingual embedder", "More idle messages"
WHOLE_LIVES = ("English", "Crowded", "Other languages", "Bilingual", MULTILINGUAL_GROUP)
# The lives that are fitted on, with each one's language. The others are for measuring alone.
LIVES = dict.fromkeys(("maya", "nell", "ruth", "dele"), "English")
LIVES |= {"ines": "Spanish", "vera": "Russian", "aoi": "Japanese", "jonas": "German"}
LIVES |= {"rita": "Portuguese and English", "tomas": "English", "lin": "Chinese"}
_BILINGUAL = (("ruth", "aoi"), ("dele", "jonas"), ("maya", "ines"))  # each pair is in one fold
# No probe needs the filler. Were it always the older part, the fit would learn that old facts are useless.
_MEANWHILE = 2, 130
_PATTERNS = Path(__file__).with_name("patterns.txt")
_CROWDS = {
    "maya": Crowd(_PATTERNS, "developer", "Maya", EARLIER_YEARS),
    "nell": Crowd(_PATTERNS, "teacher", "Nell", _MEANWHILE),
    "ruth": Crowd(_PATTERNS, "developer", "Ruth", _MEANWHILE),
    "dele": Crowd(_PATTERNS, "teacher", "Dele", EARLIER_YEARS),
    "tomas": Crowd(_PATTERNS, "teacher", "Tomas", EARLIER_YEARS),
}
_IDLE = Path(__file__).with_name("idle.txt")
_ROWS = 16  # as prefetch asks
Test = Callable[[Memory], object]


class Asked(NamedTuple):
    group: str
    fold: int  # by history, so that none is on both sides of a split
    view: View
    nearest: Nearest | None
    query: Query
    needs: Sequence[Test] | None  # each is met by any row that passes. None if the query needs no memory
    is_relevant: Test


def of_lives(root: Path, lives: Mapping[str, Life]) -> Iterator[Asked]:
    folds = {name: number % FOLDS for number, name in enumerate(lives)}
    for name, life in lives.items():
        idle = read(_IDLE).get(name) or read(PROMPTS).get(LIVES[name])
        texts = [*idle.off_topic, *stores.lengthened(idle.off_topic)] if idle else []
        made = partial(stores.events_of, life)
        homes = {"English" if name in _CROWDS else "Other languages": stores.filled(root / name, made)}
        if name in _CROWDS:
            homes["Crowded"] = stores.filled(root / f"{name}-crowded", partial(_crowded, life, _CROWDS[name]))
        else:
            homes[MULTILINGUAL_GROUP] = stores.filled(root / f"{name}-multilingual", made, MULTILINGUAL)
        for group, home in homes.items():
            yield from _of_probes(group, folds[name], home, life.probes, life)
            yield from _of_probes(MISLEADING, folds[name], home, list(map(stores.probe_of, texts)), life)
    for first, second in _BILINGUAL:
        home = stores.filled(root / f"{first}-{second}", partial(_together, lives[first], lives[second]))
        probes = [*lives[first].probes, *lives[second].probes]
        undated = [probe for probe in probes if probe.kind not in ("time", "resume")]
        yield from _of_probes("Bilingual", folds[first], home, undated, lives[first])


def _crowded(life: Life, crowd: Crowd) -> list:
    return stores.events_of(crowded(life, crowd))


def _together(first: Life, second: Life) -> list:
    return stores.events_of(first) + stores.events_of(second, days_ago=(second.now - first.now).days)


def of_new_stores(root: Path, lives: Mapping[str, Life]) -> Iterator[Asked]:
    new = list(stores.new(lives))
    home = stores.filled(root / "new", lambda: [event for store in new for event in store.events])
    sources = list(dict.fromkeys(store.source for store in new))
    for store in new:
        fold = sources.index(store.source) % FOLDS
        yield from _of_probes(store.kind, fold, home, store.probes, lives.get(store.source), store.workspace)


def of_cases(root: Path, cases: Iterable[Case], embedded: int | None = None) -> Iterator[Asked]:
    types: Counter[str] = Counter()
    for number, case in enumerate(cases):
        types.update([kind := case.questions[0].type])
        has_vectors = embedded is None or case.dataset != "LongMemEval" or types[kind] <= embedded
        settings = Settings() if has_vectors else Settings(embedding_provider="none")
        if not kept.is_drained(home := kept.folder(root, case, settings)):
            with kept.served(home, case, settings):
                pass
        with in_process.opened(home) as (view, nearest):
            for asked in (case, needles(case)) if len(case.questions) > 1 or not number % 4 else (case,):
                for place, question in enumerate(asked.questions):
                    needs = [partial(_has_ref, {ref}) for ref in question.evidence]
                    fold = (
                        place if case.dataset.startswith("MADial") else number
                    ) % FOLDS  # it has one history
                    query = Query(question.text, question.now.timestamp())
                    yield Asked(
                        asked.dataset, fold, view, nearest, query, needs, partial(_has_ref, question.evidence)
                    )
        if case.dataset not in ON_EVERYTHING:
            prompts = (
                read(PROMPTS)["Chinese"].off_topic
                if case.dataset.endswith("zh")
                else off_topic_prompts()[number % 5 :: 5]
            )
            yield from _of_probes(
                case.dataset, number % FOLDS, home, list(map(stores.probe_of, prompts)), None
            )


def _of_probes(
    group: str,
    fold: int,
    home: Path,
    probes: Sequence[Probe],
    life: Life | None,
    workspace: str = DEFAULT_WORKSPACE,
) -> Iterator[Asked]:
    now, zone = (life.now.timestamp(), life.timezone) if life else (2e9, "UTC")
    with in_process.opened(home, workspace) as (view, nearest):
        given = briefing.Briefing([], [])  # a new store would be all in its briefing
        if workspace == DEFAULT_WORKSPACE:
            given = briefing.compose(view, Settings(), now, times.zone(zone), [])
        for probe in probes:
            query = Query(
                probe.message,
                now,
                _ROWS,
                zone=zone,
                prefetch=True,
                shown=given.whole_ids,
                previous=probe.previous or "",
            )
            if probe.expected and (joined := chat.follow_up(query)):
                query = query._replace(text=joined)
            unmet = [
                _matching([pattern]) for pattern in probe.expected if not re.search(pattern, given.text, re.I)
            ]
            is_relevant = _matching(probe.expected + probe.also_relevant)
            yield Asked(group, fold, view, nearest, query, unmet if probe.expected else None, is_relevant)


def _has_ref(refs: frozenset[str] | set[str], row: Memory) -> bool:
    return row.ref in refs


def _matching(patterns: Sequence[str]) -> Test:
    pattern = re.compile("|".join(f"(?:{pattern})" for pattern in patterns) or "(?!)", re.I)
    return lambda row: pattern.search(f"{row.event_date or ''} {row.content} {row.open}")
