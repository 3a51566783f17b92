"""What prefetch chooses with the default embedder, in the cases where a score is easily misled."""

import pytest

from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home
from memflow.records import times
from tests.recall.memory import KEYWORDS_ONLY, Memory

CLAUSES = (
    "The Supplier shall deliver the services described in the statement of work with reasonable skill and care.",
    "Invoices are payable within thirty days of receipt, and late sums carry interest at four per cent.",
    "Travel is reimbursed at standard class fares, provided that it was approved in writing beforehand.",
    "Each party shall keep the other's information confidential for five years after this agreement ends.",
    "All intellectual property in the deliverables passes to the Client once they have been paid for.",
    "Either party may end this agreement by giving the other sixty days of notice in writing.",
)
CAP = "The Supplier's total liability under this agreement shall not exceed 75,000 pounds."
KNOWN = {
    "The user's train fare to Leeds was 84 pounds": ["travel costs", "claiming expenses"],
    "The user charges 520 pounds a day": ["writing an invoice", "quoting for work"],
    "The user's insurance renews in May": ["business paperwork", "yearly costs"],
    "The user cannot eat peanuts": ["ordering food", "choosing a restaurant"],
    "The user prefers aisle seats": ["booking a flight"],
}


@pytest.fixture(scope="module")
def embedded_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("embedded")
    config.save(Home(home), KEYWORDS_ONLY | {"embedding_provider": "local"})
    yield home
    with Memflow(home) as memory:
        memory.stop()


@pytest.fixture
def memory(embedded_home, request):
    with Memory(embedded_home, request.node.name, settles=True) as memory:
        yield memory


@pytest.fixture
def facts(memory):
    return [memory.know(text, cues=cues) for text, cues in KNOWN.items()]


def test_a_clause_of_a_pasted_document_comes_without_what_only_resembles_it(memory, facts):
    clauses = [*CLAUSES * 4, CAP, *CLAUSES * 2]
    memory.say("Here is the contract:\n" + "\n".join(f"{n}. {clause}" for n, clause in enumerate(clauses, 1)))
    text, ids = memory.injected("what is the liability cap?")
    assert "75,000" in text and len(ids) <= 2


@pytest.mark.parametrize(
    "message", ["what did we work on in the week of 7 December?", "what got fixed in the week of Dec 7?"]
)
def test_a_week_that_is_named_by_a_day_brings_that_week(memory, message):
    days = {"2026-11-20": "the login page", "2026-12-09": "the export", "2026-12-18": "the search box"}
    ids = [memory.say(f"The bug in {what} is fixed, good work", at=day) for day, what in days.items()]
    assert memory.prefetched(message, now=times.parse("now", "2026-12-28"))[0] == ids[1]


def test_a_name_that_is_also_a_plain_word_brings_little_by_chance(memory, facts):
    for text, cue in {
        "The user's dog Biscuit is a beagle": "choosing pet supplies",
        "Biscuit is afraid of fireworks": "planning New Year's Eve",
        "Biscuit sees the vet on Mill Road": "the dog is unwell",
        "Biscuit is walked at seven each morning": "planning the day",
        "Biscuit stays with Ann during trips": "going on holiday",
    }.items():
        memory.know(text, cues=[cue], entities=["Biscuit (dog)"])
    assert len(memory.prefetched("are biscuits and cookies the same?")) <= 1
    assert len(memory.prefetched("what do you know about Biscuit?")) == 5


@pytest.mark.parametrize("cues", [[], ["buying dog food", "treats for the pet"]])
def test_a_new_home_finds_its_one_fact_in_other_words_and_does_so_again(memory, cues):
    said, _ = memory.add_turn("My puppy is allergic to chicken.", "Noted, no chicken for the puppy.", "first")
    fact = memory.quote("The user's puppy is allergic to chicken.", said, "allergic to chicken", cues=cues)
    question = "Which meat makes the dog ill?"
    assert fact in memory.prefetched(question, "second")
    asked, _ = memory.add_turn(question, "Let me think.", "second")
    again = memory.prefetched(question, "third")
    assert again[0] == fact and asked not in again


@pytest.mark.parametrize("mark", ["?", ""])
def test_a_statement_in_the_words_of_a_question_is_its_answer(memory, mark):
    said = memory.say("My puppy is allergic to chicken.")
    assert memory.prefetched(f"Is the puppy allergic to chicken{mark}") == [said]
