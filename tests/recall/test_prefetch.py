"""Prefetch adds what bears on the message and is new to the chat, and otherwise nothing."""

import pytest

from benchmarks.languages.__main__ import PROMPTS, read
from memflow.hermes.steps import Step, digest
from memflow.recall.chat import follow_up, is_small_talk
from memflow.records import events
from memflow.records.bodies import Turn
from memflow.records.query import Query
from memflow.records.rows import STEPS
from memflow.text.passages import count_tokens
from tests.recall.memory import Memory
from tests.support.tools import holders, lance_table


@pytest.fixture
def facts(memory):
    return [memory.remember(text)["id"] for text in ("The bicycle is a green Brompton", "The oven runs hot")]


def test_each_message_gets_its_own_memory_or_none(memory, facts):
    asked = ["What colour is my bicycle?", "Anything odd about my oven?", "what is 7 x 8"]
    assert [memory.prefetched(message) for message in asked] == [facts[:1], facts[1:], []]


def test_one_chance_word_is_below_the_floor_of_prefetch_but_not_of_recall(memory, facts):
    message = "Explain how green threads are scheduled in the Erlang virtual machine"
    assert memory.injected(message) == ("", [])
    assert memory.ids(message) == facts[:1]


def test_a_greeting_gets_nothing_even_if_it_was_said_before(memory):
    memory.add_turn("Good morning, thanks!", "Good morning!", "earlier")
    assert memory.prefetched("Good morning, thanks!") == []


@pytest.mark.parametrize("text", ["hi", "Hey, how are you?", "ok thanks", "👍", "yes please", "/new", "谢谢"])
def test_small_talk(text):
    assert is_small_talk(text)


@pytest.mark.parametrize(
    "text", ["hi, where is my bicycle?", "/etc/hosts is wrong", "Tartu", "and that?", "and what does he do"]
)
def test_not_small_talk(text):
    assert not is_small_talk(text)


def test_what_was_injected_is_not_repeated_until_compression(memory, facts):
    message = "What colour is my bicycle?"
    assert memory.prefetched(message, shown=facts[:1]) == []
    memory.finish_turn(chat := facts[0], facts[:1])
    assert memory.prefetched(message, chat) == []
    assert memory.prefetched(message, "another chat") == facts[:1]
    memory.compress(chat)
    assert memory.prefetched(message, chat) == facts[:1]


def test_what_was_said_in_this_chat_is_left_out_until_compression(memory):
    turn = memory.say("My locker is 417", session="gym")
    fact = memory.quote("The user's locker is 417", turn, "My locker is 417")
    assert memory.prefetched("Which is my locker?", "gym") == []
    assert memory.prefetched("Which is my locker?", "another chat") == [fact]
    memory.compress("gym")
    assert memory.prefetched("Which is my locker?", "gym") == [fact]


def test_a_long_chat_does_not_crowd_out_an_earlier_one(memory):
    earlier = memory.say("A while back I wrote down that the locker code is 417")
    memory.add_messages([{"role": "user", "content": "locker code"}] * 150, "long")
    assert memory.prefetched("What is my locker code?", "long") == [earlier]


def test_a_short_follow_up_leans_on_the_previous_message(memory, facts):
    previous = "What colour is my bicycle?"
    assert memory.prefetched("and the other one?") == []
    assert memory.prefetched("and the other one?", previous=previous) == facts[:1]
    assert memory.prefetched("and the oven?", previous=previous) == facts[1:]
    assert memory.prefetched("what is 7 x 8", previous=previous) == []


@pytest.mark.parametrize(
    "text",
    [
        "and where did I get to know that person",
        "а где мы с этим человеком познакомились",
        "その人とはどこで知り合ったのかな",
    ],
)
def test_a_follow_up_is_short_by_its_words_in_any_script(text):
    assert follow_up(Query(text, 0, previous="My accountant"))
    assert not follow_up(Query(f"{text} {text}", 0, previous="My accountant"))


def test_lines_are_dated_with_facts_first_and_fit_the_budget(memory):
    for day in range(1, 29):
        memory.say(f"Allotment diary {day}: " + "weeded and watered, " * 8, at=f"2024-02-{day:02}")
    fact = memory.remember("The allotment is plot 12", at="2024-01-05")["id"]
    text, ids = memory.injected("How is my allotment?")
    lines = text.splitlines()[1:]
    assert lines[0] == f"- [{fact}] 2024-01-05: The allotment is plot 12"
    assert 1 < len(ids) == len(lines) and count_tokens(text) <= 800


def test_the_floor_holds_for_an_embedder_whose_cosines_are_all_high(home, embedder):
    words, embedder.dimensions = embedder.vector, 512
    embedder.vector = lambda text, model: [*words(text, model), 4.0]
    with Memory(home, "hermes", settles=True) as memory:
        ids = [
            memory.remember(text)["id"] for text in ("Green Brompton bicycle", "Oven runs hot", "Tea black")
        ]
        assert memory.recall("seven times eight", mode="vector")[0].score > 0.8
        assert [memory.prefetched(text) for text in ("Brompton bicycle", "seven times eight")] == [
            ids[:1],
            [],
        ]


def test_a_cue_finds_its_fact_and_is_never_shown(memory):
    memory.know("The oven runs hot")
    fact = memory.know("Cannot eat peanuts", cues=["ordering Thai food"])
    text, ids = memory.injected("Order me something from the Thai place")
    assert ids == [fact] and "Thai" not in text


def test_one_very_close_fact_does_not_hide_another_that_matches_well(memory):
    memory.know("The oven runs hot")
    soup = memory.know("The Bangkok Garden restaurant downtown makes its lemongrass soup too salty")
    allergy = memory.know("Cannot eat peanuts", cues=["ordering takeaway"])
    message = "Order takeaway: lemongrass soup from the Bangkok Garden restaurant downtown"
    assert memory.prefetched(message) == [soup, allergy]


def test_a_cue_is_embedded_by_itself_and_goes_with_its_fact(home, embedder):
    with Memory(home, "hermes", settles=True) as memory:
        memory.know("The oven runs hot")
        fact = memory.know("Cannot eat peanuts", cues=["satay takeaway", "airline meals"])
        assert {"satay takeaway", "airline meals"} <= {
            text for one in embedder.embeds for text in one["input"]
        }
        (row,) = memory.recall("airline meals", 1, mode="vector")
        assert (row.id, row.content) == (fact, "Cannot eat peanuts")
        memory.forget(fact)
        memory.drain(60)
        assert lance_table(home).count_rows() == 1 and not holders(home, "satay")


def test_a_request_for_a_list_gets_all_of_it(memory):
    titles = ("Piranesi", "Middlemarch", "Kindred", "Solaris", "Beloved", "Stoner", "Emma", "Dune", "Ulysses")
    books = {memory.know(f"Finished {title}", cues=["books read"]) for title in titles}
    memory.know("The oven runs hot")
    assert set(memory.prefetched("Which books have I read?")) == books


def test_a_topic_of_which_most_has_matched_comes_whole(memory):
    titles = ("Piranesi", "Middlemarch", "Kindred", "Solaris", "Beloved", "Stoner", "Emma", "Dune", "Ulysses")
    books = {memory.know(f"Finished {title}", cues=["books read"], topic="Shelf") for title in titles}
    books |= {memory.know(f"Got through {title}", topic="Shelf") for title in ("Nostromo", "Orlando")}
    assert set(memory.prefetched("Which books have I read?")) == books


def test_a_question_comes_with_its_answer(memory):
    exchange = memory.add_turn("Which port does the staging database use?", "5433.", "earlier")
    assert memory.prefetched("remind me of the staging database port") == exchange


def test_an_error_that_was_fixed_in_a_tool_call_brings_the_fix(memory):
    error = "psycopg.OperationalError: server does not support SSL, but SSL was required"
    noise = [Step("read_file", f"module{n}.py", "import os " * 40) for n in range(4)]
    steps = digest(
        [*noise, Step("terminal", "pytest", error), *noise, Step("terminal", "export PGSSLMODE=disable", "")]
    )
    said = [("user", "tests are failing, fix it"), (STEPS, steps), ("assistant", "Fixed.")]
    memory._handle.append(
        [events.make(memory._scope, Turn([events.message(*one) for one in said]), "earlier")]
    )
    assert "PGSSLMODE=disable" in memory.injected(error)[0]


def test_facts_leave_room_for_a_message_with_the_detail(memory):
    for part in range(12):
        memory.remember(f"The boiler service covers part {part}")
    detail = memory.say("The boiler service cost 140 euros, paid to Rein")
    assert detail in memory.prefetched("What did the boiler service cost?")


def test_a_stock_phrase_from_another_chat_is_no_match(memory):
    memory.add_turn("Erkläre mir die Gezeiten", "Der Mond zieht das Wasser an.", "earlier")
    memory.add_turn("Alles klar, vielen Dank!", "Gern.", "earlier")
    assert memory.prefetched("Alles klar, vielen Dank!") == []


def test_unrelated_memories_in_a_language_that_the_embedder_does_not_know_stay_out(home, configure):
    configure(embedding_provider="local", extraction=False)
    languages = read(PROMPTS)
    asked = {
        "German": "Alles klar, vielen Dank!",
        "Chinese": "能再短一点吗？",
        "Russian": "Как приготовить борщ?",
    }
    for name, off_topic in asked.items():
        with Memory(home, name, settles=True) as memory:
            ids = [memory.remember(text)["id"] for text in languages[name].needs]
            assert memory.prefetched(off_topic) == []
            assert ids[0] in memory.prefetched(next(iter(languages[name].needs.values())))


def test_a_message_with_no_spaces_is_not_taken_for_longer_than_it_is(memory):
    memory.remember("烤箱的温度偏高")
    fact = memory.remember("女儿每周六上小提琴课")["id"]
    rest = (
        "最近公司项目特别忙，天天加班到深夜，回家路上还总是堵车，实在没有精力安排别的事情，麻烦帮忙想想办法。"
        "另外下个月还要出差去南方见几位客户，机票酒店都没订，报销单也堆了一大摞，老板又催着交季度总结，真让人头疼。"
    )
    assert memory.prefetched(f"小提琴要不要换弦？{rest}") == [fact]
    assert memory.prefetched(rest) == []
