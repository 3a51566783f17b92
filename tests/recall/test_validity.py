"""When a fact holds: states, things that happened, plans and things that recur. All of it is invented."""

import pytest

from memflow import InputError
from memflow.records import times
from tests.support.tools import rebuild

SAID = "2025-12-17T10:00:00Z"  # a Wednesday


@pytest.fixture(autouse=True)
def _zone(monkeypatch):
    monkeypatch.setenv("MEMFLOW_TIMEZONE", "Pacific/Auckland")  # thirteen hours ahead, in these months


def current(memory, now):
    return {row.content for row in memory.recall("rate rule", now=now)}


def section(memory, heading, now):
    return next((part for part in memory.briefing(now=now).split("\n\n") if heading in part), "")


def test_a_state_that_starts_later_leaves_the_old_one_until_then(memory):
    old = memory.remember("The rate is 520", at="2025-03-01")["id"]
    new = memory.remember("The rate is 560", replaces=old, valid_from="2026-01-01", at=SAID)["id"]
    assert current(memory, "2025-12-31T10:59Z") == {"The rate is 520", "The rate is 560"}
    assert section(memory, "Coming up", "2025-12-20").splitlines()[1:] == [
        f"- from 2026-01-01: The rate is 560 [{new}]",
        f"- until 2025-12-31: The rate is 520 [{old}]",
    ]
    assert current(memory, "2025-12-31T11:01Z") == {"The rate is 560"}
    assert memory.briefing(now="2026-01-02") == ""
    assert (row := memory.read(old)["memory"]).outdated and row.replaced_by == new
    assert [row.id for row in memory.list("fact", as_of="2025-12-01")] == [old]


def test_a_change_that_is_put_off_or_forgotten_leaves_the_old_state(indexed):
    old = indexed.remember("The rate is 520", at="2025-03-01")["id"]
    new = indexed.remember("The rate is 560", replaces=old, valid_from="2026-01-01", at=SAID)["id"]
    new = indexed.remember("The rate is 570", replaces=new, valid_from="2026-02-01", at="2025-12-20")["id"]
    assert current(indexed, "2026-01-15") == {"The rate is 520", "The rate is 570"}
    new = indexed.edit(new, "The rate is 575", valid_from="2026-03-01").id
    assert current(indexed, "2026-02-15") == {"The rate is 520", "The rate is 575"}
    indexed.edit(new, valid_from="2026-02-10")
    assert current(indexed, "2026-02-15") == {"The rate is 575"}
    indexed.forget(new)
    assert current(indexed, "2026-06-01") == {"The rate is 520"}


def test_a_state_that_interrupts_another_gives_way_to_it_again(memory):
    old = memory.remember("Always answer in English", "instruction", at="2025-03-01")["id"]
    memory.remember("Answer in Spanish", replaces=old, valid_until="2025-12-20", at=SAID)
    during, after = memory.briefing(now="2025-12-19"), memory.briefing(now="2025-12-28")
    assert "until 2025-12-20: Answer in Spanish" in during and "English" not in during
    assert "English" in after and "Spanish" not in after
    assert old not in memory.ids("English", now="2025-12-19")
    assert [(row.outdated, row.revoked) for row in memory.list("fact", history=True)] == [
        (True, False),
        (False, False),
    ]


def test_a_new_end_is_no_interruption(memory):
    old = memory.remember("The rule lasts a month", valid_until="2026-01-20", at="2025-12-01")["id"]
    memory.remember("The rule lasts a week", replaces=old, valid_until="2025-12-24", at=SAID)
    assert current(memory, "2025-12-28") == set()


def test_gaps_survive_a_rebuild(memory_with_worker):
    memory = memory_with_worker
    old = memory.remember("The rate is 520", at="2025-03-01")["id"]
    memory.remember(
        "The rate is 400", replaces=old, valid_from="2026-01-05", valid_until="2026-01-09", at=SAID
    )
    rebuild(memory)
    assert [row.content for row in memory.recall("520", now="2026-01-07")] == ["The rate is 400"]
    assert ["The rate is 520" in current(memory, f"2026-01-{day:02}") for day in (3, 7, 11)] == [
        True,
        False,
        True,
    ]


@pytest.fixture
def memory_with_worker(home):
    from tests.recall.memory import Memory

    with Memory(home, "hermes", settles=True) as memory:
        yield memory


@pytest.mark.parametrize(
    ("details", "comes_up", "is_past_later"),
    [
        ({"event_date": "2025-05-04", "event_end": "2025-05-04"}, False, False),
        ({"category": "entity", "event_date": "2025-12-22", "event_end": "2025-12-22"}, True, False),
        ({"category": "event", "event_date": "2025-12-17"}, False, False),
        ({"category": "event", "event_date": "2025-12-17", "planned": True}, True, True),
        ({"category": "event", "event_date": "2025-12-22"}, True, True),
        ({"category": "event", "event_date": "2025-12-17", "event_end": "2025-12-22"}, True, True),
        (
            {"category": "event", "event_date": "2025-01-01", "event_end": "2025-12-31", "planned": False},
            False,
            False,
        ),
        ({"category": "event", "event_date": "2025-01-01", "event_end": "2025-12-31"}, False, True),
    ],
)
def test_only_what_was_still_to_come_is_coming_up_and_then_past(pending, details, comes_up, is_past_later):
    pending.remember("The call-out", at=SAID, **details)
    assert bool(section(pending, "Coming up", SAID)) == comes_up
    assert pending.recall("call-out", now="2026-02-01")[0].past == is_past_later


def test_what_recurs_shows_its_next_day(memory):
    memory.remember("Choir at seven", "pattern", recurs="FREQ=WEEKLY;BYDAY=TH", at="2025-09-01")
    memory.remember("Anniversary", "event", event_date="2015-01-09", recurs="FREQ=YEARLY", at="2025-09-01")
    lines = section(memory, "Coming up", SAID).splitlines()[1:]
    assert [line.partition(" [")[0] for line in lines] == [
        "- recurs, next on Thu 2025-12-18: Choir at seven",
        "- recurs, next on Fri 2026-01-09: Anniversary",
    ]
    assert [(row.past, row.next_day) for row in memory.recall("anniversary", now="2026-01-20")] == [
        (False, "2027-01-09")
    ]


def test_what_recurs_is_found_for_a_day_on_which_it_falls(memory):
    choir = memory.remember("Choir at seven", "pattern", recurs="FREQ=WEEKLY;BYDAY=TH", at="2025-09-01")["id"]
    on = [memory.list(happens_since=day, happens_until=day) for day in ("2026-03-04", "2026-03-05")]
    assert [[row.id for row in rows] for rows in on] == [[], [choir]]
    assert memory.prefetched("am I free tomorrow?", now=1765965600.0) == [choir]


def test_a_revoked_instruction_says_so(no_worker, cli):
    id = cli("remember", "Sign as Nell", "--category", "instruction").stdout.split()[2]
    cli("edit", id, "--expires", "2020-01-01")
    assert "revoked" in cli("list", "--history").stdout


def test_the_command_takes_days_and_rules_and_refuses_bad_ones(no_worker, cli, pending):
    id = cli("remember", "Choir", "--recurs", "FREQ=DAILY", "--topic", "Music").stdout.split()[2]
    assert "until 2099-01-31" in cli("edit", id, "--valid-until", "2099-01-31").stdout
    assert "later than" in cli("edit", id, "--valid-from", "2100-01-01", code=2).stderr
    assert "until" not in cli("edit", id, "--valid-until", "never").stdout
    for bad in ({"recurs": "thursdays"}, {"valid_from": "soon"}, {"valid": "2026-01-01"}):
        with pytest.raises(InputError, match=next(iter(bad))):
            pending.remember("Choir", **bad)


def test_forgetting_a_change_that_has_not_begun_leaves_the_old_state(memory):
    old = memory.remember("The rate is 520")["id"]
    memory.forget(memory.remember("Charges more", replaces=old, valid_from="2999-01-01")["id"])
    assert current(memory, "2999-06-01") == {"The rate is 520"}


@pytest.mark.parametrize(
    "details", [{}, {"valid_until": "2026-06-30"}, {"planned": True}, {"valid_from": "2025-12-23"}]
)
def test_a_cancelled_week_leaves_what_recurs(memory, details):
    weekly = {"recurs": "FREQ=WEEKLY;BYDAY=TU", "at": "2025-09-01"} | details
    old = memory.remember("Physio every Tuesday", "pattern", **weekly)["id"]
    days = {"valid_from": "2025-12-30", "valid_until": "2025-12-30"}
    memory.remember("Cancelled that week", "event", replaces=old, at=SAID, **days)
    end = f", until {details['valid_until']}" if "valid_until" in details else ""
    label = f"recurs, next on Tue 2026-01-06, except 2025-12-30{end}: Physio"
    for now in ("2025-12-26", "2025-12-30T01:00Z"):
        assert label in memory.briefing(now=now)
        assert label in memory.injected("When is physio?", now=times.parse("now", now))[0]
        (row,) = [row for row in memory.recall("physio", now=now) if row.id == old]
        assert (row.except_days, row.valid_to, row.outdated) == (["2025-12-30"], None, False)
    assert f"recurs, next on Tue 2026-01-06{end}: Physio" in memory.briefing(now="2026-01-02")


def test_a_state_that_will_be_interrupted_has_no_end(memory):
    old = memory.remember("The rate is 520", at="2025-03-01")["id"]
    days = {"valid_from": "2026-01-05", "valid_until": "2026-01-09"}
    memory.remember("The rate is 400", replaces=old, at=SAID, **days)
    now = times.parse("now", "2025-12-28")
    for text in (memory.briefing(now=now), memory.injected("What is the rate?", now=now)[0]):
        assert "except 2026-01-05 to 2026-01-09: The rate is 520" in text and "2026-01-04" not in text
