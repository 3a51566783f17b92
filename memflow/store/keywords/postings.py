"""Reading the keyword index: which rows hold a term, and what ranking needs to know of a row."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from memflow.records import times
from memflow.records.fact import DEFAULT_IMPORTANCE
from memflow.records.rows import Memory
from memflow.store.keywords import rebuild
from memflow.store.keywords.indexing import PLACE_SHIFT
from memflow.store.keywords.tables import SPEAKER, prefix
from memflow.store.memory.view import View
from memflow.store.sqlite import LIST, Connection, listed
from memflow.text.forms import UNSURE, Sought, Stem
from memflow.text.traits import traits


class Filters(NamedTuple):
    """A query's filters, as far as SQL can apply them. It may let too much through, never too little."""

    kind: str | None = None
    category: str | None = None
    tag: str | None = None
    min_importance: float | None = None
    since: float | None = None
    until: float | None = None
    # Said between these times, or a fact about a day between them.
    about: tuple[float, float] | None = None

    @property
    def passes_turns(self) -> bool:
        return (
            self.kind in (None, "turn")
            and self.category in (None, "general")
            and self.tag is None
            and (self.min_importance or 0) <= DEFAULT_IMPORTANCE
        )

    def sql(self) -> tuple[str, list[object]]:
        # SQLite folds only ASCII, and tags are stored as JSON, so an unusual tag is left to the caller.
        plain = self.tag and self.tag.isascii() and json.dumps(self.tag)[1:-1] == self.tag
        tests = {
            "kind = ?": self.kind,
            "category = ?": self.category,
            "tags != '[]' AND (instr(lower(tags), lower(?)) OR tags GLOB '*[^ -~]*')": (
                self.tag if plain or self.tag is None else ""
            ),
            "(pinned OR uses OR repeats OR base + 0.0001 >= ?)": self.min_importance,
            "at >= ?": self.since,
            "at <= ?": self.until,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        clauses, values = list(given), list[object](given.values())
        if self.about:
            clauses.append("(at BETWEEN ? AND ? OR event_date BETWEEN ? AND ?)")
            values += [*self.about, *map(times.day, map(_in_calendar, self.about))]
        return " AND ".join(clauses) or "1", values


class Outline(NamedTuple):
    """What ranking knows of a message without reading its text."""

    place: int
    id: str
    role: str
    speaker: str
    at: float
    traits: int
    chars: int
    project: str | None
    unread: int  # no model has drawn facts from it


_OUTLINE = """place, id, role, speaker, at, traits, chars, project,
    origin = 'unextracted' OR EXISTS (SELECT 1 FROM jobs WHERE jobs.num = memories.num AND task = 'extract')"""
_WHOLE = ", ".join(["place", *(f"memories.{name}" for name in Memory._fields)])
_BY_PLACE = "places ON place = value CROSS JOIN memories USING (num)"
_BY_ID = "memories ON id = value CROSS JOIN places USING (num)"

_TOTALS = f"""SELECT scope, rows, threads,
    EXISTS (SELECT 1 FROM memories WHERE scope = totals.scope AND kind = 'turn'),
    EXISTS (SELECT 1 FROM memories WHERE scope = totals.scope AND kind IN ('fact', 'episode'))
    FROM keyword_totals AS totals WHERE rows AND scope IN {LIST}"""


def outline_of(place: int, pending: Memory) -> Outline:
    said, who = pending.content, (pending.role, pending.speaker)
    return Outline(place, pending.id, *who, pending.at, traits(said), len(said), pending.project, True)


class Index:
    """The keyword index as one view sees it, through a query's filters."""

    def __init__(self, view: View, filters: Filters) -> None:
        self.view, self.db, self.filters = view, view.db, filters
        totals = self.db.execute(_TOTALS, (listed(view.scope_nums),)).fetchall()
        self.scopes = [row[0] for row in totals]
        self.rows: int = sum(row[1] for row in totals)
        self.threads: int = sum(row[2] for row in totals)
        # By whether they are messages'. Every prefix costs a look-up for each term, so one with no rows is left out.
        self._prefixes = {
            True: [prefix(row[0], True) for row in totals if row[3] and filters.passes_turns],
            False: [prefix(row[0], False) for row in totals if row[4] and filters.kind != "turn"],
        }
        self._tokens: dict[str, int] = {}  # that `counts` has found, each with its number of rows
        rebuilding = rebuild.current(self.db)
        self._erased = set(rebuilding.erased if rebuilding else ())

    def stems(self, sought: Iterable[Sought]) -> list[Stem]:
        """The stored stems that may fit these words."""
        return stems(self.db, self.scopes, sought)

    def counts(self, terms: Iterable[str], openings: Iterable[str] = ()) -> Counter[str]:
        """How many rows hold each of `terms`, and each term that starts with one of `openings`."""
        bounds = [(term, term) for term in terms] + [(opening, opening + "zzzz") for opening in openings]
        query = "SELECT term, doc FROM keyword_counts WHERE term BETWEEN ? AND ?"
        found: dict[str, int] = {}
        for low, high in bounds:
            self.view.check_deadline()
            for start in (*self._prefixes[True], *self._prefixes[False]):
                found.update(self.db.execute(query, (start + low, start + high)))
        self._tokens.update(found)
        counts: Counter[str] = Counter()
        for token, rows in found.items():
            counts[token.partition("_")[2]] += rows
        return counts

    def count(self, terms: Iterable[str], turns: bool) -> int:
        """How many messages, or how many other rows, hold these terms. They must have been counted."""
        return sum(self._tokens.get(start + term, 0) for term in terms for start in self._prefixes[turns])

    def is_speaker(self, term: str) -> bool:
        match = " OR ".join(f'"{prefix(scope, True)}{SPEAKER}{term}"' for scope in self.scopes)
        return bool(match and self.db.execute("SELECT rowid FROM keywords(?) LIMIT 1", (match,)).fetchone())

    def keys(
        self,
        groups: Sequence[Collection[str]],
        turns: bool,
        most: int,
        about: tuple[float, float] | None = None,
    ) -> list[int]:
        """The newest messages, or other rows, that hold a term of every group. The terms must have been counted."""
        if not all(choices := [self._any(group, turns) for group in groups]):
            return []
        match = " AND ".join(f"({choice})" for choice in choices)
        filters = self.filters._replace(about=about)
        if filters.kind == "turn":
            filters = filters._replace(kind=None)  # the prefixes see to it
        test, values = filters.sql()
        joins = f"""CROSS JOIN places ON place = keywords.rowid >> {PLACE_SHIFT}
            CROSS JOIN memories USING (num) WHERE {test}"""
        # One JSON array crosses into Python faster than a row for each key.
        query = f"""SELECT json_group_array(key) FROM (SELECT keywords.rowid AS key FROM keywords(?)
            {joins if values else ""} ORDER BY keywords.rowid DESC LIMIT ?)"""
        keys: list[int] = json.loads(self.db.execute(query, (match, *values, most)).fetchone()[0])
        return [key for key in keys if key not in self._erased] if self._erased else keys

    def _any(self, terms: Collection[str], turns: bool) -> str:
        tokens = (start + term for term in terms for start in self._prefixes[turns])
        return " OR ".join(f'"{token}"' for token in tokens if token in self._tokens)

    def outlines(self, *, places: Collection[int] = (), ids: Collection[str] = ()) -> dict[int, Outline]:
        """Of messages, by place."""
        return {row[0]: Outline._make(row) for row in self._select(_OUTLINE, "=", places, ids)}

    def facts(self, *, places: Collection[int] = (), ids: Collection[str] = ()) -> dict[int, Memory]:
        """Facts and episodes as the view shows them, by place."""
        rows = self._select(_WHOLE, "!=", places, ids)
        place_of = {row[1]: row[0] for row in rows}
        return {place_of[row.num]: row for row in self.view.admit([Memory._make(row[1:]) for row in rows])}

    def _select(self, columns: str, is_turn: str, places: Collection[int], ids: Collection[str]) -> list[Any]:
        test, values = self.filters.sql()
        rows = []
        for joins, wanted in ((_BY_PLACE, places), (_BY_ID, ids)):
            if wanted:
                query = f"""SELECT {columns} FROM (SELECT value FROM json_each(?)) CROSS JOIN {joins}
                    WHERE +kind {is_turn} 'turn' AND +scope IN {LIST} AND +shelf IN {LIST} AND {test}"""
                bound = (listed(wanted), listed(self.scopes), listed(self.view.shelves), *values)
                rows += self.db.execute(query, bound).fetchall()
        return rows

    def awaits_vector(self, row: Memory) -> bool:
        query = "SELECT 1 FROM jobs WHERE num = ? AND task = 'embed'"
        return row.num < 0 or self.db.execute(query, (row.num,)).fetchone() is not None

    def places_in(self, session: str, since: float, most: int) -> set[int]:
        """The places of a session's latest messages."""
        query = """SELECT place FROM memories INDEXED BY memories_by_session CROSS JOIN places USING (num)
            WHERE kind = 'turn' AND session = ? AND scope = ? AND at > ? ORDER BY at DESC LIMIT ?"""
        found = (self.db.execute(query, (session, scope, since, most)) for scope in self.scopes)
        return {place for rows in found for (place,) in rows}


def stems(db: Connection, scopes: Collection[int], sought: Iterable[Sought]) -> list[Stem]:
    bounds = {
        (low, high, word.is_english)
        for word in sought
        for opening in word.openings
        for low, high in ((opening[:2], opening[:2]), (opening, f"{opening}\U0010ffff"))
    }
    # An English word never fits an unsure stem, and in an English store nearly all are unsure.
    query = f"""WITH bounds AS (SELECT json_extract(value, '$[0]') AS low,
        json_extract(value, '$[1]') AS high, json_extract(value, '$[2]') AS is_english FROM json_each(?) LIMIT -1)
        SELECT stem, word, longest_ending FROM bounds CROSS JOIN stems WHERE scope IN {LIST}
        AND stem BETWEEN low AND high AND NOT (is_english AND longest_ending = {UNSURE})"""
    rows = db.execute(query, (json.dumps(list(bounds), ensure_ascii=False), listed(scopes)))
    return list(map(Stem._make, rows))


def _in_calendar(at: float) -> float:
    return min(max(at, -6.2e10), 2.5e11)
