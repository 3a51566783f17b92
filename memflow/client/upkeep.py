"""The operations on a whole home rather than one user: the worker and its chores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from memflow.client import health, identities
from memflow.client.operation import Operations, command, operation
from memflow.client.undone import take_back_all
from memflow.errors import InputError, StoreError
from memflow.ipc import launch
from memflow.records import checks, events, times
from memflow.records.bodies import Command, Link, Selection, Turn
from memflow.records.scope import Scope
from memflow.records.times import When
from memflow.store.memory import generations
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.reader import Stores


class Upkeep(Operations):
    """Each chore is an event in the log: the worker does it, and `drain` waits for it."""

    @operation
    def close(self) -> None:
        """Release the files. The worker carries on, and exits when idle."""
        self._handle.close()

    @operation
    def status(self) -> dict[str, Any]:
        return health.status(self._handle)

    @operation
    def drain(
        self, timeout: float | None = None, *, progress: Callable[[int], object] | None = None
    ) -> dict[str, Any]:
        """Wait until all that can be done is done, and give the status. `progress` gets the pending count."""
        seconds = None if timeout is None else checks.number("timeout", timeout, 0, 10**9)
        with suppress(StoreError):  # the worker meets the same failure, and `status` names it
            self._handle.outbox.absorb_spool()
            take_back_all(self._handle, {})
        self._handle.launcher.drain(self._handle.settings(), seconds, progress)
        return self.status()

    @operation
    def stop(self) -> bool:
        """End the worker once it has finished its step. False if none was running."""
        return launch.stop(self._handle.home)

    @operation
    def replay(
        self,
        *,
        session: str | None = None,
        since: When | None = None,
        until: When | None = None,
        dry_run: bool = False,
        rollback: bool = False,
    ) -> dict[str, Any]:
        """Extract again, or with `rollback` restore the facts from before. Gives the estimated cost."""
        from memflow.extraction.cost import estimate

        selection = Selection(
            None if session is None else checks.name("session", session),
            times.optional("since", since),
            times.optional("until", until, end_of_day=True),
        )
        with self._handle.reader.stores() as stores:
            if log.is_limited(stores.outbox) and not dry_run:
                raise InputError(
                    "A replay is for everyone in the space, and this machine holds only some people. "
                    "Run it on a machine that joined with no --user."
                )
            if rollback:
                _check_rollback(stores, any(part is not None for part in selection) or dry_run)
                self._command("rollback")
                return {"status": "queued"}
            cost = estimate(_messages(stores, selection), self._handle.settings())
        if session is not None and not cost["messages"]:
            raise InputError(
                f"No message is in the session {session!r:.60}. `memflow list --kind turn` shows sessions."
            )
        if not dry_run:
            self._command("replay", selection)
        return {"status": "estimated" if dry_run else "queued", **cost}

    @operation
    def replay_report(self) -> dict[str, Any]:
        """What the last replay added, changed and dropped among the caller's facts."""
        with self._view() as view:
            return generations.report(view)

    @command
    def reindex(self) -> None:
        """Rebuild the vector table, with no LLM call."""
        self._command("reindex")

    @command
    def compact(self) -> None:
        """Merge the table's files and drop old versions."""
        self._command("compact")

    @command
    def retry(self) -> None:
        """Revive dead jobs and end every back-off. It also finds out afresh what the LLM can do."""
        self._command("retry")

    @command
    def sleep(self) -> None:
        """Condense aged sessions into episodes. It also applies the retention period."""
        self._command("sleep")

    @operation
    def link(self, identity: str, person: str) -> None:
        """Make two identities one person, past memories included. Linking one to itself undoes that."""
        identity, person = checks.name("identity", identity), checks.name("person", person)
        with self._handle.reader.stores() as stores:
            links = identities.links_for(identity, person, *identities.known(stores))
        self._handle.append([events.make(Scope(user), Link(joins)) for user, joins in links.items()])

    def _command(self, name: str, selection: Sequence[str | float | None] = ()) -> None:
        self._handle.outbox.append([events.make(self._scope, Command(name, selection))])
        self._handle.wake()


def _check_rollback(stores: Stores, has_options: bool) -> None:
    if has_options:
        raise InputError("A rollback undoes the whole last replay, so it takes no other option.")
    phase = generations.phase(stores.db)
    for chore in log.of_kind(stores.outbox, Command, state.position(stores.db).seq):
        phase = {"replay": "building", "rollback": "rolled back"}.get(chore.body.name, phase)
    if phase in ("none", "rolled back"):
        raise InputError("There is no replay to roll back. Only the last one can be undone, and only once.")


def _messages(stores: Stores, selection: Selection) -> Iterator[tuple[object, str]]:
    """Each with its conversation: those that are stored, and then those that the worker has not reached."""
    for turn in generations.selected(stores.db, selection):
        yield (turn.scope, turn.session), turn.content
    for event in log.after(stores.outbox, state.position(stores.db).seq, 20_000):
        if isinstance(event.body, Turn) and selection.holds(event.session, event.at):
            yield from (
                ((event.scope, event.session), said.text) for said in event.body.messages if said.text
            )
