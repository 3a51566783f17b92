"""The days on which an RFC 5545 rule falls. Hermes' process needs them, so this uses the standard library alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice

_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_BYDAY = re.compile(rf"([+-]?\d{{1,2}})?({'|'.join(_WEEKDAYS)})")
_LAST_DAY = date(9998, 1, 1).toordinal()  # leaves room for the end of a period


class Rule:
    """Times of day are ignored, and so is a value that is not valid."""

    def __init__(self, text: str, start: date) -> None:
        self._parts = dict(part.partition("=")[::2] for part in text.split(";"))
        self._start, self._frequency = start, self._parts.get("FREQ", "")
        is_in_days = self._frequency in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
        self._interval = max([1, *self._numbers("INTERVAL")]) if is_in_days else 1
        first_weekday = self._parts.get("WKST", "MO")
        self._week_start = _WEEKDAYS.index(first_weekday) if first_weekday in _WEEKDAYS else 0
        self._months, self._month_days = self._numbers("BYMONTH"), self._numbers("BYMONTHDAY")
        self._year_days, self._weeks = self._numbers("BYYEARDAY"), self._numbers("BYWEEKNO")
        self._positions = self._numbers("BYSETPOS")
        self._weekdays = {
            (int(nth or 0), _WEEKDAYS.index(name))
            for nth, name in _BYDAY.findall(self._parts.get("BYDAY", ""))
        }
        if not (self._month_days or self._year_days or self._weekdays):
            self._take_days_from_the_start()

    def _numbers(self, name: str) -> set[int]:
        values = self._parts.get(name, "").split(",")
        return {int(value) for value in values if re.fullmatch(r"[+-]?\d{1,9}", value)}

    def _take_days_from_the_start(self) -> None:
        if self._frequency == "WEEKLY" or self._weeks:
            self._weekdays = {(0, self._start.weekday())}
        elif self._frequency in ("MONTHLY", "YEARLY"):
            self._month_days = {self._start.day}
            if self._frequency == "YEARLY" and not self._months:
                self._months = {self._start.month}

    def between(self, first: date, last: date) -> Iterator[date]:
        """Both ends count."""
        until = self._parts.get("UNTIL", "").replace("-", "")[:8] or "99991231"
        if count := max([0, *self._numbers("COUNT")]):
            days: Iterator[date] = islice(self._days(self._start, last), count)
        else:
            days = self._days(max(first, self._start), last)
        for day in days:
            if day > last or day.isoformat().replace("-", "") > until:
                return
            if day >= first:
                yield day

    def _days(self, first: date, last: date) -> Iterator[date]:
        """Those of every period that reaches from `first` to `last`."""
        first_period = self._period_of(first)
        first_period += (self._period_of(self._start) - first_period) % self._interval
        last_period = self._period_of(date.fromordinal(min(last.toordinal(), _LAST_DAY)))
        for period in range(first_period, last_period + 1, self._interval):
            ordinals = range(self._first_day_of(period), self._first_day_of(period + 1))
            days = [day for day in map(date.fromordinal, ordinals) if self._matches(day)]
            for index, day in enumerate(days):
                is_chosen = not self._positions or _is_among(index + 1, len(days), self._positions)
                if is_chosen and day >= self._start:
                    yield day

    def _period_of(self, day: date) -> int:
        """The number of its year, month, week or day."""
        match self._frequency:
            case "YEARLY":
                return day.year
            case "MONTHLY":
                return 12 * day.year + day.month - 1
            case "WEEKLY":
                return (day.toordinal() - 1 - self._week_start) // 7
        return day.toordinal()

    def _first_day_of(self, period: int) -> int:
        match self._frequency:
            case "YEARLY":
                return date(period, 1, 1).toordinal()
            case "MONTHLY":
                return date(period // 12, period % 12 + 1, 1).toordinal()
            case "WEEKLY":
                return max(1, 7 * period + 1 + self._week_start)
        return period

    def _matches(self, day: date) -> bool:
        if self._months and day.month not in self._months:
            return False
        if self._weeks and day.isocalendar().week not in self._weeks:
            return False
        if self._month_days and not _is_among(*_position_in_month(day), self._month_days):
            return False
        if self._year_days and not _is_among(*_position_in_year(day), self._year_days):
            return False
        return not self._weekdays or self._matches_weekday(day)

    def _matches_weekday(self, day: date) -> bool:
        wanted = {nth for nth, weekday in self._weekdays if weekday == day.weekday()}
        if not wanted or 0 in wanted or self._frequency not in ("MONTHLY", "YEARLY"):
            return bool(wanted)
        in_month = self._frequency == "MONTHLY" or self._months
        position, length = _position_in_month(day) if in_month else _position_in_year(day)
        nth = (position + 6) // 7
        return _is_among(nth, nth + (length - position) // 7, wanted)


def _is_among(position: int, length: int, wanted: set[int]) -> bool:
    """A negative number counts from the end."""
    return position in wanted or position - length - 1 in wanted


def _position_in_month(day: date) -> tuple[int, int]:
    following = date(day.year + day.month // 12, day.month % 12 + 1, 1)
    return day.day, (following - day.replace(day=1)).days


def _position_in_year(day: date) -> tuple[int, int]:
    first = date(day.year, 1, 1)
    return (day - first).days + 1, (date(day.year + 1, 1, 1) - first).days
