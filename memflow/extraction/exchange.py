"""Having a model read a batch of messages, in as many calls as its context needs."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from memflow.extraction import known, named_secrets, prompts, replies
from memflow.extraction.conversation import Background, Part, by_voice, halves
from memflow.extraction.replies import Claim, Summary
from memflow.models.base import Prompt
from memflow.models.caller import Caller
from memflow.models.failures import CutOff, TooLong


class FullExchange:
    """The conversation and what is known go in. Facts with their details, a summary and open work come out."""

    def __init__(self, caller: Caller, instructions: str | None, zone: tzinfo | None) -> None:
        self._caller, self._instructions, self._zone = caller, instructions, zone
        self.secrets: list[str] = []  # those that its replies have named
        self.summary: Summary | None = None  # only from a call that saw the whole batch

    async def read(self, parts: Sequence[Part], background: Background) -> list[Claim | None]:
        claims: list[Claim | None] = []
        waiting = [list(parts)]
        while waiting:
            if not by_voice(run := waiting.pop(0)):
                continue
            shown = self._fitting(background if run[0] == parts[0] else Background(background.facts))
            prompt, smaller = self._prompt(run, shown), halves(run)
            if smaller and prompt.tokens > (self._caller.limits.prompt_tokens or prompt.tokens):
                waiting[:0] = smaller
                continue
            try:
                found, named, summary = await self._caller.ask(prompt, _read)
            except TooLong:
                if not smaller and self._prompt(run, self._fitting(shown)).tokens >= prompt.tokens:
                    raise
                waiting.insert(0, run)
            except CutOff:
                if len(run) > 1 or not smaller:
                    raise  # the queue halves a batch of several messages
                waiting[:0] = smaller
            else:
                claims += [claim and _renumbered(claim, len(claims)) for claim in found]
                self.secrets += named_secrets.really_said(named, [*shown.last_exchange, *run])
                is_whole = (
                    run == list(parts)
                    and shown.work == background.work
                    and shown.summary == background.summary
                )
                self.summary = named_secrets.left_of(summary, self.secrets) if summary and is_whole else None
        return [claim and named_secrets.without(claim, self.secrets) for claim in claims]

    def _prompt(self, parts: Sequence[Part], background: Background) -> Prompt:
        return prompts.extract(parts, background, self._instructions, self._zone)

    def _fitting(self, background: Background) -> Background:
        """In a short context the known facts get a third of the room, and so does the rest of the background."""
        if not (most := self._caller.limits.prompt_tokens):
            return background
        fixed = self._prompt([], Background()).tokens
        room = (most - fixed) // 3
        rest = background._replace(facts=())
        if self._prompt([], rest).tokens - fixed > room:
            rest = Background()
        return rest._replace(facts=known.within(background.facts, room))


def _read(reply: str) -> tuple[list[Claim | None], list[str], Summary | None]:
    return replies.claims(reply), replies.secrets(reply), replies.summary(reply, prose=False)


def _renumbered(claim: Claim, before: int) -> Claim:
    """A reply numbers its own facts from 1. Here they follow those of the earlier calls."""

    def moved(labels: list[str]) -> list[str]:
        return [f"N{int(label[1:]) + before}" if label[0] == "N" else label for label in labels]

    return claim.model_copy(update={"replaces": moved(claim.replaces), "repeats": moved(claim.repeats)})
