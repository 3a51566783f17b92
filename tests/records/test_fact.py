"""Whatever `Fact` defines reaches every form of a fact, and none of it outlives a forget."""

import pytest

from memflow import InputError, Memflow
from memflow.extraction.replies import Claim
from memflow.home import config
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Amend, Remember, Turn
from memflow.records.changes import INHERITED
from memflow.records.fact import CHECKS, Fact, fields_of, phrase_digest
from memflow.records.removals import Discard
from memflow.store.memory.erasure import KEPT
from tests.support.tools import holders, rebuild, run

# For each check, a value that passes it and can be searched for. A new field needs no new line here.
SAMPLES = {
    "category": "procedure",
    "phrase": "zq phrase",
    "optional_name": "zq-name",
    "day": "1987-06-05",
    "optional_flag": True,
    "recurrence": "FREQ=WEEKLY;BYDAY=TH",
    "fraction": 0.75,
    "tags": ["zq tag"],
    "phrases": ["zq item"],
}
FIELDS = {name: SAMPLES[check.__name__] for name, check in CHECKS.items()}


def append(memory, *bodies):
    memory._handle.append([events.make(memory._scope, body, "s") for body in bodies])


def imported(cli, folder):
    """Another home, which has read this one's export."""
    config.save(Home(folder / "other"), {"embedding_provider": "none", "worker_autostart": False})
    cli("export", folder / "all.jsonl")
    run(folder / "other", "import", folder / "all.jsonl")
    return Memflow(folder / "other")


def shown(memory, id, names=FIELDS):
    row = memory.read(id)["memory"].to_dict()
    return {name: row[name] for name in names}


@pytest.mark.parametrize("by_amendment", [False, True])
def test_every_field_is_stored_rebuilt_exported_and_inherited(by_amendment, memory, cli, tmp_path):
    if by_amendment:
        append(memory, Remember("f1", "Releases go out weekly."), Amend("f1", FIELDS))
    else:
        append(memory, Remember("f1", "Releases go out weekly.", **FIELDS))
    assert shown(memory, "f1") == FIELDS
    rebuild(memory)
    assert shown(memory, "f1") == FIELDS and shown(memory, "f1")["planned"] is True

    with imported(cli, tmp_path) as other:
        assert shown(other, "f1") == FIELDS

    inherited = {name: FIELDS[name] for name in FIELDS if name in INHERITED}
    assert shown(memory, memory.edit("f1", "Releases go out on Thursdays.").id, inherited) == inherited


def test_no_field_outlives_a_forget(memory, home):
    append(memory, Remember("f1", "zq wording", ref="zq ref", **FIELDS), Amend("f1", FIELDS))
    memory.drain(60)
    assert holders(home, "zq")
    append(memory, Discard(ids=["f1"]))
    memory.drain(60)
    for text in ("zq ", "zq-", "1987-06-05", "BYDAY", "procedure", '"planned"'):
        assert not holders(home, text), text
    assert KEPT & CHECKS.keys() == {"importance"}


def test_a_topic_can_be_forgotten_alone(memory, home):
    append(memory, Remember("f1", "Tea at four.", topic="zq one"), Amend("f1", {"topic": "zq one"}))
    append(memory, Discard(phrases={"f1": [phrase_digest("zq one")]}))
    memory.drain(60)
    assert not holders(home, "zq one")
    rebuild(memory)
    assert shown(memory, "f1", ["content", "topic"]) == {"content": "Tea at four.", "topic": None}


def test_a_turn_gives_its_project_to_its_messages_and_loses_it_with_them(memory, home, cli, tmp_path):
    said = events.message("user", "The build is green.")
    append(memory, Turn([said], project="zq-name"))
    memory.drain(60)
    with imported(cli, tmp_path) as other:
        assert [row.project for client in (memory, other) for row in client.list("turn")] == ["zq-name"] * 2
    append(memory, Discard(ids=[said.id]))
    memory.drain(60)
    assert not holders(home, "zq-name")


def test_a_claim_takes_a_good_value_and_the_default_for_a_bad_one():
    stated = fields_of(Claim.model_validate({"content": "Tea at four.", **FIELDS}))
    assert stated == FIELDS | {"project": None, "open": ()}
    bad = Claim.model_validate({"content": "Tea at four.", **{name: {"no": 1} for name in CHECKS}})
    assert all(value in (getattr(Fact, name), []) for name, value in fields_of(bad).items())


@pytest.mark.parametrize(
    ("name", "value"), [("valid_from", "June"), ("recurs", "weekly"), ("planned", "maybe")]
)
def test_a_bad_value_is_refused_by_its_name(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        CHECKS[name](name, value)
