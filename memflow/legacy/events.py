"""Events that only formats 1 and 2 wrote, or wrote in another form."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

UNLISTED = "unlisted"  # the reach of a user's forget of format 1 or 2, which lists no ids


class Restore(NamedTuple):
    """The histories and the last replay of a home of format 1, which kept them outside the log."""

    replacements: Sequence[tuple[str, str, str, int, int, int]]
    differences: Sequence[tuple[str | None, str | None]] = ()
    replaying: Sequence[tuple[str, int, int]] = ()
    replay: Mapping[str, object] | None = None


def upgraded_forget(fields: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 also logged how the plan was made, and a user's forget listed no ids."""
    if wipe := fields.get("wipe"):
        fields["reach"] = UNLISTED if wipe == "user" else wipe
    dropped = ("wipe", "spared", "mentions", "undone", "left")
    return {name: value for name, value in fields.items() if name not in dropped}


def completes_a_forget(follow_up_key: str) -> bool:
    """Format 2 logged what ingest added to a forget as a follow-up. It is applied as an event of its own."""
    return follow_up_key.split(":")[3].startswith(("forget", "unseen"))
