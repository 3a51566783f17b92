"""What is known of each candidate, as numbers. weights.py says what each is worth, and docs/recall.md what it means."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from memflow.recall import entities, plans
from memflow.recall.candidates import Candidates, is_document
from memflow.recall.keywords import Match, length_factor
from memflow.records import projects
from memflow.records.rows import STEPS, Memory
from memflow.records.times import DAY
from memflow.store.keywords.indexing import PLACE_SHIFT, POSITION_BITS
from memflow.store.keywords.postings import Outline
from memflow.text.terms import content_terms, endings, fold, is_unspaced, letters, terms
from memflow.text.traits import ASKS, REPORTS

Columns = dict[str, Sequence[float]]  # by signal, a value for each row. A signal that is absent is 0

# A small store cannot show that a word is common. In any language short words are, so the store is taken
# to have this many more threads, in which each further letter makes a word this many times rarer.
_ASSUMED_THREADS, _RARER_BY_LETTER = 30, 1.78
_PAIR = 0.62  # a word in an unspaced script is several terms, each a pair of characters
_ENDING = 3  # letters that a pair at the end of a Korean word is worth, since particles stand there
_PIECE = 4  # letters that find a word inside a compound
_READ_CHARS = 600  # of a fact
_SAME_TEXT = 0.95  # a row with this cosine is the query as it was asked before
_HALF_LIFE = 180 * DAY
_LONG_QUERY = 6.0  # the rarity of about twelve words
_LONGEST_QUERY = 20.0  # the fit has seen few longer ones
_ALL_WORDS_MEAN = 0.6  # about the meaning of a row that has all of a query's words
# How much of a term's worth reaches a message from the one that many places before it, most last.
_CARRY = {-2: 0.4, -1: 0.4, 1: 0.6, 2: 0.7}


class Signals:
    """Most signals run from 0 to about 1. A number that only sets that scale is absorbed by the weight."""

    def __init__(self, found: Candidates) -> None:
        self.found, keywords = found, found.keywords
        self._in_messages, self._in_facts = (
            [(match, {key >> PLACE_SHIFT for key in match.keys}) for match in matches]
            for matches in (keywords.in_messages, keywords.in_facts)
        )
        self._threads = [
            Counter([place >> POSITION_BITS for place in places]) for _, places in self._in_messages
        ]
        self._rarity = self._rarities()
        self._total = sum(self._rarity[term] for term in keywords.terms) or 1.0
        # In an unspaced script most pairs of characters straddle two words, and are in no row.
        self.unknown = {
            term: 1 / 4 if is_unspaced(term) else 1 for term in keywords.terms if not keywords.counts[term]
        }
        self._known = sum(self._rarity[term] for term in keywords.terms if term not in self.unknown)
        self._unknown = sum(self._rarity[term] * part for term, part in self.unknown.items())
        self._unknown_share = self._unknown / (self._unknown + self._known or 1)
        self._meanings = self._above_usual(list(found.similar))
        others = (self._meanings[id] for id in self._meanings if found.similar[id].cosine < _SAME_TEXT)
        ahead = sorted(others, reverse=True)[:3] or [0.0]
        self._best_meaning, self._third_meaning = ahead[0], ahead[-1]

    def of_the_query(self) -> dict[str, float]:
        """The signals of "nothing": how likely the query is to need no memory at all."""
        found = self.found
        small = 1 / math.log(found.keywords.threads + 2)
        return {
            "always": 1.0,
            "personal": found.question.personal,
            "long query": math.log1p(min(self._unknown + self._known, _LONGEST_QUERY)),
            "unknown words": self._unknown_share,
            "names a speaker": bool(found.question.speaker),
            "small store": small,
            "best meaning, in a small store": self._best_meaning * small,
        }

    def of_messages(self) -> tuple[list[Outline], Columns]:
        """A message with no match of its own may answer one, or be a person's word in the same exchange."""
        found, question = self.found, self.found.question
        askers = {place: asker for place in found.messages if (asker := found.asker(place)) is not None}
        matched = {
            place for _, holders in self._in_messages for place in holders.intersection(found.messages)
        }
        rows = [
            said
            for place, said in found.messages.items()
            if place in matched
            or said.id in found.hits
            or (not found.query.keep_sources and (place in askers or said.speaker))
        ]
        places = [said.place for said in rows]
        columns = self._by_words(places, self._in_messages)
        columns |= self._by_meaning([said.id for said in rows], columns)
        columns |= self._by_neighbours(places, askers, columns)
        by_assistant = [said.role in ("assistant", STEPS) for said in rows]
        if question.asks_assistant:
            columns["assistant asked for"] = by_assistant
        elif not question.recalls_a_chat:
            columns["assistant"] = by_assistant
        columns |= {
            "report": [said.traits & REPORTS > 0 for said in rows],
            "asks": [said.traits & ASKS > 0 for said in rows],
            "same question": list(map(self._is_same_question, rows, columns["share of the words"])),
            "opens session": [not place % (1 << POSITION_BITS) for place in places],
            "short": [40 / (40 + said.chars) for said in rows],
            "long": [said.chars / (1_000 + said.chars) for said in rows],
            "document": list(map(is_document, rows)),
            "extracted": list(map(found.is_extracted, rows)),
        }
        columns |= self._by_query([1.0] * len(rows))
        if found.query.project:
            columns["project"] = [self._in_project(said.project) for said in rows]
        if question.speaker:
            columns["speaker"] = [question.speaker in _terms_of(said.speaker) for said in rows]
        if found.scale:
            columns["words and meaning"] = list(map(mul, columns["words"], columns["meaning"]))
        return rows, columns | self._by_time_said([said.at for said in rows])

    def of_facts(self) -> Columns:
        found, rows = self.found, list(self.found.facts.values())
        columns = self._by_words(list(found.facts), self._in_facts)
        columns |= self._by_meaning([fact.id for fact in rows], columns)
        columns |= self._by_phrases(list(map(_wording, rows))) | self._by_days(rows)
        newest = max(fact.at for fact in rows)
        columns |= {
            "recent": [0.5 ** ((newest - fact.at) / _HALF_LIFE) for fact in rows],
            "fact": [1.0] * len(rows),
            "importance": [math.log1p(10 * fact.importance) for fact in rows],
            "no cues": list(map(self._lacks_cues, rows)),
            "instruction": [fact.category == "instruction" for fact in rows],
            "summary": [fact.kind == "episode" for fact in rows],
        }
        columns |= self._by_query(columns["no cues"])
        if not found.question.personal:
            columns["name by chance"] = [
                bool(name and not more and self.unknown) and not self._is_named(fact)
                for fact, name, more in zip(rows, columns["entity words"], columns["more words"], strict=True)
            ]
        if scale := found.scale:
            # The blend of a fact and a cue is commonly a little nearer than the fact alone.
            similar = (found.similar.get(fact.id) for fact in rows)
            cues = (max(near.cue, near.cosine - 0.05) if near else scale.usual for near in similar)
            columns["cue meaning"] = [(cue - scale.median) / (1 - scale.median) for cue in cues]
        if found.query.project:
            columns["project"] = [self._in_project(fact.project, fact.content) for fact in rows]
        return columns | self._by_time_said([fact.at for fact in rows])

    def _lacks_cues(self, fact: Memory) -> bool:
        """A model leaves them out on purpose for an instruction that always holds."""
        is_meant = self.found.has_cues and fact.category == "instruction"
        return fact.kind == "fact" and not (fact.cues or is_meant)

    def _by_query(self, has_no_cues: Sequence[float]) -> Columns:
        """A row with no cues is more often matched by chance, so what the query is like says more of it."""
        query = self.of_the_query()
        names = "personal", "long query", "unknown words"
        return {name: [query[name] * lacks for lacks in has_no_cues] for name in names}

    def _is_same_question(self, said: Outline, share_of_the_words: float) -> bool:
        """It matches best of all, and answers nothing."""
        is_as_short = said.chars <= 1.25 * len(self.found.query.text)
        return bool(said.traits & ASKS) and share_of_the_words > 0.99 and is_as_short

    def _is_named(self, fact: Memory) -> bool:
        """As it is written: "biscuits" does not name a dog called Biscuit."""
        return any(entities.parse(written)[0] in self.found.query.text for written in fact.entity_list)

    def _in_project(self, project: str | None, text: str = "") -> int:
        """1 for a row of the chat's project or about it, and -2 for another's, unless the query names that."""
        query = self.found.query
        if not project:
            return bool(query.project and text and projects.is_named(query.project, text))
        if projects.same(project, query.project):
            return 1
        return 0 if projects.is_named(project, query.text) else -2

    def _rarities(self) -> dict[str, float]:
        """From 0 to 1, by threads: a subject fills a few chats, where a common word is spread over all."""
        keywords, holding = self.found.keywords, defaultdict[str, float](float)
        for (match, _), threads in zip(self._in_messages, self._threads, strict=True):
            holding[match.stands_for or match.term] += (
                match.share * match.rows * len(threads) / len(match.keys)
            )
        for match in keywords.in_facts:
            holding[match.stands_for or match.term] += match.share * match.rows
        closing, rarities = endings(self.found.query.text), {}
        for term in {*keywords.terms, *holding}:
            length = _ENDING if term in closing else letters(term)
            held = max(1, holding.get(term, keywords.counts[term]))
            held += _ASSUMED_THREADS * _RARER_BY_LETTER ** (1 - length)
            rarity = max(0.0, 1 - math.log(held) / math.log(keywords.threads + _ASSUMED_THREADS))
            rarities[term] = rarity * (_PAIR if len(term) > 1 else _PAIR**2) if is_unspaced(term) else rarity
        return rarities

    def _by_words(self, places: list[int], matches: list[tuple[Match, set[int]]]) -> Columns:
        keywords = self.found.keywords
        squares, rarest, shares, rare, fragments, bm25 = (dict.fromkeys(places, 0.0) for _ in range(6))
        whole = sum(keywords.idf(keywords.counts[term]) for term in keywords.terms)
        for match, holders in matches:
            rarity, split = self._rarity[match.stands_for or match.term], match.weight / whole / match.rows
            square, share = match.share * rarity**2, match.weight / whole
            for place in holders.intersection(places):
                rare[place] += split
                bm25[place] += share
                if match.stands_for:
                    squares[place] += square
                    shares[place] += share
                    rarest[place] = max(rarest[place], square)
                else:
                    fragments[place] += square
        for place in bm25.keys() & self.found.messages.keys():
            bm25[place] *= length_factor(self.found.messages[place].chars)
        best = max(bm25.values(), default=0.0) or 1.0
        return {
            "words": list(map(math.sqrt, squares.values())),
            "more words": [math.sqrt(squares[place]) - math.sqrt(rarest[place]) for place in places],
            "share of the words": list(shares.values()),
            "most words": [score / best for score in bm25.values()],
            "rare words": list(rare.values()),
            # A long query shares some characters with any row.
            "fragments": [
                math.sqrt(square) * min(1.0, _LONG_QUERY / self._total) for square in fragments.values()
            ],
        }

    def _above_usual(self, ids: list[str]) -> dict[str, float]:
        """An embedder whose usual cosine is high has less room above it, but also more noise in that room."""
        similar, scale = self.found.similar, self.found.scale
        if not scale:
            return {}
        usual, for_cues, room = scale.usual, scale.usual_for_cues, math.sqrt(1 - scale.usual)
        return {id: max(0.0, similar[id].cosine - usual, similar[id].cue - for_cues) / room for id in ids}

    def _by_meaning(self, ids: list[str], by_words: Columns) -> Columns:
        """A row that awaits its vector is taken to mean what its words suggest."""
        similar, scale, known = self.found.similar, self.found.scale, self._meanings
        if not scale:
            return {}
        known |= self._above_usual([id for id in ids if id in similar and id not in known])
        shares = by_words["share of the words"]
        meanings = [known.get(id, _ALL_WORDS_MEAN * share) for id, share in zip(ids, shares, strict=True)]
        best, third = max(self._best_meaning, 0.1), self._third_meaning
        return {
            "meaning": meanings,
            "nearest meaning": [meaning / best if meaning < best else 1.0 for meaning in meanings],
            "clear meaning": [meaning - third if meaning > third else 0.0 for meaning in meanings],
            "typical": [similar[id].typical - scale.usual if id in similar else 0.0 for id in ids],
        }

    def _by_neighbours(self, places: list[int], askers: dict[int, int], own: Columns) -> Columns:
        """An answer has its question's words, and a conversation says what its messages are about."""
        in_thread = [place >> POSITION_BITS for place in places]
        nearby, threads = dict.fromkeys(places, 0.0), dict.fromkeys(in_thread, 0.0)
        # For each distance, the places from which a term reaches a candidate.
        rings = [({place - step: place for place in places}, share) for step, share in _CARRY.items()]
        rings.append(({askers[place]: place for place in places if place in askers}, 1.0))
        whole, all_threads = sum(match.weight for match, _ in self._in_messages), self.found.keywords.threads
        for (match, holders), held in zip(self._in_messages, self._threads, strict=True):
            shares = {ring[place]: share for ring, share in rings for place in holders.intersection(ring)}
            for place in shares.keys() - holders:
                nearby[place] += match.weight / whole * shares[place]
            having = min(all_threads, len(held) * match.rows / len(match.keys))
            weight = match.share * math.log(1 + (all_threads - having + 1) / (having + 0.5))
            for thread in held.keys() & threads.keys():
                threads[thread] += weight * held[thread] / (held[thread] + 1.2)  # BM25, of whole threads
        best_thread, rare = (
            max(threads.values(), default=0.0) or 1.0,
            dict(zip(places, own["rare words"], strict=True)),
        )
        columns: Columns = {
            "nearby words": list(nearby.values()),
            "question's words": [rare.get(askers.get(place, 0), 0.0) for place in places],
            "session words": [threads[thread] / best_thread for thread in in_thread],
        }
        if "meaning" in own:
            meanings = dict(zip(places, own["meaning"], strict=True))
            sessions = dict(sorted(zip(in_thread, own["meaning"], strict=True)))
            columns["session meaning"] = [sessions[thread] for thread in in_thread]
            columns["meaning before"] = [meanings.get(place - 1, 0.0) for place in places]
        return columns

    def _by_phrases(self, wordings: list[_Wording]) -> Columns:
        """Where a fact has the shared words, and pieces of words, which the index lacks."""
        keywords, by_form, rarities = self.found.keywords, dict[str, float](), dict[str, float]()
        for term in sorted(keywords.terms, key=self._rarity.__getitem__):
            by_form |= dict.fromkeys(keywords.forms_of(term), self._rarity[term])
            rarities |= dict.fromkeys(_pieces(term), self._rarity[term])
        asked, pieces = frozenset(by_form), [0.0] * len(wordings)

        def worth(held: frozenset[str]) -> float:
            return math.hypot(*map(by_form.__getitem__, held & asked))

        everything = " ".join([wording.folded for wording in wordings])
        for piece in filter(everything.__contains__, rarities):
            for at in (holders := [at for at, wording in enumerate(wordings) if piece in wording.folded]):
                pieces[at] += rarities[piece] / len(holders)
        sizes = (math.sqrt((len(rarities) + 5) * (wording.size + 40)) for wording in wordings)
        return {
            "cue words": [
                max([len(cue & asked) / (len(cue) + 1) for cue in wording.cues], default=0.0)
                for wording in wordings
            ],
            "entity words": [worth(wording.entities) for wording in wordings],
            "topic words": [worth(wording.topic) for wording in wordings],
            "pieces of words": [20 * shared / size for shared, size in zip(pieces, sizes, strict=True)],
        }

    def _by_time_said(self, moments: list[float]) -> Columns:
        """The shorter a period is, and the less else the query says, the more it singles a row out."""
        if not (periods := self.found.begun):
            return {}
        narrowness = [(period, math.sqrt(DAY / max(DAY, period.end - period.start))) for period in periods]
        within = [
            max([narrow if period.holds(at) else 0.0 for period, narrow in narrowness]) for at in moments
        ]
        return {
            "in period": within,
            "said then, and little else": [1 / (1 + self._total) if narrow else 0.0 for narrow in within],
            "near period": [max([period.closeness(at) for period in periods]) for at in moments],
        }

    def _by_days(self, facts: list[Memory]) -> Columns:
        """The same for the days that a fact is about, or on which it starts to hold."""
        if not self.found.days:
            return {}
        within = [0.0] * len(facts)
        for at, fact in enumerate(facts):
            for first, last in self.found.days:
                happens = (fact.recurs or plans.days(fact)) and not plans.days_from(fact, first, last)
                if happens or str(first) <= (fact.valid_from or "") <= str(last):
                    within[at] = max(within[at], 1 / math.sqrt((last - first).days + 1))
        return {
            "on the day": within,
            "happens then, and little else": [1 / (1 + self._total) if narrow else 0.0 for narrow in within],
        }


def by_relations(facts: Sequence[Memory], chances: Sequence[float]) -> Columns:
    """How likely the other facts are with which each shares something."""
    return {
        "same session": _shared([[fact.session] if fact.session else [] for fact in facts], chances),
        "same topic": _shared([[fact.topic] if fact.topic else [] for fact in facts], chances),
        "same entity": _shared([_wording(fact).names for fact in facts], chances),
    }


def _shared(groups: Sequence[Collection[str]], chances: Sequence[float]) -> list[float]:
    """The larger a group is, the less one member says of another."""
    totals, sizes = defaultdict[str, float](float), defaultdict[str, int](int)
    for own, chance in zip(groups, chances, strict=True):
        for group in own:
            totals[group] += chance
            sizes[group] += 1
    return [
        math.sqrt(max([0.0, *((totals[group] - chance) / math.sqrt(sizes[group] / 2) for group in own)]))
        for own, chance in zip(groups, chances, strict=True)
    ]


class _Wording(NamedTuple):
    """A fact's text, in the forms that signals compare."""

    folded: str
    size: int  # in bytes
    cues: list[frozenset[str]]
    entities: frozenset[str]
    names: frozenset[str]  # of the entities, folded
    topic: frozenset[str]


def _wording(fact: Memory) -> _Wording:
    return _read(fact.content[:_READ_CHARS], fact.cues, fact.entities, fact.topic or "")


@lru_cache(maxsize=2_048)
def _read(content: str, cues: str, listed: str, topic: str) -> _Wording:
    folded = fold(f"{content} {cues} {listed}")
    return _Wording(
        folded,
        len(folded.encode()),
        [frozenset(content_terms(cue)) for cue in json.loads(cues or "[]")],
        frozenset(terms(listed)),
        frozenset(fold(entities.parse(written)[0]) for written in json.loads(listed or "[]")),
        frozenset(content_terms(topic)),
    )


@lru_cache(maxsize=256)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _pieces(term: str) -> set[str]:
    if is_unspaced(term):
        return {term, *term}
    return {term[at : at + _PIECE] for at in range(len(term) - _PIECE + 1)}
