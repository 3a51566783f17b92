"""Each kind of removal keeps its kind when it is stored, and those of formats 1 and 2 get theirs."""

import json

import pytest

from memflow import Memflow
from memflow.legacy.events import Wipe
from memflow.records import events, sharing
from memflow.records.bodies import KINDS, REMOVALS
from memflow.records.removals import Discard, Erase, Forget, ForgetSession
from tests.support.tools import contents


def read_back(body):
    event = events.make(None, body)
    return events.decode(event.kind, json.loads(events.encode(sharing.portable(body))))


@pytest.mark.parametrize("kind", REMOVALS)
def test_a_removal_reaches_another_machine_as_what_it_is(kind):
    required = {"name": "bin1", "reason": "agent"} if kind == "trash" else {}
    body = KINDS[kind](ids=["f1"], spans={"t1": [[0, 4]]}, roots=["f1"], **required)
    assert (type(read_back(body)), read_back(body)) == (KINDS[kind], body)


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        ({"ids": ["f1"], "roots": ["f1"], "spared": ["f2"], "left": {}}, Forget),
        ({"ids": ["t1"], "roots": ["t1"], "wipe": "session"}, ForgetSession),
        ({"wipe": "user"}, Wipe),
        ({"ids": ["t1"], "roots": ["t1"], "place": 0}, Erase),
        ({"ids": ["t1"]}, Discard),
    ],
)
def test_the_one_kind_of_formats_1_and_2_is_told_apart(stored, kind):
    body = events.decode("forget", dict(stored))
    assert (type(body), list(body.ids)) == (kind, stored.get("ids", []))
    assert type(read_back(body)) is kind


@pytest.mark.parametrize("is_ingested", [False, True])
def test_a_wipe_that_is_pending_hides_only_its_users_earlier_rows(memory, home, configure, is_ingested):
    configure(worker_autostart=is_ingested)
    with Memflow(home, "bob") as bob:
        bob.remember("Lunch is at noon.")
        memory.remember("The shed is green.")
        if is_ingested:
            memory.drain(60)
            configure(worker_autostart=False)
            memory.stop()
        memory._handle.outbox.append([events.make(memory._scope, Wipe(roots=["user"]))])
        memory.remember("The gate is red.")
        assert contents(memory.list("fact")) == ["The gate is red."]
        assert contents(bob.list("fact")) == ["Lunch is at noon."]
