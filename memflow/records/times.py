"""Times are seconds since the epoch inside memflow, and ISO 8601 in UTC outside it."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from memflow.errors import InputError

When = datetime | date | str | float
Zone = tzinfo | None  # None is the system's, as it is for `datetime`
DAY = 86_400.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_RANGE = (-62_135_000_000, 253_402_000_000)  # the years 1 to 9999


def moment(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)  # fromtimestamp fails before 1970 on Windows


def iso(seconds: float) -> str:
    return moment(seconds).isoformat(timespec="seconds")


def zone(name: str) -> Zone:
    """The zone with this IANA name. No name means the system's."""
    if not name:
        return None
    from zoneinfo import ZoneInfo  # capture does not need it

    return ZoneInfo(name)


def is_zone(name: str) -> bool:
    try:
        return zone(name) is not None
    except (KeyError, ValueError, OSError):
        return False


def local(seconds: float, zone: Zone) -> datetime:
    """Windows cannot give its own zone's time before 1970, so such times stay in UTC."""
    return moment(seconds).astimezone(zone) if zone or seconds >= DAY else moment(seconds)


def day(seconds: float, zone: Zone = UTC) -> str:
    return local(seconds, zone).date().isoformat()


def midnight(day: date, zone: Zone) -> float:
    """When a day begins."""
    return datetime.combine(day, time(), zone if zone or day.year > 1970 else UTC).timestamp()


def duration(seconds: float) -> str:
    units = (DAY, "d"), (3600, "h"), (60, "min")
    size, unit = next(((size, unit) for size, unit in units if seconds >= 2 * size), (1, "s"))
    return f"{seconds / size:.0f} {unit}"


def parse(name: str, value: object, *, end_of_day: bool = False, zone: Zone = UTC) -> float:
    """Read a time. One with no zone is in `zone`. With `end_of_day`, a bare date includes all of that day."""
    given = value
    if isinstance(value, str):
        value = _from_text(value.strip())
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, time(23, 59, 59, 999_000) if end_of_day else time())
    if isinstance(value, datetime):
        assumed = zone if 1970 < value.year < 9999 else zone or UTC  # the system's does not reach that far
        value = (value if value.tzinfo else value.replace(tzinfo=assumed)).timestamp()
    if isinstance(value, int | float) and not isinstance(value, bool) and _RANGE[0] < value < _RANGE[1]:
        return float(value)
    raise InputError(f"{name} must be a time such as 2026-03-09 or 2026-03-09T14:30:00Z, not {given!r:.60}.")


def optional(name: str, value: object, *, end_of_day: bool = False) -> float | None:
    return None if value is None or value == "" else parse(name, value, end_of_day=end_of_day)


def _from_text(text: str) -> date | float | None:
    if re.fullmatch(r"\d{9,11}(\.\d+)?", text):
        return float(text)
    try:
        return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text.upper())
    except ValueError:
        return None
