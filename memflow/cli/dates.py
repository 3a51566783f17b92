"""Options that take a time: ISO 8601, or a date as people type it."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memflow.cli.common import say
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


def option(
    about: str, *, end: bool = False, ahead: bool = False, never: bool = False, is_day: bool = False
) -> Any:
    """Its value is ISO 8601. With `never`, that word clears a field. A day of a plan is taken as it is written."""

    def read(context: typer.Context, parameter: typer.CallbackParam, text: str | None) -> str | None:
        if never and text == "never":
            return ""
        if not text:
            return text
        name, zone = parameter.opts[0], context.obj.zone
        with suppress(InputError):
            seconds = times.parse(name, text, end_of_day=end, zone=zone)
            return text if is_day else times.moment(seconds).isoformat()
        meant = times.local(moment(name, text or "", time.time(), zone, end=end, ahead=ahead), zone)
        say(f"Reading {name} as {meant:%Y-%m-%d %H:%M %Z}.")
        return meant.isoformat()

    return Annotated[str | None, typer.Option(metavar="WHEN", help=about, callback=read)]
