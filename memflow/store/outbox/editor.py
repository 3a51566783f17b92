"""The two ways in which ingest writes to the log: it erases text, and records what it worked out from text."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from memflow.legacy.events import completes_a_forget
from memflow.records.bodies import Body
from memflow.records.events import AnyEvent
from memflow.store.outbox import log, shared
from memflow.store.outbox.write import Outbox
from memflow.store.sqlite import Connection

FOLLOW_UP = "then:"  # starts the key of an event that ingest worked out from another


def is_follow_up(event: AnyEvent) -> bool:
    key = event.key or ""
    return key.startswith(FOLLOW_UP) and not completes_a_forget(key)


class LogEditor:
    """Writes before memory.db commits, so that a crash between the two only repeats the work.

    With no `outbox` it changes nothing, for a trial run or a copy of memory.db.
    """

    def __init__(self, reader: Connection, outbox: Outbox | None) -> None:
        self.reader, self._outbox = reader, outbox
        self.is_shared = log.is_shared(reader)
        self.has_erased = False
        self.unlogged: list[AnyEvent] = []  # the follow-ups of a shared log, when there is no `outbox`

    def envelope(self, seq: int) -> shared.Envelope | None:
        return shared.envelope(self.reader, seq) if self.is_shared else None

    def rewrite(self, seqs: Collection[int], rest: Callable[[AnyEvent], Body]) -> None:
        if self._outbox and seqs:
            bodies = ((event, rest(event)) for event in log.get(self.reader, seqs))
            changed = {event.seq: body for event, body in bodies if body != event.body}
            self._outbox.rewrite(changed)
            self.has_erased |= bool(changed)

    def follow_up(
        self, cause: AnyEvent, name: str, work_out: Callable[[], Sequence[AnyEvent]]
    ) -> Sequence[AnyEvent]:
        """Events that follow from `cause`. They are logged, as a rebuild may find their text erased.

        Gives those to apply together with it. In a shared log that is none: only the machine that logged
        the cause works them out, before it sends it, and every machine applies them as events of their own.
        """
        if (envelope := self.envelope(cause.seq)) and (envelope.pulled or envelope.number):
            return ()
        prefix = f"{FOLLOW_UP}{log.identity(self.reader)[:8]}:{cause.seq}:{name}:"
        if not (found := log.keyed(self.reader, prefix)):
            found = [event._replace(key=f"{prefix}{n}") for n, event in enumerate(work_out())]
            if found and self._outbox:
                self._outbox.append(found)
                found = log.keyed(self.reader, prefix)
            elif self.is_shared:
                self.unlogged += (event._replace(key=None) for event in found)
        return () if self.is_shared else found
