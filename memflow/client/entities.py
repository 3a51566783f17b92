"""The operations on the people, places and things that facts are about."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import TypedDict

from memflow.client import facts
from memflow.client.operation import Operations, operation
from memflow.errors import InputError, NotFound
from memflow.recall import entities, plans
from memflow.recall.entities import Entity
from memflow.records import checks
from memflow.records.bodies import Details
from memflow.records.changes import amended
from memflow.records.events import AnyEvent
from memflow.records.public import Row
from memflow.records.rows import Memory
from memflow.store.memory.view import View
from memflow.text.terms import fold


class EntityCount(TypedDict):
    name: str
    aliases: list[str]
    facts: int


class EntityFacts(TypedDict):
    name: str
    aliases: list[str]
    facts: list[Row]
    related: list[str]  # the other entities of those facts


class Entities(Operations):
    @operation
    def entities(self) -> list[EntityCount]:
        """The people, places and things that current facts are about, those with most facts first."""
        with self._view(turns=False) as view:
            found = entities.known(view, time.time())
        return list(map(counted, found))

    @operation
    def entity(self, name: str) -> EntityFacts:
        """What is known of one entity, found by its name or an alias."""
        with self._view(turns=False) as view:
            everyone = entities.known(view, time.time())
            entity = _only(everyone, name)
            rows = plans.rows(view, entity.facts, time.time(), self._handle.zone())
        names = [other.name for other in related(entity, everyone)]
        return {"name": entity.name, "aliases": entity.aliases, "facts": rows, "related": names}

    @operation
    def merge_entities(self, name: str, into: str) -> EntityFacts:
        """Two entities are one. It keeps the name of `into`, and the other name becomes an alias."""
        with self._view(turns=False) as view:
            everyone = entities.known(view, time.time())
            other, entity = _only(everyone, name), _only(everyone, into)
            if other is entity:
                raise InputError(f"{name!r:.60} and {into!r:.60} are one entity already.")
            labels = {fold(label): label for label in (*entity.aliases, other.name, *other.aliases)}
            labels.pop(fold(entity.name), None)
            written = entities.spelled(entity.name, labels.values())
            both = {fact.id: fact for fact in (*entity.facts, *other.facts)}.values()
            added = _amendments(view, _respelled(both, entity.spellings | other.spellings, written))
        self._handle.append(added)
        return self.entity(written)

    @operation
    def split_entity(self, name: str, ids: Sequence[str], new_name: str) -> EntityFacts:
        """These facts are about another entity, such as "Sam (plumber)". Gives that one."""
        written = checks.phrase("new_name", checks.text("new_name", new_name, checks.NAME_CHARS)) or ""
        if isinstance(ids, str) or not ids:
            raise InputError("ids must list the facts that are about the other entity.")
        with self._view(turns=False) as view:
            everyone = entities.known(view, time.time())
            entity = _only(everyone, name)
            moved = {fact.id: fact for fact in (view.get(checks.name("id", id)) for id in ids)}
            if unrelated := moved.keys() - {fact.id for fact in entity.facts}:
                raise InputError(f"{min(unrelated)} is no current fact about {entity.name}.")
            changes = _respelled(moved.values(), entity.spellings, written)
            # The remaining facts get their aliases too, since a bare name means the namesake who came up last.
            taken = set(map(fold, entities.parse(written)[1]))
            rest = entities.spelled(
                entity.name, [alias for alias in entity.aliases if fold(alias) not in taken] or [entity.name]
            )
            changes += _respelled(
                [fact for fact in entity.facts if fact.id not in moved], entity.spellings, rest
            )
            _check_apart(everyone, changes, written, rest)
            added = _amendments(view, changes)
        self._handle.append(added)
        return self.entity(written)


def counted(entity: Entity) -> EntityCount:
    return {"name": entity.name, "aliases": entity.aliases, "facts": len(entity.facts)}


def related(entity: Entity, others: Iterable[Entity]) -> list[Entity]:
    """Those that share a fact with it."""
    ids = {fact.id for fact in entity.facts}
    return [other for other in others if other is not entity and any(fact.id in ids for fact in other.facts)]


def by_unique_name(everyone: Sequence[Entity]) -> dict[str, Entity]:
    """Namesakes are told apart by how their facts spell them."""
    namesakes = Counter(fold(entity.name) for entity in everyone)
    return {
        entity.name if namesakes[fold(entity.name)] == 1 else max(sorted(entity.spellings), key=len): entity
        for entity in everyone
    }


def _only(everyone: Sequence[Entity], given: object) -> Entity:
    name = checks.text("name", given, checks.QUERY_CHARS)
    if not (found := entities.called(everyone, name)):
        raise NotFound(f"No entity is called {name!r:.60}. `memflow entities` lists them.")
    if len(found) > 1:
        raise InputError(f"{name!r:.60} can mean {' or '.join(by_unique_name(found))}. Give one of those.")
    return found[0]


def _respelled(some: Iterable[Memory], old: Container[str], new: str) -> list[tuple[Memory, Details]]:
    return [
        (fact, {"entities": list(dict.fromkeys(new if name in old else name for name in fact.entity_list))})
        for fact in some
    ]


def _amendments(view: View, changes: Iterable[tuple[Memory, Details]]) -> list[AnyEvent]:
    return [event for fact, details in changes for event in facts.amend(view, fact, details)]


def _check_apart(
    everyone: Iterable[Entity], changes: Iterable[tuple[Memory, Details]], new: str, rest: str
) -> None:
    after = {fact.id: fact for entity in everyone for fact in entity.facts}
    after |= {fact.id: amended(fact, details) for fact, details in changes}
    if any({new, rest} <= entity.spellings for entity in entities.grouped(after.values())):
        raise InputError(
            f"{new!r:.60} would still be read as {rest!r:.60}. Give it another name, or an alias in brackets "
            "that tells the two apart."
        )
