"""Deciding what each grounded claim becomes: a new fact, a repeat, a replacement, or nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from memflow.extraction import authority, known, named_secrets, wording
from memflow.extraction.conversation import Part
from memflow.extraction.exchange import Extraction
from memflow.extraction.grounding import Grounded, Reason, ground_all
from memflow.extraction.replies import Claim
from memflow.extraction.verification import Note
from memflow.home.config import Settings
from memflow.records import events, projects
from memflow.records.bodies import Amend, Body, Details, Done, Quote, Reject, Remember, Repeat, Replace
from memflow.records.events import AnyEvent, Event
from memflow.records.fact import fields_of
from memflow.records.rows import (
    ADDED,
    AGENT,
    LIVE,
    OUTGOING,
    STAGED,
    Memory,
    Source,
    is_agent_note,
    repeated,
    same_occasion,
)
from memflow.records.scope import DEFAULT_WORKSPACE, EVERYWHERE
from memflow.store.memory import history, memories
from memflow.store.memory.view import View
from memflow.store.queue.jobs import Job
from memflow.text import similarity
from memflow.text.redact import redact
from memflow.text.terms import term_of, words

Emit = Callable[[AnyEvent], None]
_RIVALS = 2  # of each new fact
_SAME_CLAIM = 0.5  # the share of their terms, for two wordings of one quote


class Seen(NamedTuple):
    """How memory stood when a call began."""

    newest: int  # the number of the newest row
    head: int  # the end of the log
    position: int  # how far ingest had read it


def parts_of(view: View, batch: Sequence[Job]) -> list[Part]:
    turns = {turn.num: turn for turn in view.by_nums({job.num for job in batch})}
    return [Part(turns[job.num], job.start, job.stop) for job in batch if job.num in turns]


def notes_in(view: View, parts: Sequence[Part]) -> list[Note]:
    """What the agent remembered in its own words while it answered these messages."""
    sources = view.sources_in({part.turn.id for part in parts if part.voice == "user"})
    return [
        Note(fact, {source.turn for source in sources if source.memory == fact.id})
        for fact in view.by_ids({source.memory for source in sources if source.is_provenance})
        if is_agent_note(fact) and fact.valid_to is None
    ]


class Merger:
    """Turns an extraction into events. Each is applied at once, on trial, so a claim sees those before it."""

    def __init__(
        self,
        view: View,
        emit: Emit,
        batch: Sequence[Job],
        seen: Seen,
        extraction: Extraction,
        settings: Settings,
    ) -> None:
        self._view, self._db, self._emit, self._seen = view, view.db, emit, seen
        self._extraction, self._settings = extraction, settings
        self._first, self._replay = batch[0], batch[0].task == "replay"
        self._known = [fact.id for fact in extraction.background.facts]
        self._shown = self._known[: extraction.shown]
        self._labels = {f"F{n}": id for n, id in enumerate(self._known, 1)}
        self._added: list[Memory] = []
        self._to_compare: list[tuple[str, str]] = []  # the ids of a fact and of one that it may replace

    def merge(self, parts: Sequence[Part], *, finish: bool) -> None:
        """Without `finish` the jobs stay."""
        view, extraction, background = self._view, self._extraction, self._extraction.background
        for fact, turns in notes_in(view, parts):
            if fact.id in extraction.confirmed:
                cited = [source for source in view.sources_of([fact.id]) if source.turn in turns]
                self._say(
                    Repeat(fact.id, [Quote(source.turn, source.start, source.stop) for source in cited])
                )
        read = [*background.last_exchange, *parts]
        any_script = bool(self._settings.extraction_instructions)
        verdicts = ground_all(extraction.claims, read, background.facts, any_script)
        judged = [_settled(found, n in extraction.upheld) for n, found in enumerate(verdicts)]
        counterparts = self._counterparts([found for found in judged if isinstance(found, Grounded)])
        for position, (claim, found) in enumerate(zip(extraction.claims, judged, strict=True), 1):
            if isinstance(found, Reason):
                self._reject(claim, found, read)
            elif isinstance(stored := self._store(found, counterparts.get(id(found))), Reason):
                self._reject(claim, stored, read)
            else:
                self._labels[f"N{position}"] = stored.id
                self._replace(found, stored)
                self._find_rivals(found.claim, stored, parts)
        if finish:
            covered = [(part.turn.id, part.start, part.stop) for part in parts]
            self._say(Done(self._first.task, covered, compare=self._to_compare))

    def _say(self, body: Body) -> None:
        self._emit(events.make(self._view.scope, body, self._first.session))

    def _reject(self, claim: Claim | None, reason: Reason, parts: Sequence[Part]) -> None:
        """Its text is kept only if nothing was forgotten since the call began, or before under its words."""
        body = Reject(
            events.new_id("rejection"), reason.value, list(dict.fromkeys(part.turn.id for part in parts))
        )
        if claim and not (self._view.forgot_since(self._seen.head) or self._forgotten_at(claim)):
            details = {name: value for name, value in fields_of(claim).items() if value not in (None, [], ())}
            category = details.pop("category")
            quote = named_secrets.hidden(redact(claim.quote), self._extraction.secrets)
            body = body._replace(content=claim.content, quote=quote, category=category, details=details)
        self._say(body)

    def _forgotten_at(self, claim: Claim) -> int | None:
        return self._view.forgotten_at(self._view.hashes(claim.content, self._view.scope))

    def _facts(self, labels: Collection[str]) -> list[Memory]:
        return self._view.by_ids({self._labels[label] for label in labels if label in self._labels})

    def _counterparts(self, grounded: Sequence[Grounded]) -> dict[int, Memory]:
        """A fact already stands for the claim that quotes its words if it is kept, or is from a first reading."""
        sources = self._view.sources_in({quote.turn.id for found in grounded for quote in found.quotes})
        cited = [source for source in sources if source.how in ("quote", "echo")]
        counterparts: dict[int, Memory] = {}
        for fact in sorted(self._view.by_ids({source.memory for source in cited})):
            if fact.kind != "fact" or (self._replay and not fact.kept):
                continue
            own = [source for source in cited if source.memory == fact.id]
            overlaps = {
                id(found): similarity.overlap(found.claim.content, fact.content)
                for found in grounded
                if any(Source("", *quote).overlaps(source) for quote in _quotes(found) for source in own)
                and not _says_more(fact, found)
            }
            best = max(overlaps, key=overlaps.__getitem__, default=None)
            if best and (overlaps[best] >= _SAME_CLAIM or (fact.kept and fact.origin == "extracted")):
                counterparts.setdefault(best, fact)
        return counterparts

    def _store(self, found: Grounded, counterpart: Memory | None) -> Memory | Reason:
        """The assistant may echo a fact that it could not be the source of."""
        forgotten = self._forgotten_at(found.claim)
        if forgotten and not (found.by_user and any(quote.turn.seq > forgotten for quote in found.quotes)):
            return Reason.FORGOTTEN
        if same := counterpart or self._repeated(found):
            return self._repeat(same, found)
        return found.doubt or self._add(found) or Reason.FORGOTTEN

    def _repeated(self, found: Grounded) -> Memory | None:
        view, claim = self._view, found.claim
        near = [*view.by_ids(self._known), *self._added]
        named = {fact.id for fact in self._facts(claim.repeats)}
        alike = [
            fact
            for fact in near
            if view.scopes[fact.scope].chat == view.scope.chat
            and fact.id in named
            and wording.may_merge(fact.content, claim.content)
            and not _says_more(fact, found)
        ]
        if not found.by_user and not claim.replaces:  # an echo of what the assistant was shown
            alike += [fact for fact in near if wording.repeats_statement(fact.content, claim.quote)]
        same = [
            fact
            for fact in sorted([*view.twins(claim.content, view.scope), *alike], key=lambda fact: fact.at)
            if same_occasion(fact, claim.category, claim.event_date)
            and not self._is_redone(fact, claim)
            and projects.may_merge(found.project, fact)
        ]
        # The assistant repeating an outdated fact does not bring it back.
        return repeated(same, found.turn.at) or (same[-1] if same and not found.by_user else None)

    def _is_redone(self, fact: Memory, claim: Claim) -> bool:
        differs = (fact.category, fact.event_date) != (claim.category, claim.event_date)
        return self._replay and fact.mark == OUTGOING and differs

    def _repeat(self, fact: Memory, found: Grounded) -> Memory:
        earlier = found.by_user and found.turn.at < fact.at and fact.origin == "extracted"
        quotes = _quotes(found, "quote" if found.by_user else "echo")
        self._say(Repeat(fact.id, quotes, self._replay, found.turn.at if earlier else None))
        if self._confirms_rule(fact, found):
            details = Details(category="instruction", cues=found.claim.cues)
            self._emit(events.make(self._view.scopes[fact.scope], Amend(fact.id, details)))
        return memories.get(self._db, fact.id) or fact

    def _confirms_rule(self, fact: Memory, found: Grounded) -> bool:
        """The agent's own wording of a rule is no instruction, until the user's words bear it out."""
        return (
            found.claim.category == "instruction"
            and (fact.category == "preference" or (fact.origin, fact.category) == (AGENT, "general"))
            and found.by_user
            and not self._replay
            and wording.may_merge(fact.content, found.claim.content)
            and wording.key_terms(fact.content)
            <= wording.key_terms(f"{found.claim.content} {found.claim.quote}")
        )

    def _add(self, found: Grounded) -> Memory | None:
        claim, turn, scope = found.claim, found.turn, self._view.scope
        are_apart = self._settings.workspace_from != "hermes" or scope.workspace != DEFAULT_WORKSPACE
        if claim.everywhere and found.by_user and are_apart:
            scope = scope._replace(workspace=EVERYWHERE)
        body = Remember(
            history.free_id(self._db, events.fact_hash(scope, claim.content), turn.id),
            claim.content,
            origin="extracted",
            exact=True,
            kept=False,
            **fields_of(claim.model_copy(update={"project": found.project})),
            detailed=self._extraction.is_full,
            sources=[*_quotes(found), *self._inherited(found)],
            shelf=STAGED if self._replay else LIVE,
            mark=ADDED if self._replay else 0,
        )
        self._emit(Event(scope, body, turn.session, turn.at))
        if fact := memories.get(self._db, body.id):
            self._view.scopes[fact.scope] = scope  # it may be the first of its scope
            self._added.append(fact)
        return fact

    def _inherited(self, found: Grounded) -> list[Quote]:
        """The quotes of the facts that it replaces, where it keeps words that only they bear out."""
        content = found.claim.content
        said = wording.shared(content, " ".join(quote.turn.content for quote in found.quotes))
        sources = self._view.sources_of([fact.id for fact in self._facts(found.claim.replaces)])
        turns = {turn.id: turn for turn in self._view.by_ids({source.turn for source in sources})}
        return [
            Quote(turn, start, stop, "inherited")
            for _, turn, start, stop, how in sources
            if how != "mention"
            and turn in turns
            and len(wording.shared(content, turns[turn].content[start:stop]) - said) > 1
        ]

    def _replace(self, found: Grounded, fact: Memory) -> None:
        """A replacement of a pinned fact, or of one with nothing in common, waits for a comparison of the two."""
        view = self._view
        voice = "user" if found.by_user else "other" if found.is_pasted else "report"
        named = [
            target
            for target in self._facts(found.claim.replaces)
            if target.id != fact.id and not found.doubt and authority.may_end(view, target, fact, voice)
        ]
        targets = [target for target in named if not target.pinned and _are_related(target.content, found)]
        self._to_compare += [(fact.id, target.id) for target in named if target not in targets]
        replaced = {
            change.target for change in history.replacements(self._db, [fact.id]) if change.fact == fact.id
        }
        unnamed = replaced.intersection(self._shown) - {target.id for target in named}
        declined = sorted(unnamed) if self._replay and not fact.kept else []
        if targets or declined:
            pairs = history.superseding(self._db, fact, targets, view.outbox)
            self._say(Replace(fact.id, pairs, self._replay, declined))

    def _find_rivals(self, claim: Claim, fact: Memory, parts: Sequence[Part]) -> None:
        """Facts that the call did not show, or that were stored while it was in flight."""
        if fact not in self._added or not self._extraction.is_full:
            return
        # A pinned fact ends only if the extraction names it, so that the comparison is a second asking.
        rivals = [rival for rival in known.rivals(self._view, fact, parts, self._replay) if not rival.pinned]
        best = [] if claim.replaces or claim.repeats else rivals[:_RIVALS]
        self._to_compare += [
            (fact.id, rival.id)
            for rival in rivals
            if rival.id not in self._shown and (rival in best or rival.num > self._seen.newest)
        ]


def _settled(found: Grounded | Reason, is_upheld: bool) -> Grounded | Reason:
    """With the answer to the second question. An assistant's claim that is left in doubt may still be an echo."""
    if isinstance(found, Reason) or not found.doubt:
        return found
    if is_upheld:
        return found._replace(doubt=None)
    return found.doubt if found.quotes[0].voice == "user" else found


def _are_related(old: str, found: Grounded) -> bool:
    """Whether two facts share more than the word with which both name the user."""
    new = found.claim.content
    opening = next((term_of(word) for word in words(new) if len(word) > 3 or not word.isascii()), "")
    subject = {opening} - wording.shared(new, found.passage)
    return bool(wording.shared(new, old) - subject or wording.shared(old, found.passage))


def _says_more(fact: Memory, found: Grounded) -> bool:
    """A claim cannot stand for an agent's note that adds to it, or the user would seem to have said the rest."""
    said = f"{found.claim.content} {found.claim.quote}"
    return is_agent_note(fact) and not wording.keeps_to(fact.content, said)


def _quotes(found: Grounded, how: str = "quote") -> list[Quote]:
    return [Quote(quote.turn.id, quote.start, quote.stop, how) for quote in found.quotes]
