"""Where every reader hands in what it found. Nothing reaches the outbox until the whole source has."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from memflow.hermes import transcript
from memflow.home.repositories import project_named
from memflow.legacy import digests
from memflow.records import checks, events
from memflow.records.bodies import Message, Quote, Remember, Turn
from memflow.records.events import AnyEvent, Event
from memflow.records.repeats import Repeats
from memflow.records.rows import Memory
from memflow.records.scope import EVERYWHERE, OWNER, Scope
from memflow.store.imports.ledger import Holdings, Ledger
from memflow.text import similarity
from memflow.text.clean import clip
from memflow.text.redact import MARK, redact

_MOST_NOTES = 20
_OPENING_CHARS = 200
_SAME_TURN_S = 6 * 3600


class ImportOptions(NamedTuple):
    scope: Scope  # of whatever does not name its own
    workspace_given: bool = False
    extract: bool = True
    day_first: bool | None = None
    profile: str | None = None
    workspace_from: str = "hermes"
    steps: bool = True  # whether a digest of tool calls is kept
    encoding: str | None = None
    project: str | None = None  # of the messages that name none

    @property
    def everywhere(self) -> Scope:
        """For what its source shows in every project."""
        return self.scope if self.workspace_given else self.scope._replace(workspace=EVERYWHERE)

    def user(self, found: str) -> str:
        """What is the owner's in the source becomes the caller's."""
        return self.scope.user if found in ("", OWNER) else found


class Said(NamedTuple):
    """A message that was handed in, for a fact to cite."""

    id: str | None  # None if it was erased here
    role: str
    text: str


class NoteFact(NamedTuple):
    text: str
    at: float


class NoteFile(NamedTuple):
    """A file of facts that its owner goes on editing."""

    path: Path
    scope: Scope
    name: object  # goes into its facts' ids
    tag: str
    changed: float
    facts: list[NoteFact]
    project: str | None = None


class Intake:
    def __init__(
        self,
        options: ImportOptions,
        ledger: Ledger,
        holdings: Holdings,
        advance: Callable[[float, float], object],
    ) -> None:
        self.options, self.holdings, self.advance, self._ledger = options, holdings, advance, ledger
        self.found: Counter[str] = Counter()
        self.new: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.users: set[str] = set()
        self.workspaces: set[str] = set()
        self.notes: dict[str, None] = {}
        self.note_files: list[NoteFile] = []
        self._imported: dict[Scope, dict[str, list[Memory]]] = {}
        self._refs: dict[tuple[Scope, str], list[str]] = defaultdict(list)
        self.project_named = cache(project_named)  # every line may name a folder, which takes several reads
        self._repeats: dict[str, Repeats] = defaultdict(Repeats)  # by user

    def skip(self, reason: str, count: int = 1) -> None:
        self.skipped[reason] += count

    def tell(self, note: str) -> None:
        """Something that the user should know about this import. It is said once."""
        if len(self.notes) < _MOST_NOTES:
            self.notes[note] = None
        elif note not in self.notes:
            self.notes["There are more notes than these."] = None

    def count(self, *parts: object) -> int:
        """How often these parts have come up in the source, this time included."""
        return self._ledger.count(events.digest(*parts))

    def note(self, key: Sequence[object], value: object) -> None:
        """Keep something about a record for a later one, on disk."""
        self._ledger.put(events.digest(*key), value)

    def noted(self, *key: object) -> Any:
        return self._ledger.get(events.digest(*key))

    def has_key(self, key: str) -> bool:
        return self.holdings.has_key(key)

    def imported(self, scope: Scope) -> dict[str, list[Memory]]:
        """The facts of earlier imports by their `ref`, or by the name of their note. Newest first."""
        if scope not in self._imported:
            found = self._imported[scope] = {}
            for fact in self.holdings.imported_facts(scope):
                found.setdefault(fact.ref or next(iter(fact.tag_list), ""), []).append(fact)
            for ref in found:
                self._refs[scope, PurePath(ref).name].append(ref)
        return self._imported[scope]

    def refs_named(self, scope: Scope, file_name: str) -> list[str]:
        return self._refs.get((scope, file_name), []) if self.imported(scope) else []

    def note_in_hermes(self, user: str, said: Said, at: float) -> None:
        self.note(("hermes", user, said.role, said.text[:_OPENING_CHARS]), [at, said.id])

    def in_hermes(self, user: str, role: str, text: str, at: float) -> Said | None:
        """The message of Hermes' history in this import that another provider kept the start of."""
        text = events.storable(text)
        found = self.noted("hermes", user, role, text[:_OPENING_CHARS])
        return Said(found[1], role, text) if found and abs(found[0] - at) < _SAME_TURN_S else None

    def message(
        self,
        scope: Scope,
        session: str,
        role: str,
        text: str,
        at: float,
        *,
        sessions: Collection[str] = (),
        name: object = None,
        kept: str | None = None,
        project: str | None = None,
        **details: str,
    ) -> Said | None:
        """Hand in a message. Its id comes from its place, its time and its text.

        `sessions` are those in which the provider or a hook may have captured it, at another time.
        `name` gives the id instead, for a message whose place or time may differ in a copy or in a later import.
        `kept` is stored in place of `text`, so that better cleaning changes no id.
        """
        if len(text) > checks.MESSAGE_CHARS:
            self.tell(f"Messages of over {checks.MESSAGE_CHARS:,} characters keep their start and their end.")
        said = transcript.message(role, text)
        if said and kept not in (None, text):
            said = said._replace(text=stored) if (stored := events.storable(str(kept))) else None
        if not said:
            self.skip(
                "written by Hermes itself" if events.storable(text if kept is None else kept) else "empty"
            )
            return None
        known_by = transcript.digests_of_any_format(role, text)
        parts = (
            (scope, session, role, round(at, 3), known_by[0]) if name is None else (scope.user, role, name)
        )
        number = self.count(*parts)
        if name is not None and number > 1:
            self.skip("copy in a resumed or forked session")
            return None
        given = {key: value for key, value in details.items() if value}
        said = self._repeats[scope.user].taking(said, text if kept is None else kept)
        said = said._replace(id=self._id(said, text, parts, number), **given)
        copies = [id for digest in known_by for id in self.copies(digest, sessions)] if sessions else []
        body = Turn([said], self.options.extract, project=project or self.options.project)
        self.take("messages", said.id, Event(scope, body, session, at), known=bool(copies))
        return Said(copies[0] if copies else said.id, role, said.text)

    def _id(self, said: Message, text: str, parts: Sequence[object], number: int) -> str:
        """A guess at a secret could be tested against an id made from it. Only a home that has that id keeps it."""
        id = events.stable_id("turn", *parts, number)
        if MARK not in said.text or said.digest == digests.format_1(said.role, text):
            return id
        if self.holdings.has_key(f"import:{id}") or self.holdings.has_id(id):
            return id
        safe = json.dumps(parts)
        for role in (said.role, ""):
            safe = safe.replace(digests.format_1(role, text), said.digest)
        return events.stable_id("turn", safe, self.count("redacted", safe))

    def copies(self, digest: str, sessions: Collection[str]) -> list[str | None]:
        """The home's copies of a message, less one for each earlier time that the source had it."""
        earlier = self.count("captured", digest, min(sessions)) - 1
        return self.holdings.captured(digest, sessions)[earlier:]

    def fact(
        self,
        scope: Scope,
        name: object,
        content: str,
        at: float,
        *,
        session: str = "",
        cites: Sequence[Said] = (),
        **details: Any,
    ) -> str | None:
        """`name` is the source's own key for it. Gives its id."""
        if len(content) > checks.FACT_CHARS:
            self.tell(f"Facts of over {checks.FACT_CHARS:,} characters keep their start and their end.")
        if not (
            content := self._repeats[scope.user].hidden(events.storable(clip(content, checks.FACT_CHARS)))
        ):
            self.skip("empty")
            return None
        kind = details.get("kind", "fact")
        id = events.stable_id(kind, scope, name, content)
        sources = [Quote(said.id, *span) for said in cites if said.id for span in _spans(kind, content, said)]
        given = {key: value for key, value in details.items() if value is not None}
        given["tags"] = list(map(redact, given.get("tags", ())))
        body = Remember(id, content, "import", sources=sources, **given)
        hashes = [events.fact_hash(where, content) for where in (scope, scope._replace(workspace=EVERYWHERE))]
        forgotten = any(map(self.is_erased, cites)) or self.holdings.forgot(hashes)
        self.take(f"{kind}s", id, Event(scope, body, session, at), known=forgotten)
        return id

    def is_erased(self, said: Said) -> bool:
        """Whether a forget took all or part of the home's copy."""
        return said.id is None or self.holdings.forgot([f"erased:{said.id}"])

    def take(self, what: str, id: str, event: AnyEvent, *, known: bool = False) -> None:
        """Hold an event under a key of its own, unless the home has or had what it holds."""
        key, holdings = f"import:{id}", self.holdings
        known = known or holdings.has_key(key) or holdings.has_id(id)
        if known or (event.kind == "remember" and self.count(key) > 1):
            self.found[what] += 1
        else:
            self.hold(what, event._replace(key=key))

    def hold(self, what: str, event: AnyEvent) -> None:
        self.found[what] += 1
        self.new[what] += 1
        if what in ("messages", "facts", "episodes"):
            self.users.add(event.scope.user)
            self.workspaces.add(event.scope.workspace)
        self._ledger.hold(event)


def _spans(kind: str, content: str, said: Said) -> list[tuple[int, int, str]]:
    """No other store keeps a quote. The nearest sentences stand in, so that a forget erases them too."""
    if kind == "episode":
        return [(0, 0, "quote")]
    how = "echo" if said.role == "user" else "quote"  # provenance either way, and neither counts as a repeat
    return [(*span, how) for span in similarity.best_sentences(content, said.text)[0]]
