"""The operations on the people, places and things that facts are about."""

from __future__ import annotations

import time
from typing import TypedDict

from memflow.client.operation import Operations, operation
from memflow.errors import InputError, NotFound
from memflow.recall import entities, plans
from memflow.records import checks
from memflow.records.public import Row
from memflow.text.terms import terms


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
        with self._handle.reader.view(self._scope, turns=False) as view:
            found = entities.known(view, time.time())
        return [
            {"name": entity.name, "aliases": entity.aliases, "facts": len(entity.facts)} for entity in found
        ]

    @operation
    def entity(self, name: str) -> EntityFacts:
        """What is known of one entity, found by its name or an alias."""
        name = checks.text("name", name, checks.QUERY_CHARS)
        with self._handle.reader.view(self._scope, turns=False) as view:
            everyone = entities.known(view, time.time())
            named = [entity for entity in everyone if terms(entity.name) == terms(name)]
            found = named[:1] or entities.called(everyone, name)
            if not found:
                raise NotFound(f"No entity is called {name!r:.60}. `memflow entities` lists them.")
            if len(found) > 1:
                names = " or ".join(entity.name for entity in found)
                raise InputError(f"{name!r:.60} can mean {names}. Give the name.")
            entity, ids = found[0], {fact.id for fact in found[0].facts}
            facts = plans.marked(view.rows(entity.facts), time.time(), self._handle.zone())
        others = (other for other in everyone if other is not entity)
        related = [other.name for other in others if any(fact.id in ids for fact in other.facts)]
        return {"name": entity.name, "aliases": entity.aliases, "facts": facts, "related": related}
