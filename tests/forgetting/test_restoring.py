"""A restore leaves nothing of a mistaken forget behind, and a forget erases no more than its preview."""

from memflow.client import undone
from memflow.records import events
from memflow.records.bodies import Quote, Repeat
from tests.support.tools import contents, tool


def deletes(provider, ids, **more):
    tool(provider, "forget", action="preview", ids=ids)
    return tool(provider, "forget", action="delete", ids=ids, **more)


def test_what_followed_from_a_forget_comes_back_with_it(memory, start, llm):
    id = memory.remember("The user takes sertraline.")["id"]
    memory.add_turn(
        "The sertraline makes me sleepy.", "Take your antidepressant, sertraline, at night.", "s1"
    )
    memory.drain(60)
    before, llm.tells = memory.list(), ["antidepressant"]
    deletes(start(), [id], mention=[memory.list("turn")[-1].id])
    memory.drain(60)
    assert {row["reason"] for row in memory.trash()} == {"agent", "chosen", "judged"}
    memory.restore(id)
    assert memory.list() == before and memory.trash() == []


def test_a_row_that_two_entries_hold_is_restored(memory, start, llm):
    llm.knows("I am allergic to nuts", "The user is allergic to nuts.")
    (message,) = memory.add_turn("I am allergic to nuts.")
    memory.drain(60)
    before = memory.list()
    deletes(start(), [message, fact := memory.list("fact")[0].id])
    memory.restore(fact)
    assert memory.list() == before


def test_a_restored_fact_that_is_undone_lets_its_predecessor_hold_again(memory, start):
    old = memory.remember("The user lives in Tartu.")["id"]
    new = memory.remember("The user lives in Oslo.", replaces=old)["id"]
    deletes(start(), [new])
    memory.drain(60)
    memory.restore(new)
    memory.drain(60)
    assert contents(memory.list()) == ["The user lives in Oslo."]
    undone.undo(memory._handle, memory._scope, [new])
    memory.drain(60)
    assert contents(memory.list()) == ["The user lives in Tartu."]


def test_a_quote_that_was_found_after_a_preview_by_query_is_only_trashed(memory):
    (message,) = memory.add_turn("I take a small white pill daily.")
    id = memory.remember("The user takes sertraline.")["id"]
    memory.preview_forget("sertraline")
    memory._handle.append([events.make(memory._scope, Repeat(id, [Quote(message, 0, 32)]))])
    assert memory.forget(id)["trashed"] == [message]
    memory.drain(60)
    assert contents(memory.list()) == [] and len(memory.restore(all=True)) == 1
    assert contents(memory.list()) == ["I take a small white pill daily."]


def test_an_interrupted_turn_in_which_the_agent_forgot_keeps_its_news(memory, start):
    id, provider = memory.remember("The safe code is zq9911")["id"], start()
    provider.on_turn_start(1, "Forget zq9911. My surgery is on 12 March.")
    deletes(provider, [id])
    provider.on_turn_start(2, "Be brief")
    provider.sync_turn("Be brief", "Done.")
    memory.drain(60)
    assert contents(memory.list()) == ["Done.", "Be brief", "[forgotten] My surgery is on 12 March."]
