"""A chat's first message may come before memflow's code has loaded."""

import time

from memflow.client import prefetch


def test_only_a_chats_first_search_by_keyword_may_outlast_the_deadline(
    no_worker, start, memory, configure, monkeypatch
):
    memory.add_turn("The bicycle lock is in the shed", session_id="earlier")
    memory.add_turn("My passport is in the blue drawer", session_id="earlier too")
    configure(prefetch_timeout_ms=20)
    search = prefetch.by_keywords

    def slowly(*arguments):
        time.sleep(0.1)
        return search(*arguments)

    monkeypatch.setattr(prefetch, "by_keywords", slowly)
    provider = start()
    assert "shed" in provider.prefetch("where is the bicycle lock?")
    assert "drawer" not in provider.prefetch("where is my passport?")
