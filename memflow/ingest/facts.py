"""Ingesting facts and episodes, and keeping their histories in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from memflow.records import events, projects
from memflow.records.bodies import Details, Remember, Repeat, Turn
from memflow.records.changes import amended, asking_for, details_of, event_of, only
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
from memflow.store.memory import derived, history, memories
from memflow.store.memory.derived import Origin
from memflow.store.memory.view import View
from memflow.store.outbox.editor import LogEditor
from memflow.store.queue import jobs
from memflow.store.sqlite import Connection


class FactWriter:
    def __init__(self, db: Connection, editor: LogEditor) -> None:
        self._db, self._editor = db, editor
        self.unsettled: list[str] = []  # facts whose histories the current event has touched

    def add(self, new: Memory, body: Remember, event: AnyEvent, priority: int) -> None:
        """One that repeats a stored fact is joined to it."""
        db = self._db
        if body.inherits and (corrected := memories.get(db, body.replaces[0][0])) and corrected.content:
            # Another machine may have changed these while this one changed the wording.
            new = amended(new, only(details_of(corrected), body.inherits))
        known = memories.get(db, new.id)
        if not known and new.content:
            known = repeated(self._twins(new, body, event), new.at)
        if not known:
            known = memories.insert(db, new._replace(scope=memories.scope_num(db, event.scope)), priority)
            if new.kind == "fact" and not body.detailed:
                jobs.add(db, "detail", known.num, jobs.BULK, queued=event.logged)
            if new.topic:
                jobs.add(db, "review", known.num, jobs.BULK, queued=event.logged)
        elif new.kept:
            origin = new.origin if new.origin in MIRRORED else known.origin
            joined = amended(known, {"kept": True, "pinned": bool(known.pinned or new.pinned)})
            memories.update(db, known, joined._replace(origin=origin))
        derived.add_origin(db, Origin(event.seq, new.id, known.id))
        for alias in body.aliases:
            derived.add_alias(db, alias, known.id)

    def _twins(self, new: Memory, body: Remember, event: AnyEvent) -> list[Memory]:
        """The facts that a new one may repeat. An `exact` one repeats only another home's, when two homes join."""
        envelope = self._editor.envelope(event.seq) if body.exact else None
        if body.exact and not (envelope and envelope.early and new.kind == "fact" and new.shelf == LIVE):
            return []
        targets = {row.id for id, _ in body.replaces if (row := memories.get(self._db, id))}
        twins = View(self._db, event.scope).twins(new.content, event.scope)
        twins = [twin for twin in twins if twin.id not in targets and projects.may_merge(new.project, twin)]
        if not envelope:
            return twins
        return [
            twin
            for twin in twins
            if (theirs := self._editor.envelope(twin.seq))
            and theirs.author != envelope.author
            and same_occasion(twin, new.category, new.event_date)
        ]

    def add_source(self, source: Source) -> None:
        if not source.is_provenance:
            memories.add_sources(self._db, [source])
        elif fact := memories.get(self._db, source.memory):
            memories.add_sources(self._db, [source._replace(memory=fact.id)])

    def add_replacement(self, replacement: Replacement) -> None:
        fact, target = memories.get(self._db, replacement.fact), memories.get(self._db, replacement.target)
        if fact and target:
            history.add(self._db, replacement._replace(fact=fact.id, target=target.id))
            if replacement.shelf == LIVE:
                self.unsettled += [fact.id, target.id]

    def pass_on(self, fact: Memory, details: Details) -> None:
        """Apply an amendment to the fact's corrections from other machines too, where they kept the old value."""
        before = details_of(fact)
        for correction in history.corrections(self._db, fact.id) if before.keys() & details else ():
            same = [name for name, value in details_of(correction).items() if value == before[name]]
            self.pass_on(correction, only(details, same))
            memories.update(self._db, correction, amended(correction, only(details, same)))

    def repeat(self, fact: Memory, repeat: Repeat) -> None:
        """Stated again by a replay, a fact survives its swap. Said again by the user, it survives a rollback too."""
        confirmed = fact
        if repeat.staged and fact.mark == OUTGOING and fact.shelf == LIVE:
            confirmed = fact._replace(mark=0)
        elif not repeat.staged and any(quote.how == "quote" for quote in repeat.sources):
            confirmed = fact._replace(mark=0, shelf=LIVE)
        if repeat.first_said is not None:
            confirmed = confirmed._replace(at=min(fact.at, repeat.first_said))
            self.unsettled.append(fact.id)
        memories.update(self._db, fact, confirmed)
        history.reinforce(self._db, fact.id)

    def citations(self, turn: Turn, event: AnyEvent) -> list[AnyEvent]:
        """Tie a fact that the agent remembered to the sentences that asked for it, so both are forgotten."""
        found: list[AnyEvent] = []
        for fact in filter(None, (memories.get(self._db, id) for id in turn.remembered)):
            if quotes := asking_for(fact, turn):
                found.append(events.make(event.scope, Repeat(fact.id, quotes), event.session))
        return found

    def settle(self, cause: AnyEvent) -> Iterator[AnyEvent]:
        """Work out until when each fact of the touched histories held.

        A fact that was said again after it was replaced holds again from then, as a row of its own.
        This yields the events that store such rows, and the caller applies each before taking the next.
        """
        db, settled = self._db, set[str]()
        while self.unsettled:
            if (id := self.unsettled.pop()) in settled:
                continue
            while found := history.said_again(db, facts := history.members(db, id)):
                fact, turns = found
                again = self._editor.follow_up(cause, fact.id, partial(self._said_again, fact, turns))
                memories.drop_sources(db, fact.id, (turn.id for turn in turns))
                history.reinforce(db, fact.id)
                yield from again
            history.settle(db, facts)
            settled.update(fact.id for fact in facts)

    def _said_again(self, fact: Memory, turns: Sequence[Memory]) -> list[AnyEvent]:
        if not fact.content:
            return []
        db, first, ids = self._db, turns[0], {turn.id for turn in turns}
        again = fact._replace(id=history.free_id(db, fact.hash, first.id), at=first.at, session=first.session)
        again = again._replace(origin="extracted", kept=0, pinned=0, retired=None, uses=0, touched=None)
        sources = (source for source in memories.sources_of(db, [fact.id]) if source.turn in ids)
        event = event_of(again, memories.scope_of(db, fact.scope), sources)
        return [event._replace(body=event.body._replace(replaces=[(fact.id, "update")], detailed=True))]
