"""Find the periods that a query speaks of: "yesterday", "in March", "vor zwei Wochen", "2023-05-08"."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, timedelta
from itertools import accumulate
from typing import NamedTuple

from memflow.records import times
from memflow.records.times import DAY, Zone
from memflow.text.dates import WORD, Token, translations
from memflow.text.terms import fold

# People tell of a thing for some days after it happens.
_TOLD_WITHIN = 10 * DAY


class Period(NamedTuple):
    """From `start` up to `end`, in epoch seconds, give or take `slack` seconds."""

    start: float
    end: float
    slack: float
    phrase: str

    @property
    def reach(self) -> tuple[float, float]:
        """The times at which something said may be about the period."""
        return self.start - self.slack, self.end + max(self.slack, _TOLD_WITHIN)

    def days(self, zone: Zone) -> tuple[str, str]:
        """Its first and last day."""
        return times.day(self.start, zone), times.day(self.end - 1, zone)

    def holds(self, at: float) -> bool:
        return self.start <= at < self.end

    def closeness(self, at: float) -> float:
        """1 inside the period, falling to 0 at either end of its reach."""
        low, high = self.reach
        return max(0.0, min(1.0, (at - low) / (self.start - low), (high - at) / (high - self.end)))


# The first day, the day after the last, and how many days the speaker may be off by.
_Days = tuple[date, date, float]
_Parts = dict[str, str]  # the named groups that matched
_Reading = Callable[[_Parts, date], list[_Days]]

_UNIT_DAYS = {"day": 1, "week": 7, "fortnight": 14, "month": 30.44, "year": 365.25}
_VAGUE_COUNTS = {"couple": 2, "few": 3}
_STEPS = {"last": -1, "past": -1, "this": 0, "next": 1}


def _first_of(year: int, month: int) -> date:
    """The first day of a month, where `month` may run past either end of the year."""
    return date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)


def _one_day(day: date) -> _Days:
    return day, day + timedelta(1), 3


def _number(text: str) -> int:
    """Digits, or a numeral that counts tens: "2 tens 3" is 23."""
    before, tens, after = text.partition("tens")
    return 10 * int(before or 1) + int(after or 0) if tens else int(text)


def _step(parts: _Parts) -> int | None:
    return _STEPS[parts["which"].partition("_")[0]] if "which" in parts else None


def _year(parts: _Parts, today: date) -> int | None:
    if "which_year" in parts:
        return today.year + _STEPS[parts["which_year"].partition("_")[0]]
    if "year" not in parts:
        return None
    year = int(parts["year"])
    return year if year > 99 else year + (2000 if year <= today.year % 100 + 20 else 1900)


def _nearest(options: list[_Days], today: date, step: int | None = None) -> list[_Days]:
    """Of a period that comes round again, oldest first: the last, the next, or else both."""
    over = [days for days in options if days[1] <= today][-1:]
    coming = [days for days in options if days[0] > today][:1]
    if step:
        return over if step < 0 else coming
    return [days for days in options if days[0] <= today < days[1]] or over + coming


def _valid_days(triples: list[tuple[int, int, int]], more: int = 0) -> list[_Days]:
    found: list[_Days] = []
    for triple in triples:
        with suppress(ValueError):  # 31 February
            found.append((date(*triple), date(*triple) + timedelta(1 + more), 3))
    return found


def _calendar_day(parts: _Parts, today: date) -> list[_Days]:
    month, day, year = _number(parts["month"]), _number(parts["day"]), _year(parts, today)
    years = [year] if year else range(today.year - 4, today.year + 5)
    more = max(0, _number(parts["until"]) - day) if "until" in parts else 0
    found = _valid_days([(one, month, day) for one in years], more)
    return found if year else _nearest(found, today)


def _in_either_order(parts: _Parts, today: date) -> list[_Days]:
    swapped = parts | {"day": parts["month"], "month": parts["day"]}
    return _calendar_day(parts, today) + _calendar_day(swapped, today)


def _week_of(parts: _Parts, today: date) -> list[_Days]:
    """The week that holds a day. Whoever names a Sunday starts their weeks on it."""
    days = [first for first, _, _ in _calendar_day(parts, today)]
    return [(min(day, _monday(day + timedelta(1), 0)), _monday(day + timedelta(1), 1), 3) for day in days]


def _day_of_month(parts: _Parts, today: date) -> list[_Days]:
    step = _step(parts)
    months = [_first_of(today.year, today.month + one) for one in (range(-2, 3) if step is None else [step])]
    return _nearest(_valid_days([(one.year, one.month, _number(parts["day"])) for one in months]), today)


def _months(parts: _Parts, today: date) -> list[_Days]:
    """A month, or a season of the northern hemisphere."""
    is_season = "season" in parts
    month = 3 * int(parts["season"]) if is_season else _number(parts["month"])
    length, slack = (3, 21) if is_season else (1, 7)
    year = _year(parts, today)
    years = [year] if year else range(today.year - 2, today.year + 2)
    options: list[_Days] = [(date(one, month, 1), _first_of(one, month + length), slack) for one in years]
    return options if year else _nearest(options, today, _step(parts))


def _calendar_year(parts: _Parts, today: date) -> list[_Days]:
    year = int(parts["year"])
    return [(date(year, 1, 1), date(year + 1, 1, 1), 14)]


def _length(parts: _Parts) -> float:
    count = parts.get("count", "1")
    return (_VAGUE_COUNTS.get(count) or _number(count)) * _UNIT_DAYS[parts["unit"]]


def _away(sign: int) -> _Reading:
    def read(parts: _Parts, today: date) -> list[_Days]:
        day, unit = today + timedelta(sign * round(_length(parts))), _UNIT_DAYS[parts["unit"]]
        reach = timedelta(int(unit * (1.5 if parts.get("count") in _VAGUE_COUNTS else 0.5)))
        return [(day - reach, day + reach + timedelta(1), max(2, unit / 2))]

    return read


def _stretch(parts: _Parts, today: date) -> list[_Days]:
    """From today, back or on."""
    length = _length(parts)
    other = today + timedelta(round(length) * (_step(parts) or -1))
    return [(min(today, other), max(today, other) + timedelta(1), max(1, length / 4))]


def _monday(today: date, step: int) -> date:
    return today + timedelta(7 * step - today.weekday())


def _calendar_unit(parts: _Parts, today: date) -> list[_Days]:
    step, unit = _step(parts) or 0, parts["unit"]
    if unit == "year":
        return _calendar_year({"year": str(today.year + step)}, today)
    if unit == "month":
        return [(_first_of(today.year, today.month + step), _first_of(today.year, today.month + step + 1), 7)]
    return [(_monday(today, step), _monday(today, step + 1), 3)]


def _day_of_week(parts: _Parts, today: date) -> list[_Days]:
    """A weekday, or the weekend. "Next Friday" is the coming one to some, and that of next week to others."""
    offset, length = (int(parts["weekday"]) - 1, 1) if "weekday" in parts else (5, 2)
    firsts = {step: _monday(today, step) + timedelta(offset) for step in (-1, 0, 1)}
    weeks: dict[int, _Days] = {step: (day, day + timedelta(length), 3) for step, day in firsts.items()}
    step = _step(parts)
    if step is not None and ("week" in parts or parts["which"].endswith("in_week")):
        return [weeks[step]]
    nearest = _nearest(list(weeks.values()), today, step)
    if step == 0:
        return [weeks[0], *nearest[-1:]]
    return [*nearest, weeks[1]] if step == 1 else nearest


def _days_on(days: int) -> _Reading:
    return lambda parts, today: [_one_day(today + timedelta(days))]


# The patterns are in the vocabulary of text/dates.py.
_SMALL = r"(?:[1-9] )?tens(?: [1-9](?![0-9]))?|[0-9]{1,2}"
_DAY = rf"(?P<day>{_SMALL})(?:(?: nth| nth_day| \.)?(?:-| - | to )(?P<until>{_SMALL}))?(?: nth| nth_day| \.)?"
_MONTH = r"month(?P<month>[0-9]+)"
_NTH_MONTH = rf"(?P<month>{_SMALL}) nth_month"
_SEASON = r"season(?P<season>[1-4])"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
_BEFORE = r"(?:last|this|next)(?:_either|_in_week)?"
_AFTER = r"(?:last|next)_(?:after|either)"
_OF_YEAR = rf"(?: [.,])?(?: of)? (?:{_YEAR}|(?P<which_year>{_BEFORE}) year)"
_YEAR_FIRST = rf"(?:{_YEAR}|(?P<which_year>{_BEFORE})) year (?:of )?"
_COUNT = r"(?P<count>(?:[1-9] )?tens(?: [1-9])?|[0-9]{1,3}|couple|few)(?: of)?"
_UNIT = rf"(?P<unit>{'|'.join(_UNIT_DAYS)})"
_WEEKDAY = r"(?:weekday(?P<weekday>[1-7])|weekend)"
_WEEK_OF = r"(?<!last )(?<!this )(?<!next )week of(?: the| on_the)?(?: weekday[1-7](?: ,)?)?"
_DAY_MONTH = r"(?P<day>[0-9]{1,2})(?P<mark>[./-]| \. )(?P<month>[0-9]{1,2})"
_ALONE = rf"(?! {WORD})"  # not "the 2nd floor"
_UNDATED = r"(?!(?: ,)? #)"  # no date that was read follows, as in "Friday, 17 May" or "2nd weekend of June"

# The most exact reading comes first. A month's name needs a number or a preposition beside it,
# because April, May and June are also people.
_READINGS: tuple[tuple[str, _Reading], ...] = (
    (rf"{_WEEK_OF} {_YEAR}-(?P<month>[0-9]{{2}})-(?P<day>[0-9]{{2}})", _week_of),
    (rf"{_WEEK_OF} {_DAY}(?: of)? {_MONTH}(?:{_OF_YEAR})?", _week_of),
    (rf"{_WEEK_OF} {_MONTH}(?: \.)? (?:the )?{_DAY}(?:{_OF_YEAR})?", _week_of),
    (rf"{_YEAR}(?P<mark>[./-]| \. )(?P<month>[0-9]{{1,2}})(?P=mark)(?P<day>[0-9]{{1,2}})", _calendar_day),
    (rf"{_DAY_MONTH}(?P=mark){_YEAR}", _in_either_order),
    # With dots, a short year needs a padded day and month, or every version number would be a date.
    (rf"(?=[0-9]+/|[0-9]{{2}}[.-][0-9]{{2}}[.-]){_DAY_MONTH}(?P=mark)(?P<year>[0-9]{{2}})", _in_either_order),
    (rf"(?:{_YEAR_FIRST})?{_NTH_MONTH} {_DAY} nth_day", _calendar_day),
    (rf"{_DAY}(?: of| -)? {_MONTH}(?:(?: -)?{_OF_YEAR})?", _calendar_day),
    (rf"{_MONTH}(?: \.)? (?:the )?{_DAY}(?:{_OF_YEAR})?", _calendar_day),
    (rf"(?:on (?=[0-9]+/)|on_the (?=[0-9]+[./])|(?=[0-9]{{2}}/[0-9]{{2}})){_DAY_MONTH}", _in_either_order),
    (rf"{_MONTH}{_OF_YEAR}", _months),
    (rf"{_YEAR}[-/](?P<month>[01][0-9])", _months),
    (rf"(?P<month>[01]?[0-9](?=/)|[01][0-9])[./]{_YEAR}", _months),
    (rf"(?:{_YEAR_FIRST})?{_NTH_MONTH}", _months),
    (rf"{_SEASON}{_OF_YEAR}", _months),
    (rf"{_YEAR_FIRST}{_SEASON}", _months),
    (rf"{_MONTH} (?P<which>{_AFTER})", _months),
    (rf"(?:in|on|of|(?P<which>{_BEFORE})) {_MONTH}(?! ')", _months),
    (rf"(?:(?P<which>{_BEFORE}) month (?:of )?)?(?P<day>{_SMALL}) nth_day", _day_of_month),
    (rf"ago_before (?:{_COUNT} )?{_UNIT}", _away(-1)),
    (rf"(?:{_COUNT} )?{_UNIT} ago", _away(-1)),
    (rf"{_COUNT} {_UNIT} later", _away(1)),
    (r"yesterday", _days_on(-1)),
    (r"tomorrow", _days_on(1)),
    (rf"(?P<which>{_BEFORE}) (?P<week>week) (?:of |on |on_the )?{_WEEKDAY}", _day_of_week),
    (rf"{_WEEKDAY} (?:of |on )?(?P<which>{_BEFORE}) (?P<week>week)", _day_of_week),
    (rf"{_WEEKDAY} (?:of )?(?P<week>week) (?P<which>{_AFTER})", _day_of_week),
    (rf"{_WEEKDAY} (?P<which>{_AFTER})", _day_of_week),
    (rf"(?P<which>{_BEFORE}|past) {_WEEKDAY}(?! of)", _day_of_week),
    (rf"(?P<which>past|last|next|next_either) {_COUNT} {_UNIT}(?! of)", _stretch),
    (rf"{_COUNT} past {_UNIT}", _stretch),
    (rf"past {_UNIT}(?! of)", _stretch),
    (rf"(?P<unit>week|month|year) (?P<which>{_AFTER})", _calendar_unit),
    (rf"(?P<which>{_BEFORE}) (?P<unit>week|month|year)(?! of (?:the|month|[0-9]|{WORD}))", _calendar_unit),
    (rf"{_SEASON} (?P<which>{_AFTER})", _months),
    (rf"(?:(?P<which>{_BEFORE}|past)|in|in the|on) {_SEASON}", _months),
    (rf"(?:in|on|of) {_YEAR}", _calendar_year),
    (rf"{_YEAR} year", _calendar_year),
    (rf"in {_COUNT} {_UNIT}", _away(1)),
    (r"today", _days_on(0)),
    (rf"(?:(?:on|on_the|on the|the) )?{_WEEKDAY}{_UNDATED}", _day_of_week),
    (rf"(?:on_the|the(?= [0-9]+ nth)) (?P<day>[0-9]{{1,2}})(?: nth)?+{_ALONE}(?! of| week)", _day_of_month),
)
# What a reading's pattern needs, if its text names it. This spares compiling most of them for most queries.
_NEEDS = {
    _WEEK_OF: "week ",
    _MONTH: r"month[0-9]",
    _SEASON: "season",
    _WEEKDAY: "weekday|weekend",
    _UNIT: r"\b(?:day|week|fortnight|month|year)\b",
    _DAY_MONTH: r"[0-9](?:[./-]| \. )[0-9]",
    _NTH_MONTH: "nth_month",
}


class _Mention(NamedTuple):
    start: int
    stop: int
    readings: list[_Days]


def find_periods(query: str, now: float, zone: Zone = UTC) -> list[Period]:
    """Every period that a query names, past or to come, in the days of `zone`.

    A phrase with two readings gives both, the past one first: "03/04/2024", "on Friday", "5 November".
    """
    text = fold(" ".join(query.split()))
    found = [one for tokens in translations(text) for one in _mentions(tokens, times.local(now, zone).date())]
    periods: dict[tuple[date, date], Period] = {}
    for one in found:
        # One language may have read only a part of what another has read whole.
        if any(
            other.start <= one.start and one.stop <= other.stop and other[:2] != one[:2] for other in found
        ):
            continue
        for first, after, slack in one.readings:
            with suppress(ValueError, OverflowError, OSError):  # beyond the calendar
                start, end = times.midnight(first, zone), times.midnight(after, zone)
                periods.setdefault(
                    (first, after), Period(start, end, slack * DAY, text[one.start : one.stop])
                )
    return list(periods.values())


def _mentions(tokens: list[Token], today: date) -> Iterator[_Mention]:
    text = " ".join(token.meaning for token in tokens)
    ends = list(accumulate(len(token.meaning) + 1 for token in tokens))
    absent = [part for part, need in _NEEDS.items() if not re.search(need, text)]
    for pattern, read in _READINGS:
        if any(part in pattern for part in absent):
            continue
        for match in re.finditer(rf"(?<!\S)(?:{pattern})(?!\S)", text):
            try:
                readings = read({name: part for name, part in match.groupdict().items() if part}, today)
            except (ValueError, OverflowError):
                continue  # there is no 13th month, but a looser reading may still fit
            if readings:
                first, last = (tokens[bisect_right(ends, at)] for at in (match.start(), match.end() - 1))
                yield _Mention(first.start, last.stop, readings)
                text = text[: match.start()] + "#" * len(match[0]) + text[match.end() :]
