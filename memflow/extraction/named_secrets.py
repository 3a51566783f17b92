"""Secrets that no pattern knew, and that the model named. That is a judgement, so they go to the trash."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial, reduce

from memflow.extraction.conversation import Part
from memflow.extraction.replies import Claim, Summary
from memflow.forgetting.plan import Plan
from memflow.forgetting.preview import trashing
from memflow.records.events import AnyEvent
from memflow.records.fact import phrase_digest
from memflow.records.known_secrets import is_distinctive
from memflow.records.removals import Trash
from memflow.records.rows import Memory
from memflow.store.keywords.holders import Holders
from memflow.store.memory import trash
from memflow.store.memory.view import View
from memflow.text.redact import MARK, marked
from memflow.text.spans import ERASED, Span
from memflow.text.terms import index_terms

_REASON = "secret"
_SHORTEST, _LONGEST = 3, 500  # characters: a card's code, and more than a wallet's phrase


def really_said(named: Iterable[str], parts: Sequence[Part]) -> list[str]:
    """Those that stand in a message, letter for letter."""
    return [
        secret
        for secret in dict.fromkeys(named)
        if _SHORTEST <= len(secret) <= _LONGEST
        and secret not in MARK
        and ERASED not in secret
        and any(_spans(secret, part.text) for part in parts)
    ]


def _spans(secret: str, text: str) -> list[Span]:
    """A PIN is not found inside a longer number, nor a word inside a longer word."""
    pattern = (
        re.escape(secret)
        if is_distinctive(secret)
        else rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])"
    )
    return [match.span() for match in re.finditer(pattern, text, re.I if is_distinctive(secret) else 0)]


def hidden(text: str, secrets: Collection[str]) -> str:
    return marked(text, [span for secret in secrets for span in _spans(secret, text)])


def without(claim: Claim, secrets: Collection[str]) -> Claim:
    """Its quote stays whole, so that it can be found. Only its offsets are stored."""
    changes: dict[str, object] = {}
    for name, value in claim:
        if isinstance(value, list):
            changes[name] = [item for item in value if hidden(str(item), secrets) == str(item)]
        elif (
            isinstance(value, str)
            and name not in ("quote", "category")
            and not name.startswith(("event_", "valid_"))
        ):
            changes[name] = hidden(value, secrets)
    return claim.model_copy(update=changes)


def left_of(summary: Summary, secrets: Collection[str]) -> Summary:
    return summary._replace(
        text=hidden(summary.text, secrets), open=[hidden(item, secrets) for item in summary.open]
    )


def in_the_trash(view: View) -> set[str]:
    """Those that earlier calls named, and that can be known again wherever they stand."""
    entries = trash.entries(view.db, view.outbox) if view.outbox else []
    own = [entry.body for entry in entries if entry.body.reason == _REASON and view.sees(entry.scope)]
    texts = {
        row.id: row.content for row in trash.originals(view.db, {id for entry in own for id in entry.spans})
    }
    found = (
        texts[id][start:stop]
        for entry in own
        for id in texts.keys() & entry.spans
        for start, stop in entry.spans[id]
    )
    return set(filter(is_distinctive, found))


def trashed(view: View, secrets: Iterable[str], parts: Sequence[Part]) -> Iterator[AnyEvent]:
    """One entry for each secret. A PIN or a plain word goes from these messages alone, and any other from all."""
    turns = view.by_ids({part.turn.id for part in parts})
    for secret in secrets:
        if not (said := [turn for turn in sorted(turns) if _spans(secret, turn.content)]):
            continue
        plan = Plan(view)
        plan.roots = said[:1]
        for row in {row.id: row for row in (*said, *_other_holders(view, secret))}.values():
            phrases = [phrase_digest(phrase) for phrase in row.phrases if _spans(secret, phrase)]
            if (spans := _spans(secret, row.content)) or phrases:
                plan.take(row, spans, phrases)
        named_by = _REASON, said[0].id, _spans(secret, said[0].content)[0]
        for event in trashing(plan.finish(partial(_lacks, secret)), _REASON, named_by):
            # Otherwise the sweep would take this call's own facts, which quote the message but lack the secret.
            body = event.body
            yield event._replace(body=body._replace(seen=None)) if isinstance(body, Trash) else event


def _lacks(secret: str, row: Memory) -> bool:
    return not _spans(secret, row.all_text)


def _other_holders(view: View, secret: str) -> list[Memory]:
    if not is_distinctive(secret) or not (terms := index_terms(secret)):
        return []
    holders = Holders(view)
    nums = reduce(set.intersection, (holders.nums(frozenset([term])) for term in terms))
    return [*holders.rows(nums), *view.notes(), *view.claims()]
