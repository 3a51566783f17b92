"""A period in a query favours what was said then."""

import pytest

from memflow.recall.periods import find_periods
from memflow.records import times
from tests.recall.memory import NOW


@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("today", "2024-05-16", "2024-05-16"),
        ("yesterday", "2024-05-15", "2024-05-15"),
        ("the day before yesterday", "2024-05-14", "2024-05-14"),
        ("last Tuesday", "2024-05-14", "2024-05-14"),
        ("last Thursday", "2024-05-09", "2024-05-09"),
        ("last weekend", "2024-05-11", "2024-05-12"),
        ("last week", "2024-05-06", "2024-05-12"),
        ("in the week of 7 May", "2024-05-06", "2024-05-12"),
        ("in the week of May 5th", "2024-05-05", "2024-05-12"),
        ("in the week of 2024-04-29", "2024-04-29", "2024-05-05"),
        ("last month", "2024-04-01", "2024-04-30"),
        ("last year", "2023-01-01", "2023-12-31"),
        ("last summer", "2023-06-01", "2023-08-31"),
        ("3 days ago", "2024-05-13", "2024-05-13"),
        ("two weeks ago", "2024-04-29", "2024-05-05"),
        ("in the past 10 days", "2024-05-06", "2024-05-16"),
        ("in March", "2024-03-01", "2024-03-31"),
        ("in December", "2023-12-01", "2023-12-31"),
        ("February 2020", "2020-02-01", "2020-02-29"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("on June 3rd", "2023-06-03", "2023-06-03"),
        ("2023-05-08", "2023-05-08", "2023-05-08"),
        ("in 2021", "2021-01-01", "2021-12-31"),
    ],
)
def test_a_phrase_names_its_days(phrase, first, last):
    period = find_periods(f"What did I cook {phrase}?", times.parse("now", NOW))[0]
    assert (times.day(period.start), times.day(period.end - 1)) == (first, last)


@pytest.mark.parametrize(
    "query",
    ["What did April say?", "May I ask?", "port 2023", "plans in 2031", "31 February", "the last word"],
)
def test_what_only_looks_like_a_past_period_is_none(query):
    now = times.parse("now", NOW)
    assert [period for period in find_periods(query, now) if period.start <= now] == []


def test_the_period_decides_between_like_messages_and_hides_none(memory):
    days = {"in March": "2024-03-12", "two weeks ago": "2024-05-02", "last Tuesday": "2024-05-14"}
    ids = {phrase: memory.say("I cooked a curry", at=day) for phrase, day in days.items()}
    for phrase, id in ids.items():
        found = memory.ids(f"What did I cook {phrase}?", now=NOW)
        assert found[0] == id and set(found) == set(ids.values())


def test_a_period_is_relative_to_now(memory):
    early, late = (memory.say("I cooked a curry", at=day) for day in ("2023-03-12", "2024-03-12"))
    assert memory.ids("curry in March", now="2023-06-01") == [early, late]
    assert memory.ids("curry in March", now="2024-06-01") == [late, early]


def test_a_fact_belongs_to_the_day_it_is_about(memory):
    said = memory.say("In March I repotted the fern, and in January the palm.")
    fern = memory.quote("The user repotted the fern", said, "I repotted the fern", event_date="2024-03-09")
    memory.quote("The user repotted the palm", said, "the palm", event_date="2024-01-20")
    assert memory.ids("What was repotted in March?", now=NOW, kind="fact")[0] == fern


def test_a_week_that_is_named_by_a_day_brings_that_week(memory):
    days = {"2024-04-26": "the login page", "2024-05-09": "the export", "2024-05-15": "the search box"}
    ids = [memory.say(f"The bug in {what} is fixed, good work", at=day) for day, what in days.items()]
    message = "what did we work on in the week of 6 May?"
    assert memory.prefetched(message, now=times.parse("now", NOW)) == ids[1:2]


@pytest.mark.parametrize("query", ["last Tuesday", "What did we talk about last Tuesday?"])
def test_a_period_alone_lists_what_was_discussed(memory, query):
    memory.say("The shed needs paint", at="2024-05-13T23:00")
    memory.say("hello", at="2024-05-14T08:59", session="a")
    boiler = memory.say("The boiler is leaking", at="2024-05-14T09:00", session="a")
    valve = memory.say("It is the valve", at="2024-05-14T09:05", session="a")
    visa = memory.say("Help me with the visa form", at="2024-05-14T18:00")
    memory.say("Book a haircut", at="2024-05-15T01:00")
    assert memory.ids(query, now=NOW, limit=3) == [visa, boiler, valve]


def test_a_period_in_which_nothing_was_said_is_empty(memory):
    memory.say("The shed needs paint", at="2024-01-13")
    assert memory.ids("What did we discuss yesterday?", now=NOW) == []


def test_days_are_the_users_own_across_daylight_saving(memory, monkeypatch):
    monkeypatch.setenv("MEMFLOW_TIMEZONE", "America/Los_Angeles")
    memory.say("The shed needs paint", at="2024-03-09T23:30-08:00")
    evening = memory.say("The boiler is leaking", at="2024-03-10T23:30-07:00")  # a day of 23 hours
    text, ids = memory.injected(
        "What did we discuss yesterday?", now=times.parse("now", "2024-03-11T19:30-07:00")
    )
    assert ids == [evening] and "2024-03-10, user said" in text


def test_a_plan_is_found_by_when_it_happens_and_is_past_once_it_is_over(memory):
    trip = memory.know(
        "Will fly to Austin", category="event", event_date="2031-10-14", event_end="2031-10-17"
    )
    memory.know("Takes warfarin", category="entity", event_date="2031-09-01")
    days = {"happens_since": "2031-10-16", "happens_until": "2031-10-20"}
    assert memory.ids("anything planned", **days) == [row.id for row in memory.list(**days)] == [trip]
    assert memory.prefetched("Lunch with Tess on 15 October?", now=times.parse("now", "2031-10-01")) == [trip]
    for now, over in (("2031-10-17T12:00", False), ("2031-12-01", True)):
        assert (", past" in memory.injected("Austin", now=times.parse("now", now))[0]) is over
        assert [row.past for row in memory.recall("Austin", now=now)] == [over]
    assert not memory.recall("warfarin", now="2031-12-01")[0].past
