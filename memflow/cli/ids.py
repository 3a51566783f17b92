"""Ids as people type them: the first few characters are enough, if no other id starts with them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from memflow.cli.common import Caller
from memflow.client.workspaces import whereabouts
from memflow.errors import InputError, NotFound
from memflow.records import checks
from memflow.store.memory import listing
from memflow.text.clean import one_line

_SHORTEST = 4  # so that a slip of the finger names nothing
_LISTED = 5
_EXCERPT_CHARS = 55


def memory_id(caller: Caller, typed: str, *, forgotten: bool = False) -> str:
    """With `forgotten`, the ids that the user has forgotten count too."""
    handle, scope, prefix = caller.handle, caller.scope, checks.name("id", typed).lower()
    with handle.reader.view(scope) as view:
        if view.named([typed]):
            return typed
    # Every pending row counts here, which is slow during a large import.
    with handle.reader.view(scope, depth=None) as view:
        if view.named([typed]):
            return typed
        found = {row.id: row.content for row in listing.with_id_prefix(view, prefix, _LISTED + 1)}
        if forgotten:
            found |= dict.fromkeys(listing.forgotten_ids(view, prefix), "(forgotten)")
        missing = view.missing(typed)
    if not found:
        raise NotFound(f"{missing} {whereabouts(handle, scope).text}".strip())
    return _only(typed, found)


def id_among(rows: Iterable[Mapping[str, Any]], typed: str) -> str:
    """For what no view shows: the trash and rejected claims."""
    prefix = checks.name("id", typed).lower()
    found = {row["id"]: row["content"] for row in rows if row["id"].startswith(prefix)}
    return _only(typed, found) if found and typed not in found else typed


def _only(typed: str, found: Mapping[str, str]) -> str:
    if len(found) == 1 and len(typed) >= _SHORTEST:
        return next(iter(found))
    cause = (
        "More than one id starts with" if len(found) > 1 else f"An id needs {_SHORTEST} characters, unlike"
    )
    lines = [f"\n  {id}  {one_line(text)[:_EXCERPT_CHARS]}" for id, text in list(found.items())[:_LISTED]]
    more = "\n  and more" if len(found) > _LISTED else ""
    raise InputError(f"{cause} {typed!r}. Type more of it:{''.join(lines)}{more}")
