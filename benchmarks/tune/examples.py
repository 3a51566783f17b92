"""A query's candidates as arrays: their signals, and what the labels say of each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.tune.fitting import Array, Example, Signal
from benchmarks.tune.queries import MULTILINGUAL_GROUP, WHOLE_LIVES, Asked
from memflow.recall import chat, results
from memflow.recall.candidates import Candidates
from memflow.recall.model import Ranking
from memflow.records.rows import Memory

Flags = NDArray[np.bool_]
_NEEDED, _ALSO_RELEVANT = 3.0, 0.15  # what such a row counts for, beside one of junk
_NO_FACT = 0.3  # what a message or a summary counts for, beside a fact that meets the same need
_LINE_BYTES = 400


class Labelled(NamedTuple):
    """The rows are the messages, then the facts."""

    group: str
    fold: int
    text: str
    has_vectors: bool
    trust: float
    tables: dict[str, tuple[Sequence[str], Array]]  # for each table of weights, its signals' names and values
    is_idle: bool
    needs: Flags  # for each need, the rows that meet it
    is_relevant: Flags
    is_shown: Flags  # in the briefing already
    kinds: NDArray[np.str_]
    is_extracted: Flags
    has_cues: bool
    quotes: list[tuple[int, int]]  # a fact, and a message that it stands for
    sizes: NDArray[np.intp]


def labelled(asked: Asked) -> Iterator[Labelled]:
    """With vectors, and by keywords alone. Nothing is scored for small talk, or for a query that is only a period."""
    ways = [asked.nearest] if asked.group == MULTILINGUAL_GROUP else dict.fromkeys([asked.nearest, None])
    for nearest in ways:
        found = Candidates(asked.view, asked.query)
        if not (found.question.only_period or chat.is_small_talk(asked.query.text)):
            yield _labelled(asked, Ranking(found.gather(nearest)), nearest is not None)


def _labelled(asked: Asked, ranking: Ranking, has_vectors: bool) -> Labelled:
    view, query, scored = asked.view, asked.query, [*ranking.messages, *ranking.facts]
    messages = {row.id: row for row in view.by_ids([message.row.id for message in ranking.messages])}
    rows = [
        candidate.row if isinstance(candidate.row, Memory) else messages[candidate.row.id]
        for candidate in scored
    ]
    rows = [row if query.allows(row) else results.successor(view, query, row) or row for row in rows]
    order, sources = {row.id: at for at, row in enumerate(rows)}, view.sources_in(messages)
    shown = {*query.shown, *(source.turn for source in sources if source.memory in query.shown)}
    of_the_query = ranking.signals.of_the_query()
    tables = {
        table: (some[0].names if some else [], np.array([candidate.values for candidate in some], np.float32))
        for table, some in (("MESSAGE", ranking.messages), ("FACT", ranking.facts))
    }
    tables["NOTHING"] = list(of_the_query), np.array([list(of_the_query.values())], np.float32)
    relevant = [bool(asked.is_relevant(row)) and row.content != query.text for row in rows]
    needs = [
        [held and bool(need(row)) for row, held in zip(rows, relevant, strict=True)]
        for need in asked.needs or ()
    ]
    return Labelled(
        *(asked.group, asked.fold, query.text, has_vectors, ranking.trust, tables, asked.needs is None),
        needs=np.array(needs, bool).reshape(len(needs), len(rows)),
        is_relevant=np.array(relevant, bool),
        is_shown=np.array([row.id in shown for row in rows], bool),
        kinds=np.array([row.kind for row in rows], str),
        is_extracted=np.array([ranking.found.is_extracted(candidate.row) for candidate in scored], bool),
        has_cues=ranking.found.has_cues,
        quotes=[
            (order[source.memory], order[source.turn])
            for source in sources
            if source.memory in order and source.stop
        ],
        sizes=np.array([min(_LINE_BYTES, len(row.content.encode())) for row in rows], np.intp),
    )


def example(query: Labelled, columns: dict[Signal, int], share: float) -> Example:
    """Signals that have no column are left out. So are the briefing's rows, which prefetch never has to choose."""
    values, first = np.zeros((len(query.kinds) + 1, len(columns) + 1), np.float32), 0
    for table, (names, block) in query.tables.items():
        places = [columns.get((table, name), -1) for name in names]
        if table == "NOTHING":
            values[:-1, places] = -block
        elif len(block):
            values[first : first + len(block), places] = block
            first += len(block)
    worth, wanted = np.where(query.kinds == "fact", 1, _NO_FACT), np.zeros(len(query.kinds))
    for holders in (need * worth for need in query.needs if need.any()):
        wanted += holders / holders.sum() / len(query.needs) ** 0.5
    counts = (np.where(query.is_relevant, _ALSO_RELEVANT * worth, 1) + _NEEDED * wanted) * ~query.is_shown
    # Only the facts of a whole life. Other rows are better ordered by the listwise loss alone.
    counts *= (query.kinds != "turn") * (query.group in WHOLE_LIVES)
    is_junk = ~query.is_relevant & ~query.is_shown
    return Example(
        values[:, :-1],
        np.append(is_junk, not query.is_idle),
        share * np.append(wanted, query.is_idle),
        share * np.append(counts, 0),
        query.trust,
    )
