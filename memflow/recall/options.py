"""Turning a caller's options into a checked `Query`."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from typing import Any, TypedDict, Unpack

from memflow.errors import InputError
from memflow.home.config import FUSIONS, MODES, Settings
from memflow.home.paths import Home
from memflow.home.zone import zone_name
from memflow.records import checks, times
from memflow.records.checks import CATEGORIES
from memflow.records.query import Query
from memflow.records.rows import KINDS
from memflow.records.times import When


class Filters(TypedDict, total=False):
    kind: str | None
    category: str | None
    tag: str | None
    min_importance: float | None
    since: When | None
    until: When | None
    happens_since: When | None
    happens_until: When | None
    as_of: When | None
    history: bool


class Options(Filters, total=False):
    mode: str | None
    fusion: str | None
    now: When | None
    explain: bool


def _kind(value: object) -> str | None:
    kind = checks.choice("kind", value, (*KINDS, "any"))
    return None if kind == "any" else kind


def _day(name: str, value: object) -> str:
    """A plan's days are the user's own, so a date is taken as it is written, whatever its zone."""
    seconds = times.parse(name, value)
    return written[:10] if re.match(r"\d{4}-\d\d-\d\d", written := str(value).strip()) else times.day(seconds)


_CHECKS: dict[str, Callable[[object], Any]] = {
    "kind": _kind,
    "category": lambda value: checks.choice("category", value, CATEGORIES),
    "tag": lambda value: checks.text("tag", value, checks.NAME_CHARS).strip(),
    "min_importance": lambda value: checks.number("min_importance", value, 0, 1),
    "since": lambda value: times.parse("since", value),
    "until": lambda value: times.parse("until", value, end_of_day=True),
    "happens_since": lambda value: _day("happens_since", value),
    "happens_until": lambda value: _day("happens_until", value),
    "as_of": lambda value: times.parse("as_of", value, end_of_day=True),
    "history": lambda value: checks.flag("history", value),
    "mode": lambda value: checks.choice("mode", value, MODES),
    "fusion": lambda value: checks.choice("fusion", value, FUSIONS),
    "now": lambda value: times.parse("now", value),
    "explain": lambda value: checks.flag("explain", value),
}


def checked_query(home: Home, settings: Settings, text: str, limit: int, **options: Unpack[Options]) -> Query:
    if unknown := sorted(options.keys() - _CHECKS.keys()):
        raise InputError(f"There is no option {unknown[0]!r}. The options are: {', '.join(_CHECKS)}.")
    given = {
        name: _CHECKS[name](value) for name, value in options.items() if value is not None and value != ""
    }
    zone = zone_name(home, settings)
    for name, value in options.items():
        # Rows are shown under the user's own days, so a bare date means one of those.
        if name in ("since", "until", "as_of") and re.fullmatch(r"\d{4}-\d\d-\d\d", str(value).strip()):
            given[name] = times.parse(name, value, end_of_day=name != "since", zone=times.zone(zone))
    query = Query(text, time.time(), limit, settings.recall_mode, settings.fusion, settings.linear_weight)
    query = query._replace(half_life_days=settings.importance_half_life_days, zone=zone, **given)
    if query.since is not None and query.until is not None and query.since > query.until:
        raise InputError("since is later than until. Swap them.")
    if query.days and query.days[0] > query.days[1]:
        raise InputError("happens_since is later than happens_until. Swap them.")
    return query
