"""Facts by the days on which they hold, and rows by their project and topic."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator

from memflow.records import projects
from memflow.records.rows import Memory
from memflow.store.memory.view import View
from memflow.store.sqlite import LIST, listed


def with_gaps(view: View) -> list[Memory]:
    """Those that a successor displaces on some days only."""
    return facts(view, lambda row: row.gaps, "gaps != ''")


def recurring(view: View) -> list[Memory]:
    return facts(view, lambda row: row.recurs, "recurs IS NOT NULL")


def starting(view: View, first: str, last: str) -> list[Memory]:
    """The states whose first day is one from `first` to `last`."""
    where = "valid_from BETWEEN ? AND ?"
    return facts(view, lambda row: first <= (row.valid_from or "") <= last, where, first, last)


def replaced_between(view: View, first: float, last: float) -> list[Memory]:
    """Those that held at some moment from `first` to `last`, and have been replaced since."""
    where = "replaced_by IS NOT NULL AND valid_to > ? AND at <= ?"
    return facts(view, lambda row: row.replaced_by, where, first, last)


def of_project(view: View, kind: str, project: str, most: int) -> list[Memory]:
    """Its latest facts or episodes that nothing has closed, newest first."""
    scopes = listed(view.scope_nums)
    where = f"scope IN {LIST} AND kind = ? AND kind != 'turn' AND project IS NOT NULL"
    labels = view.db.execute(f"SELECT DISTINCT project FROM memories WHERE {where}", (scopes, kind))
    same = [label for (label,) in labels if projects.same(label, project)]
    latest = f"""{where} AND project IN {LIST} AND (valid_to IS NULL OR gaps != '')
        ORDER BY category = 'instruction' DESC, open != '' DESC, at DESC LIMIT ?"""
    stored = view.select(latest, scopes, kind, listed(same), most)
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


def facts(view: View, wanted: Callable[[Memory], object], where: str, *values: object) -> list[Memory]:
    """`where` finds the stored ones. Pending events may add or change others, so `wanted` tests them all."""
    stored = view.select(f"scope IN {LIST} AND kind = 'fact' AND {where}", listed(view.scope_nums), *values)
    changed = view.by_ids(view.overlay.updated) if view.overlay.updated else []
    found = {row.id: row for row in (*stored, *changed, *view.pending)}
    return [row for row in found.values() if row.kind == "fact" and wanted(row)]
