"""What the events that the worker has not reached will change, so that callers read their own writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from memflow.legacy.events import Wipe
from memflow.records import validity
from memflow.records.bodies import Swap, Turn, Untrash
from memflow.records.changes import Remove, Update, asking_for, changes_of, swapped
from memflow.records.events import AnyEvent
from memflow.records.removals import Removal
from memflow.records.rows import LIVE, STAGED, Memory, Replacement, Source
from memflow.records.scope import Scope
from memflow.store.memory import history, memories, rejections, trash
from memflow.store.sqlite import Connection
from memflow.text.spans import is_blank


class Overlay:
    """Pending rows have negative numbers, rising in log order, and so have scopes that are new."""

    def __init__(
        self,
        scope: Scope,
        identities: Collection[str],
        workspaces: Collection[str],
        scopes: dict[int, Scope],
        head: int,
        with_trash: bool,
    ) -> None:
        self._scope, self.identities, self.scopes = scope, identities, scopes
        self._workspaces, self._with_trash = workspaces, with_trash
        self.head = head  # how far into the log it reaches
        self.rows: dict[str, Memory] = {}
        self.by_hash: dict[str, list[str]] = defaultdict(list)
        self.sources_of: dict[str, list[Source]] = defaultdict(list)
        self.sources_in: dict[str, list[Source]] = defaultdict(list)
        self.replacements: dict[str, list[Replacement]] = defaultdict(list)  # by either end
        self.forgotten: dict[str, int] = {}  # the ids and hashes that are erased or trashed, with the seq
        self.spans: dict[str, list[Sequence[int]]] = {}
        self.phrases: dict[str, list[str]] = {}
        self.untrashed: set[str] = set()  # the names of entries
        self.restored: dict[str, Memory] = {}  # the rows of those, as they were
        self.turns: list[AnyEvent] = []
        self.changed = False
        self._updates: dict[str, list[Callable[[Memory], Memory]]] = defaultdict(list)
        self._removals: list[Remove] = []
        self._numbered = 0

    @property
    def updated(self) -> Collection[str]:
        """The ids of the rows that a pending event changes."""
        return self._updates.keys()

    def add(self, db: Connection, pending: Iterable[AnyEvent]) -> None:
        """`pending` is in log order."""
        for event in pending:
            self.changed = True
            seen = self._scope.sees(event.scope, self.identities, self._workspaces)
            if seen and event.kind == "turn":
                self.turns.append(event)
            for change in changes_of(event):
                match change:
                    case Memory() if seen:
                        self._add_row(db, change, event.scope)
                    case Source() if seen:
                        self._add_source(change)
                    case Turn() if seen:
                        self._cite(db, change)
                    case Replacement() if change.shelf == LIVE:
                        self._replace(db, change)
                    case Update():
                        self._updates[change.id].append(change.apply)
                    case Swap():
                        self._swap(db, change)
                    case Wipe() if event.scope.user in self.identities:
                        self._remove(Remove(Removal(ids=self._ids_before(db, event.seq)), event.seq))
                    case Remove() if not (change.entry and self._is_shown(db, change.entry)):
                        self._remove(change)
                    case Untrash(names):
                        self.restore(db, names)

    def _add_row(self, db: Connection, row: Memory, scope: Scope) -> None:
        is_stored = row.kind != "turn" and (memories.get(db, row.id) or memories.forgotten_at(db, [row.id]))
        if not is_stored:
            self._keep(row._replace(scope=self.scope_num(scope)))

    def _add_source(self, source: Source) -> None:
        self.sources_of[source.memory].append(source)
        self.sources_in[source.turn].append(source)

    def _cite(self, db: Connection, turn: Turn) -> None:
        for fact in filter(None, (self.rows.get(id) or memories.get(db, id) for id in turn.remembered)):
            for quote in asking_for(fact, turn):
                self._add_source(Source(fact.id, *quote))

    def _keep(self, row: Memory) -> None:
        if row.id not in self.rows:
            self._numbered += 1
            self.rows[row.id] = row._replace(num=self._numbered - 10**9)
            self.by_hash[row.hash].append(row.id)

    def scope_num(self, scope: Scope) -> int:
        for num, known in self.scopes.items():
            if known == scope:
                return num
        self.scopes[num := -len(self.scopes) - 1] = scope
        return num

    def _replace(self, db: Connection, replacement: Replacement) -> None:
        fact, target = (self.rows.get(id) or memories.get(db, id) for id in replacement[:2])
        if fact and target:
            older, newer = (
                (fact, target) if fact.at < target.at and replacement.how != "close" else (target, fact)
            )
            self.replacements[fact.id].append(replacement)
            self.replacements[target.id].append(replacement)
            is_edit = replacement.how == "edit"
            self._updates[older.id].append(partial(validity.replaced, successor=newer, is_edit=is_edit))

    def _swap(self, db: Connection, swap: Swap) -> None:
        staged = {row.id for row in (*memories.off_shelf(db), *self.rows.values()) if row.shelf == STAGED}
        leaving = {old for old, _ in swap.pairs}
        for id in (staged - {*swap.dropped}) | leaving:
            self._updates[id].append(partial(swapped, leaving=leaving))

    def _ids_before(self, db: Connection, seq: int) -> list[str]:
        logged = memories.seqs(db, self.scopes) | {row.id: row.seq for row in self.rows.values()}
        logged |= {claim.id: claim.seq for claim in rejections.in_scopes(db, self.scopes)}
        return [id for id in logged if logged[id] < seq]

    def _is_shown(self, db: Connection, entry: str) -> bool:
        return self._with_trash or entry in self.untrashed or trash.is_closed(db, entry)

    def _remove(self, change: Remove) -> None:
        removal = change.removal
        self._removals.append(change)
        self.forgotten |= dict.fromkeys((*removal.ids, *removal.hashes), change.seq)
        for id, spans in removal.spans.items():
            self.spans.setdefault(id, []).extend(spans)
        for id, digests in removal.phrases.items():
            self.phrases.setdefault(id, []).extend(digests)

    def restore(self, db: Connection, names: Collection[str]) -> None:
        """Show the rows of these entries as they were, less what other entries and forgets take of them."""
        self.changed = True
        self.untrashed.update(names)
        originals = trash.originals(db, trash.keys_of(db, names))
        self.restored |= {row.id: row for row in originals}
        stored = {row.id for row in memories.by_ids(db, (row.id for row in originals))}
        returning = [row for row in originals if row.id not in stored and row.scope in self.scopes]
        for row in returning:
            self._keep(row)
        for replacement in history.replacements(db, (row.id for row in returning)):
            if replacement.shelf == LIVE:
                self._replace(db, replacement)
        pending = [change for change in self._removals if change.entry not in self.untrashed]
        self.forgotten, self.spans, self.phrases = {}, {}, {}
        self._remove(Remove(trash.hidden(db, self.restored, self.untrashed), self.head))
        self._removals = []
        for change in pending:
            self._remove(change)

    def apply(self, memory: Memory) -> Memory | None:
        """A row as it will be once the worker has caught up, or None if it will be gone."""
        if not self.changed:
            return memory
        if memory.id in self.forgotten:
            return None
        if memory.id in self.restored:
            memory = trash.with_text_of(memory, self.restored[memory.id])
        for update in self._updates.get(memory.id, ()):
            memory = update(memory)
        if memory.id in self.spans or memory.id in self.phrases:
            memory = Removal(spans=self.spans, phrases=self.phrases).cut(memory)
            if self.spans.get(memory.id) and is_blank(memory.content):
                return None
        return validity.without(memory, self.forgotten) if memory.replaced_by or memory.gaps else memory
