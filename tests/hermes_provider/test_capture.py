import pytest

from tests.support.tools import contents, tool, until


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


@pytest.mark.parametrize("hook", ["on_session_end", "on_pre_compress", "on_session_switch"])
def test_a_boundary_makes_pending_turns_due(start, llm, configure, memory, hook):
    configure(extraction_idle_s=3600)
    llm.knows("I keep bees", "The user keeps bees.")
    provider = start()
    provider.sync_turn("I keep bees.", "Noted.")
    getattr(provider, hook)("s2" if hook == "on_session_switch" else [])
    assert contents(until(lambda: memory.list("fact"))) == ["The user keeps bees."]
