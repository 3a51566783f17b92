"""The rows that one query may be after, gathered from the keyword index, the vectors and the calendar."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import islice, takewhile

from memflow.recall import plans
from memflow.recall.keywords import Keywords, Pending, best_places, merged
from memflow.recall.question import read_question
from memflow.records import times
from memflow.records.query import Nearest, Query, Scale, Similarity, VectorHit
from memflow.records.rows import STEPS, Memory
from memflow.store.keywords.postings import Filters, Index, Outline, outline_of
from memflow.store.memory import facets, listing
from memflow.store.memory.view import View
from memflow.text.forms import is_foreign
from memflow.text.traits import ASKS

NEAR_DAYS = 2  # a plan this close to a day that is named may bear on it
# How many rows are scored. More gain next to nothing in the benchmarks, and each costs time.
_SEEDS = 16  # from each of keywords and vectors, for facts and again for messages
_WITH_NEIGHBOURS = 1 / 3  # of those messages
_DATED = 12  # facts for each period, the nearest to today first
_OWN_TURNS = 500
_DOCUMENT_CHARS = 1_000
_ASSISTANT_SHARE = 0.7  # the assistant says far more than the user, and would take all the places
# Embedding and vector search release the GIL, so they run while the keyword index is read.
_THREADS = ThreadPoolExecutor(32, "vectors")


def is_document(row: Outline | Memory) -> bool:
    """A paste of more than one passage, for which no fact can stand."""
    return isinstance(row, Outline) and row.role == "user" and row.chars > _DOCUMENT_CHARS


class Candidates:
    """Everything is keyed by place. `facts` holds episodes too, and facts that are no longer current."""

    def __init__(self, view: View, query: Query) -> None:
        self.view, self.query, self.zone = view, query, times.zone(query.zone)
        ends = [end for end in (query.until, None if query.history else query.as_of) if end is not None]
        details = query.kind, query.category, query.tag, query.min_importance
        self.index = Index(view, Filters(*details, query.since, min(ends, default=None)))
        self._pending = Pending(view, list(filter(query.allows, view.pending)), query.prefetch)
        self.question = read_question(
            query.text,
            query.now,
            self.zone,
            lambda term: term in self._pending.speakers or self.index.is_speaker(term),
        )
        self.days = [
            tuple(map(date.fromisoformat, period.days(self.zone))) for period in self.question.periods
        ]
        # Nothing has been said in a period that is still to come.
        self.begun = [period for period in self.question.periods if period.start <= query.now]
        self.keywords: Keywords  # once gathered
        self.messages: dict[int, Outline] = {}
        self.facts: dict[int, Memory] = {}
        self.hits: dict[str, VectorHit] = {}  # by id, nearest first
        self.similar: dict[str, Similarity] = {}  # by id. A row that awaits its vector has none
        self.scale: Scale | None = None  # None without vectors
        self._nearest: Nearest | None = None
        self._skipped: set[int] = set()
        self.has_cues = facets.has_cues(view)
        self._facts_wanted = max(_SEEDS, query.limit) + min(len(query.shown), _SEEDS) // 2
        # With no facts to stand for them, more messages are needed.
        self._messages_wanted = max(_SEEDS if self.has_cues else 2 * _SEEDS, query.limit)

    def gather(self, nearest: Nearest | None) -> Candidates:
        """What the query's chat has said, and still has in its prompt, is left out."""
        searching = None
        if nearest and self.query.mode != "fts" and self.question.terms:
            self._nearest, searching = nearest, _THREADS.submit(self._search_vectors, nearest)
        if self.query.session:
            self._skipped = self._own_turns(self.query.session, self.query.in_context)
        self.keywords = Keywords(self.index, self._pending, self.question)
        self._add_by_keywords(1)
        self._add_facts(ids=self._dated())
        if searching:
            self._add_hits(*searching.result())
        if not self.scale or self.scale.trust < 1 / 2:
            self._add_by_keywords(2)  # keywords take the vectors' part of the candidates
        self._compare([*self.messages.values(), *self.facts.values()])
        return self

    def add_facts(self, ids: Collection[str]) -> dict[int, Memory]:
        """Gives those that are new."""
        added = self._add_facts(ids=ids)
        self._compare(added.values())
        return added

    def is_extracted(self, row: Outline | Memory) -> bool:
        """Whether facts can stand for a message: a model has read it, and is one that gives facts their cues."""
        return self.has_cues and isinstance(row, Outline) and not (row.unread or is_document(row))

    def place_of(self, message: Memory) -> int:
        return next(place for place, outline in self.messages.items() if outline.id == message.id)

    def asker(self, place: int) -> int | None:
        """The place of the question that a message answers. The steps of a turn may lie between them."""
        before = self.messages.get(place - 1)
        if before and before.role == STEPS:
            before = self.messages.get(place - 2)
        return before.place if before and before.traits & ASKS else None

    def replies(self, place: int) -> list[str]:
        """The ids of what followed a message before the user spoke again: the steps, then the reply."""
        if self.messages[place].role == "assistant":
            return []
        after = self._outlines({place + 1, place + 2})
        return [reply.id for reply in takewhile(lambda said: said.role != "user", sorted(after.values()))]

    def _own_turns(self, session: str, since: float) -> set[int]:
        pending = self._pending.rows.items()
        said = {
            place
            for place, row in pending
            if row.kind == "turn" and row.session == session and row.at > since
        }
        return said | self.index.places_in(session, since, _OWN_TURNS)

    def _search_vectors(self, nearest: Nearest) -> tuple[dict[str, list[VectorHit]], Scale | None]:
        """By kind. A fact has a vector for each cue too, so more of those are taken."""
        filters, text, seeds = self.index.filters, self.question.meaning, self._messages_wanted
        # Vector search cannot apply the filters on a fact's details, so it looks further.
        further = 4 if filters.category or filters.tag or filters.min_importance else 1
        wanted = {"fact": 2 * self._facts_wanted, "episode": self._facts_wanted // 5, "turn": seeds}
        if filters.kind:
            wanted = {filters.kind: max(seeds, wanted[filters.kind])}
        hits = {}
        for kind, most in wanted.items():
            if kind == "turn" and not filters.passes_turns:
                continue
            if kind == "turn" and self.query.session:
                most += seeds  # the nearest are often this chat's own
            found = nearest(text, further * most, kind=kind, since=filters.since, until=filters.until)
            if found is None:
                return {}, None
            for period in self.begun if len(found) >= most else ():
                since = max(period.reach[0], -1e18 if filters.since is None else filters.since)
                until = min(period.reach[1], 1e18 if filters.until is None else filters.until)
                found = found + (nearest(text, -(-most // 3), kind=kind, since=since, until=until) or [])
            hits[kind] = [hit for hit in found if hit.cosine > 0]
        return hits, nearest.scale(text) if any(hits.values()) else None

    def _add_hits(self, hits: dict[str, list[VectorHit]], scale: Scale | None) -> None:
        is_unknown = scale and scale.only_english and is_foreign(self.query.text)
        self.scale = scale._replace(trust=0.0) if scale and is_unknown else scale
        for hit in sorted((hit for found in hits.values() for hit in found), key=lambda hit: -hit.cosine):
            self.hits.setdefault(hit.id, hit)
        turns = dict.fromkeys(hit.id for hit in hits.get("turn", ()))
        self._add_facts(ids=self.hits.keys() - turns.keys())
        places = {message.id: place for place, message in self.messages.items()}
        places |= {row.id: place for place, row in self._pending.rows.items() if row.id in turns}
        for place, message in self.index.outlines(ids=turns.keys() - places.keys()).items():
            if place not in self._skipped:
                self.messages[place], places[message.id] = message, place
        self._add_messages([places[id] for id in turns if id in places], self._messages_wanted)

    def _add_by_keywords(self, times_over: int) -> None:
        most = times_over * self._messages_wanted
        keywords, assistant = self.keywords, 1.0 if self.question.asks_assistant else _ASSISTANT_SHARE
        messages = best_places(keywords.in_messages, most, assistant, self._skipped)
        for period in self.begun if len(messages) == most else ():
            within = keywords.read(True, period.reach)
            keywords.in_messages = merged(keywords.in_messages, within)
            messages += best_places(within, most // 2, assistant, self._skipped)
        self._add_messages(messages, most)
        self._add_facts(places=best_places(keywords.in_facts, times_over * self._facts_wanted))

    def _add_messages(self, places: list[int], wanted: int) -> None:
        """What comes after a match may answer it without sharing a word."""
        around = (place + step for place in places[: round(wanted * _WITH_NEIGHBOURS)] for step in (1, 2, -1))
        self.messages |= self._outlines({*places, *around} - self.messages.keys() - self._skipped)

    def _outlines(self, places: set[int]) -> dict[int, Outline]:
        pending = self._pending.rows
        unstored = {place: outline_of(place, pending[place]) for place in places & pending.keys()}
        return self.index.outlines(places=[place for place in places if place >= 0]) | unstored

    def _add_facts(self, *, places: Collection[int] = (), ids: Collection[str] = ()) -> dict[int, Memory]:
        ids = set(ids).difference(fact.id for fact in self.facts.values())
        places = set(places) - self.facts.keys()
        added = self.index.facts(places=places, ids=ids)
        for place, row in self._pending.rows.items():
            if row.kind != "turn" and (place in places or row.id in ids):
                added[place] = row
        self.facts |= added
        return added

    def _dated(self) -> list[str]:
        """Facts about a period that the query names, and its episodes. They may share no word with it."""
        found, today = [], times.local(self.query.now, self.zone).date()
        for first, last in self.days if self.query.prefetch else ():
            near = timedelta(NEAR_DAYS if first.year > 1 and last.year < 9999 else 0)
            happening = facets.happening(self.view, (first - near).isoformat(), (last + near).isoformat())
            facts = list(filter(self.query.allows, happening))
            facts.sort(
                key=lambda fact: (plans.days_from(fact, first, last), plans.days_from(fact, today, today))
            )
            found += facts[:_DATED]
        for period in self.begun if self.query.prefetch else ():
            found += islice(listing.newest(self.view, ["episode"], period.start, period.end), _DATED // 2)
        return [row.id for row in found]

    def _compare(self, rows: Collection[Outline | Memory]) -> None:
        if not (self._nearest and self.scale and rows):
            return
        self.similar |= self._nearest.similarities(self.question.meaning, [row.id for row in rows])
        for row in rows:
            if row.id not in self.similar and (hit := self.hits.get(row.id)):  # LanceDB answered
                self.similar[row.id] = Similarity(hit.cosine, hit.start, hit.stop, -1.0, self.scale.usual)
