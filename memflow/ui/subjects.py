"""Facts by what they are filed under: a topic, a project or an entity."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from memflow.client.entities import by_unique_name, counted, related
from memflow.errors import InputError
from memflow.recall import entities
from memflow.recall.entities import Entity
from memflow.records import checks, projects
from memflow.records.rows import Memory
from memflow.store.memory import listing
from memflow.text.terms import fold
from memflow.ui.call import Call, Document, route
from memflow.ui.editing import amend_all, undone_by


def _current(call: Call, kind: str = "fact") -> list[Memory]:
    return [row for row in listing.newest(call.view, [kind]) if row.is_current(call.now, call.zone)]


def _name(call: Call, field: str = "name") -> str:
    return checks.text(field, call.given.get(field, ""), checks.QUERY_CHARS, blank=True)


def _index(call: Call, subjects: Iterable[Document]) -> Document:
    """`key` is what names a subject in a request."""
    sought = fold(_name(call, "q"))
    found = [item for item in subjects if sought in fold(" ".join([item["name"], *item.get("aliases", ())]))]
    shown, paging = call.page(found)
    return {"subjects": shown, **paging}


@route("GET", "topics")
def topics(call: Call) -> Document:
    found: list[Document] = [{**topic, "key": topic["name"]} for topic in call.memory.topics()]
    if unfiled := len(_filed_under(call, "")):
        found.append({"name": "No topic", "key": "", "facts": unfiled})
    return _index(call, found)


def _filed_under(call: Call, topic: str) -> list[Memory]:
    return [fact for fact in _current(call) if (fact.topic or "").casefold() == topic.casefold()]


@route("GET", "topic")
def topic(call: Call) -> Document:
    return {"name": _name(call) or "No topic", **call.page_of_cards(_filed_under(call, _name(call)))}


@route("POST", "rename")
def rename(call: Call) -> Document:
    """To the name of another topic, it joins the two."""
    return amend_all(
        call, {fact.id: {"topic": _name(call, "topic")} for fact in _filed_under(call, _name(call))}
    )


def _projects(call: Call) -> list[Document]:
    """Latest first, each under its latest name."""
    facts = _current(call)
    rows = sorted([*facts, *_current(call, "episode")], key=lambda row: -row.at)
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
    facts = [fact for fact in _current(call) if projects.same(fact.project, label)]
    facts.sort(key=lambda fact: fact.category != "instruction")
    episodes = (row for row in _current(call, "episode") if projects.same(row.project, label))
    unfinished = call.cards([episode for episode in episodes if any(episode.open_list)])
    return {"name": projects.name(label), "open": unfinished, **call.page_of_cards(facts)}


def _entities(call: Call) -> dict[str, Entity]:
    return by_unique_name(entities.known(call.view, call.now))


def _entity(known: dict[str, Entity], key: str) -> Entity | None:
    """By its key, or as one of its facts spells it."""
    return known.get(key) or next((entity for entity in known.values() if key in entity.spellings), None)


@route("GET", "entities")
def all_entities(call: Call) -> Document:
    return _index(call, ({**counted(entity), "key": key} for key, entity in _entities(call).items()))


@route("GET", "entity")
def entity(call: Call) -> Document:
    known = _entities(call)
    # Its last fact may just have been forgotten or edited.
    found = _entity(known, _name(call)) or Entity(_name(call), [], [], frozenset())
    near = related(found, known.values())
    return {
        "name": found.name,
        "aliases": found.aliases,
        "others": sorted(key for key, other in known.items() if other is not found),
        "related": [key for key, other in known.items() if other in near],
        **call.page_of_cards(found.facts),
    }


def _undo_of_respelling(call: Call, *keys: str) -> Document:
    """What undoes a merge or a split: how the facts of these entities list them now."""
    known, values = _entities(call), dict[str, Document]()
    call.close_view()
    for key in keys:
        if not (found := _entity(known, key)):
            raise InputError(f"No entity is called {key!r:.60}. Choose one from the list.")
        values |= {fact.id: {"entities": fact.entity_list} for fact in found.facts}
    return undone_by("revert", values=values)


@route("POST", "merge")
def merge(call: Call) -> Document:
    undo = _undo_of_respelling(call, _name(call), _name(call, "into"))
    merged = call.memory.merge_entities(_name(call), _name(call, "into"))
    keys = {(entity.name, *entity.aliases): key for key, entity in _entities(call).items()}
    return {**undo, "key": keys.get((merged["name"], *merged["aliases"]), merged["name"])}


@route("POST", "split")
def split(call: Call) -> Document:
    undo = _undo_of_respelling(call, _name(call))
    call.memory.split_entity(_name(call), call.ids, _name(call, "new_name"))
    return undo
