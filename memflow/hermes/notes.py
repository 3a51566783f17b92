"""Keeping facts in step with Hermes' own MEMORY.md and USER.md."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from memflow.hermes import masks
from memflow.home.files import read_text
from memflow.records import checks, events
from memflow.records.bodies import Amend, Remember
from memflow.records.events import AnyEvent, Event
from memflow.records.rows import Memory
from memflow.records.scope import EVERYWHERE
from memflow.store.memory import listing
from memflow.store.memory.view import View
from memflow.text import similarity
from memflow.text.clean import clip

_COMMON = 50  # a term that more facts than this have cannot tell them apart
_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.M)


def entry_text(text: str) -> str:
    return events.storable(clip(text, checks.FACT_CHARS))


def entries_of(path: Path) -> list[str]:
    return entries_in(read_text(path))


def entries_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(entry_text, _SEPARATOR.split(text)))))


def written(view: View, path: Path, content: str, old_text: str, session: str) -> list[AnyEvent]:
    """For a write that Hermes announced. `old_text` is only a fragment of the entry that went."""
    origin, content = path.name, _as_in_file(content, path)
    fragment = entry_text(masks.as_handed_over(old_text))
    facts = _current(view, origin) if fragment else []
    holding = [fact for fact in facts if fragment in masks.as_handed_over(fact.content)]
    whole = [fact for fact in holding if masks.as_handed_over(fact.content) == fragment]
    old = next(iter(whole or holding), None)
    if old and old.pinned and old.content != content:
        old = None  # the agent writes these files, and a pinned fact changes only at the user's word
    if not content:
        return [_retire(view, old, time.time())] if old else []
    return [] if old and old.content == content else [_add(view, origin, content, old, time.time(), session)]


def _as_in_file(content: str, path: Path) -> str:
    """Hermes may mask a secret in what it announces. The entry must be the file's, or it would be added twice."""
    entry = entry_text(masks.reduced(content))
    if "****" not in content and masks.reduced(content) == content:
        return entry
    entries = entries_of(path) if path.exists() else []
    masked = masks.as_handed_over(entry)
    return next((whole for whole in entries if masks.as_handed_over(whole) == masked), entry)


def catch_up(view: View, path: Path, origin: str, *, add: bool = True) -> list[AnyEvent]:
    """What makes a view agree with a file, for the writes that Hermes does not announce."""
    at = min(path.stat().st_mtime, time.time())
    entries = entries_of(path)
    hashes = {hash for entry in entries for hash in view.hashes(entry, view.scope)}
    # A fact that is newer than the file cannot have left it.
    gone = [fact for fact in _current(view, origin) if fact.hash not in hashes and fact.at <= at + 0.05]
    gone = [fact for fact in gone if not (fact.pinned or _was_restored(view, fact))]
    removed = RemovedFacts(listing.written_here(view, gone))  # another machine has files of its own
    added = []
    for entry in entries if add else ():
        if is_new(view, entry):
            old = removed.rewritten_as(entry)
            added.append(_add(view, origin, entry, old, max(at, old.at if old else at), ""))
    return added + [_retire(view, fact, max(at, fact.at)) for fact in removed.facts.values()]


def _current(view: View, origin: str) -> list[Memory]:
    return [fact for fact in listing.mirrored(view) if fact.origin == origin and fact.valid_to is None]


def _was_restored(view: View, fact: Memory) -> bool:
    """After a reset of the file. The user wants it kept, though the file no longer has it."""
    return view.was_restored(events.stable_id("bin", "undone", fact.id))


def is_new(view: View, entry: str) -> bool:
    """An entry that was corrected or forgotten here, and still stands in the file, does not come back."""
    twins = view.twins(entry, view.scope)
    from_files = (twin for twin in twins if twin.origin.endswith(".md") and twin.retired is None)
    if any(not _was_rewritten(view, twin) for twin in from_files):
        return False
    return not (listing.is_mirrored_for_anyone(view, entry) or listing.was_forgotten_by_anyone(view, entry))


def _was_rewritten(view: View, fact: Memory) -> bool:
    return any(later.origin == fact.origin for later in view.by_ids([fact.replaced_by or ""]))


def _add(view: View, origin: str, content: str, old: Memory | None, at: float, session: str) -> AnyEvent:
    """Hermes shows these files in every workspace."""
    replaces = [(old.id, "update")] if old else []
    body = Remember(events.new_id("fact"), content, origin, tags=[origin], replaces=replaces)
    return Event(view.scope._replace(workspace=EVERYWHERE), body, session, at)


def _retire(view: View, fact: Memory, at: float) -> AnyEvent:
    return events.make(view.scopes[fact.scope], Amend(fact.id, {"retired": at}))


class RemovedFacts:
    """The facts that have left a note. Each is closed either way; a match only joins the two in one history."""

    def __init__(self, facts: Iterable[Memory]) -> None:
        self.facts = dict(enumerate(facts))
        self._with_term: dict[str, list[int]] = defaultdict(list)
        for number, fact in self.facts.items():
            for term in similarity.gist(fact.content):
                self._with_term[term].append(number)

    def rewritten_as(self, text: str) -> Memory | None:
        """Takes out the fact of which this text is a new wording, if there is one."""
        sharing = (self._with_term.get(term, ()) for term in similarity.gist(text)) if self.facts else ()
        near = sorted(
            {number for found in sharing if len(found) <= _COMMON for number in found if number in self.facts}
        )
        overlaps = {number: similarity.overlap(self.facts[number].content, text) for number in near}
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        return self.facts.pop(best) if best is not None and overlaps[best] >= similarity.REWRITTEN else None
