"""The operations that store and change facts."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Sequence
from datetime import date
from functools import partial
from typing import Any, Literal, TypedDict, Unpack

from memflow.client.operation import Operations, command, operation
from memflow.errors import InputError
from memflow.home.repositories import project_named
from memflow.recall import entities, plans
from memflow.records import checks, events, projects, times
from memflow.records.bodies import Amend, Details, Quote, Remember, Reopen, Repeat
from memflow.records.changes import amended, details_of
from memflow.records.events import AnyEvent, Event
from memflow.records.fact import CHECKS
from memflow.records.public import Row
from memflow.records.rows import AGENT, LAST_DAY, Memory, is_agent_note, repeated, same_occasion
from memflow.records.scope import EVERYWHERE, Scope
from memflow.records.times import When
from memflow.store.memory.view import View
from memflow.text.terms import terms

_CHECKS: dict[str, Callable[[str, Any], object]] = {
    **CHECKS,
    "project": lambda _, name: project_named(name),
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


class Facts(Operations):
    @operation
    def remember(
        self,
        content: str,
        category: str | None = None,
        *,
        tags: Sequence[str] | None = None,
        importance: float | None = None,
        replaces: str | None = None,
        pinned: bool | None = None,
        expires: When | None = None,
        everywhere: bool = False,
        session_id: str = "",
        at: When | None = None,
        **filing: Unpack[Filing],
    ) -> Remembered:
        """Store a fact as it is worded. With `everywhere` it holds in every project and workspace."""
        text = self._recorder.secrets.hidden(_checked_content(content))
        details = _checked(
            filing, category=category, tags=tags, importance=importance, pinned=pinned, expires=expires
        )
        _check_days(details, details)
        scope, session = self._scope, checks.name("session_id", session_id, blank=True)
        if checks.flag("everywhere", everywhere):
            scope = scope._replace(workspace=EVERYWHERE)
        said = time.time() if at in (None, "") else times.parse("at", at)
        with self._view(turns=False) as view:
            target = None if replaces is None else current_fact(view, checks.name("replaces", replaces))
            details["project"] = _project_for(scope, self._project, target)
            if target:
                details = {"category": target.category, "topic": target.topic, **details}
                said = max(said, target.at)
                if view.scopes[target.scope].workspace == EVERYWHERE:
                    scope = scope._replace(workspace=EVERYWHERE)
            new = Event(scope, Remember(events.new_id("fact"), text, self._origin), session, said)
            result, added = _unless_known(view, new, details, target)
        self._handle.append(added)
        return result

    @operation
    def edit(
        self,
        id: str,
        content: str | None = None,
        *,
        category: str | None = None,
        tags: Sequence[str] | None = None,
        importance: float | None = None,
        pinned: bool | None = None,
        expires: When | None = None,
        project: str | None = None,
        **filing: Unpack[Filing],
    ) -> Row:
        """Change a fact and give it back. New wording gets a new id. An empty value clears a field."""
        details = _checked(
            filing, category=category, tags=tags, importance=importance, pinned=pinned, expires=expires
        )
        details |= checked_details(project=project)
        text = None if content is None else _checked_content(content)
        with self._view() as view:
            fact = current_fact(view, checks.name("id", id), details)
            if text is None or text == fact.content:
                id, added = fact.id, amend(view, fact, details)
            else:
                id, added = _reworded(view, fact, text, details)
        self._handle.append(added)
        return self._row(id)

    @command
    def reopen(self, id: str) -> Row:
        """Make a closed fact current again. One that had replaced it stays current too."""
        with self._view(turns=False) as view:
            row = view.get(checks.name("id", id))
            _check_closed(view, row if row.kind == "episode" else _fact(view, row.id))
            reopening = events.make(view.scopes[row.scope], Reopen(row.id))
        self._handle.append([reopening])
        return self._row(row.id)

    def _row(self, id: str) -> Row:
        with self._view() as view:
            return plans.rows(view, [view.get(id)], time.time(), self._handle.zone())[0]


def _checked_content(content: object) -> str:
    if not (text := events.storable(checks.text("content", content, checks.FACT_CHARS))):
        raise InputError("content holds nothing but recalled memory. State the fact itself.")
    return text


def _checked(filing: Filing, **named: object) -> Details:
    if unknown := sorted(filing.keys() - Filing.__annotations__.keys()):
        raise InputError(f"There is no field {unknown[0]!r}. docs/python.md lists a fact's fields.")
    return checked_details(**named, **filing)


def checked_details(**given: object) -> Details:
    """The details of a fact that a caller gave. None means not given, and an empty `expires` means never."""
    return {name: _CHECKS[name](name, value) for name, value in given.items() if value is not None}


def _check_days(fields: Details, given: Container[str]) -> None:
    for first, last in (("event_date", "event_end"), ("valid_from", "valid_until")):
        if (first in given or last in given) and (fields.get(first) or "") > (fields.get(last) or LAST_DAY):
            raise InputError(f"{first} is later than {last}. Swap them.")


def _unless_known(
    view: View, new: Event[Remember], details: Details, target: Memory | None
) -> tuple[Remembered, list[AnyEvent]]:
    """If a current fact says the same, that one gets the details and no new one is stored."""
    twins, by_agent = view.twins(new.body.content, new.scope), new.body.origin == AGENT
    same = [
        twin
        for twin in twins
        if projects.may_merge(details["project"], twin)
        and same_occasion(twin, twin.category, details.get("event_date"))
    ]
    replaced = [(target.id, "update")] if target else []
    known = repeated(same, new.at)
    if known and is_agent_note(known) and not by_agent:  # the user's word takes the note's place
        replaced = list(dict.fromkeys([*replaced, (known.id, "update")]))
        new, details = new._replace(at=max(new.at, known.at)), {"category": known.category, **details}
    elif known:
        given = {
            key: value for key, value in details.items() if key in ("pinned", "expires", "planned") or value
        }
        given.pop("project", None)
        is_the_users = by_agent and not is_agent_note(known)  # and so not the agent's to change
        added = [] if is_the_users else amend(view, known, given)
        if target and target.id != known.id:
            added += amend(view, target, {"retired": new.at})
        return {"id": known.id, "status": "exists"}, added
    new = new._replace(body=new.body._replace(exact=bool(twins), replaces=replaced, **details))
    return {"id": new.body.id, "status": "stored"}, [*(amend(view, target, {}) if target else ()), new]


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


def _reworded(view: View, fact: Memory, content: str, details: Details) -> tuple[str, list[AnyEvent]]:
    """A correction: the new wording keeps the date and the sources, and the old one becomes its history."""
    scope = view.scopes[fact.scope]
    sources = [source for source in view.sources_of([fact.id]) if source.is_provenance]
    users = {turn.id for turn in view.by_ids({source.turn for source in sources}) if turn.role == "user"}
    cited = []
    for source in sources:
        # As an "echo", a user's message is still a source, but does not count as saying the fact again.
        how = "echo" if source.turn in users and source.how == "quote" else source.how
        cited.append(Quote(source.turn, source.start, source.stop, how))
    for twin in view.twins(content, scope):
        is_current = (
            twin.id != fact.id and twin.valid_to is None and projects.same(twin.project, fact.project)
        )
        if is_current and same_occasion(twin, fact.category, fact.event_date):
            added = amend(view, twin, {"pinned": True, **details} if fact.pinned else details)
            added += [events.make(scope, Repeat(twin.id, cited))] if cited else []
            return twin.id, added + amend(view, fact, {"retired": fact.at})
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
    new = Event(scope, inherited._replace(**details), fact.session, fact.at)
    return inherited.id, [*amend(view, fact, {}), new]


def _is_edited_out(entity: str, fact: Memory, content: str) -> bool:
    """The old wording spelled out its name or an alias, and the new one has none of them."""
    name, aliases = entities.parse(entity)
    labels = [set(terms(label)) for label in (name, *aliases)]
    before, after = (any(label <= set(terms(text)) for label in labels) for text in (fact.content, content))
    return before and not after


def _check_closed(view: View, fact: Memory) -> None:
    if fact.is_current(time.time()):
        raise InputError(f"{fact.id} is current already. `memflow list --history` shows the closed facts.")
    if fact.valid_until and fact.valid_to is None and not fact.gaps and fact.expires is None:
        raise InputError(f"{fact.id} held until {fact.valid_until}. Edit that day to make it current again.")
    twins = view.twins(fact.content, view.scopes[fact.scope])
    if twin := repeated((twin for twin in twins if projects.same(twin.project, fact.project)), time.time()):
        raise InputError(f"{twin.id} is current and says the same, so {fact.id} stays closed.")


def amend(view: View, fact: Memory, details: Details) -> list[AnyEvent]:
    """Also marks the fact as `kept`, so that no replay changes what a user has touched."""
    details = {**details, "kept": True}
    if amended(fact, details) == fact:
        return []
    return [events.make(view.scopes[fact.scope], Amend(fact.id, details))]


def _fact(view: View, id: str) -> Memory:
    fact = view.get(id)
    if fact.kind != "fact":
        raise InputError(f"{fact.id} is a {fact.kind}, and only a fact can be changed. Use a fact's id.")
    return fact


def current_fact(view: View, id: str, details: Details | None = None) -> Memory:
    """Raises unless it can take these `details`. An expired fact can, since its expiry can be lifted."""
    fact = _fact(view, id)
    if fact.is_closed:
        fix = f"Use its successor, {fact.replaced_by}." if fact.replaced_by else "Reopen it first."
        raise InputError(f"{fact.id} is history and cannot be changed. {fix}")
    if details:
        _check_days(amended(fact, details).fact_fields(), details)
    return fact
