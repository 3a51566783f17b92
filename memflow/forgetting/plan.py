"""What is certain to go with some rows: their quotes, earlier wordings, identifiers and all that derives from them."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence

from memflow.records import events
from memflow.records.bodies import Amend, Body
from memflow.records.changes import changes_of
from memflow.records.events import AnyEvent
from memflow.records.fact import phrase_digest
from memflow.records.removals import Discard, Removal
from memflow.records.rows import LIVE, Memory, Source
from memflow.store.keywords.holders import Holders
from memflow.store.memory import episodes, listing
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.text.identifiers import identifiers
from memflow.text.sentences import whole_sentences
from memflow.text.spans import ERASED, is_blank

_LOSE_SENTENCES = ("turn", "note")  # any other kind of row goes whole
_NOT_ERASED = re.compile(rf"[^{ERASED}\s][^{ERASED}]*")


class Plan:
    """It reads ids and offsets, and no language. A fact goes only if it is a root, or rests on roots alone."""

    def __init__(self, view: View, roots: Sequence[Memory] = (), *, seen: int | None = None) -> None:
        """Rows that were logged after `seen` are left to the sweep, since the preview did not show them."""
        self.view, self.seen = view, view.head if seen is None else seen
        self.roots = [row for row in roots if row.seq <= self.seen]
        later = log.between(view.outbox, self.seen, view.head, ()) if view.outbox and seen is not None else ()
        self._unseen = {
            change for event in later for change in changes_of(event) if isinstance(change, Source)
        }
        self.rows: dict[str, Memory] = {}  # all that are touched
        self.spared: dict[str, Memory] = {}  # facts that lose their quote and stay
        self.identifiers: set[str] = set()
        self._whole: dict[str, None] = {}
        self._spans: dict[str, list[Sequence[int]]] = {}
        self._phrases: dict[str, list[str]] = {}
        self.removal = Removal(ids=self._whole, spans=self._spans, phrases=self._phrases)
        for root in self.roots:
            self.take(root)

    def take(self, row: Memory, spans: Iterable[Sequence[int]] = (), phrases: Sequence[str] = ()) -> None:
        """A whole row, or else these spans and phrases of it."""
        spans = [list(span) for span in spans]
        if row.seq > self.seen or row.id in self._whole:
            return
        self.rows[row.id] = row
        if phrases:
            self._phrases[row.id] = sorted({*self._phrases.get(row.id, ()), *phrases})
        if spans and row.kind in _LOSE_SENTENCES:
            self._spans.setdefault(row.id, []).extend(spans)
        elif spans or not phrases:
            self._whole[row.id] = None

    def facts(self) -> list[Memory]:
        return [self.rows[id] for id in self._whole if self.rows[id].kind == "fact"]

    def take_facts_of_roots(self) -> None:
        """The facts that only the named messages state."""
        view, named = self.view, {row.id for row in self.roots if row.kind == "turn"}
        for fact in view.by_ids({source.memory for source in view.sources_in(named) if source.is_provenance}):
            evidence = self._evidence(fact) if fact.kind == "fact" else []
            if evidence and all(source.turn in named for source in evidence):
                self.take(fact)

    def take_wordings_and_quotes(self) -> None:
        view, facts, done = self.view, self.facts(), set()
        for episode in (row for row in self.roots if row.kind == "episode"):
            for wording in view.versions(episode):
                self.take(wording)
        while facts:
            if (fact := facts.pop()).id in done:
                continue
            done.add(fact.id)
            self.take(fact)
            edits = (
                edit for edit in view.replacements([fact.id]) if edit.how == "edit" and edit.fact == fact.id
            )
            facts += view.by_ids({edit.target for edit in edits})
            for scope in {view.scopes[fact.scope], view.scope}:
                facts += (
                    twin for twin in view.twins(fact.content, scope) if twin.event_date == fact.event_date
                )
        quotes = [source for source in self._sources_of(done) if source.stop]
        turns = {turn.id: turn for turn in view.by_ids({quote.turn for quote in quotes})}
        for quote in quotes:
            if quote.turn in turns:
                self.take(turns[quote.turn], [(quote.start, quote.stop)])

    def subjects(self, *, session: bool = False) -> list[Memory]:
        """The rows whose text is being forgotten. Of a whole session, what the user said."""
        named = (row for row in self.roots if row.kind != "fact" and (row.role == "user" or not session))
        return [*(fact for fact in self.facts() if fact.shelf == LIVE), *named]

    def take_identifiers(self, subjects: Sequence[Memory]) -> None:
        view = self.view
        self.identifiers = {found for row in subjects for found in identifiers(row.content)}
        if self.identifiers:
            for row in (*Holders(view).with_any(self.identifiers), *view.notes(), *view.claims()):
                if view.is_reached(row, subjects):
                    self.take_where(row, lambda text: not self.identifiers.isdisjoint(identifiers(text)))

    def take_where(self, row: Memory, holds: Callable[[str], bool]) -> None:
        """The sentences and phrases that pass a test. Another fact's own wording never goes this way."""
        sentences = whole_sentences(row.content) if row.kind != "fact" and holds(row.content) else []
        spans = [span for span in sentences if holds(row.content[slice(*span)])]
        phrases = [phrase_digest(phrase) for phrase in row.phrases if phrase and holds(phrase)]
        if spans or phrases:
            self.take(row, spans, phrases)

    def finish(self, is_clean: Callable[[Memory], bool] = lambda row: False) -> Plan:
        """Take the episodes and claims that were drawn from text that goes, and the rows that have no word left.

        An episode stays if it `is_clean`, which is certain only when what goes is a known string.
        """
        view = self.view
        affected = {source.memory for source in view.sources_in(self.rows) if self.cuts(source)}
        affected -= self._whole.keys()
        claims = [claim for claim in view.claims() if claim.id in affected] if affected else []
        for row in (*view.by_ids(affected), *claims):
            if row.kind == "episode" and is_clean(row):
                continue
            if row.kind != "fact" or row.shelf != LIVE:  # a replay's other wording of it
                self.take(row)
            elif all(map(self.cuts, self._evidence(row))):
                self.spared[row.id] = row
        for id in list(self._spans):
            if is_blank(self.removal.cut(self.rows[id]).content):
                self._whole[id] = None
        for id in self._whole:
            self._spans.pop(id, None)
            self._phrases.pop(id, None)
        return self

    def cuts(self, source: Source) -> bool:
        return source.is_provenance and self.removal.cuts(source)

    def _sources_of(self, ids: Collection[str]) -> list[Source]:
        return [
            source
            for source in self.view.sources_of(ids)
            if source.is_provenance and source not in self._unseen
        ]

    def _evidence(self, fact: Memory) -> list[Source]:
        """The sources that state a fact: not the assistant's repeats, nor those inherited from an earlier fact."""
        sources = self._sources_of([fact.id])
        roles = {turn.id: turn.role for turn in self.view.by_ids({source.turn for source in sources})}
        return [
            source
            for source in sources
            if source.turn in roles
            and (source.how == "quote" or (source.how, roles[source.turn]) == ("echo", "user"))
        ]

    def orphans(self) -> list[Memory]:
        """The closed facts whose successor goes."""
        gone = self._whole.keys()
        others = {end for change in self.view.replacements(gone) for end in change[:2]} - gone
        replaced = (row for row in self.view.by_ids(others) if row.replaced_by in gone and row.shelf == LIVE)
        # One whose successor had yet to start goes on holding.
        return [row for row in replaced if not (row.gaps and row.is_current(time.time()))]

    def safeguards(self, *, undone: bool = False) -> list[AnyEvent]:
        """A replay must keep the spared facts. Replaced ones and finished work stay closed, unless this is an undo."""
        amendments: list[Body] = [
            Amend(row.id, {"kept": True}) for row in self.spared.values() if not row.kept
        ]
        for row in () if undone else self.orphans():
            if row.retired != row.valid_to:
                amendments.append(Amend(row.id, {"kept": True, "retired": row.valid_to}))
        if not undone and (turns := self._with_no_work_left()):
            amendments.append(Discard(hashes=sorted(map(episodes.finished_key, turns))))
        return [events.make(self.view.scope, amendment) for amendment in amendments]

    def _with_no_work_left(self) -> set[str]:
        """The messages that sleep will sum up anew, though their episode has nothing open."""
        gone = [self.rows[id] for id in self._whole if self.rows[id].kind == "episode"]
        ids = [row.id for row in gone if row.valid_to is None and not any(row.open_list)]
        return {source.turn for source in self._sources_of(ids) if source.how == "quote"} - self._whole.keys()

    def open_work(self) -> list[tuple[Memory, str]]:
        """The items that go, each with its episode."""
        return [
            (row, item)
            for row in self.rows.values()
            if row.valid_to is None
            for item in row.open_list
            if item and (row.id in self._whole or item not in self.removal.cut(row).open_list)
        ]


def forgetting(
    view: View, roots: Sequence[Memory], *, session: bool = False, seen: int | None = None
) -> Plan:
    """For rows that a person or the agent named."""
    plan = Plan(view, roots, seen=seen)
    plan.take_facts_of_roots()
    plan.take_wordings_and_quotes()
    plan.take_identifiers(plan.subjects(session=session))
    return plan.finish()


def undoing(view: View, roots: Sequence[Memory]) -> Plan:
    """For rows that the host took back. Nobody wants their words gone from anywhere else."""
    plan = Plan(view, roots)
    plan.take_facts_of_roots()
    return plan.finish()


def of_parts(view: View, row: Memory, spans: Sequence[Sequence[int]], phrases: Sequence[str] = ()) -> Plan:
    """For sentences that were chosen or judged. With neither spans nor phrases, the whole row."""
    plan = Plan(view)
    plan.roots = [row]
    # Leave out what another entry hides already, so that each can be restored or emptied alone.
    plan.take(
        row,
        [run.span() for span in spans for run in _NOT_ERASED.finditer(row.content, *span)] or spans,
        phrases,
    )
    plan.take_wordings_and_quotes()
    return plan.finish()


def session_roots(view: View, session: str) -> list[Memory]:
    """A session's messages and notes, what was remembered during it, and the facts that outlived their messages."""
    roots = view.session(session)
    for row in listing.newest(view, ["fact", "episode"]):
        if row.session == session and (row.origin != "extracted" or not _has_messages(view, row)):
            roots.append(row)
    return [*filter(view.is_here, roots), *view.notes(session)]


def _has_messages(view: View, row: Memory) -> bool:
    return bool(view.by_ids({source.turn for source in view.sources_of([row.id])}))
