"""An event on which ingest raises is set aside and named, and stops nothing else."""

import pytest

from memflow import Memflow
from memflow.records import events
from memflow.records.removals import Trash
from tests.support.tools import contents, holders, rebuild

FAULT = """
import os, sys
if "workers" in " ".join(sys.orig_argv):
    from memflow.ingest.apply import Ingest
    real = Ingest._change
    def faulty(self, event):
        real(self, event)
        if os.path.exists({flag!r}) and {word!r} in repr(event.body):
            raise IndexError("a bug")
    Ingest._change = faulty
"""


@pytest.fixture
def fault(in_the_worker, tmp_path):
    """Ingest raises on events that hold a word, for as long as the file that this gives exists."""

    def raise_on(word):
        (flag := tmp_path / "fault").touch()
        in_the_worker(FAULT.format(flag=str(flag), word=word))
        return flag

    return raise_on


def test_an_event_that_raises_is_set_aside_and_named_and_others_go_on(memory, home, fault):
    flag = fault("zq4172")
    memory.remember("The code is zq4172.")
    with Memflow(home, "bob") as bob:
        bob.remember("Lunch is at noon.")
        status = memory.drain(60)
        (event,) = status["set_aside"]
        assert f"Event {event['event']} " in str(status["problems"]) and "zq4172" not in str(status)
        memory.retry()
        bob.remember("Tea is at four.")
        assert memory.drain(60)["set_aside"] == [event] and bob.status()["facts"] == 2
    memory.stop()
    memory.close()
    for path in home.glob("memory.db*"):
        path.unlink()
    assert memory.drain(60)["set_aside"] == [event] and memory.status()["facts"] == 2
    flag.unlink()
    memory.retry()
    assert memory.drain(60)["state"] == "ok" and contents(memory.list()) == ["The code is zq4172."]


@pytest.mark.parametrize("how", ["fact", "message", "session", "user", "identifier", "trash"])
def test_a_forget_reaches_the_text_of_an_event_that_is_set_aside(memory, home, fault, how):
    flag = fault("zq4172")
    text = "The code zq4172 opens account 48151623."
    id = memory.remember(text)["id"] if how in ("fact", "trash") else memory.add_turn(text, "", "s1")[0]
    assert memory.drain(60)["set_aside"]
    if how == "session":
        memory.forget_session("s1")
    elif how == "user":
        memory.forget_user()
    elif how == "trash":
        memory._handle.append([events.make(memory._scope, Trash("bin1", "agent", ids=[id], roots=[id]))])
        assert [row["id"] for row in memory.empty_trash()] == [id]
    else:
        memory.forget(memory.remember("The account is 48151623.")["id"] if how == "identifier" else id)
    memory.drain(60)
    assert not holders(home, "zq4172")
    flag.unlink()
    memory.retry()
    assert memory.drain(60)["state"] == "ok" and memory.list() == []


def test_a_forget_that_raises_is_never_skipped(memory, home, fault):
    flag = fault("Forget(")
    id = memory.remember("The code is zq4172.")["id"]
    memory.drain(60)
    memory.forget(id)
    memory.remember("Lunch is at noon.")
    assert memory.drain(60)["state"] != "ok"
    assert contents(memory.list()) == ["Lunch is at noon."] and memory.recall("zq4172") == []
    flag.unlink()
    memory.retry()
    assert memory.drain(60)["state"] == "ok" and not holders(home, "zq4172")
    rebuild(memory)
    assert contents(memory.list()) == ["Lunch is at noon."]
