import pytest

from memflow import AsyncMemflow
from memflow.records import events
from memflow.records.bodies import Remember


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
