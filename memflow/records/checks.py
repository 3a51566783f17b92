"""Size limits, and the checks that turn a bad argument into a clear refusal."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date

from memflow.errors import InputError
from memflow.text.clean import one_line, scrub
from memflow.text.redact import redact

CATEGORIES = ("preference", "entity", "event", "case", "pattern", "procedure", "instruction", "general")
MESSAGE_CHARS = 4 * 1024 * 1024
FACT_CHARS = 32_000
QUERY_CHARS = 32_000
NOTES_CHARS = 32_000
NAME_CHARS = 1_000
TAGS = 32
RESULTS = 1_000
# Turns, and as many facts, that a read searches before the worker has reached them. Each takes about 4 kB.
OVERLAID = 100_000


def text(name: str, value: object, most: int, *, blank: bool = False) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {_type(value)}.")
    if len(value) > most:
        raise InputError(f"{name} has {len(value):,} characters and the limit is {most:,}. Shorten it.")
    value = scrub(value)
    if not blank and not value.strip():
        raise InputError(f"{name} is empty. Give it some text.")
    return value


def name(what: str, value: object, *, blank: bool = False) -> str:
    """An identifier. Odd characters are escaped, not replaced, so that two names never become one."""
    if isinstance(value, str) and len(value) <= NAME_CHARS and not value.isprintable():
        value = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in value)
    return text(what, value, NAME_CHARS, blank=blank)


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r:.60}.")
    return value.strip().lower()


def number(name: str, value: object, low: float, high: float) -> float:
    """Digits in a string are accepted, because models often quote them."""
    try:
        if (
            isinstance(value, int | float | str)
            and not isinstance(value, bool)
            and low <= float(value) <= high
        ):
            return float(value)
        given = f"{value!r:.60}"
    except (ValueError, OverflowError):
        given = f"{value!r:.60}" if isinstance(value, str) else "one that large"
    raise InputError(f"{name} must be a number from {low:,} to {high:,}, not {given}.")


def count(name: str, value: object, low: int, high: int) -> int:
    found = number(name, value, low, high)
    if not found.is_integer():
        raise InputError(f"{name} must be a whole number, not {found}.")
    return int(found)


def flag(name: str, value: object) -> bool:
    if isinstance(value, bool | int | str) and (word := str(value).lower()) in ("true", "1", "false", "0"):
        return word in ("true", "1")
    raise InputError(f"{name} must be true or false, not {value!r:.60}.")


# The checks of a fact's fields. An optional one reads None and "" as not set.


def category(name: str, value: object) -> str:
    return choice(name, value, CATEGORIES)


def fraction(name: str, value: object) -> float:
    return number(name, value, 0, 1)


def tags(name: str, value: object) -> list[str]:
    items = value.split(",") if isinstance(value, str) else value or []
    if not isinstance(items, list | tuple | set) or len(items) > TAGS:
        raise InputError(f"{name} must be a list of at most {TAGS} short texts.")
    cleaned = (redact(text("a tag", item, NAME_CHARS, blank=True).strip()) for item in items)
    return list(dict.fromkeys(tag for tag in cleaned if tag))


def phrases(name: str, value: object) -> list[str]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{name} must be a list of texts, not {_type(value)}.")
    return [redact(text(name, item, FACT_CHARS, blank=True)) for item in value]


def phrase(name: str, value: object) -> str | None:
    return (
        None if value is None else redact(one_line(text(name, value, NAME_CHARS, blank=True))).strip() or None
    )


def optional_name(what: str, value: object) -> str | None:
    return None if value in (None, "") else name(what, value)


def optional_flag(name: str, value: object) -> bool | None:
    return None if value in (None, "") else flag(name, value)


def day(name: str, value: object) -> str | None:
    try:
        return None if value in (None, "") else date.fromisoformat(str(value)[:10]).isoformat()
    except ValueError:
        raise InputError(f"{name} must be a day such as 2026-03-09, not {value!r:.60}.") from None


def recurrence(name: str, value: object) -> str | None:
    """Checks the form of an RFC 5545 rule, and not what each of its parts means."""
    if value in (None, ""):
        return None
    rule = text(name, value, NAME_CHARS).strip().upper().removeprefix("RRULE:").rstrip(";")
    has_frequency = re.search(r"(^|;)FREQ=(SECOND|MINUTE|HOUR|DAI|WEEK|MONTH|YEAR)LY(;|$)", rule)
    if not has_frequency or not re.fullmatch(r"([A-Z]+=[A-Z0-9,+-]+;)+", f"{rule};"):
        raise InputError(f"{name} must be a rule such as FREQ=WEEKLY;BYDAY=TH, not {value!r:.60}.")
    return rule


def _type(value: object) -> str:
    return "missing" if value is None else type(value).__name__
