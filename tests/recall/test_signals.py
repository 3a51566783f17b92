"""Signals that the keyword index alone cannot give."""

from memflow.recall import weights
from memflow.text.terms import endings, letters


def parts(memory, query):
    return {row.id: row.explain for row in memory.recall(query, explain=True, now="2024-05-16")}


def test_a_word_is_found_inside_a_compound(memory):
    dentist, _ = (memory.know(f"{what} ist morgens") for what in ("Der Zahnarzttermin", "Die Radtour"))
    found = parts(memory, "Welcher Termin ist morgens?")
    assert max(found, key=lambda id: found[id]["pieces of words"]) == dentist


def test_facts_are_alike_by_the_words_that_the_query_lacks(memory):
    texts = ("Flies to Oslo on Norwegian with Ingrid", "Ingrid dislikes Oslo", "Oslo is expensive")
    _, related, other = map(memory.know, texts)
    found = parts(memory, "my Norwegian flight to Oslo")
    assert found[related]["same words"] > 0 and "same words" not in found[other]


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
