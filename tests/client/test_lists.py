import json
import re

import pytest

from memflow import AsyncMemflow, Memflow
from memflow.records import events
from memflow.records.bodies import Quote, Remember, Turn
from memflow.text.passages import count_tokens
from tests.support.tools import contents, tool


@pytest.fixture(autouse=True)
def _no_worker(configure):
    configure(worker_autostart=False)


def file(memory, texts, session="", **fields):
    facts = [Remember(events.new_id("fact"), text, **fields) for text in texts]
    memory._handle.append([events.make(memory._scope, fact, session) for fact in facts])
    return [fact.id for fact in facts]


async def test_topics_count_current_facts_whatever_the_case(memory, home, cli):
    lunch, _ = file(memory, ["Lunch cost $9", "Tea cost $2"], topic="Food bills")
    file(memory, ["Soup cost $4"], topic="food bills")
    file(memory, ["The shed is green"], topic="Garden")
    memory.remember("Has no topic")
    memory.edit(lunch, expires=1)
    expected = [{"name": "Food bills", "facts": 2}, {"name": "Garden", "facts": 1}]
    async with AsyncMemflow(home) as other:
        assert await other.topics() == cli("topics", "--json")["topics"] == expected
    rows = cli("topics", "FOOD", "bills", "--json")["results"]
    assert [row["content"] for row in rows] == ["Soup cost $4", "Tea cost $2"]
    assert "`memflow topics`" in cli("topics", "Boats", code=2).stderr


def follow(provider, line):
    """Make the call that a line names."""
    name, arguments = re.search(r"memflow_(\w+)\((.*)\)$", line).groups()
    pairs = re.findall(r'(\w+)=("[^"]*"|\d+)', arguments)
    return tool(provider, name, **{key: json.loads(value) for key, value in pairs})


def expenses(count):
    return [f"Food expense: spent ${n + 3} on meal number {n}" for n in range(count)]


def test_a_list_is_filtered_by_topic_project_entity_and_session(memory, home, cli, start):
    file(memory, ["Ana pays the rent"], "s1", topic="Аренда", project="flat", entities=["Ana"])
    file(memory, ["Tests run in tox"], "s2", topic="Tooling", project="site")
    memory.add_turn("Who pays?", "Ana.", "s1")
    with Memflow(home, "telegram:7") as guest:
        file(guest, ["A guest's rent"], "s1", topic="Аренда", project="flat", entities=["Ana"])
    provider = start()
    for filters in ({"topic": "аренда"}, {"project": "flat"}, {"entity": "ana"}):
        assert contents(memory.list(**filters)) == ["Ana pays the rent"]
        assert tool(provider, "list", **filters)["total"] == 1
    session = tool(provider, "list", session_id="s1")["results"]
    assert [row["content"] for row in session] == ["Ana pays the rent", "Who pays?", "Ana."]
    assert tool(provider, "list")["results"] == memory.topics()
    assert cli("list", "--topic", "tooling", "--project", "site", "--json")["total"] == 1
    assert "3 more. --offset 1" in cli("list", "--kind", "any", "--limit", "1").stdout


def test_the_tool_pages_through_a_whole_list(memory, start):
    ids, provider = file(memory, expenses(120), topic="Expenses"), start()
    pages = [tool(provider, "list", topic="Expenses")]
    assert pages[0]["more"].startswith("70 more")
    while "more" in pages[-1]:
        pages.append(follow(provider, pages[-1]["more"]))
    assert [row["id"] for page in pages for row in page["results"]] == ids[::-1]
    assert {page["total"] for page in pages} == {120}


@pytest.mark.parametrize("budget", [150, 400])
def test_prefetch_counts_what_it_leaves_of_a_topic(memory, start, configure, budget):
    configure(prefetch_max_tokens=budget, prefetch_timeout_ms=10_000, briefing_max_tokens=0)
    ids = file(memory, expenses(21), topic="Expenses")
    memory.forget(ids[0])
    memory.edit(ids[1], expires=1)
    provider = start()
    text = provider.prefetch("what is my food expense total?")
    shown = sum(id in text for id in ids)
    assert shown and count_tokens(text) <= budget
    assert text.splitlines()[-1].startswith(f"{19 - shown} more in Expenses, of 19")
    assert len(follow(provider, text.splitlines()[-1])["results"]) == 19


def test_prefetch_says_that_facts_with_no_topic_were_cut(memory, configure):
    configure(prefetch_timeout_ms=10_000, briefing_max_tokens=0, prefetch_max_tokens=100)
    file(memory, expenses(4))
    text = memory.prefetch("what is my food expense total?")
    assert re.search(rf"^{4 - text.count('- [')} more facts? match.*memflow_recall", text, re.M)


def test_a_whole_list_brings_no_rule_of_another_project(memory, home, configure):
    configure(prefetch_timeout_ms=10_000, briefing_max_tokens=0)
    own = file(memory, expenses(6), topic="Expenses", project="shop")
    [rule] = file(memory, ["Round up"], topic="Expenses", category="instruction", project="blog")
    with Memflow(home, project="shop") as here:
        text = here.prefetch("what is my food expense total?")
    assert all(id in text for id in own) and rule not in text


def test_what_the_log_says_a_chat_has_is_not_counted_or_added_again(memory, configure):
    configure(prefetch_timeout_ms=10_000, briefing_max_tokens=0)
    ids = file(memory, expenses(14), topic="Expenses")
    turn = Turn([events.message("user", "ok")], shown=ids[:8])
    memory._handle.append([events.make(memory._scope, turn, "chat")])
    text = memory.prefetch("what is my food expense total?", "chat")
    assert [id for id in ids if id in text] == ids[8:] and "more in" not in text


def test_one_match_does_not_bring_up_its_topic(memory, configure):
    configure(prefetch_timeout_ms=10_000, briefing_max_tokens=0)
    file(
        memory, ["The bicycle lock is in the shed", "Roses need pruning", "Leeks go in late"], topic="Garden"
    )
    text = memory.prefetch("where is the bicycle lock?")
    assert "shed" in text and "more in" not in text


def test_a_recall_is_compact_and_counts_the_rest(memory, start):
    file(memory, expenses(19), topic="Expenses", tags=["food"], entities=["Cafe"], cues=["budget"])
    provider = start()
    first = tool(provider, "recall", query="food expense")
    assert {key for row in first["results"] for key in row} == {
        "id",
        "kind",
        "content",
        "created_at",
        "topic",
    }
    assert "14 more in Expenses, of 19" in first["more"] and first["more"].endswith("offset=5")
    rest = tool(provider, "recall", query="food expense", offset=5, limit=50)
    assert len({row["id"] for row in first["results"] + rest["results"]}) == 19 and "more" not in rest


def test_a_read_pages_through_its_sources(memory, start):
    turns = [memory.add_turn(f"Tea again, day {n}")[0] for n in range(15)]
    (id,) = file(memory, ["Drinks tea"], sources=[Quote(turn, 0, 3) for turn in turns])
    provider = start()
    first = tool(provider, "read", id=id)
    assert first["more"].startswith("3 more sources")
    rows = first["provenance"] + follow(provider, first["more"])["provenance"]
    assert sorted(row["id"] for row in rows) == sorted(turns)


def test_a_message_is_read_with_those_around_it_stored_or_pending(memory, start, configure):
    configure(worker_autostart=True)
    ids = [id for n in range(3) for id in memory.add_turn(f"Question {n}", f"Answer {n}", "s1")]
    memory.add_turn("Another chat", session_id="s2")
    memory.drain(60)
    configure(worker_autostart=False)
    memory.stop()
    ids += [id for n in range(3, 6) for id in memory.add_turn(f"Question {n}", f"Answer {n}", "s1")]
    for own, id in enumerate(ids):
        assert [row.id for row in memory.read(id)["around"]] == ids[max(0, own - 3) : own] + ids[
            own + 1 : own + 4
        ]
    provider = start()
    result = tool(provider, "read", id=ids[5])
    assert result["more"].startswith("5 more messages") and follow(provider, result["more"])["total"] == 12
