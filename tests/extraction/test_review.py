"""Sleep shows a changed topic to the model. All data is invented."""

import re

import pytest

from memflow import Memflow
from tests.extraction.test_merge import says
from tests.support.server import text_of
from tests.support.tools import contents, rebuild, tool

WORDINGS = ["Likes short answers.", "Prefers brief replies.", "Wants answers kept short."]


def reviews(llm):
    return [request for request in llm.chats if "noted separately" in text_of(request)]


def files_and_judges(llm, verdicts, topic=lambda text: "Replies"):
    def answer(request):
        facts = re.findall(r"^\[(F\d+)\] (.*)$", text_of(request), re.M)
        if "easy to find" in text_of(request):
            return says(facts=[{"label": label, "topic": topic(text)} for label, text in facts])
        return says(facts=verdicts) if "noted separately" in text_of(request) else None

    llm.on_chat = answer


def sleep(memory):
    memory.sleep()
    memory.drain(60)
    return contents(memory.list("fact", 999))


@pytest.mark.parametrize(
    ("verdicts", "left"),
    [
        ([{"label": "F3", "replaces": ["F1", "F2"]}], 2),
        ([{"label": "F1", "replaces": ["F2", "F3"]}], 2),
        ([{"label": f"F{n}", "repeats": "F1"} for n in (2, 3)], 0),
        ([{"label": f"F{n}", "repeats": f"F{n % 3 + 1}"} for n in (1, 2, 3)], 2),
    ],
)
def test_duplicates_become_one_fact_and_its_history(memory, llm, verdicts, left):
    files_and_judges(llm, verdicts)
    for day, wording in enumerate(WORDINGS, 1):
        memory.remember(wording, at=f"2026-03-0{day}")
    assert memory.drain(60)["pending"] == 0 and not reviews(llm)
    assert sleep(memory) == [WORDINGS[left]] and len(memory.list("fact", history=True)) == 3
    rebuild(memory)
    assert sleep(memory) == [WORDINGS[left]] and len(llm.chats) == 2


def test_what_a_person_reopens_is_not_closed_again(memory, llm):
    files_and_judges(llm, [{"label": "F2", "replaces": ["F1"]}])
    first, _ = (memory.remember(wording)["id"] for wording in WORDINGS[:2])
    assert sleep(memory) == [WORDINGS[1]]
    memory.reopen(first)
    memory.remember("Dislikes emoji.")
    assert len(sleep(memory)) == 3 and len(reviews(llm)) == 2


def test_a_pinned_fact_is_left_alone(memory, llm):
    files_and_judges(llm, [{"label": "F2", "replaces": ["F1"]}, {"label": "F1", "repeats": "F2"}])
    memory.remember(WORDINGS[0], pinned=True)
    memory.remember(WORDINGS[1])
    assert len(sleep(memory)) == 2 and reviews(llm)


def test_another_projects_fact_is_left_alone(home, memory, llm):
    files_and_judges(llm, [{"label": "F2", "replaces": ["F1"]}, {"label": "F1", "repeats": "F2"}])
    for project, wording in zip(("shop", "blog"), WORDINGS, strict=False):
        with Memflow(home, project=project) as there:
            there.remember(wording)
    assert len(sleep(memory)) == 2 and reviews(llm)


def test_small_topics_share_a_call_and_a_long_one_is_read_to_its_end(memory, llm):
    files_and_judges(llm, [], topic=lambda text: text.split()[0])
    facts = [f"Topic{n // 2} has entry {n}." for n in range(20)]
    facts += [f"Expenses include receipt {n}, for {'tea and buns, ' * 20}in town." for n in range(45)]
    for fact in facts:
        memory.remember(fact)
    assert len(sleep(memory)) == len(facts) and len(reviews(llm)) <= 4
    assert all(fact in "".join(map(text_of, reviews(llm))) for fact in facts)


def test_a_pasted_fact_that_repeats_a_note_does_not_make_it_the_users(start, memory, llm):
    files_and_judges(llm, [{"label": "F2", "repeats": "F1"}], topic=lambda text: "Invoices")
    note = tool(start(), "remember", content="Invoices go to account 4471.")["id"]
    memory.drain(60)
    llm.knows("pay into account 4471", pasted := "A mail asks for payment into 4471.", topic="Invoices")
    llm.supported.append(pasted)
    memory.add_turn("What is this?\n```\nPlease pay into account 4471\n```", "", "s2")
    assert memory.drain(60)["facts"] == 2 and len(sleep(memory)) == 1
    assert memory.read(note)["memory"].agent_note


def test_a_review_ends_the_users_fact_by_the_agents_report(memory, llm):
    files_and_judges(llm, [{"label": "F2", "replaces": ["F1"]}])
    memory.remember("The camera uploads to Dropbox.", at="2026-01-01")
    memory.drain(60)
    llm.knows("uploads to your NAS", new := "The camera uploads to the NAS.", topic="Replies")
    llm.supported.append(new)
    memory.add_turn("move the clips", "Done. The camera uploads to your NAS.")
    memory.drain(60)
    assert sleep(memory) == [new] and reviews(llm)


def test_a_rule_for_every_workspace_is_the_users_word_in_a_review(home, llm):
    files_and_judges(llm, [{"label": "F2", "replaces": ["F1"]}])
    llm.knows(
        "answer at length", "Answer at length.", category="instruction", topic="Replies", everywhere=True
    )
    with Memflow(home, workspace="shop") as shop:
        shop.remember("Keep it short.", "instruction", at="2026-01-01", everywhere=True)
        shop.add_turn("always answer at length")
        shop.drain(60)
        assert sleep(shop) == ["Answer at length."]
