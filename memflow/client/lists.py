"""The operations that list memory by what it is filed under, with no search and no ranking."""

from __future__ import annotations

import builtins
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypedDict

from memflow.client.entities import Entities
from memflow.client.operation import operation
from memflow.errors import InputError
from memflow.home.repositories import project_named
from memflow.recall import plans
from memflow.recall.options import Filters, checked_query
from memflow.records import checks, projects, times
from memflow.records.public import Row
from memflow.records.query import Query
from memflow.records.rows import KINDS, Memory
from memflow.store.memory import facets, history, listing
from memflow.store.memory.view import View

_BY_NAME = ("topic", "entity", "project", "session_id")  # the filters that a search does not have
FILTERS = (*Filters.__annotations__, *_BY_NAME)
_MOST = 10**9


class Topic(TypedDict):
    name: str
    facts: int


class Lists(Entities):
    @operation
    def list(
        self, /, kind: str | None = None, limit: int = 20, *, offset: int = 0, **filters: Any
    ) -> builtins.list[Row]:
        """Current rows, unless `history` or `as_of` is given. Newest first, but a session or days in order."""
        start, most = checks.count("offset", offset, 0, _MOST), checks.count("limit", limit, 1, _MOST)
        query, names = self._checked(kind, filters)
        with self._view() as view:
            found = [*islice(_matching(view, query, **names), start, start + most)]
            return plans.rows(view, found, query.now, times.zone(query.zone), query.as_of)

    @operation
    def count(self, /, kind: str | None = None, *, up_to: int = _MOST, **filters: Any) -> int:
        """How many rows `list` has in all. It reads each, so `up_to` can bound the time."""
        most = checks.count("up_to", up_to, 0, _MOST)
        query, names = self._checked(kind, filters)
        with self._view() as view:
            return sum(1 for _ in islice(_matching(view, query, **names), most))

    def _checked(self, kind: str | None, filters: dict[str, Any]) -> tuple[Query, dict[str, Any]]:
        if unknown := sorted(filters.keys() - set(FILTERS)):
            raise InputError(f"There is no filter {unknown[0]!r}. The filters are: {', '.join(FILTERS)}.")
        names: dict[str, Any] = {
            name: checks.text(name, value, checks.QUERY_CHARS).strip()
            for name in _BY_NAME
            if (value := filters.pop(name, None)) not in (None, "")
        }
        if "project" in names:  # the caller's own is found under its earlier names too
            named = project_named(names["project"]) or names["project"]
            names["project"] = self._project if projects.same(named, self._project) else named
        if "entity" in names:
            names["ids"] = {fact.id for fact in self.entity(names.pop("entity"))["facts"]}
        return checked_query(self._handle.home, self._handle.settings(), "", 1, kind=kind, **filters), names

    @operation
    def topics(self) -> builtins.list[Topic]:
        """The headings that current facts are filed under, those with most facts first."""
        spellings: dict[str, builtins.list[str]] = {}
        zone = self._handle.zone()
        with self._view(turns=False) as view:
            for fact in listing.newest(view, ["fact"]):
                if fact.topic and fact.is_current(time.time(), zone):
                    spellings.setdefault(fact.topic.casefold(), []).append(fact.topic)
        found: Iterable[Topic] = ({"name": names[-1], "facts": len(names)} for names in spellings.values())
        return sorted(found, key=lambda topic: (-topic["facts"], topic["name"]))


def _matching(
    view: View,
    query: Query,
    topic: str = "",
    project: str = "",
    session_id: str = "",
    ids: set[str] | None = None,
) -> Iterator[Memory]:
    kinds = [query.kind] if query.kind else KINDS
    rows: Iterable[Memory]
    if ids is not None:
        rows = sorted(view.by_ids(ids), key=history.order, reverse=True)
    elif query.days:
        rows = sorted(facets.happening(view, *query.days), key=plans.days)
    elif session_id:
        derived = listing.newest(view, [kind for kind in kinds if kind != "turn"])
        rows = sorted(
            [*view.session(session_id), *(row for row in derived if row.session == session_id)],
            key=history.order,
        )
    else:
        rows = listing.newest(view, ["fact"] if topic else kinds, query.since, query.until)
    return (
        row
        for row in rows
        if query.allows(row)
        and (not topic or (row.topic or "").casefold() == topic.casefold())
        and (not project or projects.same(row.project, project))
        and (not session_id or row.session == session_id)
    )
