"""Options that take a time: ISO 8601, or a date as people type it."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memflow.cli.common import say, user_zone
from memflow.errors import InputError
from memflow.records import times
from memflow.records.times import DAY, Zone

if TYPE_CHECKING:
    from memflow.recall.periods import Period

_UNIT_S = {"min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
# What a search never needs, so recall/periods.py does not read it: "2 hours ago", "3d", a time of day.
_DISTANCE = re.compile(
    r"(?P<ahead>in )?(?P<count>\d{1,4}) ?(?P<unit>min|h|d|w)"
    r"(?:(?<=min)(?:ute)?s?|(?<=h)ours?|(?<=d)ays?$|(?<=w)eeks?$)?(?P<ago> ago)?"
)
_CLOCK = re.compile(r"(?:^|,? )(?:at )?(\d{1,2})(?=:| ?[ap]m)(?::([0-5]\d))? ?([ap]m)?$")
_EXAMPLES = 'yesterday, "last week", "5 March", 3d, 2026-03-09 or 2026-03-09T14:30Z'


def moment(name: str, text: str, now: float, zone: Zone, *, end: bool = False, ahead: bool = False) -> float:
    """The start of what `text` names, or its `end`. With `ahead`, "Friday" is the coming one."""
    typed = " ".join(text.lower().split())
    if typed == "now":
        return now
    if found := _DISTANCE.fullmatch(typed):
        forward = found["ahead"] or (ahead and not found["ago"])
        return now + int(found["count"]) * _UNIT_S[found["unit"]] * (1 if forward else -1)
    clock = _CLOCK.search(typed)
    days = (typed[: clock.start()] or "today") if clock else typed
    periods = _periods_named(days, now, zone)
    if not re.fullmatch(r"[\d./ -]+", days):  # digits alone have two readings by their order, not their tense
        periods = [period for period in periods if (period.start > now) == ahead] or periods
    if len(periods) > 1:
        choices = " or ".join(sorted(times.day(period.start, zone) for period in periods))
        raise InputError(f"{name} {text!r:.60} can mean {choices}. Give one of those.")
    if periods and not clock:
        return periods[0].end - 0.001 if end else periods[0].start
    if periods and clock and periods[0].end - periods[0].start < 2 * DAY:
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
        with suppress(ValueError):  # 25:00
            day = times.local(periods[0].start, zone)
            return day.replace(hour=hour, minute=int(clock[2] or 0), tzinfo=zone).timestamp()
    raise InputError(f"{name} must be a time such as {_EXAMPLES}, not {text!r:.60}. Quote several words.")


def _periods_named(text: str, now: float, zone: Zone) -> list[Period]:
    """Only a reading of the whole text counts: "31 February 2025" is not February."""
    from memflow.recall.periods import find_periods
    from memflow.text.terms import fold

    for phrase in (text, f"in {text}", f"on {text}"):  # in a sentence, a bare "March" could be a name
        found = [
            period
            for period in find_periods(phrase, now, zone)
            if set(fold(text).replace(period.phrase.removeprefix("in ").removeprefix("on "), "").split())
            <= {"the", "on", "in"}
        ]
        if found:
            later = find_periods(phrase, now + DAY, zone)
            return [_exact(period, later[0], now, zone) for period in found] if later else found
    return []


def _exact(period: Period, a_day_later: Period, now: float, zone: Zone) -> Period:
    """A search gives "two weeks ago" some days on either side. As a limit, it means the middle one."""
    if round((a_day_later.start - period.start) / DAY) != 1 or period.holds(now):
        return period
    day = times.local((period.start + period.end) / 2, zone).date()
    return period._replace(start=times.midnight(day, zone), end=times.midnight(day + timedelta(1), zone))


def _option(
    about: str, *, end: bool = False, ahead: bool = False, never: bool = False, is_day: bool = False
) -> Any:
    def read(context: typer.Context, option: typer.CallbackParam, text: str | None) -> str | None:
        if never and text == "never":
            return ""
        if not text:
            return text
        name, zone = option.opts[0], user_zone(context)
        with suppress(InputError):
            seconds = times.parse(name, text, end_of_day=end, zone=zone)
            # A plan's day is taken as it is written.
            return text if is_day else times.moment(seconds).isoformat()
        meant = times.local(moment(name, text or "", time.time(), zone, end=end, ahead=ahead), zone)
        say(f"Reading {name} as {meant:%Y-%m-%d %H:%M %Z}.")
        return meant.isoformat()

    return typer.Option(metavar="WHEN", help=about, callback=read)


Since = Annotated[str | None, _option('Said at or after this: yesterday, "last week", 3d, 2026-03-09.')]
Until = Annotated[str | None, _option("Said at or before this.", end=True)]
HappensSince = Annotated[str | None, _option("Happens on or after this day.", ahead=True, is_day=True)]
HappensUntil = Annotated[
    str | None, _option("Happens on or before this day.", end=True, ahead=True, is_day=True)
]
AsOf = Annotated[str | None, _option("Memory as it stood then.", end=True)]
Now = Annotated[str | None, _option("As if this were the present.", ahead=True)]
Expires = Annotated[str | None, _option("When it stops holding, or never.", end=True, ahead=True, never=True)]
EventDate = Annotated[
    str | None, _option("The day on which it happens, or its first.", ahead=True, never=True, is_day=True)
]
EventEnd = Annotated[str | None, _option("Its last day.", end=True, ahead=True, never=True, is_day=True)]
ValidFrom = Annotated[
    str | None, _option("The first day on which it holds.", ahead=True, never=True, is_day=True)
]
ValidUntil = Annotated[
    str | None, _option("The last day on which it holds.", end=True, ahead=True, never=True, is_day=True)
]
