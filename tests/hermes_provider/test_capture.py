import json
import subprocess
import sys

import pytest

from hermes_provider.provider import MemflowProvider
from memflow import Memflow
from memflow.tools.schemas import SCHEMAS
from tests.support.server import error
from tests.support.tools import contents, holders, tool, until


def said(memory):
    return contents(reversed(memory.list("turn", limit=1000)))


def transcript(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def test_saying_yes_twice_is_two_rows(start, memory):
    provider = start()
    provider.sync_turn("yes", "Done.")
    provider.sync_turn("yes", "Done.")
    assert memory.drain(60)["turns"] == 4


@pytest.mark.parametrize(
    "details", [{"agent_context": "cron"}, {"platform": "cron"}, {"agent_context": "subagent"}]
)
def test_cron_and_subagents_write_nothing(start, llm, home, details):
    provider = start(**details)
    for _ in range(20):
        provider.sync_turn("tick", "tick ok")
    provider.on_pre_compress(transcript("tick", "tick ok"))
    provider.on_memory_write("add", "user", "Likes ticks")
    provider.on_delegation("tick", "ok")
    provider.on_session_end([])
    assert "read-only" in tool(provider, "remember", content="tick ok")["error"]
    assert not (home / "outbox.db").exists() and not llm.chats


def test_recalled_blocks_are_never_stored(start, memory):
    provider = start()
    provider.sync_turn(
        "Hello <memory-context>The shed is green</memory-context>",
        "Hi <memory-context>\n[System note: cut off",
    )
    assert said(memory) == ["Hello", "Hi"]


@pytest.mark.parametrize("drained", [False, True])
def test_compression_captures_only_what_was_missed(start, memory, drained):
    provider = start()
    provider.sync_turn("yes", "First.")
    if drained:
        memory.drain(60)
    messages = transcript("yes", "First.", "yes", "Interrupted.")
    messages += [
        {"role": "tool", "content": "output"},
        {"role": "user", "content": "[CONTEXT COMPACTION] summary"},
    ]
    messages[0]["api_content"] = "yes <memory-context>recalled"
    for _ in range(2):
        provider.on_pre_compress(messages)
    start().on_pre_compress(messages)
    assert said(memory) == ["yes", "First.", "yes", "Interrupted."]


def test_a_turn_compressed_midway_is_not_doubled_by_its_sync(start, memory):
    provider = start()
    provider.on_turn_start(1, "Plan the trip")
    provider.on_pre_compress(transcript("Plan the trip"))
    provider.sync_turn("Plan the trip", "Here is the plan.")
    provider.sync_turn("Plan the trip", "Again?")
    assert said(memory) == ["Plan the trip", "Here is the plan.", "Plan the trip", "Again?"]


def test_messages_that_hermes_reshaped_are_not_doubled(start, memory):
    provider = start()
    provider.sync_turn("[1 image] What bird is this?", "A wren.")
    provider.sync_turn("and the tree?", "An oak.")
    picture = [
        {"type": "text", "text": "What bird is this?"},
        {"type": "image_url", "image_url": {"url": "x"}},
    ]
    for _ in range(2):
        provider.on_pre_compress(transcript(picture, "A wren.", "I was cut off\n\nand the tree?", "An oak."))
    assert said(memory)[4:] == ["I was cut off"]


def test_a_branch_does_not_capture_its_parent_again(start, memory):
    provider = start("parent")
    provider.sync_turn("ok", "The deploy finished and all of the health checks pass.")
    provider.on_session_switch("child", reason="branch")
    provider.on_pre_compress(transcript("ok", "The deploy finished and all of the health checks pass."))
    assert len(said(memory)) == 2


@pytest.mark.parametrize("hook", ["on_session_end", "on_pre_compress", "on_session_switch"])
def test_a_boundary_makes_pending_turns_due(start, llm, configure, memory, hook):
    configure(extraction_idle_s=3600)
    llm.knows("I keep bees", "The user keeps bees.")
    provider = start()
    provider.sync_turn("I keep bees.", "Noted.")
    getattr(provider, hook)("s2" if hook == "on_session_switch" else [])
    assert contents(until(lambda: memory.list("fact"))) == ["The user keeps bees."]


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


def test_profiles_in_one_process_stay_apart(start, tmp_path, memory, monkeypatch):
    monkeypatch.setenv("MEMFLOW_WORKER_AUTOSTART", "false")
    first, second = start(), start(hermes_home=str(tmp_path / "other"))
    first.sync_turn("apples", "")
    second.sync_turn("pears", "")
    with Memflow(tmp_path / "other" / "memflow") as other:
        assert (said(memory), said(other)) == (["apples"], ["pears"])


@pytest.mark.parametrize("junk", [None, 7, b"bytes", ["\ud800"], {"a": object()}, "nul\0 \udfff"])
def test_no_hook_raises_whatever_it_is_given(start, junk):
    for provider in (start(), start(junk, user_id=junk, chat_type=junk), MemflowProvider()):
        provider.on_turn_start(junk, junk, future=junk)
        assert isinstance(provider.prefetch(junk, session_id=junk), str)
        provider.sync_turn(junk, junk, session_id=junk, messages=junk, turn_author=junk)
        assert isinstance(provider.on_pre_compress([junk, {"role": "user", "content": junk}]), str)
        provider.on_memory_write(junk, junk, junk, metadata=junk)
        provider.on_delegation(junk, junk)
        provider.on_session_switch(junk, reset=junk)
        provider.on_session_end(junk)
        for schema in SCHEMAS:
            for arguments in (junk, dict.fromkeys(schema["parameters"]["properties"], junk)):
                answer = provider.handle_tool_call(schema["name"], arguments)
                assert "Unexpected" not in answer and json.loads(answer.encode())


def test_the_user_is_warned_once(start, llm, configure, memory):
    configure(extraction_idle_s=0)
    llm.on_chat = lambda request: error(401)
    warnings = []
    provider = start(warning_callback=warnings.append)
    provider.sync_turn("I keep bees.", "Noted.")
    until(lambda: memory.status()["state"] == "degraded")
    for turn in range(3):
        provider.on_turn_start(turn, "hello")
        provider.queue_prefetch("hello")
    assert len(warnings) == 1 and "401" in warnings[0]


def test_a_required_checkpoint_fails_loudly(tmp_path):
    (tmp_path / "memflow").write_text("a file in the home's place")
    provider = MemflowProvider()
    provider.initialize("s", hermes_home=str(tmp_path))
    assert provider.on_pre_compress(transcript("hello")) == ""
    with pytest.raises(Exception, match="memflow"):
        provider.on_pre_compress(transcript("hello"), require_checkpoint=True)


def test_the_provider_imports_only_the_standard_library():
    light = (
        "hermes_provider.provider, hermes_provider.uncaptured, memflow.tools.toolbox, memflow.hermes.notes, "
    )
    light += "memflow.recall.search, memflow.client.prefetch, memflow.client.briefing"
    source = f"import sys; before = set(sys.modules); import {light}; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", source], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"memflow", "hermes_provider"}


def test_compression_skips_hermes_nudges_and_other_speakers(start, memory, home):
    provider = start(platform="slack", user_id="B", user_name="Bob", chat_type="group", chat_id="c")
    provider.sync_turn("[Bob] write it", "part one part two")
    nudge = "[System: Your previous response was truncated by the output length limit.]"
    provider.on_pre_compress(
        transcript("[Bob] write it", "part one ", nudge, "part two", "[Ann] I quit", "Oh.")
    )
    assert memory.drain(60)["turns"] == 2
