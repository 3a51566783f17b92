"""Who the user is and how they like to work: their weightiest current facts, one to a line."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from memflow.home.config import Settings
from memflow.recall import plans
from memflow.records import projects, times
from memflow.records.fact import DEFAULT_IMPORTANCE
from memflow.records.rows import Memory, is_agent_note
from memflow.records.scope import PRIVATE
from memflow.records.times import Zone
from memflow.store.memory import dated, listing
from memflow.store.memory.view import View
from memflow.text.clean import one_line
from memflow.text.display import defused
from memflow.text.passages import count_tokens

if TYPE_CHECKING:
    from memflow.records.public import Row

_LINE_TOKENS = 80
_LASTING = ("preference", "pattern", "entity")
_IMPORTANT = DEFAULT_IMPORTANCE + 0.15  # above this, a general fact describes the user too


def profile(view: View, settings: Settings, zone: Zone = None, project: str | None = None) -> list[Row]:
    budget, chosen, now = settings.profile_max_tokens, [], time.time()
    facts = [fact for fact in candidates(view, settings, now, zone, project) if not is_agent_note(fact)]
    for row in plans.rows(view, facts, now, zone):
        if (cost := count_tokens(render([row], zone)) + 1) <= budget:
            chosen.append(row)
            budget -= cost
    return chosen


def candidates(view: View, settings: Settings, now: float, zone: Zone, project: str | None) -> list[Memory]:
    """Weightiest first, each wording once. Empty in a group chat, where private memory may not go."""
    if view.scope.chat != PRIVATE or not settings.profile_max_tokens:
        return []
    weighty = [*listing.weightiest(view, (*_LASTING, "instruction"), _IMPORTANT), *dated.with_gaps(view)]
    facts = [
        fact
        for fact in weighty
        if _describes_the_user(fact) and fact.is_current(now, zone) and is_briefed_in(fact, project)
    ]
    facts.sort(
        key=lambda fact: (fact.pinned, fact.weight(now, settings.importance_half_life_days)), reverse=True
    )
    firsts: dict[str, Memory] = {}
    for fact in facts:
        if fact.pinned or count_tokens(line(fact)) < _LINE_TOKENS:
            firsts.setdefault(fact.content.casefold(), fact)
    return list(firsts.values())


def is_briefed_in(fact: Memory, project: str | None) -> bool:
    """What the user pinned is told in every project, unless it is another project's rule."""
    return projects.holds_in(fact.project, project) or bool(fact.pinned and fact.category != "instruction")


def _describes_the_user(fact: Memory) -> bool:
    if fact.pinned or fact.origin == "USER.md":
        return True
    if fact.origin == "MEMORY.md":  # the agent's notes on its surroundings
        return False
    if fact.category == "instruction":
        return not fact.cues
    return fact.category in _LASTING or (fact.category == "general" and fact.importance > _IMPORTANT)


def render(rows: Sequence[Row], zone: Zone) -> str:
    today = times.day(time.time(), zone)
    return "\n".join(line(_with_days(row, today)) for row in rows)


def _with_days(fact: Row, today: str) -> Row:
    days = [f"from {fact.first_day}"] if (fact.first_day or "") > today else []
    days += [f"until {fact.last_day}"] if fact.last_day else []
    return fact._replace(content=f"{', '.join(days)}: {fact.content}") if days else fact


def line(fact: Memory | Row) -> str:
    return f"- {defused(one_line(fact.content))} [{fact.id}]"
