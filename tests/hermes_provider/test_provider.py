"""What holds for every hook, whatever Hermes gives it."""

import json
import subprocess
import sys

import pytest

from hermes_provider.provider import MemflowProvider
from memflow import Memflow
from memflow.tools.schemas import SCHEMAS
from tests.hermes_provider.test_capture import said, transcript
from tests.support.server import error
from tests.support.tools import until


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
    light += "memflow.recall.lines, memflow.client.prefetch, memflow.client.briefing"
    source = f"import sys; before = set(sys.modules); import {light}; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", source], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"memflow", "hermes_provider"}
