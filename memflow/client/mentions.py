"""A forget's mentions, for a person or the agent to choose from, and the guess at the turn that asked for it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from memflow.client.handle import Handle
from memflow.forgetting import preview
from memflow.forgetting.mentions import FOR_A_PERSON, Finder, Subject
from memflow.forgetting.plan import Plan
from memflow.records.bodies import Mentions
from memflow.records.public import Row
from memflow.records.removals import Removal
from memflow.records.rows import Memory, phrase_digest
from memflow.records.scope import EVERYWHERE
from memflow.store.memory.view import View
from memflow.store.outbox import log
from memflow.text.forms import shared_words
from memflow.text.identifiers import identifiers
from memflow.text.sentences import whole_sentences
from memflow.text.similarity import gist
from memflow.text.spans import Span, is_blank, mark_forgotten
from memflow.text.terms import words

_CODE = re.compile(r"(?!(?:19|20)\d\d$)(?=.*\d).{4,}")  # a word with a digit, other than a year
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


def earlier(view: View, names: Collection[str]) -> Found:
    """What the forgets of these ids, or of this session, left."""
    found: Found = {}
    for event in log.of_kind(view.outbox, Mentions, 0) if view.outbox and names else ():
        if view.sees(event.scope) and any(root in names for root in event.body.roots):
            found |= {id: (list(spans), list(phrases)) for id, spans, phrases in event.body.found}
    return found


def was_listed(view: View, name: str) -> bool:
    """Whether an id or a session has been forgotten here."""
    found = log.of_kind(view.outbox, Mentions, 0) if view.outbox else []
    return any(view.sees(event.scope) and name in event.body.roots for event in found)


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


def echoes(subjects: Iterable[str], text: str) -> list[Span]:
    """The sentences that have half of a subject's words, or one of its codes.

    A request to forget often names the secret, and so does the reply. It is a guess, good only for the trash.
    """
    wanted = [(subject, gist(subject), _codes(subject)) for subject in subjects]

    def is_echo(sentence: str) -> bool:
        return any(
            codes & _codes(sentence) or 2 * len(terms & shared_words(subject, sentence)) >= len(terms) > 0
            for subject, terms, codes in wanted
        )

    return [span for span in whole_sentences(text) if is_echo(text[slice(*span)])]


def _codes(text: str) -> set[str]:
    return identifiers(text) | set(filter(_CODE.fullmatch, words(text)))


def requests(plan: Plan) -> list[Memory]:
    """The messages of the turns in which the agent previewed this forget."""
    sources = plan.view.sources_of([root.id for root in plan.roots])
    return plan.view.by_ids({source.turn for source in sources if not source.is_provenance})
