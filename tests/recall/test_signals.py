"""Signals that the keyword index alone cannot give."""

from memflow.recall import weights
from memflow.text.terms import endings, letters


def parts(memory, query):
    return {row.id: row.explain for row in memory.recall(query, explain=True, now="2024-05-16")}


def test_a_word_is_found_inside_a_compound(memory):
    dentist, _ = (memory.know(f"{what} ist morgens") for what in ("Der Zahnarzttermin", "Die Radtour"))
    found = parts(memory, "Welcher Termin ist morgens?")
    assert max(found, key=lambda id: found[id]["pieces of words"]) == dentist


def test_a_fact_gains_from_a_likely_one_of_its_topic(memory):
    memory.know("Flies to Oslo on Norwegian", topic="Travel")
    related, other = memory.know("Oslo needs a warm coat", topic="Travel"), memory.know("Oslo is expensive")
    found = parts(memory, "my Norwegian flight to Oslo")
    assert found[related]["same topic"] > 0 and "same topic" not in found[other]


def test_the_facts_of_this_project_lead_unless_the_query_names_another(memory):
    shop = memory.know("Staging listens on port 4100", project="shop")
    blog = memory.know("Staging listens on port 8443", project="blog")
    assert memory.prefetched("which port does staging listen on?", project="shop")[0] == shop
    assert blog in memory.prefetched("which port does staging listen on in blog?", project="shop")


def test_a_question_that_was_asked_before_ranks_below_the_fact_that_answers_it(memory):
    fact = memory.know("The boiler is serviced each October")
    memory.say(question := "When does the boiler need its service?")
    assert memory.ids(question)[0] == fact


def test_every_part_of_a_score_has_a_fitted_weight(memory):
    memory.add_turn("Is the boiler leaking?", "The boiler valve is.", "chat")
    memory.know("The boiler is old", cues=["heating"], entities=["boiler"], event_date="2024-05-15")
    names = {name for explain in parts(memory, "boiler valve yesterday").values() for name in explain}
    assert (
        {"words", "on the day", "entity words", "nearby words"} <= names <= {*weights.FACT, *weights.MESSAGE}
    )


def test_the_grammar_of_korean_and_japanese_is_taken_for_common():
    closing = endings("고양이 사료를 추천해주세요")
    assert "세요" in closing and "사료" not in closing
    assert letters("です") < letters("ネコ") == letters("歯科")


def test_a_rule_that_always_holds_gains_nothing_from_having_no_cues(memory):
    rule = memory.know("Commit to main on Tuesdays", category="instruction", project="shop")
    assert "no cues" in parts(memory, "my Tuesdays")[rule]
    memory.know("Has physio on Tuesdays", cues=["planning the week"])
    assert "no cues" not in parts(memory, "my Tuesdays")[rule]
