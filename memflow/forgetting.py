"""Working out everything that a forget must erase. Changes nothing: the preview shows the same plan."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from memflow import events
from memflow.events import Body, Event
from memflow.likeness import gist
from memflow.rows import LIVE, Memory, Source
from memflow.store import history, keywords, listing
from memflow.store.view import View
from memflow.text import ERASED, Span, erase, is_blank, sentences

# A locker number or a room code tells on its own. A year does not.
_CODE = re.compile(r"(?<![\w-])(?!(?:19|20)\d\d\b)(?=[\w-]{0,60}\d)[\w-]{4,}+", re.ASCII)
_WORD = re.compile(r"\w+")


class Traces:
    """Finds a fact in other text: word for word, or in a sentence that holds all that is telling in it."""

    def __init__(self, content: str, quotes: Iterable[str] = ()) -> None:
        self.terms = gist(content)
        self.codes = {code.casefold() for code in _CODE.findall(content)}
        # A quote such as "the blue one" would match much that has nothing to do with the fact.
        telling = (
            quote for quote in quotes if len(gist(quote) & self.terms) >= max(2, 0.6 * len(self.terms))
        )
        phrases = (phrase.strip().rstrip(".!。") for phrase in (content, *telling) if ERASED not in phrase)
        self.phrases = {phrase for phrase in phrases if len(gist(phrase)) >= 2 or _CODE.search(phrase)}

    def searches(self) -> set[frozenset[str]]:
        return {gist(text) for text in (*self.phrases, *self.codes)} | {self.terms}

    def verbatim(self, text: str) -> list[Span]:
        return [span for phrase in self.phrases for span in _occurrences(phrase, text)]

    def restated(self, text: str) -> list[Span]:
        return [(start, stop) for start, stop in sentences(text) if self._is_told_by(text[start:stop])]

    def beside(self, text: str, quote: Span) -> list[Span]:
        """The fact's words that a quote left out of its sentence. The rest of the sentence is another matter."""
        missed = self.terms - gist(text[slice(*quote)])
        around = (span for span in sentences(text) if span[0] < quote[1] and quote[0] < span[1])
        told = (span for span in around if self._is_told_by(text[slice(*span)]))
        return [
            word.span() for span in told for word in _WORD.finditer(text, *span) if gist(word[0]) & missed
        ]

    def _is_told_by(self, sentence: str) -> bool:
        shared = gist(sentence) & self.terms
        if len(shared) < 2:
            return False
        codes = {code.casefold() for code in _CODE.findall(sentence)}
        return shared == self.terms or (
            bool(self.codes) and self.codes <= codes and 2 * len(shared) > len(self.terms)
        )

    def is_restated_by(self, other: str) -> bool:
        """For a fact that quotes the same words, where less is enough."""
        if self.codes & {code.casefold() for code in _CODE.findall(other)}:
            return True
        return bool(self.terms) and len(gist(other) & self.terms) >= 0.75 * len(self.terms)


def _occurrences(phrase: str, text: str) -> list[Span]:
    words = r"\s+".join(map(re.escape, phrase.split()))
    return [match.span() for match in re.finditer(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])", text, re.I)]


class Plan:
    """`gone` is erased whole and `spans` in part. `spared` facts lose their quote but stay."""

    def __init__(
        self, view: View, roots: Sequence[Memory], only_spare: Collection[str] | None = None
    ) -> None:
        """`only_spare` is what the caller's plan spared: a fact extracted since then gets no benefit of doubt."""
        self.view, self.roots, self._only_spare = view, roots, only_spare
        self.gone: dict[str, Memory] = {}
        self.spans: dict[str, list[Span]] = defaultdict(list)
        self.spared: dict[str, Memory] = {}
        self.traces: list[Traces] = []
        for root in roots:
            if root.kind == "fact":
                self._fact(root)
            else:
                self._whole(root)
        self._mentions([root.id for root in roots])
        self._derived()

    def _whole(self, row: Memory) -> None:
        self.gone |= {one.id: one for one in (row, *listing.replies(self.view, row))}

    def _fact(self, fact: Memory) -> None:
        if fact.id in self.gone:
            return
        self.gone[fact.id] = fact
        sources = [source for source in self.view.sources_of([fact.id]) if source.how != "mention"]
        turns = {turn.id: turn for turn in self.view.by_ids({source.turn for source in sources})}
        quotes = [turns[one.turn].content[one.start : one.stop] for one in sources if one.turn in turns]
        self.traces.append(traces := Traces(fact.content, quotes))
        for source in sources:
            self.spans[source.turn].append(quote := (source.start, source.stop))
            if source.turn in turns:
                self.spans[source.turn] += traces.beside(turns[source.turn].content, quote)
        for turn in turns.values():
            self.spans[turn.id] += [
                span for code in traces.codes for span in _occurrences(code, turn.content)
            ]
            self.gone |= {reply.id: reply for reply in listing.replies(self.view, turn)}
        self._elsewhere(fact, traces)
        edits = [one[:2] for one in history.changes(self.view.db, [fact.id]) if one.how == "edit"]
        earlier = [old for new, old in [*edits, *self.view.overlay.edits] if new == fact.id]
        twins = self.view.twins(fact.content, self.view.scopes[fact.scope])
        for other in [
            *self.view.by_ids(earlier),
            *(one for one in twins if one.event_date == fact.event_date),
        ]:
            self._fact(other)

    def _elsewhere(self, fact: Memory, traces: Traces) -> None:
        view = self.view
        nums = {
            num for terms in traces.searches() for num in keywords.holding(view.db, view.scope_nums, terms)
        }
        for row in [*view.by_nums(nums), *view.pending]:
            if row.kind == "fact":
                continue
            found = traces.verbatim(row.content)
            echoes = row.role != "user" and row.at >= fact.at
            if row.kind == "episode" or echoes or (fact.session and row.session == fact.session):
                found += traces.restated(erase(row.content, self.spans.get(row.id, ())))
            if found and row.kind == "episode":
                self.gone[row.id] = row
            elif found:
                self.spans[row.id] += found
                self.gone |= {reply.id: reply for reply in listing.replies(view, row)}

    def _mentions(self, ids: Collection[str]) -> None:
        """The turns that asked for this forget name what is to be forgotten."""
        asked = {source.turn for source in self.view.sources_of(ids) if source.how == "mention"}
        for turn in self.view.by_ids(asked):
            self._whole(turn)

    def _derived(self) -> None:
        judged: set[str] = set()
        while True:
            erased = [
                source for source in self.view.sources_in({*self.gone, *self.spans}) if self._hits(source)
            ]
            if not (affected := {source.memory for source in erased} - judged - set(self.gone)):
                return
            judged |= affected
            for row in self.view.by_ids(affected):
                if row.kind == "episode":
                    self.gone[row.id] = row
                elif row.kind == "fact":
                    self._judge(row)

    def _hits(self, source: Source) -> bool:
        if source.how == "mention":
            return False
        whole_turn = source.stop == 0  # an episode draws on all of it
        overlaps = (
            start < source.stop and source.start < stop for start, stop in self.spans.get(source.turn, ())
        )
        return source.turn in self.gone or whole_turn or any(overlaps)

    def _judge(self, fact: Memory) -> None:
        """Decide on a fact that quotes erased text."""
        sources = self.view.sources_of([fact.id])
        turns = {turn.id: turn for turn in self.view.by_ids({source.turn for source in sources})}
        evidence = [
            one for one in sources if one.turn in turns and one.how != "mention"
            if one.how == "quote" or turns[one.turn].role == "user"
        ]  # fmt: skip
        if not any(map(self._hits, evidence)):
            return
        shares_words = any(self._hits(one) and one.turn not in self.gone for one in evidence)
        if shares_words and any(traces.is_restated_by(fact.content) for traces in self.traces):
            self._fact(fact)
        elif not all(map(self._hits, evidence)) and fact.shelf == LIVE:
            return
        elif shares_words and fact.shelf == LIVE and (fact.kept or self._may_spare(fact)):
            self.spared[fact.id] = fact
        else:
            self.gone[fact.id] = fact

    def _may_spare(self, fact: Memory) -> bool:
        return self._only_spare is None or fact.id in self._only_spare

    def partly_erased(self) -> list[Memory]:
        """The turns that lose some of their text, as they will be."""
        turns = self.view.by_ids({id for id, spans in self.spans.items() if spans and id not in self.gone})
        return [turn._replace(content=erase(turn.content, self.spans[turn.id])) for turn in turns]

    def body(self) -> Body:
        """The plan as ids and offsets, with no text."""
        partly = self.partly_erased()
        blank = [turn.id for turn in partly if is_blank(turn.content)]
        return {
            "roots": [root.id for root in self.roots],
            "ids": [*self.gone, *blank],
            "spans": {turn.id: self.spans[turn.id] for turn in partly},
            "hashes": [row.hash for row in self.gone.values() if row.kind == "fact"],
            "spared": list(self.spared),
        }

    def safeguards(self) -> list[Event]:
        """Events that keep true what the erased text stood for: spared facts stay, replaced ones stay closed."""
        view = self.view
        replaced = {end for change in history.changes(view.db, self.gone) for end in change[:2]}
        replaced |= view.overlay.closed.keys()
        closed = [row for row in view.by_ids(replaced - set(self.gone)) if row.replaced_by in self.gone]
        keep = [row for row in [*self.spared.values(), *closed] if not row.kept]
        return [
            *(events.snapshot(row, view.scopes[row.scope], view.sources_of([row.id])) for row in keep),
            *(events.make("amend", view.scope, {"id": row.id, "retired": row.valid_to}) for row in closed),
        ]


def session_roots(view: View, session: str) -> list[Memory]:
    """A session's messages, and what was remembered during it."""
    facts = listing.newest(view, ["fact", "episode"])
    return view.session(session) + [
        row for row in facts if row.session == session and row.origin != "extracted"
    ]
