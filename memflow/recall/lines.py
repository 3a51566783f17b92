"""What prefetch adds to a message: the rows that fit its budget, and how many more each list has."""

from __future__ import annotations

from collections.abc import Sequence

from memflow.recall import chat, cuts, plans
from memflow.recall.render import render
from memflow.recall.search import search
from memflow.recall.selection import MOST_FACTS
from memflow.records import times
from memflow.records.public import Row
from memflow.records.query import Lines, Nearest, Query
from memflow.store.memory.view import View
from memflow.text.passages import count_tokens

_LIST = 5  # matches in one topic
_BEST = 3  # rows that no list pushes out


def prefetched(view: View, query: Query, nearest: Nearest | None = None) -> Lines:
    query = chat.in_context(view, query)
    return lines(view, query, search(view, query, nearest))


def lines(view: View, query: Query, rows: Sequence[Row]) -> Lines:
    zone, topics = times.zone(query.zone), cuts.listed_topics(view, rows, query.now)
    facts = {row.id for row in rows if row.kind == "fact"}.difference(*(topic.ids for topic in topics))
    rows = _with_whole_lists(view, query, topics, rows)
    reserved = 0
    while True:  # the notes take tokens from the rows, which may change the notes
        text, ids = render(rows, query.max_tokens - reserved, zone, query.project)
        if not text:  # so small a budget is better spent on a row
            return Lines(*render(rows, query.max_tokens, zone, query.project))
        notes = cuts.more_in(topics, {*query.shown, *ids}, has_tools=query.has_tools)
        if remark := _more_facts(len(facts.difference(ids)), is_full=len(facts) >= MOST_FACTS):
            notes.append(
                cuts.line(remark, "recall", has_tools=query.has_tools, query="…", kind="fact", limit=50)
            )
        if (cost := sum(count_tokens(note) + 1 for note in notes)) <= reserved:
            return Lines("\n".join([text, *notes]), ids)
        reserved = cost


def _with_whole_lists(
    view: View, query: Query, topics: Sequence[cuts.Topic], rows: Sequence[Row]
) -> Sequence[Row]:
    """A sum over a part of a list is wrong, so a topic of which most has matched goes before weaker matches."""
    matched = {row.id for row in rows}
    wanted = [topic.ids for topic in topics if len(topic.ids & matched) >= max(_LIST, len(topic.ids) / 2)]
    if not (listed := set().union(*wanted)):
        return rows
    missing = sorted(filter(query.allows, view.by_ids(listed.difference(matched, query.shown))))
    rest = [*rows[_BEST:], *plans.rows(view, missing, query.now, times.zone(query.zone))]
    return [*rows[:_BEST], *sorted(rest, key=lambda row: row.id not in listed)]


def _more_facts(cut: int, *, is_full: bool) -> str:
    """Of those outside the counted topics. Where the ranking gave its most, nothing has counted the rest."""
    if is_full:
        return f"At least {cut} more facts match" if cut else "More facts may match"
    return f"{cut} more {'fact matches' if cut == 1 else 'facts match'}" if cut else ""
