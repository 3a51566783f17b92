"""Facts by what they are filed under: a topic, a project or an entity."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Sequence

from memflow.errors import InputError
from memflow.recall import entities, plans
from memflow.recall.entities import Entity
from memflow.records import checks, projects
from memflow.records.rows import Memory
from memflow.store.memory import listing
from memflow.store.memory.view import View
from memflow.text.terms import fold
from memflow.ui.call import Call, Document, route
from memflow.ui.cards import card
from memflow.ui.tidying import amend_all, undone_by


def _current(call: Call, view: View, kind: str = "fact") -> list[Memory]:
    now, zone = time.time(), call.zone
    return [row for row in listing.newest(view, [kind]) if row.is_current(now, zone)]


def _name(call: Call, field: str = "name") -> str:
    return checks.text(field, call.given.get(field, ""), checks.QUERY_CHARS, blank=True)


def _facts(call: Call, view: View, found: Sequence[Memory]) -> Document:
    shown, paging = call.page(found)
    return {"rows": list(map(card, plans.rows(view, shown, time.time(), call.zone))), **paging}


def _index(call: Call, subjects: Iterable[Document]) -> Document:
    """`key` is what names a subject in a request."""
    sought = fold(_name(call, "q"))
    found = [item for item in subjects if sought in fold(" ".join([item["name"], *item.get("aliases", ())]))]
    shown, paging = call.page(found)
    return {"subjects": shown, **paging}


@route("GET", "topics")
def topics(call: Call) -> Document:
    with call.view() as view:
        unfiled = len(_filed_under(call, view, ""))
    found: list[Document] = [{**topic, "key": topic["name"]} for topic in call.memory.topics()]
    if unfiled:
        found.append({"name": "No topic", "key": "", "facts": unfiled})
    return _index(call, found)


def _filed_under(call: Call, view: View, topic: str) -> list[Memory]:
    return [fact for fact in _current(call, view) if (fact.topic or "").casefold() == topic.casefold()]


@route("GET", "topic")
def topic(call: Call) -> Document:
    with call.view() as view:
        return {
            "name": _name(call) or "No topic",
            **_facts(call, view, _filed_under(call, view, _name(call))),
        }


@route("POST", "rename")
def rename(call: Call) -> Document:
    """To the name of another topic, it joins the two."""
    with call.view() as view:
        ids = [fact.id for fact in _filed_under(call, view, _name(call))]
    return amend_all(call, {id: {"topic": _name(call, "topic")} for id in ids})


def _projects(call: Call) -> list[Document]:
    """Latest first, each under its latest name."""
    with call.view() as view:
        facts = _current(call, view)
        rows = sorted([*facts, *_current(call, view, "episode")], key=lambda row: -row.at)
    labels: list[str] = []
    for label in dict.fromkeys(row.project for row in rows if row.project):
        if not any(projects.same(label, known) for known in labels):
            labels.append(label)
    counts = Counter(fact.project for fact in facts)
    return [
        {
            "name": projects.name(label),
            "key": label,
            "facts": sum(count for other, count in counts.items() if projects.same(other, label)),
        }
        for label in labels
    ]


@route("GET", "projects")
def all_projects(call: Call) -> Document:
    return _index(call, _projects(call))


@route("GET", "filing")
def filing(call: Call) -> Document:
    """What a form offers."""
    found = list(_projects(call))
    if call.project and not any(projects.same(call.project, known["key"]) for known in found):
        found.append({"name": projects.name(call.project), "key": call.project})
    here = next((known["key"] for known in found if projects.same(call.project, known["key"])), "")
    return {"topics": [topic["name"] for topic in call.memory.topics()], "projects": found, "here": here}


@route("GET", "project")
def project(call: Call) -> Document:
    """Its instructions come first."""
    label = _name(call)
    with call.view() as view:
        facts = [fact for fact in _current(call, view) if projects.same(fact.project, label)]
        facts.sort(key=lambda fact: fact.category != "instruction")
        episodes = (row for row in _current(call, view, "episode") if projects.same(row.project, label))
        unfinished = view.rows([episode for episode in episodes if any(episode.open_list)])
        return {
            "name": projects.name(label),
            "open": list(map(card, unfinished)),
            **_facts(call, view, facts),
        }


def _keyed(view: View) -> dict[str, Entity]:
    """Namesakes are told apart by how their facts spell them."""
    everyone = entities.known(view, time.time())
    bearers = Counter(fold(entity.name) for entity in everyone)
    return {
        entity.name if bearers[fold(entity.name)] == 1 else max(sorted(entity.spellings), key=len): entity
        for entity in everyone
    }


def _entity(known: dict[str, Entity], key: str) -> Entity | None:
    """By its key, or as one of its facts spells it."""
    return known.get(key) or next((entity for entity in known.values() if key in entity.spellings), None)


@route("GET", "entities")
def all_entities(call: Call) -> Document:
    with call.view() as view:
        known = _keyed(view)
    return _index(
        call,
        (
            {"name": entity.name, "key": key, "aliases": entity.aliases, "facts": len(entity.facts)}
            for key, entity in known.items()
        ),
    )


@route("GET", "entity")
def entity(call: Call) -> Document:
    with call.view() as view:
        known = _keyed(view)
        # Its last fact may just have been forgotten or edited.
        found = _entity(known, _name(call)) or Entity(_name(call), [], [], frozenset())
        ids = {fact.id for fact in found.facts}
        others = {key: other for key, other in known.items() if other is not found}
        return {
            "name": found.name,
            "aliases": found.aliases,
            "others": sorted(others),
            "related": [key for key, other in others.items() if any(fact.id in ids for fact in other.facts)],
            **_facts(call, view, found.facts),
        }


def _respelling(call: Call, *keys: str) -> Document:
    """What undoes a merge or a split: how the facts of these entities list them now."""
    with call.view() as view:
        known = _keyed(view)
    values: dict[str, Document] = {}
    for key in keys:
        if not (found := _entity(known, key)):
            raise InputError(f"No entity is called {key!r:.60}. Choose one from the list.")
        values |= {fact.id: {"entities": fact.entity_list} for fact in found.facts}
    return undone_by("revert", values=values)


@route("POST", "merge")
def merge(call: Call) -> Document:
    undo = _respelling(call, _name(call), _name(call, "into"))
    merged = call.memory.merge_entities(_name(call), _name(call, "into"))
    with call.view() as view:
        keys = {(entity.name, *entity.aliases): key for key, entity in _keyed(view).items()}
    return {**undo, "key": keys.get((merged["name"], *merged["aliases"]), merged["name"])}


@route("POST", "split")
def split(call: Call) -> Document:
    undo = _respelling(call, _name(call))
    call.memory.split_entity(_name(call), call.ids, _name(call, "new_name"))
    return undo
