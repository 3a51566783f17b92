"""Facts by the days on which they hold, and rows by their project and topic."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator

from memflow.records import projects
from memflow.records.rows import Memory
from memflow.store.memory import memories
from memflow.store.memory.memories import SELECT
from memflow.store.memory.view import View
from memflow.store.sqlite import LIST, listed

_FACTS = f"{SELECT} WHERE scope IN {LIST} AND kind = 'fact'"


def with_gaps(view: View) -> list[Memory]:
    """Those that a successor displaces on some days only."""
    return _facts(view, lambda row: bool(row.gaps), f"{_FACTS} AND gaps != ''")


def recurring(view: View) -> list[Memory]:
    return _facts(view, lambda row: bool(row.recurs), f"{_FACTS} AND recurs IS NOT NULL")


def starting(view: View, first: str, last: str) -> list[Memory]:
    """The states whose first day is one from `first` to `last`."""
    query = f"{_FACTS} AND valid_from BETWEEN ? AND ?"
    return _facts(view, lambda row: first <= (row.valid_from or "") <= last, query, first, last)


def replaced_between(view: View, first: float, last: float) -> list[Memory]:
    """Those that held at some moment from `first` to `last`, and have been replaced since."""
    query = f"{_FACTS} AND replaced_by IS NOT NULL AND valid_to > ? AND at <= ?"
    return _facts(view, lambda row: bool(row.replaced_by), query, first, last)


def of_project(view: View, kind: str, project: str, most: int) -> list[Memory]:
    """Its latest facts or episodes that nothing has closed, newest first."""
    scopes = listed(view.scope_nums)
    where = f"scope IN {LIST} AND kind = ? AND kind != 'turn' AND project IS NOT NULL"
    labels = view.db.execute(f"SELECT DISTINCT project FROM memories WHERE {where}", (scopes, kind))
    same = [label for (label,) in labels if projects.same(label, project)]
    query = f"""{SELECT} WHERE {where} AND project IN {LIST} AND (valid_to IS NULL OR gaps != '')
        ORDER BY category = 'instruction' DESC, open != '' DESC, at DESC LIMIT ?"""
    stored = view.admit(memories.fetch(view.db, query, scopes, kind, listed(same), most))
    pending = [row for row in view.pending if row.kind == kind and projects.same(row.project, project)]
    return sorted([*stored, *pending], key=lambda row: row.at, reverse=True)


def topics(view: View, project: str | None) -> Iterator[str]:
    """Those of the open facts that hold in a project, the fullest first."""
    query = f"""SELECT topic, project, json_group_array(id) FROM memories WHERE scope IN {LIST}
        AND kind = 'fact' AND topic IS NOT NULL AND valid_to IS NULL AND shelf = 0 GROUP BY topic, project"""
    overlay = view.overlay
    touched = {*overlay.forgotten, *overlay.phrases, *overlay.updated}
    filed = [
        (topic, label, len(set(json.loads(ids)) - touched))
        for topic, label, ids in view.db.execute(query, (listed(view.scope_nums),))
    ]
    changed = {row.id: row for row in (*view.by_ids(touched), *view.pending)} if overlay.changed else {}
    filed += [(row.topic, row.project, 1) for row in changed.values() if not row.is_closed]
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for topic, label, count in filed:
        if topic and count and projects.holds_in(label, project):
            counts[spellings.setdefault(topic.casefold(), topic)] += count
    return (topic for topic, _ in counts.most_common())


def _facts(view: View, wanted: Callable[[Memory], bool], query: str, *values: object) -> list[Memory]:
    """Pending rows are in no table, and a pending event may change a stored row, so `wanted` tests all three."""
    stored = view.admit(memories.fetch(view.db, query, listed(view.scope_nums), *values))
    changed = view.by_ids(view.overlay.updated) if view.overlay.updated else []
    found = {row.id: row for row in (*stored, *changed, *view.pending)}
    return [row for row in found.values() if row.kind == "fact" and wanted(row)]
