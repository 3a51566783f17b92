"""Applying the log to memory.db. The rows and the new position commit together, so no event counts twice."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from memflow.errors import describe
from memflow.home.config import Settings
from memflow.ingest.facts import FactWriter
from memflow.legacy import rows as legacy
from memflow.legacy.events import Wipe
from memflow.records import bodies
from memflow.records.bodies import Amend, Command, Done, Remember, Selection, Turn
from memflow.records.changes import Change, Remove, Update, changes_of, concerned
from memflow.records.events import AnyEvent
from memflow.records.removals import Trash
from memflow.records.rows import Memory, Replacement, Source
from memflow.records.scope import Scope
from memflow.store.memory import (
    aside,
    derived,
    episodes,
    generations,
    history,
    memories,
    people,
    rejections,
    trash,
)
from memflow.store.memory.erasure import Eraser, omit
from memflow.store.outbox import log, shared
from memflow.store.outbox.editor import LogEditor, is_follow_up
from memflow.store.queue import jobs, state
from memflow.store.sqlite import Connection, is_store_failure, savepoint
from memflow.text.passages import parts

_CONTEXT_IDS = 2_000


class Ingest:
    """Inside the caller's transaction. Whatever it works out from text it logs, so a rebuild agrees with it."""

    def __init__(
        self, db: Connection, editor: LogEditor, settings: Settings, *, indexed: bool = True
    ) -> None:
        """A scratch database is not `indexed`, which saves most of the work."""
        self.db, self.editor, self.settings, self._indexed = db, editor, settings, indexed
        self.eraser = Eraser(db, editor)
        self._scopes: dict[Scope, int] = {}
        self._facts = FactWriter(db, editor)
        self._has_trash = not trash.is_empty(db)

    def apply_batch(self, batch: Sequence[AnyEvent], give_way: Callable[[], object] = lambda: None) -> None:
        """The events that follow the position. Outside a shared log, a follow-up is applied with its cause."""
        self.apply_all(
            [event for event in batch if self.editor.is_shared or not is_follow_up(event)], give_way
        )
        last = batch[-1]
        state.count(self.db, "events", len(batch))
        state.put(
            self.db, "position", state.Position(last.seq, last.logged, log.identity(self.editor.reader))
        )

    def apply_all(self, batch: Sequence[AnyEvent], give_way: Callable[[], object] = lambda: None) -> None:
        """An event that raises is set aside, and the others go on. The batch is halved to find it."""
        try:
            with savepoint(self.db):
                for event in batch:
                    give_way()
                    self.apply(event)
                    while (
                        self.editor.unlogged
                    ):  # follow-ups that cannot be logged, as this is a copy of memory.db
                        self.apply(self.editor.unlogged.pop(0)._replace(seq=event.seq))
        except Exception as error:
            if is_store_failure(error):
                raise
            self._scopes, self._facts.unsettled, self.editor.unlogged = {}, [], []
            if len(batch) == 1:
                aside.add(self.db, batch[0], describe(error))
            else:
                self.apply_all(batch[: len(batch) // 2], give_way)
                self.apply_all(batch[len(batch) // 2 :], give_way)

    def apply(self, event: AnyEvent) -> None:
        db, body = self.db, event.body
        self._has_trash |= isinstance(body, Trash)
        ids = concerned(body) if self._has_trash else set()
        if isinstance(body, bodies.Untrash):
            ids = trash.keys_of(db, body.names)
        if ids:
            self._facts.unsettled += trash.take_out(db, ids)
        self._change(event)
        if ids:
            self._facts.unsettled += trash.put_in(db, ids)
        for said_again in self._facts.settle(event):
            self._change(said_again)

    def _change(self, event: AnyEvent) -> None:
        if self.is_void(event):
            self.eraser.discard(event)
            return
        for change in changes_of(event):
            match change:
                case Memory(kind="turn"):
                    self._add_message(change, event)
                case Memory() if isinstance(event.body, Remember):
                    self._facts.add(change, event.body, event, _priority(event))
                case Source():
                    self._facts.add_source(change)
                case Replacement():
                    self._facts.add_replacement(change)
                case Update() if fact := memories.get(self.db, change.id):
                    if isinstance(event.body, Amend):
                        self._facts.pass_on(fact, event.body.details)
                    memories.update(self.db, fact, change.apply(fact))
                case Remove():
                    self._remove(change, event)
                case _:
                    self._act(change, event)

    def is_void(self, event: AnyEvent) -> bool:
        """Whether a forget that came first covers this event too."""
        db = self.db
        match event.body:
            case Remember(id=id, basis=basis, sources=sources):
                turns = [quote.turn for quote in sources] if basis is not None else []
                cut_at = max(
                    memories.forgotten_at(db, (f"erased:{turn}" for turn in turns)),
                    trash.trashed_at(db, turns),
                )
                return cut_at > (basis or 0) or bool(memories.forgotten_at(db, [id]))
            case Amend(id=id):
                return memories.get(db, id) is None
        return False

    def _scope(self, event: AnyEvent) -> int:
        if event.scope not in self._scopes:
            self._scopes[event.scope] = memories.scope_num(self.db, event.scope)
        return self._scopes[event.scope]

    def _add_message(self, turn: Memory, event: AnyEvent) -> None:
        if (event.key or self.editor.is_shared) and self.eraser.take_as_copy(turn, event):
            return  # an import or another home stored it already
        priority = _priority(event)
        turn = memories.insert(
            self.db, turn._replace(scope=self._scope(event)), priority, indexed=self._indexed
        )
        if turn.origin != "unextracted":
            for span in parts(turn.content, self.settings.extraction_batch_tokens):
                jobs.add(self.db, "extract", turn.num, priority, span, event.logged)

    def _remove(self, change: Remove, event: AnyEvent) -> None:
        db, removal = self.db, change.removal
        if isinstance(removal, Wipe):
            removal = legacy.listed(db, removal, event.scope, self.editor.envelope(event.seq))
        if not change.entry:
            episodes.condense_anew(db, {*removal.ids} - {*removal.roots})
            self._facts.unsettled += self.eraser.erase(removal, change.seq)
        elif not trash.is_closed(db, change.entry):
            trash.add(db, change)

    def _act(self, body: Change, event: AnyEvent) -> None:
        """What an event does that no read shows before ingest: counts, jobs and the upkeep of histories."""
        db = self.db
        match body:
            case Turn():
                self._close_turn(body, event)
            case Remember(kind="episode", repeats=None):
                episodes.mark_condensed(db, [quote.turn for quote in body.sources if quote.how == "quote"])
            case Remember(repeats=None) if body.sources and (fact := memories.get(db, body.id)):
                history.reinforce(db, fact.id)
                state.count(db, "facts", body.origin == "extracted", event.logged)
            case Amend() if fact := memories.get(db, body.id):
                derived.add_origin(db, derived.Origin(event.seq, body.id, fact.id))
                if body.details.get("topic"):
                    jobs.add(db, "review", fact.num, jobs.BULK, queued=event.logged)
                if body.details.keys() & {"retired", "kept", "valid_from", "valid_until", "planned"}:
                    self._facts.unsettled.append(fact.id)
            case bodies.Reopen() if fact := memories.get(db, body.id):
                self._facts.unsettled += history.reopen(db, fact)
            case bodies.Repeat() if fact := memories.get(db, body.id):
                self._facts.repeat(fact, body)
            case bodies.Replace():
                generations.decline(db, body.id, body.declined)
            case bodies.Reject():
                rejections.add(db, event, body, self._scope(event))
                state.count(db, "rejected", 1, event.logged)
            case Done():
                _finish_jobs(db, body, event)
            case bodies.Swap():
                self._facts.unsettled += generations.swap_in(db, self.eraser, body, event.at)
            case bodies.Restore():
                for replacement in body.replacements:
                    self._facts.add_replacement(Replacement(*replacement))
                legacy.restore_replay(db, body)
            case bodies.Untrash():
                trash.close(db, body.names)
            case bodies.Use():
                memories.count_use(db, body.ids, event.at)
            case bodies.Boundary():
                jobs.flush(db, event.session)
                if body.clears_context:
                    memories.set_context(db, event.session, event.at, [])
            case bodies.Link():
                people.add_link(db, event.scope.user, body.person)
            case bodies.Checkout():
                people.add_checkout(db, event.scope, body.repository)
            case Command():
                self._command(body, event)

    def _close_turn(self, turn: Turn, event: AnyEvent) -> None:
        db = self.db
        for message in turn.messages:
            if not message.id:
                omit(db, message.digest, event.scope.user, event.session)
        if turn.remembered:
            for cited in self.editor.follow_up(event, "cite", lambda: self._facts.citations(turn, event)):
                self._change(cited)
        if turn.shown:
            since, ids = memories.context(db, event.session)
            shown = list(dict.fromkeys([*ids, *turn.shown]))[-_CONTEXT_IDS:]
            memories.set_context(db, event.session, since, shown)

    def _command(self, command: Command, event: AnyEvent) -> None:
        db = self.db
        is_shared = command.name in ("replay", "rollback") and self.editor.is_shared
        if is_shared and shared.awaits_its_number(self.editor.reader, event.seq):
            return
        if command.name == "replay":
            selection = Selection._make(command.selection)
            generations.begin(db, self.eraser, selection, self.settings.extraction_batch_tokens, event.at)
        elif command.name == "rollback":
            self._facts.unsettled += generations.roll_back(db, self.eraser, event.at)
        elif command.name == "retry":
            for failed in aside.events(db, self.editor.reader):
                aside.remove(db, failed.seq)
                self.apply_all([failed])
            jobs.revive(db)
            generations.resume(db, event.at)
            state.hurry(db, asked_too=True)
            state.forget_model(db)
        else:
            state.put(db, command.name, event.seq)  # reindex, compact, purge and sleep belong to other loops


def _priority(event: AnyEvent) -> int:
    """An import waits behind what is said now."""
    is_bulk = isinstance(event.body, Turn) and event.body.bulk
    return jobs.BULK if is_bulk or (event.key or "").startswith("import:") else jobs.FOREGROUND


def _finish_jobs(db: Connection, done: Done, event: AnyEvent) -> None:
    named = {*(id for id, _, _ in done.parts), *(id for pair in done.compare for id in pair)}
    nums = {row.id: row.num for row in memories.by_ids(db, named)}
    for id, start, stop in (part for part in done.parts if part[0] in nums):
        if done.error:
            jobs.give_up(db, done.task, nums[id], (start, stop), done.error)
        elif done.task != "condense":
            jobs.complete(db, done.task, nums[id], (start, stop))
    for id, rival in done.compare:
        if id in nums and rival in nums:
            jobs.add(db, "compare", nums[id], jobs.BULK, (nums[rival], nums[id]))
    if done.task == "condense" and not done.error:
        episodes.finish(db, memories.scope_num(db, event.scope), event.session, list(nums))
    elif done.task == "sleep":
        state.put(db, "sleep", None)
    elif done.task in ("extract", "replay") and not done.error and not event.key:
        state.count(db, "extracted", len(done.parts), event.logged)
