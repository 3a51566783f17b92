"""Facts and episodes by what they hold: instructions, dates, open work and entities."""

from __future__ import annotations

import json
import re

from memflow.records.query import happens
from memflow.records.rows import Memory
from memflow.store.keywords.indexing import PLACE_SHIFT
from memflow.store.keywords.tables import prefix
from memflow.store.memory import dated
from memflow.store.memory.view import View
from memflow.store.sqlite import LIST, Connection, listed
from memflow.text.terms import terms

_INDEXES = {
    "instructions": "(scope, kind, category) WHERE category = 'instruction'",
    "dated": "(scope, kind, coalesce(event_end, event_date)) WHERE coalesce(event_end, event_date) IS NOT NULL",
    "replaced": "(scope, kind, valid_to) WHERE replaced_by IS NOT NULL",
    "projects": "(scope, kind, project) WHERE kind != 'turn' AND project IS NOT NULL",
    "topics": "(scope, kind, shelf, valid_to, topic, project, id) WHERE topic IS NOT NULL",
    "open": "(scope, kind, shelf, at) WHERE open != ''",
    "gapped": "(scope, kind, gaps) WHERE gaps != ''",
    "recurring": "(scope, kind, recurs) WHERE recurs IS NOT NULL",
    "starting": "(scope, kind, valid_from) WHERE valid_from IS NOT NULL",
    "entities": "(scope, kind, shelf, entities) WHERE entities != ''",
}


def add_indexes(db: Connection) -> None:
    """They only make these reads quicker. Building one reads every row, so it is left to the worker."""
    for name, columns in _INDEXES.items():
        db.execute(f"CREATE INDEX IF NOT EXISTS memories_{name} ON memories {columns}")


def instructions(view: View) -> list[Memory]:
    """The instructions that hold in every conversation: those with no cues, and the pinned ones."""
    return [row for row in all_instructions(view) if row.pinned or not row.cues]


def all_instructions(view: View) -> list[Memory]:
    where = "category = 'instruction' AND valid_to IS NULL"
    return dated.facts(view, lambda row: row.category == "instruction" and row.valid_to is None, where)


def happening(view: View, first: str, last: str) -> list[Memory]:
    """Facts about any day from `first` to `last`, whenever they were said. History is included."""
    where = "coalesce(event_end, event_date) >= ? AND coalesce(event_date, event_end) <= ?"
    once = dated.facts(view, lambda row: not row.recurs and happens(row, first, last), where, first, last)
    return once + [fact for fact in dated.recurring(view) if happens(fact, first, last)]


def with_open_work(view: View, since: float) -> list[Memory]:
    """Episodes that left work open which nothing has closed since."""
    where = f"scope IN {LIST} AND kind = 'episode' AND shelf = 0 AND open != '' AND at >= ?"
    stored = view.select(where, listed(view.scope_nums), since)
    return [row for row in (*stored, *view.pending) if row.at >= since and any(row.open_list)]


def has_cues(view: View) -> bool:
    """Whether any of the latest facts has cues."""
    latest = "SELECT cues FROM memories WHERE scope = ? AND kind = 'fact' ORDER BY at DESC LIMIT 50"
    query = f"SELECT 1 FROM ({latest}) WHERE cues != '' LIMIT 1"
    stored = any(view.db.execute(query, (scope,)).fetchone() for scope in view.scope_nums)
    return stored or any(row.cues for row in view.pending)


def with_entities(view: View) -> list[Memory]:
    return dated.facts(view, lambda row: row.entities, "shelf = 0 AND entities != ''")


def naming(view: View, name: str, most: int) -> list[Memory]:
    """Facts with an entity whose text holds `name`. At most `most` stored ones, in no order."""
    pattern = "%" + re.sub(r"[%_\\]", r"\\\g<0>", json.dumps(name, ensure_ascii=False)[1:-1]) + "%"
    # Its words are in the keyword index, which spares reading every fact.
    tokens = [[f'"{prefix(scope, False)}{term}"' for term in terms(name)] for scope in view.scope_nums]
    match = " OR ".join(f"({' AND '.join(words)})" for words in tokens if words)
    where = f"""num IN (SELECT num FROM keywords(?2)
        CROSS JOIN places ON place = keywords.rowid >> {PLACE_SHIFT} CROSS JOIN memories USING (num)
        WHERE +scope IN (SELECT value FROM json_each(?1)) AND +kind = 'fact' AND +shelf = 0
        AND entities LIKE ?3 ESCAPE '\\' LIMIT ?4)"""
    stored = view.select(where, listed(view.scope_nums), match or '""', pattern, most)
    return [row for row in (*stored, *view.pending) if row.kind == "fact" and row.entities]
