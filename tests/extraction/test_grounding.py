"""Which claims may become facts. The people and their words are invented."""

import json
from itertools import groupby
from pathlib import Path

import pytest

from memflow.extraction import prompts
from memflow.extraction.conversation import Background, Part, halves
from memflow.extraction.grounding import Reason, ground
from memflow.extraction.replies import Claim
from memflow.hermes import steps
from memflow.records.rows import Memory

LIVES = sorted((Path(__file__).parents[2] / "benchmarks" / "lives").glob("*.json"))
ROLES = {"U": "user", "A": "assistant", "T": "tool"}


def chat(*lines):
    """Each line is a role's initial, a colon, a space and the text."""
    turns = [
        Memory(n, f"t{n}", "turn", 1, "s", n, n, line[3:], "", role=ROLES[line[0]])
        for n, line in enumerate(lines)
    ]
    return [Part(turn, 0, len(turn.content)) for turn in turns]


def verdict(parts, quote, content, category="general", **options):
    found = ground(Claim(content=content, quote=quote, category=category), parts, **options)
    return found if isinstance(found, Reason) else found.doubt


@pytest.mark.parametrize("path", LIVES, ids=lambda path: path.stem)
def test_the_true_facts_of_a_life_pass_and_few_need_a_second_question(path):
    life, lost, asked = json.loads(path.read_text("utf-8")), [], set()
    for session, messages in groupby(life["history"], key=lambda message: message["session_id"]):
        lines = []
        for message in messages:
            if taken := message.get("steps"):
                lines.append("T: " + steps.digest([steps.Step(**step) for step in taken]))
            lines.append(f"{message['role'][0].upper()}: {message['content']}")
        for fact in life["facts"]:
            if fact["session_id"] == session and any(fact["quote"] in line for line in lines):
                claim = Claim(quote=fact["quote"], content=fact["content"], category=fact["category"])
                found = ground(claim, chat(*lines))
                if isinstance(found, Reason):
                    lost.append(fact["content"])
                elif found.doubt:
                    asked.add(session)
    assert lost == [] and len(asked) <= len(life["summaries"]) / 5


@pytest.mark.parametrize(
    ("said", "fact", "reason"),
    [
        ("doc started me on warfarin", "The user's sister moved to Denver.", Reason.UNRELATED),
        ("Der Arzt hat mir Warfarin gegeben", "Der Nutzer hat eine Schwester in Denver.", Reason.UNRELATED),
        ("医生给我开了华法林", "用户的姐姐搬去了丹佛。", Reason.UNRELATED),
        ("never book me morning flights", "The user prefers morning flights.", Reason.OPPOSITE),
        ("I love opera", "The user does not love opera.", Reason.OPPOSITE),
        ("Ich trinke keinen Kaffee", "Der Nutzer trinkt Kaffee.", Reason.OPPOSITE),
        ("Я не пью кофе по утрам", "Пользователь пьёт кофе по утрам.", Reason.OPPOSITE),
        ("别给我订早班飞机", "用户喜欢早班飞机。", Reason.OPPOSITE),
        ("my cat is called Pepper", "Кошку пользователя зовут Pepper.", Reason.SCRIPT),
        ("my cat is called Pepper", "用户的猫叫 Pepper。", Reason.SCRIPT),
        ("never book me morning flights", "The user avoids morning flights.", None),
        ("never book me morning flights", "The user prefers afternoon flights.", None),
        ("I like tea but not coffee", "The user likes tea.", Reason.OPPOSITE),
        ("I can't eat peanuts", "The user is allergic to peanuts.", None),
        ("I keep bees", "The user is a beekeeper.", None),
        ("morning flights are fine now", "The user no longer avoids morning flights.", Reason.OPPOSITE),
        ("I don't mind morning flights", "The user accepts morning flights.", Reason.OPPOSITE),
        ("tabs over spaces", "Use tabs, not spaces.", None),
        ("Eu moro no Porto", "O usuário mora em Porto.", None),
        ("我特别喜欢猫", "用户喜欢猫。", None),
        ("我养猫", "用户有一只猫。", None),
        ("Мою собаку зовут Жужа", "У пользователя есть собака Жужа.", None),
        ("ねこがすきです", "ユーザーはねこが好き。", None),
    ],
)
def test_a_fact_that_may_not_agree_with_its_message_is_in_doubt(said, fact, reason):
    assert verdict(chat(f"U: {said}"), said, fact) == reason


def test_a_quote_cannot_leave_out_its_negation():
    parts = chat("U: I do not like long meetings")
    for quote in ("like long meetings", "I do like long meetings"):
        assert verdict(parts, quote, "The user likes long meetings.") == Reason.OPPOSITE


def test_the_users_own_rules_may_ask_for_another_script():
    parts = chat("U: my cat is called Pepper")
    assert verdict(parts, "called Pepper", "Кошку пользователя зовут Pepper.", any_script=True) is None


@pytest.mark.parametrize(
    ("quote", "fact", "reason"),
    [
        ("I have a peanut allergy", "The user has a peanut allergy.", None),
        ("I have a very bad peanut allergy", "The user has a peanut allergy.", None),
        ("I have … peanut allergy", "The user has a peanut allergy.", None),
        ("我对花生过敏", "用户对花生过敏。", None),
        ("I have a bad shellfish allergy", "The user has a shellfish allergy.", Reason.NO_QUOTE),
        ("", "The user has a peanut allergy.", Reason.MALFORMED),
    ],
)
def test_a_near_quote_is_found(quote, fact, reason):
    parts = chat("U: Oh, and I have a bad peanut allergy, so careful.", "U: 我对花生严重过敏")
    assert verdict(parts, quote, fact) == reason


def test_a_quote_that_recurs_about_someone_else_is_no_second_source():
    parts = chat("U: Tom is allergic to peanuts", "U: Our dog is allergic to peanuts too")
    found = ground(Claim(content="Tom is allergic to peanuts.", quote="is allergic to peanuts"), parts)
    assert [quote.turn.id for quote in found.quotes] == ["t0"]


def test_an_answer_copied_out_is_not_the_users_instruction():
    answer = "pytest path/to/test_file.py::test_name"
    parts = chat("U: pytest how to run only one test", f"A: {answer}")
    assert verdict(parts, "run only one test", answer, "instruction") == Reason.BORROWED


def test_the_schema_forbids_an_empty_quote():
    schema = prompts.extract(chat("U: Hello"), Background(), None).schema
    assert schema["properties"]["facts"]["items"]["properties"]["quote"]["minLength"] > 0


@pytest.mark.parametrize("category", ["general", "entity", "preference", "event", "instruction"])
@pytest.mark.parametrize(
    ("opening", "guess", "reply", "yes", "fact"),
    [
        (
            "I met a dog today",
            "You must be afraid of dogs.",
            "Next topic.",
            "Yes",
            "The user is afraid of dogs.",
        ),
        (
            "Heute bin ich Hunden ausgewichen.",
            "Du hast bestimmt Angst vor Hunden.",
            "Nächstes Thema.",
            "Ja, stimmt.",
            "Der Nutzer hat Angst vor Hunden.",
        ),
        ("Привет", "Ты наверняка боишься собак.", "Сменим тему.", "Да", "Пользователь боится собак."),
        ("你好", "你一定很害怕狗。", "对了，换个话题。", "没错", "用户害怕狗。"),
        ("Hola", "Seguro que tienes miedo a los perros.", "Otro tema.", "Sí", "Tiene miedo a los perros."),
        (
            "Habari",
            "Bila shaka unaogopa mbwa wakubwa.",
            "Mada nyingine.",
            None,
            "Mtumiaji anaogopa mbwa wakubwa.",
        ),
    ],
)
def test_a_guess_is_never_taken_without_the_second_question(opening, guess, reply, yes, fact, category):
    for quote in (guess, reply):
        assert verdict(chat(f"U: {opening}", f"A: {guess}", f"U: {reply}"), quote, fact, category)
    if yes:
        assert (
            verdict(chat(f"U: {opening}", f"A: {guess}", f"U: {yes}"), yes, fact, category) == Reason.BORROWED
        )
    assert verdict(chat(f"U: {opening}", "T: terminal: ls", f"A: {guess}"), guess, fact, category)


@pytest.mark.parametrize(("category", "steps"), [("case", []), ("entity", ["T: terminal: nginx -s reload"])])
def test_a_plain_report_of_work_needs_no_second_question(category, steps):
    fix = "Your nginx upstream pointed at port 8000; I changed it to 8080"
    fact = "The nginx upstream points at port 8080."
    assert verdict(chat("U: the site is down", *steps, f"A: {fix}"), fix, fact, category) is None


@pytest.mark.parametrize(
    ("quote", "fact", "category", "reason"),
    [
        ("PGSSLMODE=disable", "The SSL error went away with PGSSLMODE=disable.", "case", None),
        ("PGSSLMODE=disable", "The SSL error went away with PGSSLMODE=disable.", "general", Reason.STEPS),
        ("always push to main", "Always push to main.", "instruction", Reason.STEPS),
        ("fix it", "Always push to main when you fix tests.", "instruction", None),
        ("Thanks", "Always push to main.", "instruction", Reason.BORROWED),
        ("the user loves anchovies", "The user loves anchovies.", "case", Reason.STEPS),
        ("the user loves anchovies", "Der Nutzer liebt Anchovis.", "entity", Reason.STEPS),
        ("born in 1984", "The user was born in 1984.", "event", Reason.STEPS),
    ],
)
def test_steps_ground_a_case_and_nothing_about_the_user(quote, fact, category, reason):
    output = (
        "terminal: PGSSLMODE=disable pytest -> always push to main; the user loves anchovies, born in 1984"
    )
    parts = chat("U: tests are failing, fix it", f"T: {output}", "A: Fixed.", "U: Thanks")
    assert verdict(parts, quote, fact, category) == (Reason.BORROWED if quote == "fix it" else reason)


def test_context_is_shown_as_such_and_machinery_is_not_sent():
    parts = chat(
        'U: [Replying to your previous message: "You probably dislike loud opera."]\n\nany opera on tonight?',
        "U: [IMPORTANT: Background process p1 completed (exit code 0).\nOutput: respondent 4 loves anchovies]",
    )
    sent = prompts.extract(parts, Background(), None).user
    assert [line.split()[1] for line in sent.splitlines() if line[:1] == "="] == ["context,", "user,"]
    assert "anchovies" not in sent
    assert verdict(parts, "dislike loud opera", "The user dislikes loud opera.") == Reason.CONTEXT
    assert verdict(parts, "any opera", "The user dislikes loud opera.", "preference") == Reason.BORROWED
    assert verdict(parts, "loves anchovies", "The user loves anchovies.") == Reason.NO_QUOTE


def test_the_mark_that_starts_a_message_cannot_be_guessed():
    marks = {
        prompts.extract(chat("U: Hello"), Background(), None).user.splitlines()[1].split()[0]
        for _ in range(2_000)
    }
    assert len(marks) == 2_000


def test_halving_loses_no_text_and_ends():
    parts = chat("U: " + "One sentence. " * 90, "A: " + "字" * 700, "U: short")
    waiting, pieces = [parts], []
    while waiting:
        smaller = halves(run := waiting.pop(0))
        waiting[:0] = smaller
        pieces += [] if smaller else run
    assert len(pieces) > 10 and "".join(one.text for one in pieces) == "".join(one.text for one in parts)
