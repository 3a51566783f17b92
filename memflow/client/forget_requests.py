"""The turn in which a user asked the agent to forget. It often names the secret, and so does the reply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memflow.client.handle import Handle
from memflow.client.mentions import ask_the_judge
from memflow.forgetting import plan as plans
from memflow.forgetting import preview
from memflow.forgetting.mentions import Subject
from memflow.forgetting.plan import Plan
from memflow.records import events
from memflow.records.bodies import Turn
from memflow.records.events import AnyEvent, Event
from memflow.records.removals import Trash
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store.memory import listing
from memflow.store.memory.view import View
from memflow.text.forms import shared_words
from memflow.text.identifiers import identifiers
from memflow.text.sentences import whole_sentences
from memflow.text.similarity import gist
from memflow.text.spans import Span, erase, is_blank
from memflow.text.terms import words

_CODE = re.compile(r"(?!(?:19|20)\d\d$)(?=.*\d).{4,}")  # a word with a digit, other than a year


class Forgot(NamedTuple):
    """What the agent forgot in one call."""

    ids: list[str]
    texts: list[str]


def hide_request(handle: Handle, turn: Event[Turn], forgot: Sequence[Forgot]) -> None:
    """Before a turn in which the agent forgot is appended. What repeats the secret is trashed, and its news is kept."""
    texts = [text for call in forgot for text in call.texts]
    found = {said.id: (said.text, echoes(texts, said.text)) for said in turn.body.messages}
    whole = [id for id, (text, spans) in found.items() if spans and is_blank(erase(text, spans))]
    parts = {id: spans for id, (_, spans) in found.items() if spans and id not in whole}
    with handle.reader.view(turn.scope, depth=0) as view:
        head = view.head
    roots = [id for call in forgot for id in call.ids]
    ask_the_judge(handle, turn.scope, list(map(Subject, texts)), roots, head, only=list(found))
    if whole or parts:
        entry = Trash(events.new_id("bin"), "request", ids=whole, spans=parts, cause=roots)
        handle.outbox.capture(events.make(turn.scope, entry))


def hide_stored_request(handle: Handle, scope: Scope, ids: Sequence[str], forgot: Sequence[Forgot]) -> None:
    """The same for messages that were stored before their turn ended, which it may never do."""
    texts = [text for call in forgot for text in call.texts]
    roots, added = [id for call in forgot for id in call.ids], []
    with handle.reader.whole_view(scope) as view:
        for row in (rows := view.by_ids(ids)):
            if spans := echoes(texts, row.content):
                added += preview.trashing(_with_its_facts(view, row, spans), "request", cause=roots)
    if rows:
        ask_the_judge(handle, scope, list(map(Subject, texts)), roots, view.head, only=ids)
    handle.append(added)


def _with_its_facts(view: View, request: Memory, spans: Sequence[Span]) -> Plan:
    """Also the facts that were drawn from these sentences alone. Hidden in time, they would have given none."""
    plan = plans.of_parts(view, request, spans)
    for fact in list(plan.spared.values()):
        if fact.seq > request.seq and not fact.pinned:
            plan.take(plan.spared.pop(fact.id))
    return plan


def earlier_requests(plan: Plan, texts: Sequence[str]) -> list[AnyEvent]:
    """Trashes what repeats these texts in the turns in which the agent previewed this forget."""
    roots, added = [root.id for root in plan.roots], []
    asked_in = {source.turn for source in plan.view.sources_of(roots) if not source.is_provenance}
    turns = {turn.id: turn for turn in plan.view.by_ids(asked_in)}
    for turn in list(
        turns.values()
    ):  # a hook stores the prompt before the preview, so only its reply is tied
        beside = listing.around(plan.view, turn, 1)
        turns |= {row.id: row for row in beside if row.role == "user" and row.seq < turn.seq}
    for turn in map(plan.removal.cut, turns.values()):
        if spans := echoes(texts, turn.content):
            added += preview.trashing(plans.of_parts(plan.view, turn, spans), "request", cause=roots)
    return added


def echoes(subjects: Iterable[str], text: str) -> list[Span]:
    """The sentences that have half of a subject's words, or one of its codes. A guess, good only for the trash."""
    wanted = [(subject, gist(subject), _codes(subject)) for subject in subjects]

    def is_echo(sentence: str) -> bool:
        return any(
            codes & _codes(sentence) or 2 * len(terms & shared_words(subject, sentence)) >= len(terms) > 0
            for subject, terms, codes in wanted
        )

    return [span for span in whole_sentences(text) if is_echo(text[slice(*span)])]


def _codes(text: str) -> set[str]:
    return identifiers(text) | set(filter(_CODE.fullmatch, words(text)))
