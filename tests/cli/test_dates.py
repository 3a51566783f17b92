"""Dates as people type them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from memflow import InputError
from memflow.cli.dates import moment

TALLINN = ZoneInfo("Europe/Tallinn")

NOW = datetime(2026, 4, 1, 0, 30, tzinfo=TALLINN).timestamp()  # a Wednesday, three days into summer time


@pytest.mark.parametrize(
    ("typed", "options", "meant"),
    [
        ("yesterday", {}, "03-31 00:00"),
        ("Yesterday", {"end": True}, "03-31 23:59"),
        ("gestern", {}, "03-31 00:00"),
        ("last week", {}, "03-23 00:00"),
        ("last week", {"end": True}, "03-29 23:59"),
        ("two weeks ago", {}, "03-18 00:00"),
        ("in two weeks", {"end": True, "ahead": True}, "04-15 23:59"),
        ("last 3 days", {}, "03-29 00:00"),
        ("friday", {}, "03-27 00:00"),
        ("friday", {"ahead": True}, "04-03 00:00"),
        ("February", {"end": True}, "02-28 23:59"),
        ("5 March", {}, "03-05 00:00"),
        ("13/02/2026", {}, "02-13 00:00"),
        ("2026-3-9", {}, "03-09 00:00"),
        ("2026", {}, "01-01 00:00"),
        ("2 hours ago", {}, "03-31 22:30"),
        ("2d", {}, "03-30 00:30"),
        ("2 days", {"ahead": True}, "04-03 00:30"),
        ("yesterday at 2pm", {}, "03-31 14:00"),
        ("9:15", {}, "04-01 09:15"),
        ("now", {}, "04-01 00:30"),
    ],
)
def test_dates_as_people_type_them(typed, options, meant):
    read = datetime.fromtimestamp(moment("--since", typed, NOW, TALLINN, **options), TALLINN)
    assert f"{read:%Y-%m-%d %H:%M}" == f"2026-{meant}"


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("03/04/2026", "2026-03-04 or 2026-04-03"),
        ("31 February 2026", "must be a time"),
        ("not yesterday", "must be a time"),
        ("yesterday 25:00", "must be a time"),
        ("last week 14:00", "must be a time"),
    ],
)
def test_a_date_in_doubt_is_never_guessed(typed, named):
    with pytest.raises(InputError, match=named):
        moment("--since", typed, NOW, TALLINN)


def test_an_unquoted_query_with_a_typed_date_in_the_users_zone(cli, memory, configure):
    configure(timezone="Pacific/Auckland")
    memory.remember("The old shed was red", at="2024-03-01T20:00:00Z")
    new = cli("remember", "The", "new", "shed", "is", "green", "--expires", "in 3 days", "--json")["id"]
    found = cli("recall", "the", "shed", "--since", "yesterday", "--json")["results"]
    assert [(row["id"], row["content"]) for row in found] == [(new, "The new shed is green")]
    shown = cli("list", "--since", "2 March 2024", "--until", "2 March 2024")
    assert "2024-03-02  fact  The old shed" in shown.stdout and "2024-03-02 00:00 NZDT" in shown.stderr
