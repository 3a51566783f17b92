"""Reading the values of a foreign record, in the spellings that people and programs use."""

from __future__ import annotations

import re
import unicodedata
from datetime import UTC, datetime

from dateutil import parser

from memflow import limits, times
from memflow.errors import InputError

_EPOCH = re.compile(r"\d{9,19}(\.\d+)?")
_ASIDE = re.compile(r"\([^)]*\)|\[[^\]]*\]")  # "(Sat)", "[Europe/Paris]"
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)\s?(?=[+-]\d)", re.I)  # dateutil would reverse the sign
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([./-])\s?(\d{1,2})\2\s?\d{2,4}(?![\d:])")
# Only names that mean one offset: CST, IST and BST each mean several.
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8}
_ZONES |= {"PDT": -7, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)


class AmbiguousDate(InputError):
    """A date such as 02/04/2024."""


def name(what: str, value: object) -> str:
    """An identifier, which may be a number. Empty if it is unset."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = str(value).removesuffix(".0")
    if isinstance(value, str):
        value = value.strip()
    return "" if value is None else limits.name(what, value, blank=True)


def text(what: str, value: object) -> str:
    """Composed, so that a file which macOS saved again holds the same words."""
    if not isinstance(value, str | None):
        raise InputError(f"{what} must be text, not {type(value).__name__}. Put it in double quotes.")
    return unicodedata.normalize("NFC", value or "")


def moment(what: str, value: object, day_first: bool | None = None) -> float:
    """A time with no zone is UTC. A wrong value is not quoted, since it may be a message out of place."""
    if isinstance(value, str):
        value = unicodedata.normalize("NFKC", value).strip()
        value = float(value) if _EPOCH.fullmatch(value) else value
    if isinstance(value, int | float):
        for scale in (10**9, 10**6, 10**3):  # nano-, micro- and milliseconds
            if 10**8 * scale < value < 10**11 * scale and value > 10**11:
                value /= scale
                break
    try:
        return times.parse(what, value)
    except InputError:
        spelled = _spelled(what, value, day_first) if isinstance(value, str) and len(value) < 100 else None
    if spelled is None:
        raise InputError(f"{what} is missing or is not a whole date. Write it like 2026-03-09T14:30:00Z.")
    return times.parse(what, spelled)


def shows_day_first(value: object) -> bool | None:
    """The order of day and month, if this date leaves no doubt about it."""
    if not isinstance(value, str) or not (found := _NUMERIC_DATE.search(value)):
        return None
    first, second = int(found[1]), int(found[3])
    return False if second > 12 else True if first > 12 or found[2] == "." else None


def _spelled(what: str, value: str, day_first: bool | None) -> datetime | None:
    value = _NAMED_OFFSET.sub("", _ASIDE.sub(" ", value))
    numeric = _NUMERIC_DATE.search(value)
    order = shows_day_first(value) if day_first is None else day_first
    if numeric and order is None and int(numeric[1]) != int(numeric[3]):
        raise AmbiguousDate(f"{what} {numeric[0]} can be read two ways. Give --day-first or --month-first.")
    try:
        # What differs between two defaults was not in the text.
        one, other = (
            parser.parse(value, default, dayfirst=bool(numeric and order), tzinfos=_offset)
            for default in _DEFAULTS
        )
        return (one if one.tzinfo else one.replace(tzinfo=UTC)) if one == other else None
    except LookupError as error:
        raise InputError(
            f"{what} has the zone {error}, which is not one offset. Write it like +05:30."
        ) from None
    except (ValueError, OverflowError):
        return None


def _offset(zone: str | None, offset: int | None) -> int:
    return offset if offset is not None else 3600 * _ZONES[zone or "UTC"]
