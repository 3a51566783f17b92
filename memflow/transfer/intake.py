"""Where every reader hands in what it found. Nothing reaches the log until the whole source has been read."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from memflow.client.handle import Handle
from memflow.hermes import steps, transcript
from memflow.home.repositories import project_named
from memflow.legacy.digests import format_1
from memflow.records import checks, events, times
from memflow.records.bodies import Message, Quote, Remember, Turn
from memflow.records.events import AnyEvent, Event
from memflow.records.known_secrets import KnownSecrets
from memflow.records.rows import STEPS, Memory
from memflow.records.scope import EVERYWHERE, OWNER, Scope
from memflow.store.imports.staging import Existing, Staging
from memflow.text import similarity
from memflow.text.clean import clip
from memflow.text.redact import MARK, redact
from memflow.transfer import Advance
from memflow.transfer.sources import documents
from memflow.transfer.sources.fields import Dates

T = TypeVar("T")
RecordReader = Callable[["Intake", dict[str, Any], Dates], None]
ROWS = ("messages", "facts", "episodes")
_MOST_WARNINGS = 20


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

    def adopted(self, scope: Scope) -> Scope:
        """What is the owner's or nobody's in the source becomes the caller's."""
        return scope._replace(user=self.scope.user) if scope.user in ("", OWNER) else scope


class Chat(NamedTuple):
    """Where a message belongs."""

    scope: Scope
    session: str
    captured_in: Collection[str] = ()  # sessions in which the home may have it already, with another time
    project: str | None = None


class Citable(NamedTuple):
    """A message that was handed in, for a fact to cite."""

    id: str | None  # None if it was erased here
    role: str
    text: str


class NoteFile(NamedTuple):
    """A file of facts that its owner goes on editing."""

    path: Path
    scope: Scope
    name: object  # goes into its facts' ids
    tag: str
    changed: float
    facts: list[tuple[str, float]]  # each text with its time
    project: str | None = None


class Intake:
    def __init__(
        self, handle: Handle, options: ImportOptions, staging: Staging, existing: Existing, advance: Advance
    ) -> None:
        self.handle, self.options, self.advance = handle, options, advance
        self.scratch, self.existing = staging, existing
        self.found: Counter[str] = Counter()
        self.new: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.scopes: set[Scope] = set()  # of the new rows
        self.warnings: dict[str, None] = {}
        self._forgetting: set[str] = set()
        self.note_files: list[NoteFile] = []
        self.project_named = cache(project_named)  # every line may name a folder, which takes several reads
        self.imported = cache(self._imported)
        self._secrets: dict[str, KnownSecrets] = defaultdict(KnownSecrets)  # by user

    def skip(self, reason: str, count: int = 1) -> None:
        self.skipped[reason] += count

    def warn(self, warning: str) -> None:
        """Something that the user should know about this import. It is said once."""
        is_listed = len(self.warnings) < _MOST_WARNINGS or warning in self.warnings
        self.warnings[warning if is_listed else "There are more notes than these."] = None

    def skip_forgetting(self, session: str, at: float, count: int) -> None:
        """A turn that previewed or forgot. With the forgotten text gone, nothing tells it from the news."""
        self.skip("message of a turn that asked to forget", count)
        self._forgetting.add(f"{times.day(at, self.handle.zone())} in the session {session}")

    def notes(self) -> list[str]:
        turns = (
            f"Turns that asked to forget are left out whole: {'; '.join(sorted(self._forgetting))}. "
            "If one also told something that memory lacks, add that with `memflow remember`."
        )
        return [*self.warnings, turns] if self._forgetting else list(self.warnings)

    def each(self, files: Sequence[T]) -> Iterator[T]:
        """While the caller reads each in turn, their progress makes one bar."""
        whole, number = self.advance, 0
        self.advance = lambda done, total: whole(number + done / max(total, 1), len(files))
        for file in files:
            yield file
            number += 1
        self.advance = whole

    def read_records(self, document: documents.Document, read: RecordReader, time_key: str) -> None:
        """Call `read` with each record of a file. The order of day and month is taken from those in `time_key`."""
        dates = Dates(document, [time_key], self.options.day_first)
        for record in document.records(self.advance):
            with documents.at(record.location):
                read(self, documents.lowered(record.fields), dates)

    def _imported(self, scope: Scope) -> dict[str, list[Memory]]:
        """The facts of earlier imports by their `ref`, or by the name of their note. Newest first."""
        found: dict[str, list[Memory]] = {}
        for fact in self.existing.imported_facts(scope):
            found.setdefault(fact.ref or next(iter(fact.tag_list), ""), []).append(fact)
        return found

    def steps(self, chat: Chat, calls: Iterable[steps.Step], at: float, name: object = None) -> None:
        if self.options.steps and (digest := steps.digest(calls)):
            self.message(chat, STEPS, digest, at, name=name)

    def message(
        self,
        chat: Chat,
        role: str,
        text: str,
        at: float,
        *,
        name: object = None,
        cleaned: str | None = None,
        speaker: str = "",
        ref: str = "",
    ) -> Citable | None:
        """Hand in a message. Its id comes from its chat, its time and its text.

        `name` gives the id instead, for a message whose chat or time may differ in a copy or in a later import.
        `cleaned` is stored in place of `text`, so that better cleaning changes no id.
        """
        if len(text) > checks.MESSAGE_CHARS:
            self.warn(f"Messages of over {checks.MESSAGE_CHARS:,} characters keep their start and their end.")
        said, cleaned = transcript.message(role, text), text if cleaned is None else cleaned
        if said and cleaned != text:
            said = said._replace(text=events.storable(cleaned))
        if not said or not said.text:
            self.skip("written by Hermes itself" if events.storable(cleaned) else "empty")
            return None
        scope, digests = chat.scope, transcript.digests_of_any_format(role, text)
        parts = (scope.user, role, name) if name else (scope, chat.session, role, round(at, 3), digests[0])
        number = self.scratch.count(*parts)
        if name and number > 1:
            self.skip("copy in a resumed or forked session")
            return None
        said = self._secrets[scope.user].taking(said, cleaned)
        said = said._replace(id=self._id(said, text, parts, number), speaker=speaker, ref=ref or None)
        copies = [
            id for digest in digests if chat.captured_in for id in self.copies(digest, chat.captured_in)
        ]
        body = Turn([said], self.options.extract, project=chat.project or self.options.project)
        self.stage_if_new("messages", said.id, Event(scope, body, chat.session, at), known=bool(copies))
        return Citable(copies[0] if copies else said.id, role, said.text)

    def _id(self, said: Message, text: str, parts: Sequence[object], number: int) -> str:
        """A guess at a secret could be tested against an id made from it. Only a home that has that id keeps it."""
        id = events.stable_id("turn", *parts, number)
        if MARK not in said.text or said.digest == format_1(said.role, text) or self._was_imported(id):
            return id
        safe = json.dumps(parts)
        for role in (said.role, ""):
            safe = safe.replace(format_1(role, text), said.digest)
        return events.stable_id("turn", safe, self.scratch.count("redacted", safe))

    def copies(self, digest: str, sessions: Collection[str]) -> list[str | None]:
        """The home's copies of a message, less one for each earlier time that the source had it."""
        earlier = self.scratch.count("captured", digest, min(sessions)) - 1
        return self.existing.captured(digest, sessions)[earlier:]

    def fact(
        self,
        scope: Scope,
        name: object,
        content: str,
        at: float,
        *,
        session: str = "",
        cites: Sequence[Citable] = (),
        **details: Any,
    ) -> str | None:
        """`name` is the source's own key for it. Gives its id."""
        if len(content) > checks.FACT_CHARS:
            self.warn(f"Facts of over {checks.FACT_CHARS:,} characters keep their start and their end.")
        content = self._secrets[scope.user].hidden(events.storable(clip(content, checks.FACT_CHARS)))
        if not content:
            self.skip("empty")
            return None
        kind = details.get("kind", "fact")
        id = events.stable_id(kind, scope, name, content)
        sources = [Quote(said.id, *span) for said in cites if said.id for span in _spans(kind, content, said)]
        given = {key: value for key, value in details.items() if value is not None}
        given["tags"] = list(map(redact, given.get("tags", ())))
        body = Remember(id, content, "import", sources=sources, **given)
        hashes = [events.fact_hash(where, content) for where in (scope, scope._replace(workspace=EVERYWHERE))]
        forgotten = any(map(self.is_erased, cites)) or self.existing.forgot(hashes)
        self.stage_if_new(f"{kind}s", id, Event(scope, body, session, at), known=forgotten)
        return id

    def is_erased(self, said: Citable) -> bool:
        """Whether a forget took all or part of the home's copy."""
        return said.id is None or self.existing.forgot([f"erased:{said.id}"])

    def _was_imported(self, id: str) -> bool:
        return self.existing.has_key(f"import:{id}") or self.existing.has_id(id)

    def stage_if_new(self, what: str, id: str, event: AnyEvent, *, known: bool = False) -> None:
        """Under a key of its own, unless the home has or had what it holds."""
        if known or self._was_imported(id) or (event.kind == "remember" and self.scratch.count(id) > 1):
            self.found[what] += 1
        else:
            self.stage(what, event._replace(key=f"import:{id}"))

    def stage(self, what: str, event: AnyEvent) -> None:
        """`what` is the name under which it is counted."""
        self.found[what] += 1
        self.new[what] += 1
        if what in ROWS:
            self.scopes.add(event.scope)
        self.scratch.add(event)


def _spans(kind: str, content: str, said: Citable) -> list[tuple[int, int, str]]:
    """No other store keeps a quote. The nearest sentences stand in, so that a forget erases them too."""
    if kind == "episode":
        return [(0, 0, "quote")]
    how = "echo" if said.role == "user" else "quote"  # provenance either way, and neither counts as a repeat
    return [(*span, how) for span in similarity.best_sentences(content, said.text)[0]]
