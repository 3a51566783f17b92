"""What only shares words with a forgotten fact is listed, and goes to the trash only when it is chosen."""

import pytest

from memflow import InputError
from tests.forgetting.conftest import everything, said, store_fact
from tests.support.tools import contents, holders


@pytest.mark.parametrize(
    "facts",
    [
        [
            "The user likes PostgreSQL 16.",
            "Staging runs PostgreSQL 16.",
            "The user likes PostgreSQL 16 a lot.",
        ],
        [f"The van, plate 481516, had its {part} repaired." for part in ("clutch", "door", "brakes", "horn")],
        ["As of March 2026 the user takes sertraline 50 mg, every morning.", "The user takes iron."],
        ["The user signs with ـ alone.", "ـ"],
    ],
)
def test_a_fact_takes_no_other_fact_with_it(memory, no_worker, facts):
    ids = [memory.remember(fact, pinned=n == 1)["id"] for n, fact in enumerate(facts)]
    for n, id in enumerate(ids):
        assert memory.forget(id)["deleted"] == [id]
        assert contents(memory.list())[::-1] == facts[n + 1 :]


def test_a_sentence_in_doubt_stays_is_listed_and_goes_on_request_even_afterwards(memory, home):
    id = memory.remember("The user is HIV positive.")["id"]
    (door,) = memory.add_turn("I'm positive that I locked the door.")
    (told,) = memory.add_turn("I've been living with HIV for six years. Book a table.")
    listed = {row.id: row.quotes for row in memory.forget(id)["mentions"]}
    assert listed[told] == ["I've been living with HIV for six years."]
    assert len(memory.list()) == 2 and memory.trash() == []
    memory.drain(60)
    assert memory.forget(id, mentions=[told])["trashed"] == [told]
    assert said(memory, "user") == ["[forgotten] Book a table.", memory.read(door)["memory"].content]
    assert [(row["id"], row["reason"], row["partial"]) for row in memory.trash()] == [(told, "chosen", True)]
    memory.empty_trash()
    memory.drain(60)
    assert not holders(home, "with HIV")


def test_choosing_what_is_no_mention_forgets_nothing(memory, no_worker):
    id = memory.remember("The user keeps bees.")["id"]
    (other,) = memory.add_turn("Lunch is at noon.")
    with pytest.raises(InputError, match="names no one mention"):
        memory.forget(id, mentions=[other])
    assert len(memory.list()) == 2


def test_a_long_message_has_few_mentions_and_all_that_are_taken_can_be_restored(memory):
    things = ["report", "garden", "invoice", "trip", "recipe", "budget", "meeting"]
    memory.add_messages(
        {"role": "user", "content": f"Can you help me with the {things[n % 7]} today? I need it by {n}."}
        for n in range(300)
    )
    rule = memory.remember("Anything printed must be in large type.", "instruction")["id"]
    allergy = memory.remember("Anything cooked must be free of nuts.", "instruction")["id"]
    long = " ".join(
        f"I think the {thing} can wait until my sister is back from Oslo." for thing in things * 2
    )
    (message,) = memory.add_turn(long)
    memory.drain(60)
    before = everything(memory)
    assert len(memory.preview_forget(id=message)["mentions"]) < 10
    preview = memory.preview_forget(id=[message, rule], mentions=True)
    assert memory.forget([message, rule], mentions=True)["trashed"] == sorted(preview["chosen"])
    memory.restore(all=True)
    assert everything(memory) == {id: row for id, row in before.items() if id not in (message, rule)}
    assert allergy in everything(memory)


def test_a_sentence_with_none_of_the_rare_words_is_found_by_its_vector(memory, embedder):
    vector = embedder.vector
    embedder.vector = lambda text, model: vector(
        "expecting" if "pregnant" in text or "baby" in text else text, model
    )
    id = memory.remember("The user is pregnant.")["id"]
    (told,) = memory.add_turn("Our baby comes in June.")
    memory.add_messages({"role": "user", "content": f"Filler {n} about weather{n}"} for n in range(30))
    memory.drain(60)
    assert memory.preview_forget(id=id)["mentions"][0].id == told


def test_what_was_stored_since_the_preview_goes_to_the_trash_and_is_not_erased(memory):
    (turn,) = memory.add_turn("My account is 48151623.")
    seen = memory.preview_forget(id=turn)["seen"]
    fact = store_fact(memory, "The user has an account.", (turn, 0, 10))
    (later,) = memory.add_turn("Pay from 4815 1623. Lunch is at noon.")
    assert memory.forget(turn, seen=seen)["deleted"] == [turn]
    memory.drain(60)
    assert contents(memory.list()) == ["[forgotten] Lunch is at noon."]
    assert {row["id"]: row["reason"] for row in memory.trash()} == {fact: "unseen", later: "unseen"}
    memory.restore(all=True)
    memory.drain(60)
    assert {*contents(memory.list())} == {"Pay from 4815 1623. Lunch is at noon.", "The user has an account."}


@pytest.mark.parametrize("what", ["user", "session"])
def test_a_session_or_a_user_loses_for_good_only_what_the_preview_saw(memory, home, what):
    memory.add_turn("The first is zq1111.", "", "s1")
    seen = (memory.preview_forget_user() if what == "user" else memory.preview_forget(session_id="s1"))[
        "seen"
    ]
    memory.add_turn("The second came later.", "", "s1")
    memory.forget_user(seen=seen) if what == "user" else memory.forget_session("s1", seen=seen)
    memory.drain(60)
    assert memory.list() == [] and not holders(home, "zq1111")
    assert [row["content"] for row in memory.restore(all=True)] == ["The second came later."]


def test_the_result_says_that_hermes_own_file_still_holds_it(memory, home, no_worker, agent_forgets, cli):
    (folder := home.parent / "memories").mkdir()
    (home.parent / "config.yaml").touch()
    (folder / "USER.md").write_text("Keeps bees on the roof\n§\nPlays the oboe")
    bees, oboe, tea = (
        memory.remember(fact)["id"] for fact in ("The user keeps bees.", "Plays the oboe", "Likes tea")
    )
    assert "USER.md" in cli("forget", "--id", bees).stdout
    assert "USER.md" in memory.forget(bees)["notices"][0]
    assert "USER.md" in agent_forgets(oboe)["tell_user"]
    assert memory.forget(tea)["notices"] == []


def test_the_command_is_held_to_its_preview_with_the_worker_down(memory, cli, no_worker):
    id = memory.remember("The user's account is 48151623.")["id"]
    cli("forget", "--id", id)
    (later,) = memory.add_turn("Pay from 48151623. Lunch is at noon.")
    assert cli("forget", "--id", id, "--yes", "--json")["trashed"] == [later]
    assert contents(memory.list()) == ["[forgotten] Lunch is at noon."]
    assert [row["content"] for row in memory.trash()] == ["Pay from 48151623."]
