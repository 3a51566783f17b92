"""What is known of each candidate, as numbers. weights.py says what each is worth, and docs/recall.md what it means."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from memflow.recall import plans
from memflow.recall.candidates import NEAR_DAYS, Candidates
from memflow.recall.keywords import Match
from memflow.records.rows import STEPS, Memory
from memflow.records.times import DAY
from memflow.store.keywords.indexing import PLACE_SHIFT, POSITION_BITS
from memflow.store.keywords.postings import Outline
from memflow.text.terms import STOP_WORDS, endings, fold, is_unspaced, letters, terms, words
from memflow.text.traits import ADDRESSES, ASKS, REPORTS

Columns = dict[str, Sequence[float]]  # by signal, a value for each row. A signal that is absent is 0

# A small store cannot show that a word is common. In any language short words are, so the store is taken
# to have this many more threads, in which each further letter makes a word this many times rarer.
_ASSUMED_THREADS, _RARER_BY_LETTER = 30, 1.78
_PAIR = 0.62  # a word in an unspaced script is several terms, each a pair of characters
_ENDING = 3  # letters that a pair at the end of a Korean word is worth, since particles stand there
_PIECE, _OPENING = 4, 5  # letters that find a word inside a compound, and that stand for its every form
_READ_CHARS = 600  # of a fact
_SAME_TEXT = (
    0.95  # a row with this cosine is the query, as it was asked before, and no measure for the others
)
_LONG_QUERY = 6.0  # the rarity of about twelve words. The fit has seen few longer queries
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
        self._meanings = self._above_usual(list(found.similar))
        others = (self._meanings[id] for id in self._meanings if found.similar[id].cosine < _SAME_TEXT)
        ahead = sorted(others, reverse=True)[:3] or [0.0]
        self._best_meaning, self._third_meaning = ahead[0], ahead[-1]

    def of_the_query(self) -> dict[str, float]:
        """The signals of "nothing": how likely the query is to need no memory at all."""
        found = self.found
        known = sum(self._rarity[term] for term in found.keywords.terms if term not in self.unknown)
        unknown = sum(self._rarity[term] * part for term, part in self.unknown.items())
        small = 1 / math.log(found.keywords.threads + 2)
        return {
            "always": 1.0,
            "personal": found.question.personal,
            "long query": math.log1p(min(unknown + known, _LONG_QUERY)),
            "unknown words": unknown / (unknown + known or 1),
            "names a speaker": bool(found.question.speaker),
            "names a period": bool(found.days),
            "store size": math.log1p(found.keywords.threads) / 5,
            "small store": small,
            "best meaning": self._best_meaning,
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
        role = "assistant asked for" if question.asks_assistant else "assistant"
        columns |= {
            role: [said.role in ("assistant", STEPS) for said in rows],
            "report": [said.traits & REPORTS > 0 for said in rows],
            "about the listener": [said.traits & ADDRESSES > 0 for said in rows],
            "asks": [said.traits & ASKS > 0 for said in rows],
            "opens session": [not place % (1 << POSITION_BITS) for place in places],
            "short": [40 / (40 + said.chars) for said in rows],
            "long": [said.chars / (1_000 + said.chars) for said in rows],
            "extracted": list(map(found.is_extracted, rows)),
        }
        if question.speaker:
            columns["speaker"] = [question.speaker in _terms_of(said.speaker) for said in rows]
        if found.scale:
            columns["words and meaning"] = list(map(mul, columns["words"], columns["meaning"]))
        return rows, columns | self._by_time_said([said.at for said in rows])

    def of_facts(self, facts: Mapping[int, Memory]) -> Columns:
        found, rows = self.found, list(facts.values())
        columns = self._by_words(list(facts), self._in_facts)
        columns |= self._by_meaning([fact.id for fact in rows], columns)
        columns |= self._by_phrases(list(map(_wording, rows))) | self._by_days(rows)
        columns |= {
            "fact": [1.0] * len(rows),
            "importance": [fact.importance for fact in rows],
            "no cues": [fact.kind == "fact" and not fact.cues for fact in rows],
            "instruction": [fact.category == "instruction" for fact in rows],
            "summary": [fact.kind == "episode" for fact in rows],
        }
        columns["words, with no cues"] = list(map(mul, columns["no cues"], columns["words"]))
        if scale := found.scale:
            cues = (found.similar[fact.id].cue if fact.id in found.similar else -1.0 for fact in rows)
            columns["cue meaning"] = [max(0.0, cue - scale.usual_for_cues) for cue in cues]
        return columns | self._by_time_said([fact.at for fact in rows])

    def beside_leaders(self, facts: list[Memory], leaders: list[tuple[Memory, float]]) -> Columns:
        """What each fact shares with one of the likeliest, which come with their probabilities."""
        asked = {term[:_OPENING] for term in self.found.keywords.terms}
        openings = [_wording(fact).openings for fact in facts]
        alike, together = [0.0] * len(facts), [0.0] * len(facts)
        for leader, chance in leaders:
            own = _wording(leader).openings - asked
            shared = list(map(own.intersection, openings))
            # Whatever most of the facts have in common counts for little, in any language.
            worth = {
                word: held**-0.5 for word, held in Counter([word for some in shared for word in some]).items()
            }
            for at, fact in enumerate(facts):
                if fact.id != leader.id:
                    size = math.sqrt((len(own) + 2) * (len(openings[at]) + 2))
                    alike[at] = max(alike[at], 10 * chance * sum(map(worth.__getitem__, shared[at])) / size)
                    if fact.session and fact.session == leader.session:
                        together[at] = max(together[at], chance)
        return {"same words": alike, "same session": together}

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
        squares, shares, counts, rare, fragments = (dict.fromkeys(places, 0.0) for _ in range(5))
        whole = sum(keywords.idf(keywords.counts[term]) for term in keywords.terms)
        for match, holders in matches:
            rarity, split = self._rarity[match.stands_for or match.term], match.weight / whole / match.rows
            square, share = match.share * rarity**2, match.weight / whole
            for place in holders.intersection(places):
                rare[place] += split
                if match.stands_for:
                    squares[place] += square
                    shares[place] += share
                    counts[place] += match.share
                else:
                    fragments[place] += square
        return {
            "words": list(map(math.sqrt, squares.values())),
            "share of the words": list(shares.values()),
            "more words": [math.log(count) if count > 1 else 0.0 for count in counts.values()],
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
            mass = defaultdict[int, float](float)
            for thread, nearness in zip(in_thread, own["nearest meaning"], strict=True):
                mass[thread] += nearness**3
            columns["session meaning"] = [sessions[thread] for thread in in_thread]
            columns["session mass"] = [math.log1p(mass[thread]) for thread in in_thread]
            columns["meaning before"] = [meanings.get(place - 1, 0.0) for place in places]
            columns["meaning two before"] = [meanings.get(place - 2, 0.0) for place in places]
        return columns

    def _by_phrases(self, wordings: list[_Wording]) -> Columns:
        """Shared words that are among a fact's cues or entities, and pieces of words, which the index lacks."""
        keywords = self.found.keywords
        cues, entities, pieces = ([0.0] * len(wordings) for _ in range(3))
        rarities: dict[str, float] = {}
        for term in sorted(keywords.terms, key=self._rarity.__getitem__):
            forms, rarity = keywords.forms_of(term), self._rarity[term]
            rarities |= dict.fromkeys(_pieces(term), rarity)
            for at, wording in enumerate(wordings if keywords.counts[term] or len(forms) > 1 else ()):
                if not forms.isdisjoint(wording.cues):
                    cues[at] += rarity**2
                if not forms.isdisjoint(wording.entities):
                    entities[at] += rarity**2
        everything = " ".join([wording.folded for wording in wordings])
        for piece in filter(everything.__contains__, rarities):
            for at in (holders := [at for at, wording in enumerate(wordings) if piece in wording.folded]):
                pieces[at] += rarities[piece] / len(holders)
        sizes = (math.sqrt((len(rarities) + 5) * (wording.size + 40)) for wording in wordings)
        return {
            "cue words": list(map(math.sqrt, cues)),
            "entity words": list(map(math.sqrt, entities)),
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
        """The same for the days that a fact is about."""
        if not (days := self.found.days):
            return {}
        within, near = [0.0] * len(facts), [0.0] * len(facts)
        for at, fact in enumerate(facts):
            for first, last in days if fact.recurs or plans.days(fact) else ():
                if (apart := plans.days_from(fact, first, last)) <= NEAR_DAYS:
                    column = near if apart else within
                    column[at] = max(column[at], 1 / math.sqrt((last - first).days + 1))
        return {
            "on the day": within,
            "near the day": near,
            "happens then, and little else": [1 / (1 + self._total) if narrow else 0.0 for narrow in within],
        }


class _Wording(NamedTuple):
    """A fact's text, in the forms that signals compare."""

    folded: str
    size: int  # in bytes
    openings: frozenset[str]
    cues: frozenset[str]
    entities: frozenset[str]


def _wording(fact: Memory) -> _Wording:
    return _read(fact.content[:_READ_CHARS], fact.cues, fact.entities)


@lru_cache(maxsize=1_024)
def _read(content: str, cues: str, entities: str) -> _Wording:
    folded = fold(f"{content} {cues} {entities}")
    openings = frozenset([word[:_OPENING] for word in words(folded) if word not in STOP_WORDS])
    return _Wording(
        folded, len(folded.encode()), openings, frozenset(terms(cues)), frozenset(terms(entities))
    )


@lru_cache(maxsize=256)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _pieces(term: str) -> set[str]:
    if is_unspaced(term):
        return {term, *term}
    return {term[at : at + _PIECE] for at in range(len(term) - _PIECE + 1)}
