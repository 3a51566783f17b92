"""A plan as rows to show, and as the event that carries it out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from memflow.forgetting.plan import Plan
from memflow.records import events, times
from memflow.records.events import AnyEvent
from memflow.records.public import Row
from memflow.records.removals import Forget, ForgetSession, Trash
from memflow.records.rows import LIVE, Memory
from memflow.store.memory.view import View
from memflow.text.clean import one_line
from memflow.text.identifiers import identifier_digest
from memflow.text.spans import mark_forgotten


class Totals(TypedDict):
    erased: int
    trimmed: int
    mentions: int


class Effect(TypedDict):
    """What a forget takes with it, besides the rows that it names."""

    erased: list[Row]
    trimmed: list[Row]  # rows that lose sentences, as they will read
    spared: list[Row]  # facts from the same words that stay
    mentions: list[Row]  # rows that may tell it, likeliest first, with those sentences as `quotes`
    reopenable: list[Row]  # closed facts that will have no current successor
    totals: Totals


def effect(plan: Plan, mentions: list[Row], *, everywhere: bool = False) -> Effect:
    """With `everywhere` the rows in the user's other workspaces are listed too. Otherwise they are only counted."""
    view, removal, roots = plan.view, plan.removal, {root.id for root in plan.roots}
    live = [row for row in plan.rows.values() if row.shelf == LIVE and row.id not in roots]
    erased = [row for row in live if row.id in removal.ids]
    trimmed = [removal.cut(row) for row in live if row.id not in removal.ids]
    ended = (
        fact
        for fact in plan.orphans()
        if not any(other.valid_to is None and other.id not in removal.ids for other in view.versions(fact))
    )
    return {
        "erased": shown(view, erased if everywhere else filter(view.is_here, erased)),
        "trimmed": shown(view, trimmed if everywhere else filter(view.is_here, trimmed)),
        "spared": shown(view, filter(view.is_here, plan.spared.values())),
        "mentions": mentions,
        "reopenable": shown(view, filter(view.is_here, ended)),
        "totals": {"erased": len(erased), "trimmed": len(trimmed), "mentions": len(mentions)},
    }


def lost_work(plan: Plan, *, everywhere: bool) -> list[str]:
    """A notice for each item of open work that goes, since an episode is shown by its summary alone."""
    items = (item for row, item in plan.open_work() if everywhere or plan.view.is_here(row))
    return [f"This open work goes too: {one_line(item)}" for item in items]


def shown(view: View, found: Iterable[Memory]) -> list[Row]:
    rows = list(found)
    stored = iter(view.rows([row for row in rows if row.kind not in ("note", "claim")]))
    return [
        Row(row.id, row.kind, mark_forgotten(row.content), times.iso(row.at), row.session or None)
        if row.kind in ("note", "claim")
        else next(stored)
        for row in rows
    ]


def erasing(plan: Plan, session: str = "") -> list[AnyEvent]:
    """With `session`, the plan is for all of it."""
    kind = ForgetSession if session else Forget
    return [*plan.safeguards(), events.make(plan.view.scope, kind(**_fields(plan)), session)]


def trashing(
    plan: Plan, reason: str, named_by: Sequence[object] = (), cause: Sequence[str] = ()
) -> list[AnyEvent]:
    """The entry comes last. The same `named_by` gives the same entry on any machine, and none once it is restored."""
    name = events.stable_id("bin", *named_by) if named_by else events.new_id("bin")
    if plan.view.was_restored(name):
        return []
    is_undone, fields = reason == "undone", _fields(plan)
    if is_undone:
        fields["hashes"] = ()  # the user may well say it again
    else:
        fields["retired"] = [fact.id for fact in plan.orphans() if fact.retired is None]
    entry = Trash(name, reason, cause=cause, **fields)
    return [*plan.safeguards(undone=is_undone), events.make(plan.view.scope, entry)]


def _fields(plan: Plan) -> dict[str, Any]:
    return plan.removal._asdict() | {
        "ids": list(plan.removal.ids),
        "hashes": [fact.hash for fact in plan.facts()],
        "roots": [root.id for root in plan.roots],
        "identifiers": sorted(map(identifier_digest, plan.identifiers)),
        "seen": plan.seen,
    }
