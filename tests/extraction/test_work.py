"""What the agent did, what the user agreed to, and what a change leaves standing. All data is invented."""

import pytest

from tests.extraction.test_merge import says
from tests.support.server import text_of
from tests.support.tools import contents

OLD, NEW = "The camera uploads to Dropbox.", "The camera uploads to the NAS."
AGES = "Ida is 7 and Leo is 4."


def say(memory, *turn, **options):
    ids = memory.add_turn(*turn, **options)
    memory.drain(60)
    return ids


@pytest.mark.parametrize(
    ("details", "supported", "current"),
    [
        ({}, True, {NEW}),
        ({}, False, {OLD}),
        ({"pinned": True}, True, {OLD, NEW}),
        ({"category": "instruction"}, True, {OLD, NEW}),
    ],
)
def test_the_agents_report_replaces_a_state_but_no_wish(memory, llm, details, supported, current):
    memory.remember(OLD, at="2026-01-01", **details)
    llm.knows("now uploads to your NAS", NEW, category="entity", replaces=[OLD])
    llm.supported += [NEW] if supported else []
    say(
        memory,
        "move the clips off the cloud",
        "Done. The camera now uploads to your NAS.",
        at="2026-03-02T12:00Z",
    )
    assert set(contents(memory.list("fact"))) == current
    (question,) = [text_of(request) for request in llm.chats if "\nNote: " in text_of(request)]
    assert "move the clips" in question and "Done. The camera" in question and "Monday 2026-03-02" in question


def test_the_agent_makes_no_instruction_whatever_the_model_says(memory, llm):
    llm.knows("always push to main", "Always push to main.", category="instruction")
    llm.supported.append("Always push to main.")
    say(memory, "fix it", "Fixed. I will always push to main.")
    assert memory.list("fact") == []


def test_a_long_procedure_is_shown_whole_and_brought_up_to_date(memory, llm):
    steps = " ".join(f"{n}. Run make stage-{n} with the usual flags." for n in range(1, 16))
    first, second = f"To release: {steps}", f"To release: {steps} 16. Tag it."
    llm.knows("1. Run make stage-1", first, category="procedure")
    say(memory, "release it", f"Released: {steps}", "s1", at="2026-03-01")
    llm.knows("tag it at the end", second, category="procedure", replaces=[first])
    say(memory, "when you release, tag it at the end", "Will do.", "s2", at="2026-03-02")
    assert contents(memory.list("fact")) == [second]
    assert second in memory.prefetch("How do I release?")


@pytest.mark.parametrize("quote", ["go with that", "Use B2"])
def test_a_batch_is_read_after_the_exchange_before_it(memory, llm, quote):
    say(memory, "where should backups go?", "Use B2, I'd say.", "s1")
    llm.knows(quote, decision := "The user chose B2 for backups.", category="preference")
    llm.supported.append(decision)
    say(memory, "ok go with that", "", "s1")
    assert contents(memory.list("fact")) == [decision]
    assert all(
        "Use B2" in text_of(request) and "go with that" in text_of(request) for request in llm.chats[1:]
    )


def test_the_second_question_has_the_exchanges_on_both_sides_once(memory, llm):
    talk = ["hello", "Hi.", "FIT support?", "I'd decline.", "yeah do that", "Closed #61.", "bye", "Cheerio."]
    for note in ("The user declined FIT support.", "The user had #61 closed."):
        llm.knows("yeah do that", note)
    memory.add_messages(
        [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(talk)]
    )
    memory.drain(60)
    question = text_of(llm.chats[1])
    assert [question.count(f'"{text}"') for text in ("hello", "I'd decline.", "Closed #61.", "Cheerio.")] == [
        1,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("quote", ["Ida turned 8", "Leo is 4"])
def test_a_change_in_part_keeps_the_rest_with_its_source(memory, llm, quote):
    llm.knows("Ida is 7 and Leo is 4", AGES)
    (first,) = say(memory, "Ida is 7 and Leo is 4", "", "s1", at="2026-03-01")
    claims = [{"quote": "Ida turned 8", "content": "Ida is 8."}, {"quote": quote, "content": "Leo is 4."}]
    llm.script.append(lambda _: says(facts=[claim | {"replaces": ["F1"]} for claim in claims]))
    llm.supported.append("Leo is 4.")
    (second,) = say(memory, "Ida turned 8", "", "s2", at="2026-04-01")
    sources = {row.content: row.provenance_turn_ids for row in memory.list("fact")}
    assert sources == {"Ida is 8.": [second], "Leo is 4.": [first, second]}
    memory.forget(second)
    assert memory.list("fact") == []  # what a fact inherits does not keep it alive
