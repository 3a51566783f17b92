"""The second question: each doubt is put to the model, with the exchange that it came from.

Most replies raise none. An answer that does not come counts as a no.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, tzinfo
from typing import NamedTuple, TypeVar

from memflow.extraction import grounding, prompts, replies, wording
from memflow.extraction.conversation import Background, Part, by_voice
from memflow.extraction.grounding import Grounded, Reason
from memflow.extraction.replies import Claim
from memflow.models.caller import Caller
from memflow.records import projects, times
from memflow.records.events import fact_hash
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.text.clean import clip
from memflow.text.terms import term_of, words


class _Question(NamedTuple):
    said: str
    note: str
    around: Sequence[Part] = ()  # the messages without which it cannot be judged


Key = TypeVar("Key")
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


class Reading(NamedTuple):
    """What a model made of a batch. A claim's labels refer to the known facts and to `claims`."""

    claims: Sequence[Claim | None]
    background: Background = Background()
    faults: int = 0  # claims that a capable model would not have made
    vouched: Collection[int] = ()  # the positions of doubtful claims that the model stood by when asked
    confirmed: Collection[str] = ()  # the ids of the agent's notes that the user's words bear out
    is_full: bool = True  # the model was asked for each fact's details


class Note(NamedTuple):
    """What the agent remembered in its own words, and the user's messages in that turn."""

    fact: Memory
    turns: Collection[str]


class Doubts:
    def __init__(
        self,
        claims: Sequence[Claim | None],
        background: Background,
        parts: Sequence[Part],
        any_script: bool,
        zone: tzinfo | None = UTC,
    ) -> None:
        self._claims, self._background, self._zone = list(claims), background, zone
        self._known = {f"F{n}": fact for n, fact in enumerate(background.facts, 1)}
        self._spoken = by_voice([*background.last_exchange, *parts])
        self._judged = grounding.ground_all(claims, self._spoken, background.facts, any_script)
        self._grounded = {n: found for n, found in enumerate(self._judged) if isinstance(found, Grounded)}
        self._texts = {label: fact.content for label, fact in self._known.items()}
        self._texts |= {f"N{n + 1}": found.claim.content for n, found in self._grounded.items()}

    def news(self) -> dict[int, Claim]:
        """The claims that name no known fact, and so may update one that was not offered."""
        return {
            n: found.claim
            for n, found in self._grounded.items()
            if not (found.doubt or found.claim.replaces or found.claim.repeats or self._is_known(found))
        }

    async def settle(
        self, caller: Caller, rivals: Mapping[int, Sequence[Memory]], notes: Sequence[Note] = ()
    ) -> Reading:
        vouched, confirmed = await self._check(caller, notes)
        standing = {n: found for n, found in self._grounded.items() if not found.doubt or n in vouched}
        await self._compare(caller, standing, rivals)
        background = self._background._replace(facts=list(self._known.values()))
        return Reading(self._claims, background, self._faults(vouched), vouched, confirmed)

    async def settle_simply(self, caller: Caller) -> Reading:
        """A small model is asked only whether the user pasted something, which would otherwise be lost."""
        pasted = {n: found for n, found in self._grounded.items() if found.doubt == Reason.PASTED}
        # The start of a message says what was pasted into it. Any more would only distract it.
        asked = {
            n: self._question(found)._replace(around=[grounding.holder(found.quotes[0], self._spoken)])
            for n, found in pasted.items()
        }
        vouched = await self._supported(caller, asked)
        return Reading(self._claims, faults=self._faults(vouched), vouched=vouched, is_full=False)

    def _faults(self, vouched: Collection[int]) -> int:
        return sum(grounding.is_fault(found) for n, found in enumerate(self._judged) if n not in vouched)

    def _is_known(self, found: Grounded) -> bool:
        return any(_are_twins(fact.content, found.claim.content) for fact in self._known.values())

    async def _check(self, caller: Caller, notes: Sequence[Note]) -> tuple[set[int], set[str]]:
        """Asks about claims in doubt or that would end a weighty fact, reworded repeats, and the agent's notes."""
        asked: dict[tuple[str, int, str], _Question] = {}
        for n, found in self._grounded.items():
            claim = found.claim
            if found.doubt and (found.by_user or not self._is_known(found)):  # else it is an echo
                asked["claim", n, ""] = self._question(found)
            for label in self._known.keys() & claim.replaces:
                if self._is_weighty(found, label):
                    asked["replaces", n, label] = self._question(found)
            for label in self._texts.keys() & claim.repeats:
                old = self._texts[label]
                if wording.may_merge(old, claim.content) and not _are_twins(old, claim.content):
                    asked["repeats", n, label] = _Question(f'The user said: "{old}"', claim.content)
        for note in notes:
            own = [part for part in self._spoken if part.voice == "user" and part.turn.id in note.turns]
            if said := " ".join(" ".join(part.unquoted(surely=False).split()) for part in own).strip():
                answered = grounding.exchange_of(own[0], self._spoken)[:-1]
                asked["note", 0, note.fact.id] = _Question(_said("user", said), note.fact.content, answered)
        supported = await self._supported(caller, asked)
        for about, n, label in asked.keys() - supported:
            if about in ("repeats", "replaces"):
                self._relabel(n, about, label, False)
        vouched = {n for about, n, _ in supported if about == "claim"}
        return vouched, {id for about, _, id in supported if about == "note"}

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
        said = _said(voice, grounding.nearby(quote, self._spoken))
        return _Question(known + said, found.claim.content, grounding.exchange_of(quote, self._spoken, 1))

    async def _supported(self, caller: Caller, asked: Mapping[Key, _Question]) -> set[Key]:
        if not asked:
            return set()
        needed = {part for question in asked.values() for part in question.around}
        messages = [_said(part.voice, part.text) for part in self._spoken if part in needed]
        items = [(question.said, question.note) for question in (*asked.values(), _DECOY)]
        labels = await caller.ask(prompts.check(items, messages), replies.supported)
        if f"C{len(items)}" in labels:
            return set()
        return {key for n, key in enumerate(asked, 1) if f"C{n}" in labels}

    def _is_weighty(self, found: Grounded, label: str) -> bool:
        """Whether the agent's word would end a fact, or a claim with words that are not the user's a pinned one."""
        if not found.by_user:
            return not found.doubt and self._known[label].category not in grounding.WORK
        if not self._known[label].pinned:
            return False
        own = f"{grounding.nearby(found.quotes[0], self._spoken)} {self._texts[label]}"
        others = "\n".join(part.text for part in self._spoken if part.voice != "user")
        return bool(wording.shared(found.claim.content, others) - wording.shared(found.claim.content, own))

    async def _compare(
        self, caller: Caller, standing: Mapping[int, Grounded], rivals: Mapping[int, Sequence[Memory]]
    ) -> None:
        """Asks about facts not offered, and replacements of a pinned fact or one with nothing in common."""
        pairs = [(n, self._label(fact)) for n, facts in rivals.items() for fact in facts]
        for n, found in standing.items():
            said = grounding.nearby(found.quotes[0], self._spoken)
            for label in (self._claims[n] or found.claim).replaces:
                is_pinned = label in self._known and self._known[label].pinned
                if label in self._texts and (
                    is_pinned or not _are_related(self._texts[label], found.claim, said)
                ):
                    pairs.append((n, label))
        if not pairs:
            return
        labels = list(dict.fromkeys([*(label for _, label in pairs), *(f"N{n + 1}" for n, _ in pairs)]))
        lines = [
            prompts.line(self._known[label]) if label in self._known else self._texts[label]
            for label in labels
        ]
        verdicts = await caller.ask(prompts.compare(lines), replies.verdicts)
        shown = {label: f"F{n}" for n, label in enumerate(labels, 1)}
        confirmed = {frozenset((verdict.label, other)) for verdict in verdicts for other in verdict.replaces}
        for n, label in pairs:
            self._relabel(n, "replaces", label, {shown[f"N{n + 1}"], shown[label]} in confirmed)

    def _label(self, fact: Memory) -> str:
        label = next(
            (name for name, known in self._known.items() if known == fact), f"F{len(self._known) + 1}"
        )
        self._known[label], self._texts[label] = fact, fact.content
        return label

    def _relabel(self, n: int, field: str, label: str, holds: bool) -> None:
        if claim := self._claims[n]:
            labels = [other for other in getattr(claim, field) if other != label]
            self._claims[n] = claim.model_copy(update={field: [*labels, label] if holds else labels})


def _said(voice: str, text: str) -> str:
    return f'{_SPEAKERS.get(voice, "The assistant said")}: "{clip(text, _MESSAGE_CHARS)}"'


def _are_twins(first: str, second: str) -> bool:
    return fact_hash(Scope(), first) == fact_hash(Scope(), second)


def _are_related(old: str, claim: Claim, said: str) -> bool:
    """Whether two facts share more than the word with which both name the user."""
    opening = next(
        (term_of(word) for word in words(claim.content) if len(word) > 3 or not word.isascii()), ""
    )
    subject = {opening} - wording.shared(claim.content, said)
    return bool(wording.shared(claim.content, old) - subject or wording.shared(old, said))
