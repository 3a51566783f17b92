"""Applying the log to memory.db. The rows and the new position commit together, so no event counts twice."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from memflow.errors import describe
from memflow.home.config import Settings
from memflow.records import bodies, events
from memflow.records.bodies import Amend, Command, Details, Done, Remember, Repeat, Selection, Turn
from memflow.records.changes import (
    Change,
    amended,
    asking_for,
    changes_of,
    concerned,
    details_of,
    event_of,
    only,
    reopened,
)
from memflow.records.events import AnyEvent
from memflow.records.rows import (
    LIVE,
    MIRRORED,
    OUTGOING,
    Memory,
    Replacement,
    Source,
    repeated,
    same_occasion,
)
from memflow.records.scope import Scope
from memflow.store.memory import (
    aside,
    checkouts,
    derived,
    episodes,
    generations,
    history,
    memories,
    rejections,
    trash,
)
from memflow.store.memory.derived import Origin
from memflow.store.memory.erasure import Eraser, omit
from memflow.store.memory.view import View
from memflow.store.outbox import log, shared
from memflow.store.outbox.editor import LogEditor, goes_with_its_cause
from memflow.store.outbox.shared import OLDER, Entry
from memflow.store.queue import jobs, state
from memflow.store.savepoints import is_the_stores_fault, savepoint
from memflow.store.sqlite import Connection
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
        self._unsettled: list[str] = []  # facts whose histories the current event has touched
        self._has_trash = not trash.is_empty(db)

    def apply_batch(self, batch: Sequence[AnyEvent], give_way: Callable[[], object] = lambda: None) -> None:
        """The events that follow the position."""
        self.apply_all(
            [event for event in batch if self.editor.is_shared or not goes_with_its_cause(event)], give_way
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
                    while self.editor.unlogged:  # in a copy of memory.db, which no later event will reach
                        self.apply(self.editor.unlogged.pop(0)._replace(seq=event.seq))
        except Exception as error:
            if is_the_stores_fault(error):
                raise
            self._scopes, self._unsettled, self.editor.unlogged = {}, [], []
            if len(batch) == 1:
                aside.add(self.db, batch[0], describe(error))
            else:
                self.apply_all(batch[: len(batch) // 2], give_way)
                self.apply_all(batch[len(batch) // 2 :], give_way)

    def apply(self, event: AnyEvent) -> None:
        db, body = self.db, event.body
        self._has_trash |= isinstance(body, bodies.Trash)
        ids = concerned(body) if self._has_trash else set()
        if isinstance(body, bodies.Untrash):
            ids = trash.keys_of(db, body.names)
        if ids:
            self._unsettled += trash.take_out(db, ids)
        self._change(event)
        if ids:
            self._unsettled += trash.put_in(db, ids)
        done: set[str] = set()
        while self._unsettled:
            if (id := self._unsettled.pop()) not in done:
                done.update(fact.id for fact in self._settle(id, event))

    def _change(self, event: AnyEvent) -> None:
        if self.is_void(event):
            self.eraser.discard(event)
            return
        for change in changes_of(event):
            match change:
                case Memory(kind="turn"):
                    self._add_message(change, event)
                case Memory():
                    self._add_fact(change, event)
                case Source():
                    self._add_source(change)
                case Replacement():
                    self._add_replacement(change)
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

    def _entry(self, seq: int) -> Entry | None:
        return shared.entry(self.editor.reader, seq) if self.editor.is_shared else None

    def _follow_up(
        self, cause: AnyEvent, name: str, work_out: Callable[[], Sequence[AnyEvent]]
    ) -> Sequence[AnyEvent]:
        """In a shared log only the machine that logged the cause works them out, before it sends it."""
        entry = self._entry(cause.seq)
        is_settled = entry and (entry.pulled or entry.number)
        return () if is_settled else self.editor.follow_up(cause, name, work_out)

    def _scope(self, event: AnyEvent) -> int:
        if event.scope not in self._scopes:
            self._scopes[event.scope] = memories.scope_num(self.db, event.scope)
        return self._scopes[event.scope]

    def _add_message(self, turn: Memory, event: AnyEvent) -> None:
        if (event.key or self.editor.is_shared) and self.eraser.take_as_copy(turn, event):
            return  # it came by an export too
        priority = _priority(event)
        turn = memories.insert(
            self.db, turn._replace(scope=self._scope(event)), priority, indexed=self._indexed
        )
        if turn.origin != "unextracted":
            for span in parts(turn.content, self.settings.extraction_batch_tokens):
                jobs.add(self.db, "extract", turn.num, priority, span, event.logged)

    def _add_fact(self, new: Memory, event: AnyEvent) -> None:
        db, body = self.db, event.body
        assert isinstance(body, Remember)
        if body.inherits and (corrected := memories.get(db, body.replaces[0][0])) and corrected.content:
            # Another machine may have changed these while this one changed the wording.
            new = amended(new, only(details_of(corrected), body.inherits))
        known = memories.get(db, new.id)
        if not known and new.content:
            known = repeated(self._twins(new, body, event), new.at)
        is_unasked = (not known and new.origin != "extracted") if body.cued is None else not body.cued
        if not known:
            known = memories.insert(db, new._replace(scope=self._scope(event)), _priority(event))
        elif new.kept:
            origin = new.origin if new.origin in MIRRORED else known.origin
            joined = amended(known, {"kept": True, "pinned": bool(known.pinned or new.pinned)})
            memories.update(db, known, joined._replace(origin=origin))
        if is_unasked and known.kind == "fact" and known.category != "instruction" and not known.cues:
            jobs.add(db, "cue", known.num, jobs.BULK, queued=event.logged)
        derived.add_origin(db, Origin(event.seq, new.id, known.id))
        for alias in body.aliases:
            derived.add_alias(db, alias, known.id)

    def _twins(self, new: Memory, body: Remember, event: AnyEvent) -> list[Memory]:
        """The facts that a new one may repeat. An exact one joins only another home's, when the two homes merge."""
        entry = self._entry(event.seq) if body.exact else None
        if body.exact and not (entry and entry.early and new.kind == "fact" and new.shelf == LIVE):
            return []
        targets = {row.id for id, _ in body.replaces if (row := memories.get(self.db, id))}
        twins = [
            one for one in View(self.db, event.scope).twins(new.content, event.scope) if one.id not in targets
        ]
        return [
            twin
            for twin in twins
            if not entry
            or (
                (theirs := self._entry(twin.seq))
                and theirs.author != entry.author
                and same_occasion(twin, new.category, new.event_date)
            )
        ]

    def _add_source(self, source: Source) -> None:
        if not source.is_provenance:
            memories.add_sources(self.db, [source])
        elif fact := memories.get(self.db, source.memory):
            memories.add_sources(self.db, [source._replace(memory=fact.id)])

    def _add_replacement(self, replacement: Replacement) -> None:
        fact, target = (memories.get(self.db, id) for id in replacement[:2])
        if fact and target:
            history.add(self.db, replacement._replace(fact=fact.id, target=target.id))
            self._unsettled += [fact.id, target.id] * (replacement.shelf == LIVE)

    def _act(self, body: Change, event: AnyEvent) -> None:
        """What an event does besides adding rows, sources and replacements."""
        db = self.db
        match body:
            case Turn():
                self._close_turn(body, event)
            case Remember(kind="episode"):
                episodes.mark_condensed(db, [one.turn for one in body.sources] * (body.repeats is None))
            case Remember() if body.sources and body.repeats is None and (fact := memories.get(db, body.id)):
                history.reinforce(db, fact.id)
                state.count(db, "facts", body.origin == "extracted", event.logged)
            case Amend() if fact := memories.get(db, body.id):
                self._amend(fact, body.details)
                derived.add_origin(db, Origin(event.seq, body.id, fact.id))
                self._unsettled += [fact.id] * bool(body.details.keys() & {"retired", "kept"})
            case bodies.Reopen() if fact := memories.get(db, body.id):
                self._unsettled += history.reopen(db, memories.update(db, fact, reopened(fact, event.at)))
            case Repeat() if fact := memories.get(db, body.id):
                self._repeat(fact, body)
            case bodies.Replace():
                generations.decline(db, body.id, body.declined)
            case bodies.Reject():
                rejections.add(db, event, body, self._scope(event))
                state.count(db, "rejected", 1, event.logged)
            case Done():
                self._done(body, event)
            case bodies.Swap():
                self._unsettled += generations.swap_in(db, self.eraser, body, event.at)
            case bodies.Restore():
                self._restore(body)
            case bodies.Forget():
                self._forget(body, event)
            case bodies.Trash() if not trash.is_closed(db, body.name):
                trash.add(db, body, event.seq)
            case bodies.Untrash():
                trash.close(db, body.names)
            case bodies.Use():
                memories.count_use(db, body.ids, event.at)
            case bodies.Boundary():
                jobs.flush(db, event.session)
                if body.clears_context:
                    memories.set_context(db, event.session, event.at, [])
            case bodies.Link():
                memories.link(db, event.scope.user, body.person)
            case bodies.Checkout():
                checkouts.put(db, event.scope, body.repository)
            case Command():
                self._command(body, event)

    def _amend(self, fact: Memory, details: Details) -> None:
        """A correction that this machine had not seen takes the change too, unless it has its own value there."""
        memories.update(self.db, fact, amended(fact, details))
        before = details_of(fact)
        for correction in history.corrections(self.db, fact.id) if before.keys() & details else ():
            inherited = [name for name, value in details_of(correction).items() if value == before[name]]
            self._amend(correction, only(details, inherited))

    def _close_turn(self, turn: Turn, event: AnyEvent) -> None:
        db = self.db
        for said in turn.messages:
            if not said.id:
                omit(db, said.digest, event.scope.user, event.session)
        if turn.remembered:
            for cited in self._follow_up(event, "cite", lambda: self._citations(turn, event)):
                self._change(cited)
        if turn.shown:
            since, ids = memories.context(db, event.session)
            shown = list(dict.fromkeys([*ids, *turn.shown]))[-_CONTEXT_IDS:]
            memories.set_context(db, event.session, since, shown)

    def _citations(self, turn: Turn, event: AnyEvent) -> list[AnyEvent]:
        """Tie a fact that the agent remembered to the sentences that asked for it, so both are forgotten."""
        found: list[AnyEvent] = []
        for fact in filter(None, (memories.get(self.db, id) for id in turn.remembered)):
            if quotes := asking_for(fact, turn):
                found.append(events.make(event.scope, Repeat(fact.id, quotes), event.session))
        return found

    def _repeat(self, fact: Memory, repeat: Repeat) -> None:
        """A replay keeps a fact that its model states again. The user saying it puts it beyond any replay."""
        confirmed = fact
        if repeat.staged and fact.mark == OUTGOING and fact.shelf == LIVE:
            confirmed = fact._replace(mark=0)
        elif not repeat.staged and any(quote.how == "quote" for quote in repeat.sources):
            confirmed = fact._replace(mark=0, shelf=LIVE)
        if repeat.first_said is not None:
            confirmed = confirmed._replace(at=min(fact.at, repeat.first_said))
            self._unsettled.append(fact.id)
        memories.update(self.db, fact, confirmed)
        history.reinforce(self.db, fact.id)

    def _settle(self, id: str, cause: AnyEvent) -> list[Memory]:
        """A fact that was said again after it was replaced holds again from then, as a row of its own."""
        db = self.db
        while found := history.said_again(db, facts := history.members(db, id)):
            fact, turns = found
            again = self._follow_up(cause, fact.id, lambda: self._said_again(*found))
            memories.drop_sources(db, fact.id, (turn.id for turn in turns))
            history.reinforce(db, fact.id)
            for event in again:
                self._change(event)
        history.settle(db, facts)
        return facts

    def _said_again(self, fact: Memory, turns: Sequence[Memory]) -> list[AnyEvent]:
        first, ids = turns[0], {turn.id for turn in turns}
        again = fact._replace(
            id=history.free_id(self.db, fact.hash, first.id), at=first.at, session=first.session
        )
        again = again._replace(origin="extracted", kept=0, pinned=0, retired=None, uses=0, touched=None)
        sources = (one for one in memories.sources_of(self.db, [fact.id]) if one.turn in ids)
        event = event_of(again, memories.scope_of(self.db, fact.scope), sources)
        return [event._replace(body=event.body._replace(replaces=[(fact.id, "update")]))] * bool(fact.content)

    def _done(self, done: Done, event: AnyEvent) -> None:
        db = self.db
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
            episodes.finish(db, self._scope(event), event.session, list(nums))
        elif done.task == "sleep":
            state.put(db, "sleep", None)
        elif done.task in ("extract", "replay") and not done.error and not event.key:
            state.count(db, "extracted", len(done.parts), event.logged)

    def _forget(self, forget: bodies.Forget, event: AnyEvent) -> None:
        if forget.reach == bodies.UNLISTED:
            forget = forget._replace(ids=[*forget.ids, *self._unlisted(event)])
        episodes.condense_anew(self.db, {*forget.ids} - {*forget.roots})
        self._unsettled += self.eraser.erase(forget, forget.place or event.seq)

    def _unlisted(self, event: AnyEvent) -> list[str]:
        """All of a user's rows. If the forget is from before two homes joined, only those that it blanked."""
        scopes = memories.scopes(self.db, View(self.db, event.scope).identities)
        entry = self._entry(event.seq)
        if entry and (entry.early or entry.pulled == OLDER):
            return memories.textless(self.db, scopes)
        claims = [claim.id for claim in rejections.in_scopes(self.db, scopes)]
        return [*claims, *memories.seqs(self.db, scopes)]

    def _command(self, command: Command, event: AnyEvent) -> None:
        db = self.db
        is_shared = command.name in ("replay", "rollback") and self.editor.is_shared
        if is_shared and shared.awaits_its_place(self.editor.reader, event.seq):
            return
        if command.name == "replay":
            selection = Selection._make(command.selection)
            generations.begin(db, self.eraser, selection, self.settings.extraction_batch_tokens, event.at)
        elif command.name == "rollback":
            self._unsettled += generations.roll_back(db, self.eraser, event.at)
        elif command.name == "retry":
            for failed in aside.events(db, self.editor.reader):
                aside.remove(db, failed.seq)
                self.apply_all([failed])
            jobs.revive(db)
            generations.resume(db, event.at)
            state.forget_failures(db)
            state.forget_model(db)
        else:
            state.put(db, command.name, event.seq)  # reindex, compact, purge and sleep belong to other loops

    def _restore(self, restore: bodies.Restore) -> None:
        """The memory.db that was migrated has all this already. A rebuilt one has not."""
        if restore.replay and generations.phase(self.db) == "none":
            state.put(self.db, "replay", restore.replay)
            generations.add_differences(self.db, restore.differences)
            nums = {
                row.id: row.num for row in memories.by_ids(self.db, (part[0] for part in restore.replaying))
            }
            for id, start, stop in (part for part in restore.replaying if part[0] in nums):
                jobs.add(self.db, "replay", nums[id], jobs.BULK, (start, stop))


def _priority(event: AnyEvent) -> int:
    """An import waits behind what is said now."""
    is_bulk = isinstance(event.body, Turn) and event.body.bulk
    return jobs.BULK if is_bulk or (event.key or "").startswith("import:") else jobs.FOREGROUND
