"""Second opinions: what words alone cannot settle is put to the model as a question of its own.

Most replies need none. An answer that does not come counts as a no.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from memflow.extraction import grounding, prompts, replies, wording
from memflow.extraction.conversation import Part, by_voice
from memflow.extraction.grounding import Grounded, Reason
from memflow.extraction.replies import Claim
from memflow.models.caller import Caller
from memflow.records.rows import Memory
from memflow.text.clean import clip
from memflow.text.terms import term_of, words

Key = TypeVar("Key")
# A model that supports this too supports anything.
_DECOY = ('The user said: "What time is it?"', "The user breeds racing camels.")
_PROMPT_CHARS = 600
_MESSAGE_CHARS = 2_000
_SAME_FRAME = 0.6  # the share of two facts' words that must agree


class Reading(NamedTuple):
    """What a model made of a batch. A claim's labels refer to `known` and to `claims`."""

    claims: Sequence[Claim | None]
    known: Sequence[Memory] = ()
    faults: int = 0  # claims that a capable model would not have made
    vouched: Collection[int] = ()  # the positions of doubtful claims that the model stood by when asked
    confirmed: Collection[str] = ()  # the ids of the agent's notes that the user's words bear out


class Note(NamedTuple):
    """What the agent remembered in its own words, and the user's messages in that turn."""

    fact: Memory
    turns: Collection[str]


class Review:
    def __init__(
        self, claims: Sequence[Claim | None], known: Sequence[Memory], parts: Sequence[Part], any_script: bool
    ) -> None:
        self._claims, self._known = list(claims), list(known)
        self._pinned = {f"F{n}" for n, fact in enumerate(known, 1) if fact.pinned}
        self._spoken = by_voice(parts)
        self._judged = [grounding.ground(claim, parts, any_script=any_script) for claim in claims]
        self._grounded = {n: one for n, one in enumerate(self._judged) if isinstance(one, Grounded)}
        self._texts = {f"F{n}": fact.content for n, fact in enumerate(self._known, 1)}
        self._texts |= {f"N{n + 1}": one.claim.content for n, one in self._grounded.items()}

    def news(self) -> dict[int, Claim]:
        """The user's claims that name no known fact, and so may update one that was not offered."""
        return {
            n: one.claim
            for n, one in self._grounded.items()
            if one.by_user and not (one.objection or one.claim.replaces or one.claim.repeats)
        }

    async def finish(
        self, caller: Caller, rivals: Mapping[int, Sequence[Memory]], notes: Sequence[Note] = ()
    ) -> Reading:
        vouched, confirmed = await self._check(caller, notes)
        standing = {n: one for n, one in self._grounded.items() if not one.objection or n in vouched}
        await self._compare(caller, standing, rivals)
        return Reading(self._claims, self._known, self._faults(vouched), vouched, confirmed)

    async def finish_simply(self, caller: Caller) -> Reading:
        """A small model is asked only whether the user pasted something, which would otherwise be lost."""
        asked = {n: self._doubt(one) for n, one in self._grounded.items() if one.objection == Reason.PASTED}
        vouched = await _supported(caller, asked)
        return Reading(self._claims, faults=self._faults(vouched), vouched=vouched)

    def _faults(self, vouched: Collection[int]) -> int:
        return sum(grounding.is_fault(one) for n, one in enumerate(self._judged) if n not in vouched)

    async def _check(self, caller: Caller, notes: Sequence[Note]) -> tuple[set[int], set[str]]:
        """Asks about doubtful claims, repeats that are worded differently, and the agent's notes."""
        asked: dict[tuple[str, int, str], tuple[str, str]] = {}
        for n, found in self._grounded.items():
            fact, said = found.claim.content, grounding.nearby(found.quotes[0], self._spoken)
            if found.is_doubt:
                asked["claim", n, ""] = self._doubt(found)
            for label in self._pinned.intersection(found.claim.replaces):
                if found.by_user and self._borrows(fact, f"{said} {self._texts[label]}"):
                    asked["replaces", n, label] = self._doubt(found)
            for label in self._texts.keys() & found.claim.repeats:
                old = self._texts[label]
                if wording.may_merge(old, fact) and not wording.is_paraphrase(old, fact, said):
                    asked["repeats", n, label] = f'The user said: "{old}"', fact
        for note in notes:
            own = [part for part in self._spoken if part.voice == "user" and part.turn.id in note.turns]
            if said := " ".join(" ".join(part.unquoted(surely=False).split()) for part in own).strip():
                asked["note", 0, note.fact.id] = (
                    self._exchange(own[0], clip(said, _MESSAGE_CHARS)),
                    note.fact.content,
                )
        supported = await _supported(caller, asked)
        for about, n, label in asked.keys() - supported:
            if about in ("repeats", "replaces"):
                self._relabel(n, about, label, False)
        vouched = {n for about, n, _ in supported if about == "claim"}
        return vouched, {id for about, _, id in supported if about == "note"}

    def _doubt(self, found: Grounded) -> tuple[str, str]:
        quote = found.quotes[0]
        said = grounding.nearby(quote, self._spoken)
        if found.objection != Reason.PASTED:
            return self._exchange(quote, said), found.claim.content
        # The start of a message says what was pasted into it.
        if (opening := quote.turn.content[:_PROMPT_CHARS]) not in said:
            said = f"{opening} […] {said}"
        whose = (
            "pasted this text of someone else's" if found.is_pasted else "sent this, perhaps in part pasted"
        )
        return f'The user {whose}: "{said}"', found.claim.content

    def _exchange(self, part: Part, said: str) -> str:
        before = grounding.replied_to(part, self._spoken)[-_PROMPT_CHARS:]
        return (f'The assistant said: "{before}" ' if before else "") + f'The user said: "{said}"'

    def _borrows(self, fact: str, own: str) -> bool:
        """Whether a fact has a word that only someone else used."""
        others = "\n".join(part.text for part in self._spoken if part.voice != "user")
        return bool(wording.shared(fact, others) - wording.shared(fact, own))

    async def _compare(
        self, caller: Caller, standing: Mapping[int, Grounded], rivals: Mapping[int, Sequence[Memory]]
    ) -> None:
        """Asks about facts not offered, and replacements of a pinned fact or one with nothing in common."""
        pairs = [(n, self._label(fact)) for n, facts in rivals.items() for fact in facts]
        for n, found in standing.items():
            said = grounding.nearby(found.quotes[0], self._spoken)
            named = (label for label in (self._claims[n] or found.claim).replaces if label in self._texts)
            pairs += [
                (n, label)
                for label in named
                if label in self._pinned or not _are_related(self._texts[label], found.claim, said)
            ]
        if not pairs:
            return
        labels = list(dict.fromkeys([*(label for _, label in pairs), *(f"N{n + 1}" for n, _ in pairs)]))
        conflicts = await caller.ask(prompts.compare([self._texts[one] for one in labels]), replies.conflicts)
        shown = {label: f"F{n}" for n, label in enumerate(labels, 1)}
        confirmed = {frozenset((one, other)) for one, others in conflicts for other in others}
        for n, label in pairs:
            self._relabel(n, "replaces", label, {shown[f"N{n + 1}"], shown[label]} in confirmed)

    def _label(self, fact: Memory) -> str:
        if fact not in self._known:
            self._known.append(fact)
        label = f"F{self._known.index(fact) + 1}"
        self._texts[label] = fact.content
        return label

    def _relabel(self, n: int, field: str, label: str, holds: bool) -> None:
        if claim := self._claims[n]:
            labels = [one for one in getattr(claim, field) if one != label] + [label] * holds
            self._claims[n] = claim.model_copy(update={field: labels})


async def _supported(caller: Caller, asked: Mapping[Key, tuple[str, str]]) -> set[Key]:
    if not asked:
        return set()
    labels = await caller.ask(prompts.check([*asked.values(), _DECOY]), replies.supported)
    if f"C{len(asked) + 1}" in labels:
        return set()
    return {key for n, key in enumerate(asked, 1) if f"C{n}" in labels}


def _are_related(old: str, claim: Claim, said: str) -> bool:
    """Whether two facts share more than the word with which both name the user."""
    first, second = words(old), words(claim.content)
    if len(set(first) & set(second)) >= _SAME_FRAME * max(len(first), len(second)):
        return True
    opening = next((term_of(word) for word in second if len(word) > 3 or not word.isascii()), "")
    subject = {opening} - wording.shared(claim.content, said)
    return bool(wording.shared(claim.content, old) - subject or wording.shared(old, said))
