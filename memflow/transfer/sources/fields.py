"""Reading the values of a foreign record, in the spellings that people and programs use."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from memflow.errors import InputError
from memflow.records import checks, times
from memflow.records.checks import CATEGORIES
from memflow.transfer.sources.documents import Document, lowered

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


class Dates:
    """The times of one file. A date such as 14/03/2024 anywhere in it settles how its 02/04/2024 is read."""

    def __init__(self, document: Document, keys: Sequence[str], day_first: bool | None) -> None:
        self.document, self._keys, self._day_first = document, keys, day_first

    def read(self, what: str, value: object) -> float:
        try:
            return moment(what, value, self._day_first)
        except AmbiguousDate:
            lines = (lowered(record.fields) for record in self.document.records())
            shown = {shows_day_first(line.get(key)) for line in lines for key in self._keys} - {None}
            if len(shown) != 1:
                raise
        self._day_first = shown.pop()
        return moment(what, value, self._day_first)

    def optional(self, record: dict[str, Any], key: str) -> float | None:
        return None if record.get(key) in (None, "") else self.read(key, record[key])


def name(what: str, value: object) -> str:
    """An identifier, which may be a number. Empty if it is unset."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = str(value).removesuffix(".0")
    if isinstance(value, str):
        value = unicodedata.normalize("NFC", value).strip()
    return "" if value is None else checks.name(what, value, blank=True)


def text(what: str, value: object) -> str:
    """Composed, so that a file which macOS saved again holds the same words."""
    return unicodedata.normalize("NFC", verbatim(what, value))


def verbatim(what: str, value: object) -> str:
    """For a message that the provider may have captured, and that only its exact text matches."""
    if not isinstance(value, str | None):
        raise InputError(f"{what} must be text, not {type(value).__name__}. Put it in double quotes.")
    return value or ""


def content(value: object) -> str:
    """Text, or the list of parts that chat APIs use."""
    if isinstance(value, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in value)
        return "\n".join(filter(None, (text("A part of content", part) for part in parts)))
    return text("content", value)


def keyword(value: object) -> str:
    """One of a few set words, such as a role, however it was typed."""
    return unicodedata.normalize("NFKC", str(value or "")).strip().rstrip(".:").lower()


def category(value: object) -> str | None:
    """Another store's category, if memflow has it too."""
    return word if isinstance(value, str) and (word := value.strip().lower()) in CATEGORIES else None


def tags(*values: object) -> list[str]:
    """Each value is a tag or a list of them. Anything else is metadata that memflow has no place for."""
    given = (item for value in values for item in (value if isinstance(value, list) else [value]))
    words = [text("a tag", item)[: checks.NAME_CHARS] for item in given if isinstance(item, str)]
    return checks.tags("tags", words[: checks.TAGS])


def mapping(value: object) -> dict[str, Any]:
    """Metadata, as an object or as JSON text. It is optional, so any other value counts as none."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """An optional list. Any other value counts as none."""
    return value if isinstance(value, list) else []


def objects(what: str, value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InputError(f"{what} must be a list of objects. Correct or remove the record.")
    return value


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
    from dateutil import parser  # a hook reads sessions with the standard library alone

    value = _NAMED_OFFSET.sub("", _ASIDE.sub(" ", value))
    numeric = _NUMERIC_DATE.search(value)
    order = shows_day_first(value) if day_first is None else day_first
    if numeric and order is None and int(numeric[1]) != int(numeric[3]):
        raise AmbiguousDate(f"{what} {numeric[0]} can be read two ways. Give --day-first or --month-first.")
    try:
        # What differs between two defaults was not in the text.
        one, other = (
            parser.parse(value, default=default, dayfirst=bool(numeric and order), tzinfos=_offset)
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
