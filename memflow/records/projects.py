"""Which project a memory belongs to, and what that means elsewhere.

A label is a name, such as `shop`. One that was read from a repository adds the keys that recognise it under any
name: `shop@1f2e3d4c5b6a+0a1b2c3d4e5f`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from memflow.records.fact import Attributes

KEY_CHARS = 12
_KEY = f"[0-9a-f]{{{KEY_CHARS}}}"
_WITH_KEYS = re.compile(rf"(.*)@({_KEY}(?:\+{_KEY})*)", re.S)
_WISHES = ("instruction", "preference")


def label(name: str, keys: Sequence[str]) -> str:
    return f"{name}@{'+'.join(keys)}" if keys else name


@lru_cache(maxsize=256)
def split(project: str) -> tuple[str, tuple[str, ...]]:
    """A label's name and keys."""
    match = _WITH_KEYS.fullmatch(project)
    return (match[1], tuple(match[2].split("+"))) if match else (project, ())


def name(project: str) -> str:
    return split(project)[0]


def is_named(project: str, text: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(name(project))}(?![\w-])", text, re.I) is not None


def same(first: str | None, second: str | None) -> bool:
    """Two repositories are one project if they share a key. A bare name means any repository of that name."""
    if not (first and second):
        return not (first or second)
    (first_name, first_keys), (second_name, second_keys) = split(first), split(second)
    if first_keys and second_keys:
        return not set(first_keys).isdisjoint(second_keys)
    return first_name.casefold() == second_name.casefold()


def holds_in(project: str | None, here: str | None) -> bool:
    """What belongs to no project holds everywhere."""
    return not project or same(project, here)


def may_merge(project: str | None, known: Attributes, *, replacing: bool = False) -> bool:
    """Whether a statement that belongs to `project` may repeat a known fact or, with `replacing`, end it."""
    if same(project, known.project):
        return True
    if project and known.project:
        return False
    if known.project:  # what holds everywhere can end a project's fact, but says more than that fact does
        return replacing
    return not (replacing and known.category in _WISHES)  # a project's own rule is only an exception to it
