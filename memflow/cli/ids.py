"""Ids as people type them: the first few characters are enough, if no other id starts with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from memflow.client.memory import Memflow
from memflow.client.trash import Trashed
from memflow.client.workspaces import whereabouts
from memflow.errors import InputError, NotFound
from memflow.records import checks
from memflow.store.memory import prefixes
from memflow.text.clean import one_line

_SHORTEST = 4  # so that a slip of the finger names nothing
_LISTED = 5
_GLIMPSE_CHARS = 55


def memory_id(client: Memflow, typed: str, *, forgotten: bool = False) -> str:
    """With `forgotten`, the ids that the user has forgotten count too."""
    prefix = checks.name("id", typed).lower()
    with client._handle.reader.view(client._scope) as view:
        if view.named([typed]):
            return typed
    # Every pending row counts here, which is slow during a large import.
    with client._handle.reader.view(client._scope, depth=None) as view:
        if view.named([typed]):
            return typed
        found = {row.id: row.content for row in prefixes.rows(view, prefix, _LISTED + 1)}
        if forgotten:
            found |= dict.fromkeys(prefixes.forgotten_ids(view, prefix), "(forgotten)")
        missing = view.missing(typed)
    if not found:
        raise NotFound(f"{missing} {whereabouts(client._handle, client._scope).text}".strip())
    return _only(typed, found)


def trashed_id(rows: Sequence[Trashed], typed: str) -> str:
    prefix = checks.name("id", typed).lower()
    found = {row["id"]: row["content"] for row in rows if row["id"].startswith(prefix)}
    return _only(typed, found) if found and typed not in found else typed


def claim_id(client: Memflow, typed: str) -> str:
    prefix = checks.name("id", typed).lower()
    found = {one["id"]: one["content"] for one in client.rejected() if one["id"].startswith(prefix)}
    return _only(typed, found) if found else typed


def _only(typed: str, found: Mapping[str, str]) -> str:
    if len(found) == 1 and len(typed) >= _SHORTEST:
        return next(iter(found))
    cause = (
        "More than one id starts with" if len(found) > 1 else f"An id needs {_SHORTEST} characters, unlike"
    )
    lines = [f"\n  {id}  {one_line(text)[:_GLIMPSE_CHARS]}" for id, text in list(found.items())[:_LISTED]]
    more = "\n  and more" * (len(found) > _LISTED)
    raise InputError(f"{cause} {typed!r}. Type more of it:{''.join(lines)}{more}")
