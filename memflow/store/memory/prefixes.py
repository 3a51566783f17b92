"""Finding ids by their first characters, among those that a view may see."""

from __future__ import annotations

from itertools import chain, islice

from memflow.records.bodies import Mentions
from memflow.records.rows import Memory
from memflow.store.memory.memories import SELECT
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.store.sqlite import LIST, listed


def rows(view: View, prefix: str, most: int) -> list[Memory]:
    query = f"{SELECT} WHERE id >= ? AND id < ? AND +scope IN {LIST} ORDER BY id"
    found = view.db.execute(query, (prefix, prefix + "\U0010ffff", listed(view.scope_nums)))
    stored = (row for values in found for row in view.admit([Memory._make(values)]))
    pending = (row for row in view.pending if row.id.startswith(prefix))
    return list(islice(chain(stored, pending), most))


def forgotten_ids(view: View, prefix: str) -> list[str]:
    found = log.of_kind(view.outbox, Mentions, 0) if view.outbox else []
    return [
        id for event in found if view.sees(event.scope) for id in event.body.roots if id.startswith(prefix)
    ]
