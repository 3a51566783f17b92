"""Calling an LLM within limits that its server does not announce, which are learned from how it answers."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from anyio import to_thread

from memflow.models.base import Llm, Prompt, Reply, short_retries
from memflow.models.failures import TOO_LONG, NoCredit, TooLong, Unsupported

T = TypeVar("T")

_REPLY_CAP = 4_096
_LEAST_REPLY = 256
_LEAST_CONTEXT = 256  # a server that reports fewer prompt tokens is giving a dummy value
_NEVER = 10**9
_PROMPT_SHARE = 0.8  # of a context; the rest is for the reply
_EMPTY_OBJECT = {"type": "object", "properties": {}, "additionalProperties": False}


@dataclass
class Limits:
    """What has been learned of one server. The worker keeps it until the settings change."""

    reply_tokens: int | None = None  # the server wants the reply capped
    prompt_tokens: int | None = None  # the largest prompt to send, by memflow's estimate
    read_whole: int = _LEAST_CONTEXT  # the longest prompt that it is known to have read, in its tokens
    takes_temperature: bool = True


class Caller:
    """`record` is given the tokens of each call that was answered."""

    def __init__(self, llm: Llm, limits: Limits, record: Callable[[int], Awaitable[None]]) -> None:
        self.llm, self.limits, self._record = llm, limits, record

    async def ask(self, prompt: Prompt, read: Callable[[str], T]) -> T:
        """After `TooLong`, `limits.prompt_tokens` is smaller than this prompt."""

        @short_retries
        async def attempt() -> T:
            try:
                reply = await self._complete(prompt)
            except TooLong:
                self._shrink(prompt.tokens * 2 // 3)
                raise
            if (counted := reply.prompt_tokens or 0) > 0 and await self._was_cut(prompt, counted):
                self._shrink(int(_PROMPT_SHARE * min(counted, prompt.tokens)))
                raise TooLong(f"The LLM's server read only {counted:,} tokens of the prompt. {TOO_LONG}")
            return await to_thread.run_sync(read, reply.text(), abandon_on_cancel=True)

        return await attempt()

    def _shrink(self, tokens: int) -> None:
        self.limits.prompt_tokens = min(tokens, self.limits.prompt_tokens or tokens)

    async def _complete(self, prompt: Prompt) -> Reply:
        limits = self.limits
        cap = min(filter(None, (prompt.max_tokens, limits.reply_tokens)), default=None)
        temperature = prompt.temperature if limits.takes_temperature else None
        prompt = prompt._replace(max_tokens=cap, temperature=temperature)
        try:
            reply = await self.llm.complete(prompt)
        except NoCredit as failure:
            # A gateway reserves credit for the longest reply that the model could give.
            lower = min(_REPLY_CAP, int(0.9 * (failure.affordable or _NEVER)))
            if lower < _LEAST_REPLY or (cap and cap <= lower):
                raise
            reply = await self.llm.complete(prompt._replace(max_tokens=lower))
            limits.reply_tokens = lower
        except Unsupported:
            if temperature is None:
                raise
            reply = await self.llm.complete(prompt._replace(temperature=None))
            limits.takes_temperature = False
        await self._record(reply.tokens)
        return reply

    async def _was_cut(self, prompt: Prompt, counted: int) -> bool:
        """A low count may only mean a thrifty tokenizer or a cache, so a longer prompt of filler tests it."""
        is_round = abs(counted - 2 ** round(math.log2(counted))) <= 8  # context sizes are powers of two
        if not is_round and prompt.tokens < 1.25 * counted:
            return False
        if counted < self.limits.read_whole:
            return False
        if (most := await self._count(2 * counted)) > 1.05 * counted:
            self.limits.read_whole = int(0.95 * most)
            return False
        if await self._count(1) >= 0.9 * counted:  # it reports one number for any prompt
            self.limits.read_whole = _NEVER
            return False
        return True

    async def _count(self, words: int) -> int:
        """How many tokens the server reads of a prompt that has at least this many."""
        filler = Prompt(f"Test {words}. Reply with the JSON object {{}}.", " the" * words, _EMPTY_OBJECT)
        try:
            return (await self._complete(filler)).prompt_tokens or _NEVER
        except TooLong:
            return _NEVER  # a server that says so does not cut in silence
