"""The second question: each doubt is put to the model, with the exchange that it came from.

Most replies raise none. An answer that does not come counts as a no.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, tzinfo
from functools import partial
from typing import NamedTuple

from memflow.extraction import grounding, prompts, replies, wording
from memflow.extraction.conversation import Part, by_voice
from memflow.extraction.exchange import Extraction
from memflow.extraction.grounding import Grounded, Reason
from memflow.models.caller import Caller
from memflow.records import projects, times
from memflow.records.events import fact_hash
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.text.clean import clip, one_line


class _Question(NamedTuple):
    said: str
    note: str
    around: Sequence[Part] = ()  # the messages without which it cannot be judged


Key = tuple[str, int, str]  # what is asked about, the claim's position, and a label or a note's id
# A model that supports this too supports anything.
_DECOY = _Question('The user said: "What time is it?"', "The user breeds racing camels.")
_MESSAGE_CHARS = 2_000
_SPEAKERS = {
    "user": "The user said",
    "pasted": "The user pasted this text of someone else's",
    "perhaps pasted": "The user sent this, perhaps in part pasted",
    "steps": "Tool calls",
    "context": "Someone else said",
}


class Note(NamedTuple):
    """What the agent remembered in its own words, and the user's messages in that turn."""

    fact: Memory
    turns: Collection[str]


class Verifier:
    def __init__(
        self, extraction: Extraction, parts: Sequence[Part], any_script: bool, zone: tzinfo | None = UTC
    ) -> None:
        self._extraction, self._zone, background = extraction, zone, extraction.background
        self._known = {f"F{n}": fact for n, fact in enumerate(background.facts, 1)}
        self._spoken = by_voice([*background.last_exchange, *parts])
        self._judged = grounding.ground_all(extraction.claims, self._spoken, background.facts, any_script)
        self._grounded = {n: found for n, found in enumerate(self._judged) if isinstance(found, Grounded)}
        self._texts = {label: fact.content for label, fact in self._known.items()}
        self._texts |= {f"N{n + 1}": found.claim.content for n, found in self._grounded.items()}

    async def verify(self, caller: Caller, notes: Sequence[Note]) -> Extraction:
        """Asks about claims in doubt, about their labels, and about the agent's notes."""
        asked = dict(self._of_claims() if self._extraction.is_full else self._of_pasted_text())
        asked |= dict(self._of_notes(notes) if self._extraction.is_full else ())
        supported = await self._supported(caller, asked)
        claims = list(self._extraction.claims)
        for about, n, label in asked.keys() - supported:
            if about in ("repeats", "replaces") and (claim := claims[n]):
                left = [other for other in getattr(claim, about) if other != label]
                claims[n] = claim.model_copy(update={about: left})
        upheld = {n for about, n, _ in supported if about == "claim"}
        return self._extraction._replace(
            claims=claims,
            faults=sum(grounding.is_fault(found) for n, found in enumerate(self._judged) if n not in upheld),
            upheld=upheld,
            confirmed={id for about, _, id in supported if about == "note"},
        )

    def _of_claims(self) -> Iterator[tuple[Key, _Question]]:
        for n, found in self._grounded.items():
            claim = found.claim
            is_known = any(_are_twins(fact.content, claim.content) for fact in self._known.values())
            if found.doubt and (found.by_user or not is_known):  # else it is an echo
                yield ("claim", n, ""), self._question(found)
            for label in self._known.keys() & claim.replaces:
                if self._is_weighty(found, self._known[label]):
                    yield ("replaces", n, label), self._question(found)
            for label in self._texts.keys() & claim.repeats:
                old = self._texts[label]
                if wording.may_merge(old, claim.content) and not _are_twins(old, claim.content):
                    yield ("repeats", n, label), _Question(_said("user", old), claim.content)

    def _of_pasted_text(self) -> Iterator[tuple[Key, _Question]]:
        """All that a small model is asked, since it would otherwise be lost. Other messages would distract it."""
        for n, found in self._grounded.items():
            if found.doubt == Reason.PASTED:
                message = grounding.holder(found.quotes[0], self._spoken)
                yield ("claim", n, ""), self._question(found)._replace(around=[message])

    def _of_notes(self, notes: Sequence[Note]) -> Iterator[tuple[Key, _Question]]:
        for fact, turns in notes:
            own = [part for part in self._spoken if part.voice == "user" and part.turn.id in turns]
            if said := one_line(" ".join(part.unquoted(surely=False) for part in own)):
                answered = grounding.exchange_of(own[0], self._spoken)[:-1]
                yield ("note", 0, fact.id), _Question(_said("user", said), fact.content, answered)

    def _question(self, found: Grounded) -> _Question:
        quote = found.quotes[0]
        known = f"{times.local(quote.turn.at, self._zone):%A %Y-%m-%d}. "
        if quote.turn.project:
            known += f"Project: {projects.name(quote.turn.project)}. "
        for label in found.claim.replaces:
            if label in self._known:
                known += f'Known before: "{self._texts[label]}" '
        voice = quote.voice
        if found.doubt == Reason.PASTED:
            voice = "pasted" if found.is_pasted else "perhaps pasted"
        around = grounding.exchange_of(quote, self._spoken, 1)
        return _Question(known + _said(voice, found.passage), found.claim.content, around)

    async def _supported(self, caller: Caller, asked: Mapping[Key, _Question]) -> set[Key]:
        if not asked:
            return set()
        needed = {part for question in asked.values() for part in question.around}
        messages = [_said(part.voice, part.text) for part in self._spoken if part in needed]
        items = [(question.said, question.note) for question in (*asked.values(), _DECOY)]
        labels = await caller.ask(prompts.check(items, messages), partial(replies.labels, "supported"))
        if f"C{len(items)}" in labels:
            return set()
        return {key for n, key in enumerate(asked, 1) if f"C{n}" in labels}

    def _is_weighty(self, found: Grounded, target: Memory) -> bool:
        """Whether the agent's word would end a fact, or a claim with words that are not the user's a pinned one."""
        if not found.by_user:
            return not found.doubt and target.category not in grounding.WORK
        others = "\n".join(part.text for part in self._spoken if part.voice != "user")
        own = wording.shared(found.claim.content, f"{found.passage} {target.content}")
        return bool(target.pinned and wording.shared(found.claim.content, others) - own)


def _said(voice: str, text: str) -> str:
    return f'{_SPEAKERS.get(voice, "The assistant said")}: "{clip(text, _MESSAGE_CHARS)}"'


def _are_twins(first: str, second: str) -> bool:
    return fact_hash(Scope(), first) == fact_hash(Scope(), second)
