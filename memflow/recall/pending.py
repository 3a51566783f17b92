"""The rows that the worker has not reached, indexed in memory for one search."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from memflow.records.rows import Memory
from memflow.store.keywords import indexing
from memflow.store.keywords.tables import indexed_text
from memflow.store.memory.view import View
from memflow.text.forms import Sought, Stem, stems_in
from memflow.text.stems import spellings
from memflow.text.terms import fold, index_terms, terms

# Characters tokenised for one search, newest row first. A row past the bound is found once it is ingested.
_CHARS = 500_000_000
_CHARS_IN_A_HURRY = 150_000


class Pending:
    """Pending rows have negative places, laid out in threads as the index lays out stored ones."""

    def __init__(self, view: View, rows: list[Memory], hurried: bool) -> None:
        self.view = view
        self.budget = _CHARS_IN_A_HURRY if hurried else _CHARS
        self.rows: dict[int, Memory] = {}
        last: dict[object, int] = {}
        for row in rows:
            thread = (row.scope, row.session) if row.kind == "turn" else row.id
            place = last.get(thread, -1) + 1
            if not 0 < place % (1 << indexing.POSITION_BITS) < indexing.THREAD_LENGTH:
                place = row.num << indexing.POSITION_BITS
            last[thread] = place
            self.rows[place] = row
        self.threads = len(last)
        self.speakers = {term for speaker in {row.speaker for row in rows} for term in terms(speaker)}

    def stems(self, sought: Collection[Sought]) -> set[Stem]:
        """The stems that may fit these words. They are guessed, since Snowball is the worker's."""
        needles = {opening for one in sought for opening in one.openings}
        return {stem for _, text in self._texts_with(needles) for stem in stems_in(text)}

    def keys(self, wanted: Collection[str]) -> dict[str, list[int]]:
        """The keys of the rows that hold each term."""
        found: dict[str, list[int]] = defaultdict(list)
        if not self.rows:
            return found
        # Three letters survive in a joined compound.
        needles = {spelling[:3] for term in wanted for spelling in spellings(term)}
        for place, text in self._texts_with(needles):
            for term in index_terms(text).intersection(wanted):
                found[term].append(indexing.key(place, self.rows[place]))
        return found

    def _texts_with(self, needles: Collection[str]) -> Iterator[tuple[int, str]]:
        """Places and their texts, newest first. Looking for a few letters is far cheaper than tokenising."""
        left = self.budget if needles else 0
        for place, row in reversed(self.rows.items()):
            if left <= 0:
                break
            self.view.check_deadline()
            text = indexed_text(row)[: min(left, self.budget * 2 // 3)]
            folded = fold(text).replace("-", "")
            if any(needle in folded for needle in needles):
                yield place, text
                left -= len(text)
            else:
                left -= len(text) // 10
