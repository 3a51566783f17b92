"""The work of a preview and a forget, counted in calls since no test is timed."""

import random
import sys

import pytest


def calls(action):
    counted = 0

    def count(frame, event, argument):
        nonlocal counted
        counted += event in ("call", "c_call")

    sys.setprofile(count)
    try:
        action()
    finally:
        sys.setprofile(None)
    return counted


def prose(rng, sentences):
    words = [f"w{n}x" for n in range(2_000)]
    often = [1 / (rank + 1) for rank in range(len(words))]
    return " ".join(f"My job {' '.join(rng.choices(words, often, k=8))}." for _ in range(sentences))


def test_a_preview_grows_no_faster_than_the_message_that_it_reads(memory):
    rng, costs = random.Random(0), []
    for session, sentences in (("short", 100), ("long", 800)):
        memory.add_turn(prose(rng, sentences), prose(rng, sentences), session)
        memory.add_turn(prose(rng, sentences), "", "another")  # shares its words, and stays
        memory.drain(60)
        costs.append(calls(lambda session=session: memory.preview_forget(session_id=session)))
        memory.forget_session("another")
        memory.forget_session(session)
    assert costs[1] < 12 * costs[0]


def test_a_preview_of_common_words_grows_no_faster_than_the_store(memory):
    rng, costs = random.Random(0), []
    memory.remember("The user's job is in Oslo.")
    for more in (200, 800):
        memory.add_messages({"role": "user", "content": prose(rng, 2)} for _ in range(more))
        memory.drain(60)
        costs.append(calls(lambda: memory.preview_forget("my job")))
    assert costs[1] < 5 * costs[0]


@pytest.mark.slow
def test_the_work_of_a_forget_does_not_grow_with_the_forgets_before_it(memory, no_worker):
    ids = [memory.remember(f"Parcel number {n} waits at the depot")["id"] for n in range(120)]
    costs = [calls(lambda id=id: memory.forget(id)) for id in ids[:100]]
    assert costs[-1] < 2 * costs[5] and len(memory.list(limit=99)) == 20
