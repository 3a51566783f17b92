"""A compression captures what no hook carried, and doubles nothing."""

import pytest

from tests.hermes_provider.test_capture import said, transcript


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


def test_compression_skips_hermes_nudges_and_other_speakers(start, memory, home):
    provider = start(platform="slack", user_id="B", user_name="Bob", chat_type="group", chat_id="c")
    provider.sync_turn("[Bob] write it", "part one part two")
    nudge = "[System: Your previous response was truncated by the output length limit.]"
    provider.on_pre_compress(
        transcript("[Bob] write it", "part one ", nudge, "part two", "[Ann] I quit", "Oh.")
    )
    assert memory.drain(60)["turns"] == 2
