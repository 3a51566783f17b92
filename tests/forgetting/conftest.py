import pytest

from memflow.records import events
from memflow.records.bodies import Quote, Remember
from tests.support.tools import tool


@pytest.fixture
def agent_forgets(start):
    def forget(*ids):
        provider = start("agent")
        tool(provider, "forget", action="preview", ids=list(ids))
        return tool(provider, "forget", action="delete", ids=list(ids))

    return forget


def said(memory, role):
    return [row.content for row in memory.list("turn", limit=10_000) if row.role == role]


def everything(memory):
    return {row.id: row for row in memory.list(limit=100_000, history=True)}


def store_fact(memory, content, *quotes, **details):
    """As an extraction logs it, with no LLM. Each quote is (a message's id, start, stop)."""
    id = events.stable_id("f", content)
    details = {"origin": "extracted", "kept": False, "sources": [Quote(*quote) for quote in quotes]} | details
    memory._handle.append([events.make(memory._scope, Remember(id, content, **details))])
    return id
