"""Having a model read a batch of messages, in as many calls as its context needs."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from memflow.extraction import known, named_secrets, prompts, replies
from memflow.extraction.conversation import Part, by_voice, halves
from memflow.extraction.replies import Claim
from memflow.models.base import Prompt
from memflow.models.caller import Caller
from memflow.models.failures import CutOff, TooLong
from memflow.records.rows import Memory


class FullExchange:
    """The whole conversation and the known facts go in, and facts with all their details come out."""

    def __init__(self, caller: Caller, instructions: str | None, zone: tzinfo | None) -> None:
        self._caller, self._instructions, self._zone = caller, instructions, zone
        self.secrets: list[str] = []  # those that its replies have named

    async def read(self, parts: Sequence[Part], facts: Sequence[Memory]) -> list[Claim | None]:
        claims: list[Claim | None] = []
        waiting = [list(parts)]
        while waiting:
            if not by_voice(run := waiting.pop(0)):
                continue
            prompt, smaller = self._prompt(run, facts), halves(run)
            if smaller and prompt.tokens > (self._caller.limits.prompt_tokens or prompt.tokens):
                waiting[:0] = smaller
                continue
            try:
                found, named = await self._caller.ask(prompt, _claims_and_secrets)
            except TooLong:
                if not smaller and self._prompt(run, facts).tokens >= prompt.tokens:
                    raise
                waiting.insert(0, run)
            except CutOff:
                if len(run) > 1 or not smaller:
                    raise  # the queue halves a batch of several messages
                waiting[:0] = smaller
            else:
                claims += [claim and _renumbered(claim, len(claims)) for claim in found]
                self.secrets += named_secrets.really_said(named, run)
        return [claim and named_secrets.without(claim, self.secrets) for claim in claims]

    def _prompt(self, parts: Sequence[Part], facts: Sequence[Memory]) -> Prompt:
        if most := self._caller.limits.prompt_tokens:
            facts = known.within(facts, (most - prompts.extract([], [], self._instructions).tokens) // 3)
        return prompts.extract(parts, facts, self._instructions, self._zone)


def _claims_and_secrets(reply: str) -> tuple[list[Claim | None], list[str]]:
    return replies.claims(reply), replies.secrets(reply)


def _renumbered(claim: Claim, before: int) -> Claim:
    """A reply numbers its own facts from 1. Here they follow those of the earlier calls."""

    def moved(labels: list[str]) -> list[str]:
        return [f"N{int(label[1:]) + before}" if label[0] == "N" else label for label in labels]

    return claim.model_copy(update={"replaces": moved(claim.replaces), "repeats": moved(claim.repeats)})
