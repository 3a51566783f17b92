"""Notes for the task in hand. They live in the log alone, so no index and no model ever sees them."""

from __future__ import annotations

from memflow.client.handle import Handle
from memflow.errors import InputError
from memflow.records import checks, events
from memflow.records.bodies import Erased, Note
from memflow.records.events import Event
from memflow.records.scope import Scope
from memflow.store.outbox import log
from memflow.text.spans import mark_forgotten


class Scratchpad:
    def __init__(self, handle: Handle, scope: Scope, session: str) -> None:
        self._handle, self._scope, self._session = handle, scope, session

    def _notes(self) -> list[Event[Note]]:
        with self._handle.reader.stores() as stores:
            notes = log.notes(stores.outbox, self._session)
        # Not by workspace: a chat that is resumed from another folder is the same task.
        return [
            note
            for note in notes
            if (note.scope.user, note.scope.chat) == (self._scope.user, self._scope.chat)
        ]

    def read(self) -> str:
        notes = self._notes()
        with self._handle.reader.view(self._scope, depth=0) as view:
            texts = view.note_texts(notes)
        return "\n".join(mark_forgotten(text) for text in texts if text)

    def write(self, content: object) -> None:
        text = events.storable(checks.text("content", content, checks.NOTES_CHARS))
        if len(self.read()) + len(text) > checks.NOTES_CHARS:
            raise InputError(
                f"The scratchpad holds {checks.NOTES_CHARS:,} characters. Clear it, then write less."
            )
        if text:
            self._handle.outbox.append([events.make(self._scope, Note(text), self._session)])

    def clear(self) -> None:
        if notes := self._notes():
            self._handle.outbox.rewrite({note.seq: Erased() for note in notes})

    def copy_to(self, session: str) -> None:
        """For a conversation that goes on under a new id."""
        copies = [note._replace(session=session, key=f"note:{session}:{note.seq}") for note in self._notes()]
        if copies:
            self._handle.outbox.append(copies)
