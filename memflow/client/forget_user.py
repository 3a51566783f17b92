"""Forgetting all of one user's memory."""

from __future__ import annotations

from collections.abc import Iterator

from memflow.client import trash
from memflow.client.forget import Forgotten, Preview, checked_seen, files_with, listing_only
from memflow.client.lists import Lists
from memflow.client.operation import operation
from memflow.home import previews
from memflow.records import events
from memflow.records.events import AnyEvent
from memflow.records.removals import Erase, EraseCopy, ForgetUser, Trash
from memflow.records.rows import MIRRORED
from memflow.store.memory import memories
from memflow.store.memory import trash as stored_trash
from memflow.store.memory.view import View
from memflow.store.outbox import log, shared

_IDS_IN_AN_EVENT = 2_000
_EVERYTHING = ""  # names its preview, in place of an id or a session


class ForgettingUser(Lists):
    @operation
    def preview_forget_user(self) -> Preview:
        """The newest of what `forget_user` would erase, and what it would do to other machines."""
        self._handle.outbox.absorb_unfinished()
        newest = self.list(limit=50, history=True)
        with self._handle.reader.whole_view(self._scope) as view:
            previews.note(self._handle.home, self._scope, [_EVERYTHING], view.head)
            return listing_only(newest, view.head, _other_machines(view))

    @operation
    def forget_user(self, *, seen: int | None = None) -> Forgotten:
        """Erase all of this user's memory and trash, in every workspace and under every linked identity."""
        handle, scope = self._handle, self._scope
        if (seen := checked_seen(seen)) is None:
            seen = previews.take(handle.home, scope, [_EVERYTHING])
        handle.outbox.absorb_spool()
        with handle.reader.whole_view(scope, with_trash=True) as view:
            seen = view.head if seen is None else seen
            seqs = {**view.logged_at(), **{row.id: row.seq for row in (*view.notes(), *view.claims())}}
            previewed = {id: seq for id, seq in seqs.items() if seq <= seen}
            # Or Hermes' own files would bring their entries back.
            notes = [row for row in memories.mirrored(view.db) + view.pending if row.origin in MIRRORED]
            whole = ForgetUser(
                hashes=[row.hash for row in notes if row.id in seqs], roots=[scope.user], seen=seen
            )
            added = [
                *_erasures(view, previewed),
                events.make(scope, whole),
                *trash.closing(trash.entries(view)),
            ]
            if later := [id for id in seqs if id not in previewed]:
                added.append(events.make(scope, Trash(events.new_id("bin"), "unseen", ids=later)))
            notices = _other_machines(view) + files_with(handle, lambda entry: True)
        handle.outbox.append(added)
        handle.wake()
        deleted = [id for id in previewed if not id.startswith(("n", "r"))]  # scratchpad notes and claims
        return Forgotten(
            deleted=deleted,
            trimmed=[],
            trashed=later,
            mentions=[],
            reopenable=[],
            judging=False,
            notices=notices,
        )


def _erasures(view: View, seqs: dict[str, int]) -> Iterator[AnyEvent]:
    """A home that has left its space erases only its own copy of what the others hold too."""
    assert view.outbox
    has_left = log.is_shared(view.outbox) and not shared.membership(view.outbox)
    theirs = shared.in_the_space(view.outbox) if has_left else set()
    for kind in (EraseCopy, Erase):
        ids = [id for id, seq in seqs.items() if (seq in theirs) == (kind is EraseCopy)]
        for start in range(0, len(ids), _IDS_IN_AN_EVENT):
            yield events.make(view.scope, kind(ids=ids[start : start + _IDS_IN_AN_EVENT]))


def _other_machines(view: View) -> list[str]:
    if not (view.outbox and log.is_shared(view.outbox)):
        return []
    days = f"where they can be restored for {stored_trash.DAYS} days"
    if member := shared.membership(view.outbox):
        return [
            f"This home is in the space {member.space!r}, so this erases on every machine. Rows that other machines "
            f"hold and this one has not pulled are not shown here. They go to the trash, {days}."
        ]
    return [
        "This home has left its space, whose other machines keep their copies. If it joins again, "
        f"the rows that it shared with them go to the trash on every machine, {days}."
    ]
