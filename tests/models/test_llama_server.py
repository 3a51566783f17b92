"""Opt-in: start `llama-server -m MODEL.gguf`, then set LLAMA_SERVER_URL to its address, ending in /v1."""

import os

import pytest

URL = os.environ.get("LLAMA_SERVER_URL")
SAID = ["I moved to Tartu last spring.", "ok, continue", "My dog Miso can't eat chicken.", "Thanks!"]


@pytest.mark.skipif(not URL, reason="set LLAMA_SERVER_URL to run extraction against a real llama-server")
def test_a_small_real_models_junk_is_rejected_without_a_crash_or_a_loop(memory, configure):
    configure(llm_model="local", llm_base_url=URL, llm_concurrency=1, llm_timeout_s=600)
    for n, text in enumerate(SAID):
        memory.add_turn(text, "Noted.", f"s{n}")
    status = memory.drain(1800)
    print({key: status[key] for key in ("facts", "rejected", "dead", "tokens")})
    assert status["pending"] == 0 and status["tokens"] > 0
    for fact in memory.list("fact"):
        sources = memory.read(fact.id)["provenance"]
        assert sources and all(quote in row.content for row in sources for quote in row.quotes)
