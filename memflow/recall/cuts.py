"""What a model is told when a list is cut: how many more there are, and the tool call that gives them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from memflow.records.public import Row
from memflow.store.memory import listing
from memflow.store.memory.view import View
from memflow.text.display import defused

_LIST = 2  # matches in one topic. A single one is an answer, and the topic's other facts are no part of it
_TOPICS = 3


class Topic(NamedTuple):
    name: str
    ids: set[str]  # of all its current facts


def line(remark: str, tool: str, *, has_tools: bool = True, **arguments: object) -> str:
    written = ", ".join(
        f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items()
    )
    return defused(f"{remark}: memflow_{tool}({written})" if has_tools else f"{remark}.")


def listed_topics(view: View, rows: Iterable[Row], now: float) -> list[Topic]:
    """The topics from which a search has drawn a list, the longest first."""
    names = [row.topic for row in rows if row.topic and not row.outdated]
    spelling = {name.casefold(): name for name in names}
    counts = Counter(map(str.casefold, names)).most_common(_TOPICS)
    listed = [spelling[key] for key, count in counts if count >= _LIST]
    return [Topic(name, listing.current_ids_under(view, name, now)) for name in listed]


def more_in(topics: Iterable[Topic], seen: Collection[str], *, has_tools: bool = True) -> list[str]:
    """A line for each topic of which the model has not seen all."""
    return [
        line(f"{more:,} more in {name}, of {len(ids):,}", "list", has_tools=has_tools, topic=name)
        for name, ids in topics
        if (more := len(ids.difference(seen)))
    ]
