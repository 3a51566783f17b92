"""Events that only formats 1 and 2 wrote, or wrote in another form."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memflow.records.removals import ForgetUser


class Wipe(ForgetUser):
    """A user's forget of format 1 or 2, which lists no ids."""


class Restore(NamedTuple):
    """The histories and the last replay of a home of format 1, which kept them outside the log."""

    replacements: Sequence[tuple[str, str, str, int, int, int]]
    differences: Sequence[tuple[str | None, str | None]] = ()
    replaying: Sequence[tuple[str, int, int]] = ()
    replay: Mapping[str, object] | None = None


def upgraded_forget(fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Today's kind and fields. Formats 1 and 2 had one kind for every erasure, and logged how its plan was made."""
    wipe, place = fields.pop("wipe", None), fields.pop("place", None)
    for name in ("spared", "mentions", "undone", "left"):
        fields.pop(name, None)
    if wipe == "user":
        return "wipe", fields | {"roots": ["user"]}  # with no field at all it would be stored as erased
    if place is not None:
        return "erase", fields | {"decided": place or None}
    if wipe:
        return "forgetsession", fields
    return "forget" if fields.get("roots") else "discard", fields


def completes_a_forget(follow_up_key: str) -> bool:
    """Format 2 logged what ingest added to a forget as a follow-up. It is applied as an event of its own."""
    return follow_up_key.split(":")[3].startswith(("forget", "unseen"))
