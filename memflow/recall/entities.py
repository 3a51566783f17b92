"""The people, places and things that facts are about. They are read off the facts, and go with them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memflow.records.rows import Memory
from memflow.store.memory import facets
from memflow.store.memory.view import View
from memflow.text.terms import fold, terms

_WITH_ALIASES = re.compile(r"(.+?)\s*[(（]([^()（）]*)[)）]")


class Entity(NamedTuple):
    name: str
    aliases: list[str]
    facts: list[Memory]  # weightiest first
    spellings: frozenset[str]  # how those facts list it


def parse(written: str) -> tuple[str, list[str]]:
    """A fact lists an entity as "Anu", or with its aliases as "Anu (sister, Anu Rao)"."""
    if not (match := _WITH_ALIASES.fullmatch(written)):
        return written, []
    return match[1], [alias for part in re.split("[,，、]", match[2]) if (alias := part.strip())]


def spelled(name: str, aliases: Iterable[str]) -> str:
    return f"{name} ({listed})" if (listed := ", ".join(aliases)) else name


def names(fact: Memory) -> list[str]:
    """With their aliases, which tell namesakes apart."""
    return fact.entity_list


def known(view: View, now: float) -> list[Entity]:
    """The entities of current facts, those with most facts first."""
    found = grouped(fact for fact in facets.with_entities(view) if fact.is_current(now))
    return sorted(found, key=lambda entity: (-len(entity.facts), entity.name))


def called(found: Sequence[Entity], words: str) -> list[Entity]:
    """Those with this name, else this alias, else one that is among the words: "my sister"."""
    name, aliases = parse(words)
    wanted = set(map(fold, aliases)) - {fold(name)}
    named = [entity for entity in found if terms(entity.name) == terms(name)]
    if named := [entity for entity in named if wanted <= set(map(fold, entity.aliases))]:
        return [entity for entity in named if aliases and words in entity.spellings] or named
    said = set(terms(words))
    labels = [(entity, [set(terms(label)) for label in (entity.name, *entity.aliases)]) for entity in found]
    exact = [entity for entity, some in labels if said in some]
    return exact or [entity for entity, some in labels if any(label and label <= said for label in some)]


def facts_about(view: View, written: str, now: float, most: int) -> list[Memory]:
    """The current facts about an entity. None if it has over `most`, as then it singles out nothing."""
    name = parse(written)[0]
    sought = dict.fromkeys([name, *name.split()[:1]])
    found = {fact.id: fact for words in sought for fact in facets.naming(view, words, 2 * most)}
    everyone = grouped(fact for fact in found.values() if fact.is_current(now))
    facts = next((entity.facts for entity in everyone if written in entity.spellings), [])
    return facts if len(facts) <= most else []


@dataclass(eq=False)
class _Group:
    """The mentions that are taken to be of one entity."""

    name: str
    aliases: set[str]  # folded, as the name is
    mentions: list[tuple[Memory, str]]

    def take(self, other: _Group) -> None:
        self.aliases |= other.aliases | {other.name} - {self.name}
        self.mentions += other.mentions

    def meets(self, other: _Group) -> bool:
        """One fact that lists both shows that they are two."""
        return not {fact.id for fact, _ in self.mentions}.isdisjoint(fact.id for fact, _ in other.mentions)


def grouped(facts: Iterable[Memory]) -> list[Entity]:
    """docs/recall.md gives the rules. A wrong guess changes no fact, and a person can overrule it."""
    by_name: dict[str, list[_Group]] = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: (fact.at, fact.id)):
        for written in fact.entity_list:
            name, aliases = parse(written)
            by_name[fold(name)].append(_Group(fold(name), set(map(fold, aliases)), [(fact, written)]))
    groups = [group for mentions in by_name.values() for group in _namesakes(mentions)]
    return [_entity(group) for group in _under_full_names(groups)]


def _namesakes(mentions: list[_Group]) -> list[_Group]:
    """Mentions of one name are of one entity if they share an alias. A bare one means whoever came up last."""
    groups: list[_Group] = []  # the last to be mentioned is last
    for mention in mentions:
        same = [group for group in groups if group.aliases & mention.aliases]
        if not same and groups and not (mention.aliases and groups[-1].aliases):
            same = groups[-1:]
        first, *others = *same, mention
        for other in others:
            first.take(other)
        groups = [*(group for group in groups if group not in same), first]
    return groups


def _under_full_names(groups: list[_Group]) -> list[_Group]:
    """A name joins the one entity that has it as an alias or a first name, unless its own aliases are another's."""
    bearers: dict[str, list[_Group]] = defaultdict(list)
    for group in groups:
        words = parse(group.mentions[0][1])[0].split()
        is_full_name = len(words) > 1 and all(word.istitle() for word in words)
        for label in group.aliases | ({fold(words[0])} if is_full_name else set()):
            bearers[label].append(group)
    joined: dict[_Group, _Group] = {}
    for group in sorted(groups, key=lambda group: (len(group.name), group.name)):
        others = {_last(joined, other) for other in bearers[group.name]} - {group}
        if group.aliases:
            others = {other for other in others if group.aliases & (other.aliases | {other.name})}
        if len(others) == 1 and not (other := others.pop()).meets(group):
            other.take(group)
            joined[group] = other
    return [group for group in groups if group not in joined]


def _last(joined: dict[_Group, _Group], group: _Group) -> _Group:
    while group in joined:
        group = joined[group]
    return group


def _entity(group: _Group) -> Entity:
    counts: Counter[str] = Counter()
    for _, written in group.mentions:
        name, aliases = parse(written)
        counts.update([name, *aliases])
    labels = {fold(label): label for label, _ in reversed(counts.most_common())}
    name = labels.pop(group.name)
    facts = {fact.id: fact for fact, _ in group.mentions}.values()
    weightiest = sorted(facts, key=lambda fact: (fact.importance, fact.at), reverse=True)
    return Entity(
        name, sorted(labels.values()), weightiest, frozenset(written for _, written in group.mentions)
    )
