"""A forget reaches every place that holds its quotes and identifiers, however many there are."""

import json
import sys

import pytest

from memflow import Memflow, NotFound
from memflow.records import events
from memflow.records.bodies import Amend, Reject
from tests.forgetting.conftest import said
from tests.support.tools import contents, holders, rebuild, run, tool
from tests.transfer.conftest import new_home

RESTATED = [
    ("The user's SSN is 078-05-1120.", "It is 078-05-1120.", "078-05"),
    ("The user's email is ada@example.org.", "I wrote to ada@example.org.", "ada@"),
    (
        "The user's IBAN is DE89370400440532013000.",
        "I put DE89 3704 0044 0532 0130 00 in the form.",
        "3704 00",
    ),
    ("The user's NI number is QQ123456C.", "I put QQ 12 34 56 C in the form.", "QQ 12"),
    ("The user's policy is ZX 98 76 54 B.", "I put ZX987654B in the form.", "987654"),
]


def test_later_restatements_and_notes_go_as_the_preview_says(memory, home, start):
    ids = [memory.remember(fact)["id"] for fact, _, _ in RESTATED]
    for n, (fact, restatement, _) in enumerate(RESTATED):
        memory.add_turn("Go on.", f"{restatement}\nThe bus leaves at nine.", f"s{n}")
        tool(start(f"s{n}"), "scratchpad", action="write", content=f"{fact}\nBuy milk.")
    memory.drain(60)
    together = memory.preview_forget(id=ids)["together"]
    done = memory.forget(ids)
    assert together["totals"] == {"erased": 0, "trimmed": 2 * len(RESTATED), "mentions": 0}
    assert (done["deleted"], done["trimmed"]) == (ids, [row.id for row in together["trimmed"]])
    assert said(memory, "assistant") == ["[forgotten]\nThe bus leaves at nine."] * len(RESTATED)
    assert tool(start("s0"), "scratchpad", action="read")["content"] == "[forgotten]\nBuy milk."
    memory.drain(60)
    assert not any(holders(home, word) for _, _, word in RESTATED)


@pytest.mark.parametrize("how", ["message", "session", "message with no fact"])
def test_forgetting_where_a_fact_came_from_takes_its_restatements(memory, home, llm, how):
    llm.tells = ["HIV"]
    if how != "message with no fact":
        llm.knows("I have HIV", "The user has HIV.")
    (message,) = memory.add_turn("I have HIV.", "", "s1")
    memory.add_turn("Go on.", "You have HIV. The bus leaves at nine.", "s2")
    memory.drain(60)
    memory.forget_session("s1") if how == "session" else memory.forget(message)
    memory.drain(60)
    memory.empty_trash()
    memory.drain(60)
    assert said(memory, "assistant") == ["[forgotten] The bus leaves at nine."] and not holders(home, "HIV")


def test_it_reaches_steps_cues_entities_open_work_and_rejected_claims(memory, home, embedder, cli, tmp_path):
    secret = memory.remember("The user's account is zq417293xx.")["id"]
    other = memory.remember("The user banks online.")["id"]
    step = {"tool": "terminal", "input": "pay --from zq417293xx", "output": "sent"}
    line = {
        "session_id": "s",
        "role": "assistant",
        "content": "Paid.",
        "timestamp": "2025-01-01",
        "steps": [step],
    }
    (path := tmp_path / "chat.jsonl").write_text(json.dumps(line))
    cli("import", path)
    memory.sleep()
    memory.drain(60)
    turn = memory.add_turn("Lunch is at noon.")[0]
    phrases = {"cues": ["paying bills", "using zq417293xx"], "entities": ["zq417293xx (account)"]}
    claim = Reject("r1", "no quote", [turn], "The account is zq417293xx.", "zq417293xx")
    memory._handle.append([events.make(memory._scope, body) for body in (Amend(other, phrases), claim)])
    memory.drain(60)
    memory.forget(secret)
    for _ in range(2):
        kept = memory.read(other)["memory"]
        assert (kept.cues, kept.entities) == (["paying bills"], [])
        memory.drain(60)
        assert not holders(home, "zq4172")
        rebuild(memory)


def test_no_cap_changes_what_a_forget_does(memory, home, no_worker):
    id = memory.remember("The user's number is 48151623.", at="2020-01-01")["id"]
    with Memflow(home, "bob") as bob:
        for n in range(201):
            bob.forget(bob.remember(f"Ticket zq{n:05}")["id"])
    replies = [{"role": "assistant", "content": f"It is 48151623. Tip {n}."} for n in range(250)]
    filler = [{"role": "user", "content": f"Filler {n}"} for n in range(5_100)]
    memory.add_messages(replies, "old")
    memory.add_messages(filler, "new")
    assert len(memory.forget(id)["trimmed"]) == 250
    assert len(memory.forget_session("old")["deleted"]) == 250


def test_a_fact_that_the_agent_stored_goes_with_its_sentence_while_the_worker_is_down(
    memory, start, no_worker
):
    provider = start()
    id = tool(provider, "remember", content="The user's cat is named Pepper")["id"]
    provider.sync_turn("Remember the cat: Pepper. Lunch is at noon.", "")
    memory.forget(id)
    assert contents(memory.list()) == ["[forgotten] Lunch is at noon."]


def test_the_purge_sweeps_what_an_interrupted_restore_left(memory, home):
    id = memory.remember("The gate code is zq5520")["id"]
    (draft := home / ".cache" / "restore.abc.tmp").mkdir()
    (draft / "outbox.db").write_text("The gate code is zq5520")
    memory.forget(id)
    memory.drain(60)
    assert not holders(home, "zq5520")


def test_several_ids_go_in_one_call_or_none_does(memory, cli, start, no_worker):
    one, two, three, four = (memory.remember(text)["id"] for text in ("Kilns", "Oboes", "Bees", "Tandems"))
    with pytest.raises(NotFound):
        memory.forget([one, "f0"])
    assert cli("forget", "--id", one, "--id", two, "--yes", "--json")["deleted"] == [one, two]
    provider = start()
    tool(provider, "forget", action="preview", ids=[three, four])
    assert tool(provider, "forget", action="delete", ids=[three, four])["deleted"] == [three, four]


def test_a_forget_arrives_with_the_next_export(memory, home, llm, cli, tmp_path):
    llm.knows("I have HIV, case 48151623", "The user has HIV, case 48151623.")
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I have HIV, case 48151623, and I keep bees.", "HIV case 48151623. Bees are fine.", "s1")
    memory.drain(60)
    other, path = new_home(tmp_path / "other"), tmp_path / "all.jsonl"
    with Memflow(other) as moved:
        for forgets in (0, 1, 0):
            cli("export", path, "--force")
            assert run(other, "import", path, "--json")["forgets"] == forgets
            if "The user has HIV, case 48151623." in contents(memory.list("fact")):
                memory.forget(memory.recall("HIV", kind="fact")[0].id)
        moved.drain(60)
        assert sorted(contents(moved.list())) == sorted(contents(memory.list()))
    assert not holders(other, "HIV")


@pytest.mark.slow
def test_a_long_history_is_forgotten_whole(memory, no_worker):
    id = memory.remember("Wording 0")["id"]
    for n in range(1, sys.getrecursionlimit() + 50):
        id = memory.edit(id, f"Wording {n}").id
    assert len(memory.forget(id)["deleted"]) == n + 1 and memory.list(history=True) == []
