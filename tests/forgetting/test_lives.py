"""Every fact of every invented life can be forgotten, and takes no other fact with it."""

import json
from pathlib import Path

import pytest

from tests.forgetting.conftest import store_fact

LIVES = sorted((Path(__file__).parents[2] / "benchmarks" / "lives").glob("*.json"))


def store(memory, life):
    """Gives the ids of the facts."""
    sessions = {}
    for line in life["history"]:
        if line["role"] in ("user", "assistant") and line["content"].strip():
            sessions.setdefault(line["session_id"], []).append(line)
    turns = {
        session: memory.add_messages(lines, session, extract=False) for session, lines in sessions.items()
    }
    texts = {row.id: row.content for row in memory.list("turn", limit=10_000)}
    ids = {}
    for fact in life["facts"]:
        quotes = [
            (turn, start, start + len(fact["quote"]))
            for turn in turns[fact["session_id"]]
            if (start := texts[turn].find(fact["quote"])) >= 0
        ]
        phrases = {name: fact.get(name, ()) for name in ("cues", "entities")}
        if fact["content"] not in ids:
            ids[fact["content"]] = store_fact(memory, fact["content"], *quotes[:1], **phrases)
    return list(ids.values())


def facts(memory):
    return {row.id: row.content for row in memory.list("fact", limit=10_000, history=True)}


@pytest.mark.parametrize(
    "path",
    [pytest.param(path, marks=() if path.stem in ("nell", "lin") else pytest.mark.slow) for path in LIVES],
    ids=lambda path: path.stem,
)
def test_forgetting_any_fact_of_any_life_touches_no_other(memory, path):
    ids = store(memory, json.loads(path.read_text("utf-8")))
    memory.drain(60)
    left = facts(memory)
    assert len(left) == len(ids) > 40
    for id in ids:
        preview = memory.preview_forget(id=id)
        effect, done = preview["together"], memory.forget(id, seen=preview["seen"])
        del left[id]
        assert {*done["deleted"]} == {id, *(row.id for row in effect["erased"])}
        assert done["trimmed"] == [row.id for row in effect["trimmed"]]
        assert facts(memory) == left
    assert memory.drain(60)["state"] == "ok" and memory.trash() == []
