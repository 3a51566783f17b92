"""A forget's mentions, for a person, the agent or the LLM to choose from."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from memflow.client.handle import Handle
from memflow.forgetting import preview
from memflow.forgetting.mentions import FOR_A_PERSON, Finder, Subject
from memflow.forgetting.plan import Plan
from memflow.hermes.model import describe_llm
from memflow.home import judge_jobs
from memflow.records.bodies import Mentions
from memflow.records.fact import phrase_digest
from memflow.records.public import Row
from memflow.records.removals import Removal
from memflow.records.scope import EVERYWHERE, Scope
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.text.spans import is_blank, mark_forgotten

Found = dict[str, tuple[list[Sequence[int]], list[str]]]  # by row, likeliest first: spans and phrase digests


def subjects_of(plan: Plan, *, session: bool = False) -> list[Subject]:
    view, found = plan.view, []
    for row in plan.subjects(session=session):
        quotes = [
            (turn.id, turn.content[source.start : source.stop])
            for source in view.sources_of([row.id])
            if (turn := plan.rows.get(source.turn)) and turn.role == "user" and source.stop
        ]
        subject = Subject(
            row.content, [text for _, text in quotes], row.kind == "fact", [id for id, _ in quotes]
        )
        found.append(subject._replace(everywhere=view.scopes[row.scope].workspace == EVERYWHERE))
    return found


def search(
    handle: Handle, finder: Finder, subjects: Sequence[Subject], going: Removal, wait: float | None
) -> Found:
    """The worker gets `wait` seconds to start and search by meaning. With None, words alone count."""
    texts = [subject.text for subject in subjects if subject.is_fact or len(subjects) == 1]
    near = {} if wait is None else handle.nearest(finder.view.scope, texts, FOR_A_PERSON.passages, wait)
    mentions = [
        mention
        for subject in subjects
        for mention in finder.mentions(subject, near.get(subject.text, ()), going)
    ]
    found: Found = {}
    for mention in sorted(mentions, key=lambda mention: -mention.score):
        spans, phrases = found.setdefault(mention.row.id, ([], []))
        if mention.phrase:
            phrases.append(phrase_digest(mention.phrase))
        elif mention.span not in spans:
            spans.append(mention.span)
    return found


def _listings(view: View) -> list[Mentions]:
    """The mentions that each forget here has left."""
    logged = log.of_kind(view.outbox, Mentions, 0) if view.outbox else []
    return [event.body for event in logged if view.sees(event.scope)]


def earlier(view: View, names: Collection[str]) -> Found:
    """What the forgets of these ids, or of this session, left."""
    found: Found = {}
    for listing in _listings(view) if names else ():
        if any(root in names for root in listing.roots):
            found |= {id: (list(spans), list(phrases)) for id, spans, phrases in listing.found}
    return found


def was_forgotten(view: View, name: str) -> bool:
    return any(name in listing.roots for listing in _listings(view))


def listed(view: View, found: Found, going: Removal) -> list[Row]:
    """Those that still have text once `going` is gone, with that text as their `quotes`."""
    rows, quotes = [], []
    for row in map(going.cut, view.with_unindexed(found)):
        spans, digests = found[row.id]
        texts = [row.content[start:stop] for start, stop in sorted(map(tuple, spans))]
        texts += [phrase for phrase in row.phrases if phrase_digest(phrase) in digests]
        if row.content and (left := [mark_forgotten(text) for text in texts if not is_blank(text)]):
            rows.append(row)
            quotes.append(left)
    return [replace(row, quotes=left) for row, left in zip(preview.shown(view, rows), quotes, strict=True)]


def ask_the_judge(
    handle: Handle,
    scope: Scope,
    subjects: Sequence[Subject],
    roots: Sequence[str],
    head: int,
    only: Sequence[str] = (),
) -> bool:
    """Before the forget is appended, so that a kill between the two loses no job. False if there is no LLM."""
    if not (subjects and describe_llm(handle.home, handle.settings())):
        return False
    job = judge_jobs.JudgeJob(judge_jobs.new_name(), scope, subjects, roots, head, only)
    judge_jobs.write(handle.home, job)
    return True
