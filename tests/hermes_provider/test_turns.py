"""What happens during a turn is matched with its sync: a forget, a preview or a delegation."""

import pytest

from tests.hermes_provider.test_capture import said, transcript
from tests.hermes_provider.test_whose_words import rows, turn
from tests.support.tools import holders, tool


@pytest.mark.parametrize("late", [False, True])
def test_a_delegation_belongs_to_the_turn_that_asked(no_worker, start, memory, late):
    provider = start()
    provider.sync_turn("My locker is 4172", "Kept.")
    provider.on_turn_start(2, "find the fare")
    if not late:
        provider.on_delegation("Look up the fare", "12 euros")
    messages = turn("find the fare", "Asked.", ("delegate_task", {"goal": "Look up the fare"}, "sent"))
    provider.sync_turn("find the fare", "Asked.", messages=messages)
    provider.sync_turn("and the weather?", "Rain.")
    if late:
        provider.on_delegation("Look up the fare", "12 euros")
    texts = [text for _, text in rows(memory)]
    place = next(n for n, text in enumerate(texts) if "12 euros" in text)
    assert texts.count("find the fare") == 1
    assert texts.index("find the fare") < place < texts.index("and the weather?")


@pytest.mark.parametrize("how", ["synced", "interrupted", "resumed", "compressed first"])
def test_a_preview_is_skipped_whole_by_a_checkpoint_that_shows_no_tool_calls(start, llm, memory, home, how):
    secret = memory.remember("The safe code is zq9911")["id"]
    prose = [
        *turn("Drop the safe code", "Let me look for zq9911."),
        {"role": "assistant", "content": "Erase it?"},
    ]
    provider = start()
    provider.on_turn_start(1, "Drop the safe code")
    if how == "compressed first":
        provider.on_pre_compress(prose[:2])
    tool(provider, "forget", action="preview", query="safe code")
    if how != "interrupted":
        provider.sync_turn("Drop the safe code", "Erase it?")
    provider = start() if how == "resumed" else provider
    provider.on_turn_start(2, "yes")
    provider.on_pre_compress(prose + turn("yes", ""))
    assert not [text for _, text in rows(memory) if "zq9911" in text]
    memory.forget(secret)
    memory.drain(60)
    assert not holders(home, "zq9911")


def test_a_delegation_is_stored_as_the_assistants(start, memory):
    start().on_delegation("Find the fare", "It is 12 euros", child_session_id="c")
    (row,) = memory.list()
    assert row.role == "assistant" and "12 euros" in row.content


def test_a_forget_that_overtakes_the_last_sync_hides_only_its_own_turn(start, memory, home):
    secret = memory.remember("The safe code is zq9911")["id"]
    provider = start()
    provider.on_turn_start(1, "Lunch is at noon")
    provider.on_turn_start(2, "Forget zq9911")
    provider.on_pre_compress(transcript("Forget zq9911"))
    tool(provider, "forget", action="preview", query="safe code")
    tool(provider, "forget", action="delete", id=secret)
    provider.sync_turn("Lunch is at noon", "Noted.")
    provider.sync_turn("Forget zq9911", "I forgot zq9911.")
    provider.on_pre_compress(transcript("Lunch is at noon", "Noted.", "Forget zq9911", "I forgot zq9911."))
    memory.drain(60)
    assert said(memory) == ["Lunch is at noon", "Noted."]
    memory.empty_trash()
    memory.drain(60)
    assert not holders(home, "zq9911")


def test_the_turn_that_only_previewed_goes_with_the_later_delete(start, memory, home):
    secret = memory.remember("The safe code is zq9911")["id"]
    provider = start()
    tool(provider, "forget", action="preview", query="safe code")
    provider.sync_turn("Drop zq9911 please", "Shall I erase zq9911?")
    tool(provider, "forget", action="delete", id=secret)
    provider.sync_turn("yes", "Erased.")
    assert said(memory) == ["yes", "Erased."]
    memory.empty_trash()
    memory.drain(60)
    assert not holders(home, "zq9911")
