"""Entities join facts that share no word with the message."""

import pytest

from memflow import InputError, NotFound
from tests.recall.memory import Memory
from tests.support.tools import rebuild


@pytest.fixture
def family(memory):
    memory.know("The oven runs hot")
    return [
        memory.know("Anu lives in Denver", entities=["Anu (sister)"]),
        memory.know("Anu married Marek", entities=["Anu", "Marek"]),
        memory.know("Marek is a geologist", entities=["Marek"]),
    ]


def test_an_alias_finds_the_facts_by_name_and_one_hop_further(memory, family):
    found = memory.ids("my sister")
    assert found[0] == family[0] and set(found) == set(family)
    assert memory.prefetched("What should I get my sister?")[:2] == family[:2]


def test_entities_are_listed_and_go_with_their_facts(memory, family):
    assert memory.entities() == [
        {"name": "Anu", "aliases": ["sister"], "facts": 2},
        {"name": "Marek", "aliases": [], "facts": 2},
    ]
    anu = memory.entity("my sister")
    assert ({row.id for row in anu["facts"]}, anu["related"]) == (set(family[:2]), ["Marek"])
    memory.forget(family[0])
    with pytest.raises(NotFound, match="memflow entities"):
        memory.entity("sister")


def test_two_people_with_one_alias_stay_two(pending):
    for name in ("Anu", "Liis"):
        pending.know(f"{name} rang", entities=[f"{name} (sister)"])
    with pytest.raises(InputError, match="Anu or Liis"):
        pending.entity("sister")


def people(memory):
    return sorted((entity["name"], entity["facts"]) for entity in memory.entities())


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["Sam (brother)", "Sam Okafor (Sam)", "Sam"], [("Sam", 2), ("Sam Okafor", 1)]),
        (["Sam (brother)", "Sam (plumber)", "Sam (brother, Sammy)"], [("Sam", 1), ("Sam", 2)]),
        (["Ingrid", "Ingrid Moe"], [("Ingrid Moe", 2)]),
        (["Ingrid (aunt)", "Ingrid Moe (aunt)"], [("Ingrid Moe", 2)]),
        (["Ingrid", "Ingrid Moe", "Ingrid Dahl"], [("Ingrid", 1), ("Ingrid Dahl", 1), ("Ingrid Moe", 1)]),
        (["Mum", "Hilde (Mum)"], [("Hilde", 2)]),
    ],
)
def test_namesakes_stay_two_and_one_with_two_names_is_one(pending, written, expected):
    for number, entity in enumerate(written):
        pending.know(f"Fact {number}", entities=[entity])
    assert people(pending) == expected


def test_entities_are_merged_and_split_by_hand_for_good(home, cli):
    with Memory(home, "hermes", settles=False) as memory:
        written = ["Bob", "Robert King (landlord)", "Ingrid", "Ingrid Moe", "Sam", "Sam"]
        ids = [memory.know(f"Fact {number}", entities=[entity]) for number, entity in enumerate(written)]
        cli("merge", "Bob", "Robert King")
        cli("split", "Ingrid Moe", "Ingrid (neighbour)", ids[2])
        with pytest.raises(InputError, match="tells the two apart"):
            memory.split_entity("Sam", [ids[4]], "Sam")
        assert [row.id for row in memory.split_entity("Sam", [ids[4]], "Sam (plumber)")["facts"]] == [ids[4]]
        memory.know("Bob rang", entities=["Bob"])
        rebuild(memory)
        assert people(memory) == [
            ("Ingrid", 1),
            ("Ingrid Moe", 1),
            ("Robert King", 3),
            ("Sam", 1),
            ("Sam", 1),
        ]
