"""Every row that holds a word or an identifier, stored or pending, with no cap. A forget reads these."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from weakref import WeakKeyDictionary

from memflow.records.rows import Memory
from memflow.store.keywords import postings, rebuild
from memflow.store.keywords.indexing import holding
from memflow.store.keywords.tables import indexed_text
from memflow.store.memory import memories
from memflow.store.memory.overlay import Overlay
from memflow.store.memory.view import View
from memflow.store.sqlite import LIST, listed
from memflow.text.forms import Stem, forms_among, sought_in, stems_in
from memflow.text.identifiers import identifier_term, identifiers
from memflow.text.terms import index_terms


class _Pending:
    """The pending rows by term. It lives as long as its overlay, so many forgets read each row once."""

    def __init__(self) -> None:
        self.nums: dict[str, set[int]] = defaultdict(set)
        self.stems: set[Stem] = set()
        self.ids: dict[int, str] = {}

    def catch_up(self, overlay: Overlay) -> None:
        for row in list(overlay.rows.values())[len(self.ids) :]:
            self.ids[row.num] = row.id
            self.stems.update(stems_in(indexed_text(row)))
            for term in (*index_terms(indexed_text(row)), *map(identifier_term, identifiers(row.all_text))):
                self.nums[term].add(row.num)


_PENDING: WeakKeyDictionary[Overlay, _Pending] = WeakKeyDictionary()


class Holders:
    def __init__(self, view: View) -> None:
        self._view = view
        self._pending = _PENDING.setdefault(view.overlay, _Pending())
        self._pending.catch_up(view.overlay)
        self._nums: dict[frozenset[str], set[int]] = {}
        query = f"SELECT total(rows) FROM keyword_totals WHERE scope IN {LIST}"
        self.total = int(view.db.execute(query, (listed(view.scope_nums),)).fetchone()[0]) + len(
            self._pending.ids
        )

    def forms(self, text: str) -> dict[str, set[str]]:
        """For each term of a text, the terms of its other forms that any row holds."""
        sought = sought_in(text)
        stored = postings.stems(self._view.db, self._view.scope_nums, sought.values())
        return {
            term: set(forms) for term, forms in forms_among([*stored, *self._pending.stems], sought).items()
        }

    def nums(self, terms: frozenset[str]) -> set[int]:
        """The rows that hold any of these terms."""
        if terms not in self._nums:
            stored = (num for term in terms for num in holding(self._view.db, self._view.scope_nums, term))
            self._nums[terms] = set(stored).union(*(self._pending.nums.get(term, ()) for term in terms))
        return self._nums[terms]

    def rows(self, nums: Collection[int]) -> list[Memory]:
        return self._view.stored(nums) + self._view.by_ids(
            [self._pending.ids[num] for num in nums if num < 0]
        )

    def with_any(self, wanted: Collection[str]) -> list[Memory]:
        """The rows that may hold one of these identifiers."""
        view = self._view
        if not wanted:
            return []
        if rebuild.is_outdated(view.db):
            return view.admit(memories.in_scopes(view.db, view.scope_nums)) + view.pending
        nums = self.nums(frozenset(map(identifier_term, wanted)))
        return self.rows(nums) + view.by_ids(view.overlay.restored)  # the index lacks what was in the trash
