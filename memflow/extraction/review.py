"""Showing stored facts to a model together, so that it can close those that others update or repeat."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from memflow.extraction import authority, known, prompts
from memflow.extraction.replies import Verdict
from memflow.records import events, projects
from memflow.records.bodies import Amend, Quote, Repeat, Replace
from memflow.records.events import AnyEvent
from memflow.records.rows import STAGED, Memory
from memflow.store.memory import history, listing
from memflow.store.memory.view import View
from memflow.store.queue import jobs
from memflow.store.queue.jobs import Job
from memflow.text import similarity

TOKENS = 3_000


class Listed(NamedTuple):
    """The facts of one call, and the jobs that it finishes."""

    facts: list[Memory]
    jobs: Sequence[Job]
    pairs: Collection[tuple[int, int]] = ()  # of a comparison: the numbers of a rival and of its new fact


def with_rivals(view: View, batch: Sequence[Job]) -> Listed:
    """Each job's fact, and those that it may replace."""
    pairs = {(rival, job.num) for job in batch for rival, _ in jobs.spans(view.db, job.task, job.num)}
    facts = view.by_nums({num for pair in pairs for num in pair})
    return Listed(sorted(facts, key=history.order), batch, pairs)


def with_their_topics(view: View, batch: Sequence[Job], tokens: int) -> Listed:
    """As many changed topics as fit one call. The jobs of the others wait for the next."""
    current = [fact for fact in view.by_nums({job.num for job in batch}) if fact.valid_to is None]
    changed: dict[str, list[Memory]] = defaultdict(list)
    for fact in current:
        if fact.topic:
            changed[fact.topic].append(fact)
    listed: list[Memory] = []
    waiting: set[int] = set()
    for topic, facts in changed.items():
        if len(filed := listing.filed_under(view, topic)) < 2 or set(facts) <= set(listed):  # in another case
            continue
        if (size := sum(map(prompts.line_tokens, filed))) <= tokens:
            listed += filed
            tokens -= size
        elif listed:
            waiting.update(fact.num for fact in facts)
        else:
            shown = known.within(facts, tokens // 2) or facts[:1]
            waiting.update(fact.num for fact in facts[len(shown) :])
            listed, tokens = known.within(_likeliest_first(shown, filed), tokens), 0
    listed.sort(key=lambda fact: ((fact.topic or "").casefold(), history.order(fact)))
    return Listed(listed, [job for job in batch if job.num not in waiting])


def _likeliest_first(changed: Sequence[Memory], filed: Sequence[Memory]) -> list[Memory]:
    """For a topic that is too long for one call."""
    others = [fact for fact in filed if fact not in changed]
    others.sort(key=lambda other: -max(similarity.overlap(fact.content, other.content) for fact in changed))
    return [*changed, *others]


class Reviewer:
    """Turns verdicts into events. Each is applied at once, so that no two facts can close each other."""

    def __init__(self, view: View, emit: Callable[[AnyEvent], None], listed: Listed) -> None:
        self._view, self._emit = view, emit
        self._ids = {f"F{n}": fact.id for n, fact in enumerate(listed.facts, 1)}
        self._changed = {job.num for job in listed.jobs}
        self._pairs = set(map(frozenset, listed.pairs))
        self._is_review = listed.jobs[0].task == "review"

    def apply(self, verdict: Verdict) -> None:
        for fact in self._facts([verdict.label]):
            if targets := [other for other in self._facts(verdict.replaces) if self._may_join(fact, other)]:
                staged = any(row.shelf == STAGED for row in (fact, *targets))
                pairs = history.superseding(self._view.db, fact, targets, self._view.outbox)
                self._emit(events.make(self._view.scope, Replace(fact.id, pairs, staged)))
        for fact in self._facts([verdict.label]) if self._is_review else ():
            if originals := [other for other in self._facts(verdict.repeats) if self._may_merge(fact, other)]:
                self._merge(fact, originals[0])

    def _facts(self, labels: Collection[str]) -> list[Memory]:
        found = self._view.by_ids({self._ids[label] for label in labels if label in self._ids})
        return [fact for fact in found if fact.valid_to is None or not self._is_review]

    def _may_join(self, fact: Memory, other: Memory) -> bool:
        older, newer = sorted((fact, other), key=history.order)
        # In one history with the other targets, a pinned fact would be closed by any that is newer.
        return not (self._is_review and other.pinned) and self._may_end(older, newer)

    def _may_end(self, fact: Memory, successor: Memory) -> bool:
        view, pair = self._view, frozenset((fact.num, successor.num))
        # Two facts that have not changed were seen together before, and a person may have reopened one since.
        is_open = bool(pair & self._changed) and not fact.pinned
        is_asked = is_open if self._is_review else pair in self._pairs
        return is_asked and fact.id != successor.id and authority.may_end(view, fact, successor)

    def _may_merge(self, duplicate: Memory, original: Memory) -> bool:
        return projects.may_merge(duplicate.project, original) and self._may_end(duplicate, original)

    def _merge(self, duplicate: Memory, original: Memory) -> None:
        """Retired as of its own time, a duplicate makes none of its messages outdated."""
        view = self._view
        cited = [Quote(*source[1:]) for source in view.sources_of([duplicate.id]) if source.is_provenance]
        if authority.voice_of(view, duplicate) != "user":  # or the user would seem to have said the original
            cited = [quote._replace(how="echo") if quote.how == "quote" else quote for quote in cited]
        if cited:
            self._emit(events.make(view.scope, Repeat(original.id, cited)))
        self._emit(events.make(view.scope, Replace(original.id, [(duplicate.id, "close")])))
        self._emit(events.make(view.scopes[duplicate.scope], Amend(duplicate.id, {"retired": duplicate.at})))
