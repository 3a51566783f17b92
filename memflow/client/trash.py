"""Listing, restoring and emptying the trash."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TypedDict

from memflow.client.handle import Handle
from memflow.client.operation import Operations, operation
from memflow.errors import InputError, NotFound
from memflow.home import previews
from memflow.records import checks, events, times
from memflow.records.bodies import Amend, Replace, Untrash
from memflow.records.events import AnyEvent, Event
from memflow.records.fact import phrase_digest
from memflow.records.removals import Erase, Removal, Trash
from memflow.records.rows import LIVE, Memory, repeated
from memflow.records.scope import Scope
from memflow.store.memory import trash
from memflow.store.memory.view import View
from memflow.text.spans import ERASED, is_blank, mark_forgotten

_TRASH = "\0trash"  # names its preview, as no id or session can
REASONS = {
    "agent": "The agent forgot it.",
    "judged": "The LLM judged that it tells something that was forgotten.",
    "chosen": "It was chosen among the mentions of something that was forgotten.",
    "request": "It is from a turn that asked to forget something, and seems to repeat that.",
    "undone": "It was undone, edited, retried or deleted in Hermes.",
    "unseen": "A forget covers it, but its preview had not shown it.",
    "copy": "It was forgotten in a home that had left the space, and has joined it again.",
    "dismissed": "It is a rejected claim that was dismissed.",
    "secret": "The LLM took it for a secret.",
}


class Trashed(TypedDict):
    id: str  # the row's own
    kind: str
    content: str  # the text that is in the trash, which may be only some sentences of the row
    partial: bool
    reason: str  # a key of REASONS
    why: str
    trashed_at: str
    erased_at: str
    session_id: str | None


def erased_at(entry: Event[Trash]) -> float:
    return entry.at + trash.DAYS * times.DAY


def entries(view: View) -> list[Event[Trash]]:
    """Those that the view's person can see, from any workspace. The view is `with_trash`."""
    found = trash.entries(view.db, view.outbox) if view.outbox else []
    return [entry for entry in found if view.sees(entry.scope)]


class Trashing(Operations):
    @operation
    def trash(self) -> list[Trashed]:
        """What can still be restored, from all of this user's workspaces, newest first."""
        with self._with_trash() as view:
            return _listed(view, entries(view))

    @operation
    def restore(self, id: str | Sequence[str] | None = None, *, all: bool = False) -> list[Trashed]:
        """Bring rows back from the trash, each with all that went with it. Gives what came back."""
        if checks.flag("all", all) == (id is not None):
            raise InputError("Give the ids to restore, or all=True.")
        with self._with_trash() as view:
            held = entries(view)
            found = held if all else holding(held, checked_ids(id))
            names = {entry.body.name for entry in found}
            others = [entry for entry in held if entry.body.name not in names]
            staying = {row["id"]: row for row in _listed(view, others)}
            restored = [row for row in _listed(view, found) if _comes_back(row, staying.get(row["id"]))]
            facts = [row for row in view.by_ids({row["id"] for row in restored}) if row.kind == "fact"]
        if found:
            with self._handle.reader.whole_view(self._scope) as view:
                merged = [event for fact in facts for event in _joined_to_its_twin(view, fact)]
            retired = ((entry.scope, id) for entry in found for id in entry.body.retired)
            replaced_again = [events.make(scope, Amend(id, {"retired": None})) for scope, id in retired]
            self._handle.append([*closing(found), *replaced_again, *merged])
        return restored

    @operation
    def preview_empty_trash(self) -> list[Trashed]:
        """As `trash`, and the next `empty_trash` within an hour erases no more than this gave."""
        with self._with_trash() as view:
            previews.note(self._handle.home, Scope(self._scope.user), [_TRASH], view.head)
            return _listed(view, entries(view))

    @operation
    def empty_trash(self) -> list[Trashed]:
        """Erase all that is in the trash, but for what came after a preview. Gives what that was."""
        seen = previews.take(self._handle.home, Scope(self._scope.user), [_TRASH])
        with self._with_trash() as view:
            found = entries(view)
            later = {entry.body.name for entry in found if seen is not None and entry.seq > seen}
            found = [entry for entry in found if entry.body.name not in later]
            emptied = _listed(view, found)
        if found:
            self._handle.outbox.append(emptying(found))
            self._handle.wake()
        return emptied

    def _with_trash(self) -> AbstractContextManager[View]:
        return self._handle.reader.whole_view(self._scope, with_trash=True)


def checked_ids(given: object) -> list[str]:
    ids = given if isinstance(given, list | tuple | set) else [given]
    if not ids:
        raise InputError("id is an empty list. Give at least one id.")
    return list(dict.fromkeys(checks.name("id", id) for id in ids))


def listed_ids(handle: Handle, found: Sequence[Event[Trash]]) -> set[str]:
    """The rows that a listing shows of these entries. An entry may also name rows that a forget has erased."""
    ids: set[str] = set()
    for user in {entry.scope.user for entry in found}:
        with handle.reader.whole_view(Scope(user), with_trash=True) as view:
            ids.update(row["id"] for row in _listed(view, [one for one in found if one.scope.user == user]))
    return ids


def _listed(view: View, found: Sequence[Event[Trash]]) -> list[Trashed]:
    removal = Removal.joined(entry.body for entry in found)
    owners: dict[str, Event[Trash]] = {}
    for entry in reversed(found):
        for id in (*entry.body.roots, *entry.body.ids, *entry.body.spans, *entry.body.phrases):
            owners.setdefault(id, entry)
    return [
        {
            "id": row.id,
            "kind": row.kind,
            "content": text,
            "partial": row.id not in removal.ids,
            "reason": (entry := owners[row.id]).body.reason,
            "why": REASONS.get(entry.body.reason, ""),
            "trashed_at": times.iso(entry.at),
            "erased_at": times.iso(erased_at(entry)),
            "session_id": row.session or None,
        }
        for row in view.with_unindexed(owners)
        if row.shelf == LIVE and (text := _hidden_text(row, removal))
    ]


def _hidden_text(row: Memory, removal: Removal) -> str:
    if row.id in removal.ids:
        return mark_forgotten(row.content)
    cut = re.finditer(f"{ERASED}+", removal.cut(row).content)  # spans may overlap
    texts = [row.content[slice(*run.span())].strip(ERASED) for run in cut]
    texts += [phrase for phrase in row.phrases if phrase_digest(phrase) in removal.phrases.get(row.id, ())]
    return mark_forgotten(" … ".join(text for text in texts if not is_blank(text)))


def holding(found: Sequence[Event[Trash]], ids: Sequence[str]) -> list[Event[Trash]]:
    """The entries that keep these rows away, and those that only followed from them. Raises if there is none."""
    bodies, names = [entry.body for entry in found], set()
    for id in ids:
        own = {body.name for body in bodies if id in body.roots or id in body.ids}
        own = own or {body.name for body in bodies if id in body.spans or id in body.phrases}
        if not own:
            raise NotFound(
                f"Nothing in the trash has the id {id!r:.40}. `memflow trash` lists what is there."
            )
        causes = sorted({root for body in bodies if body.name in own for root in body.roots})
        if id.startswith("e") and id not in causes and len(own) > 1 and not {*causes} <= {*ids}:
            raise InputError(
                f"The episode {id} was drawn from text that several decisions took, and comes back with the last "
                f"of it. Restore those that you want: {', '.join(causes)}."
            )
        names |= own
    back = {root for body in bodies if body.name in names for root in body.roots}
    staying = {root for body in bodies if body.name not in names for root in body.roots}
    names |= {
        body.name for body in bodies if back.intersection(body.cause) and staying.isdisjoint(body.cause)
    }
    return [entry for entry in found if entry.body.name in names]


def _comes_back(row: Trashed, staying: Trashed | None) -> bool:
    return not staying or (staying["partial"] and row["content"] not in staying["content"])


def _joined_to_its_twin(view: View, fact: Memory) -> list[AnyEvent]:
    """If the user has said the fact again meanwhile, the restored one becomes its history."""
    twins = (twin for twin in view.twins(fact.content, view.scope) if twin.event_date == fact.event_date)
    twin = repeated(twins, time.time()) if fact.valid_to is None else None
    if not twin or twin.id == fact.id:
        return []
    return [events.make(view.scope, Replace(twin.id, [(fact.id, "update")]))]


def emptying(found: Sequence[Event[Trash]]) -> list[AnyEvent]:
    """Each is erased as of when it was trashed, so a fact that the user has said again since is safe."""
    forgets = [events.make(entry.scope, Erase.of(entry.body, decided=entry.seq)) for entry in found]
    return [*forgets, *closing(found)]


def closing(found: Sequence[Event[Trash]]) -> list[AnyEvent]:
    """In each entry's own scope, so that it reaches every machine which has the entry."""
    names: dict[Scope, set[str]] = {}
    for entry in found:
        names.setdefault(entry.scope, set()).add(entry.body.name)
    return [events.make(scope, Untrash(sorted(some))) for scope, some in names.items()]
