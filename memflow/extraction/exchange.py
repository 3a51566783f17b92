"""Having a model read a batch of messages, in as many calls as its context needs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from memflow.extraction import known, named_secrets, replies
from memflow.extraction.conversation import Background, Part, by_voice, halves
from memflow.extraction.replies import Claim, Summary
from memflow.models.base import Prompt
from memflow.models.caller import Caller
from memflow.models.failures import CutOff, TooLong

Write = Callable[[Sequence[Part], Background], Prompt]


class Extraction(NamedTuple):
    """What a model made of a batch. A claim's labels refer to the known facts and to `claims`."""

    claims: Sequence[Claim | None]
    background: Background = Background()
    summary: Summary | None = None  # only from a call that saw the whole batch
    secrets: Sequence[str] = ()  # those that the model named
    shown: int = 0  # how many of the known facts, from the first, fitted every call
    is_full: bool = True  # the model was asked for each fact's details
    # After the second question:
    faults: int = 0  # claims that a capable model would not have made
    upheld: Collection[int] = ()  # the positions of doubtful claims that the model stood by
    confirmed: Collection[str] = ()  # the ids of the agent's notes that the user's words bear out


async def read(caller: Caller, parts: Sequence[Part], background: Background, write: Write) -> Extraction:
    """The conversation and what is known go in. Facts with their details, a summary and open work come out."""
    claims: list[Claim | None] = []
    secrets: list[str] = []
    waiting, summary, fewest = [list(parts)], None, len(background.facts)
    while waiting:
        if not by_voice(run := waiting.pop(0)):
            continue
        shown = _fitting(background if run[0] == parts[0] else Background(background.facts), caller, write)
        prompt, smaller = write(run, shown), halves(run)
        if smaller and prompt.tokens > (caller.limits.prompt_tokens or prompt.tokens):
            waiting[:0] = smaller
            continue
        try:
            found, named, given = await caller.ask(prompt, _read)
        except TooLong:
            if not smaller and write(run, _fitting(shown, caller, write)).tokens >= prompt.tokens:
                raise
            waiting.insert(0, run)
        except CutOff:
            if len(run) > 1 or not smaller:
                raise  # the queue halves a batch of several messages
            waiting[:0] = smaller
        else:
            claims += [claim and _relabelled(claim, len(claims), len(shown.facts)) for claim in found]
            fewest = min(fewest, len(shown.facts))
            secrets += named_secrets.really_said(named, [*shown.last_exchange, *run])
            saw_it_all = (shown.work, shown.episode) == (background.work, background.episode)
            if given and saw_it_all and run == list(parts):
                summary = named_secrets.left_of(given, secrets)
    claims = [claim and named_secrets.without(claim, secrets) for claim in claims]
    return Extraction(claims, background, summary, secrets, fewest)


def _fitting(background: Background, caller: Caller, write: Write) -> Background:
    """In a short context the known facts get a third of the budget, and so does the rest of the background."""
    if not (most := caller.limits.prompt_tokens):
        return background
    fixed = write([], Background()).tokens
    budget = (most - fixed) // 3
    rest = background._replace(facts=())
    if write([], rest).tokens - fixed > budget:
        rest = Background()
    return rest._replace(facts=known.within(background.facts, budget))


def _read(reply: str) -> tuple[list[Claim | None], list[str], Summary | None]:
    return replies.claims(reply), replies.secrets(reply), replies.summary(reply, prose=False)


def _relabelled(claim: Claim, before: int, shown: int) -> Claim:
    """A reply numbers its own facts from 1. Here they follow those of the earlier calls.

    The label of a known fact that it was not shown is a guess.
    """

    def moved(labels: list[str]) -> list[str]:
        real = [label for label in labels if label[0] != "F" or int(label[1:]) <= shown]
        return [f"N{int(label[1:]) + before}" if label[0] == "N" else label for label in real]

    return claim.model_copy(update={"replaces": moved(claim.replaces), "repeats": moved(claim.repeats)})
