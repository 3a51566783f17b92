"""Recurrence rules, held against dateutil, which Hermes' process may not import."""

import random
from datetime import date, datetime, timedelta

import pytest
from dateutil.rrule import rrulestr

from memflow.records.recurrence import Rule

DAYS = {
    "DAILY": ["", "BYDAY=MO,TU,WE,TH,FR", "BYMONTH=1,7"],
    "WEEKLY": ["", "BYDAY=TH", "BYDAY=SU,TU;WKST=SU", "BYDAY=SA,MO"],
    "MONTHLY": [
        "",
        "BYMONTHDAY=31",
        "BYMONTHDAY=1,-1",
        "BYDAY=2TU",
        "BYDAY=-1FR",
        "BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
    ],
    "YEARLY": [
        "",
        "BYMONTH=2;BYMONTHDAY=29",
        "BYMONTH=11;BYDAY=4TH",
        "BYYEARDAY=100,-1",
        "BYDAY=20MO",
        "BYWEEKNO=20;BYDAY=WE",
    ],
}


@pytest.mark.parametrize("frequency", DAYS)
def test_a_rule_falls_on_the_days_that_dateutil_gives(frequency):
    chance = random.Random(frequency)
    for _ in range(60):
        parts = [
            f"FREQ={frequency}",
            chance.choice(DAYS[frequency]),
            chance.choice(["", "INTERVAL=2", "INTERVAL=3"]),
            chance.choice(["", "COUNT=7", "UNTIL=20270601"]),
        ]
        rule, start = ";".join(filter(None, parts)), datetime(2024, 1, 1) + timedelta(chance.randrange(800))
        first = start + timedelta(chance.randrange(-30, 400))
        last = first + timedelta(1500 if frequency == "YEARLY" else 200)
        expected = [moment.date() for moment in rrulestr(rule, dtstart=start).between(first, last, inc=True)]
        assert list(Rule(rule, start.date()).between(first.date(), last.date())) == expected, (rule, start)


@pytest.mark.parametrize(
    "rule", ["FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "FREQ=WEEKLY;BYMONTH=13;INTERVAL=0;COUNT=X"]
)
@pytest.mark.parametrize("year", [1, 2026, 9999])
def test_a_rule_that_never_falls_ends(rule, year):
    assert list(Rule(rule, date(year, 1, 1)).between(date(year, 1, 1), date(year, 12, 31))) == []
