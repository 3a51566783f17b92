"""Adding facts and changing them, one or many. A change gives back the one that undoes it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from memflow.client import facts
from memflow.client.briefing import briefing
from memflow.client.memory import Client
from memflow.errors import InputError
from memflow.home.repositories import project_named
from memflow.records import times
from memflow.records.fact import CHECKS
from memflow.records.rows import Memory
from memflow.ui.call import COLD_START_S, Call, Document, route
from memflow.ui.cards import card

_FIELDS = (*(name for name in CHECKS if name != "open"), "pinned", "expires")


def _details(call: Call) -> dict[str, Any]:
    """An expiry comes as a day, and the fact holds until that day is over for the user."""
    details = call.some(_FIELDS)
    if details.get("expires") == "now":
        details["expires"] = call.now
    elif details.get("expires"):
        day = times.moment(times.parse("expires", details["expires"])).date()
        details["expires"] = times.midnight(day + timedelta(1), call.zone) - 1
    return details


@route("POST", "add")
def add(call: Call) -> Document:
    details = _details(call)
    project = project_named(details.pop("project", None))
    client = Client(call.handle, call.scope, COLD_START_S, project=project)
    stored = client.remember(call.given.get("content", ""), **details)
    return {**stored, "warning": _warning(call, [stored["id"]]) if details.get("pinned") else None}


@route("POST", "edit")
def edit(call: Call) -> Document:
    fact = call.memory.edit(call.id, **call.some(("content",)), **_details(call))
    return {"memory": card(fact), "warning": _warning(call, [fact.id]) if fact.pinned else None}


@route("POST", "amend")
def amend(call: Call) -> Document:
    """The same details for each of some facts."""
    details = _details(call)
    undo = amend_all(call, dict.fromkeys(call.ids, details))
    return {**undo, "warning": _warning(call, call.ids) if details.get("pinned") else None}


@route("POST", "revert")
def revert(call: Call) -> Document:
    values = call.given.get("values")
    if not isinstance(values, dict) or not all(
        isinstance(details, dict) and details.keys() <= set(_FIELDS) for details in values.values()
    ):
        raise InputError("values must be what a change gave for undoing it.")
    amend_all(call, values)
    return {}


def amend_all(call: Call, changes: Mapping[str, Mapping[str, Any]]) -> Document:
    """All or none."""
    added, before = [], {}
    for id, given in changes.items():
        details = facts.checked_details(**given)
        fact = facts.current_fact(call.view, id, details)
        added += facts.amend(call.view, fact, details)
        before[fact.id] = _values(fact, details)
    call.close_view()
    call.handle.append(added)
    return undone_by("revert", values=before)


def undone_by(name: str, **values: object) -> Document:
    return {"undo": {"name": name, "values": values}}


def _values(fact: Memory, names: Iterable[str]) -> dict[str, Any]:
    """An empty value clears a field, where None would leave it as it is."""
    held = fact.fact_fields() | {"pinned": bool(fact.pinned), "expires": fact.expires}
    return {name: "" if held[name] is None else held[name] for name in names}


def crowded_out(call: Call, project: str | None) -> set[str]:
    """The pinned facts for which the briefing has no room."""
    given = briefing(call.handle, call.scope, project=project or call.project)
    return {line.row.id for line in given.left_out if line.row.pinned}


def _warning(call: Call, pinned: Iterable[str]) -> str | None:
    """A pin can push out another pinned fact, too."""
    if not call.handle.settings().briefing_max_tokens:
        return "The briefing is off, so no chat starts with it: `briefing_max_tokens` is 0."
    projects = {fact.project for fact in call.view.named(pinned)}
    if not (count := len({id for project in projects for id in crowded_out(call, project)})):
        return None
    return (
        f"The briefing has no room for {count:,} of the pinned facts, and Prompt lists which. "
        "Unpin or shorten some, or raise `briefing_max_tokens`."
    )


@route("POST", "reopen")
def reopen(call: Call) -> Document:
    return {"memory": card(call.memory.reopen(call.id))}


@route("POST", "accept")
def accept(call: Call) -> Document:
    return undone_by("withdraw", id=call.memory.accept(call.id))


@route("POST", "withdraw")
def withdraw(call: Call) -> Document:
    """Undoes `accept`. The fact is retired as of when it was said, so it never held and the claim is listed again."""
    fact = facts.current_fact(call.view, call.id)
    call.handle.append(facts.amend(call.view, fact, {"retired": fact.at}))
    return {}


@route("POST", "dismiss")
def dismiss(call: Call) -> Document:
    call.memory.dismiss(call.ids)
    return undone_by("restore", id=call.ids)
