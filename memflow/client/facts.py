"""What a caller's remember, edit or amendment adds to the log."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Literal, TypedDict

from memflow.errors import InputError
from memflow.recall import entities
from memflow.records import checks, events, projects, times
from memflow.records.authorship import AGENT, is_agent_note
from memflow.records.bodies import Amend, Details, Quote, Remember, Reopen, Repeat
from memflow.records.changes import amended, details_of
from memflow.records.events import AnyEvent, Event
from memflow.records.fact import CHECKS
from memflow.records.rows import LAST_DAY, Memory, repeated, same_occasion
from memflow.records.scope import EVERYWHERE, Scope
from memflow.store.memory.view import View
from memflow.text.terms import terms

_CHECKS: dict[str, Callable[[str, object], object]] = {
    **CHECKS,
    "pinned": checks.flag,
    "expires": partial(times.optional, end_of_day=True),
}


class Remembered(TypedDict):
    id: str
    status: Literal["stored", "exists"]


class Filing(TypedDict, total=False):
    """A fact's topic, days, cues and entities, as `Row` has them."""

    topic: str | None
    event_date: date | str | None
    event_end: date | str | None
    planned: bool | None
    valid_from: date | str | None
    valid_until: date | str | None
    recurs: str | None
    cues: Sequence[str] | None
    entities: Sequence[str] | None


def checked_filing(given: Filing) -> Details:
    if unknown := sorted(given.keys() - Filing.__annotations__.keys()):
        raise InputError(f"There is no field {unknown[0]!r}. docs/python.md lists a fact's fields.")
    details = checked_details(**given)
    check_days(details, details)
    return details


def check_days(fields: Details, given: Details) -> None:
    for first, last in (("event_date", "event_end"), ("valid_from", "valid_until")):
        if given.keys() & {first, last} and (fields.get(first) or "") > (fields.get(last) or LAST_DAY):
            raise InputError(f"{first} is later than {last}. Swap them.")


def checked_content(content: object) -> str:
    if not (text := events.storable(checks.text("content", content, checks.FACT_CHARS))):
        raise InputError("content holds nothing but recalled memory. State the fact itself.")
    return text


def checked_details(**given: object) -> Details:
    """The details of a fact that a caller gave. None means not given, and an empty `expires` means never."""
    return {name: _CHECKS[name](name, value) for name, value in given.items() if value is not None}


def remember(
    view: View,
    scope: Scope,
    content: str,
    details: Details,
    *,
    replaces: str | None,
    session: str,
    at: float | None,
    origin: str,
    project: str | None = None,
) -> tuple[Remembered, list[AnyEvent]]:
    target = current_fact(view, replaces) if replaces else None
    at = time.time() if at is None else at
    details = {**details, "project": _project_for(scope, project, target)}
    if target:
        at = max(at, target.at)
        scope = (
            scope._replace(workspace=EVERYWHERE)
            if view.scopes[target.scope].workspace == EVERYWHERE
            else scope
        )
        details = {"category": target.category, "topic": target.topic, **details}
    twins = view.twins(content, scope)
    same = [
        twin
        for twin in twins
        if projects.may_merge(details["project"], twin)
        and same_occasion(twin, twin.category, details.get("event_date"))
    ]
    replaced = [(target.id, "update")] if target else []
    known = repeated(same, at)
    if known and is_agent_note(known) and origin != AGENT:  # the user's word takes the note's place
        replaced = list(dict.fromkeys([*replaced, (known.id, "update")]))
        at, details = max(at, known.at), {"category": known.category, **details}
    elif known:
        given = {
            key: value for key, value in details.items() if key in ("pinned", "expires", "planned") or value
        }
        given.pop("project", None)
        is_the_users = origin == AGENT and not is_agent_note(known)  # and so not the agent's to change
        added = [] if is_the_users else amend(view, known, given)
        if target and target.id != known.id:
            added += amend(view, target, {"retired": at})
        return {"id": known.id, "status": "exists"}, added
    body = Remember(events.new_id("fact"), content, origin, exact=bool(twins), replaces=replaced, **details)
    stored = Event(scope, body, session, at)
    return {"id": body.id, "status": "stored"}, [*(amend(view, target, {}) if target else ()), stored]


def _project_for(scope: Scope, project: str | None, target: Memory | None) -> str | None:
    """A fact that replaces another holds where that one did."""
    if scope.workspace == EVERYWHERE:
        return None
    if target and project and target.project and not projects.may_merge(project, target, replacing=True):
        raise InputError(
            f"{target.id} belongs to another project, {projects.name(target.project)}. "
            "Replace it there, or store this fact beside it."
        )
    return target.project if target else project


def edit(view: View, fact: Memory, content: str, details: Details) -> tuple[str, list[AnyEvent]]:
    """A correction: the new wording keeps the date and the sources, and the old one becomes its history."""
    scope = view.scopes[fact.scope]
    sources = [source for source in view.sources_of([fact.id]) if source.is_provenance]
    users = {turn.id for turn in view.by_ids({source.turn for source in sources}) if turn.role == "user"}
    # As echoes, the user's messages are provenance and do not count as repeats.
    cited = [
        Quote(
            source.turn,
            source.start,
            source.stop,
            "echo" if source.turn in users and source.how == "quote" else source.how,
        )
        for source in sources
    ]
    twins = (
        twin
        for twin in view.twins(content, scope)
        if twin.id != fact.id and twin.valid_to is None and projects.same(twin.project, fact.project)
    )
    if twin := next((other for other in twins if same_occasion(other, fact.category, fact.event_date)), None):
        pinned: Details = {"pinned": True} if fact.pinned else {}
        joined = [events.make(scope, Repeat(twin.id, cited))] if cited else []
        return twin.id, [
            *amend(view, twin, pinned | details),
            *joined,
            *amend(view, fact, {"retired": fact.at}),
        ]
    inherited = Remember(
        events.new_id("fact"),
        content,
        exact=True,
        **details_of(fact),
        cues=fact.cue_list,
        entities=[written for written in fact.entity_list if not _is_edited_out(written, fact, content)],
        uses=fact.uses + fact.repeats,
        touched=fact.touched,
        sources=cited,
        replaces=[(fact.id, "edit")],
        inherits=[name for name in details_of(fact) if name not in details],
    )
    return inherited.id, [
        *amend(view, fact, {}),
        Event(scope, inherited._replace(**details), fact.session, fact.at),
    ]


def _is_edited_out(entity: str, fact: Memory, content: str) -> bool:
    """The old wording spelled out its name or an alias, and the new one has none of them."""
    name, aliases = entities.parse(entity)
    labels = [set(terms(label)) for label in (name, *aliases)]
    before, after = (any(label <= set(terms(text)) for label in labels) for text in (fact.content, content))
    return before and not after


def reopen(view: View, id: str) -> tuple[str, list[AnyEvent]]:
    """A fact that had replaced it stays current too: the two may never have been at odds."""
    fact = row if (row := view.get(id)).kind == "episode" else _fact(view, id)
    if fact.is_current(time.time()):
        raise InputError(f"{fact.id} is current already. `memflow list --history` shows the closed facts.")
    if fact.valid_until and fact.valid_to is None and not fact.gaps and fact.expires is None:
        raise InputError(f"{fact.id} held until {fact.valid_until}. Edit that day to make it current again.")
    twins = view.twins(fact.content, view.scopes[fact.scope])
    if twin := repeated((twin for twin in twins if projects.same(twin.project, fact.project)), time.time()):
        raise InputError(f"{twin.id} is current and says the same, so {fact.id} stays closed.")
    return fact.id, [events.make(view.scopes[fact.scope], Reopen(fact.id))]


def amend(view: View, fact: Memory, details: Details) -> list[AnyEvent]:
    """What a user has touched is kept: no replay changes it."""
    details = {**details, "kept": True}
    if amended(fact, details) == fact:
        return []
    return [events.make(view.scopes[fact.scope], Amend(fact.id, details))]


def _fact(view: View, id: str) -> Memory:
    fact = view.get(id)
    if fact.kind != "fact":
        raise InputError(f"{fact.id} is a {fact.kind}, and only a fact can be changed. Use a fact's id.")
    return fact


def current_fact(view: View, id: str) -> Memory:
    """An expired fact counts, since its expiry can be lifted."""
    fact = _fact(view, id)
    if fact.is_closed:
        fix = f"Use its successor, {fact.replaced_by}." if fact.replaced_by else "Reopen it first."
        raise InputError(f"{fact.id} is history and cannot be changed. {fix}")
    return fact
