"""What a replay or an import would cost in LLM calls and tokens."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict

from memflow.extraction import batches, condensing, known, prompts
from memflow.home.config import Settings
from memflow.store.memory import episodes
from memflow.text.clean import count_tokens

_KNOWN_TOKENS = known.TOKENS * 2 // 3  # the first calls have few facts to show
_REPLY_SHARE = 0.25
_SUMMARY_TOKENS = 150
_CUE_TOKENS = 40  # of the reply, for each fact


class Estimate(TypedDict):
    messages: int
    calls: int
    tokens: int


def estimate(messages: Iterable[tuple[object, str]], settings: Settings) -> Estimate:
    """`messages` are (session, text). A call never spans two sessions."""
    sessions = _sizes(messages)
    calls = sum(
        max(-(-count // batches.MESSAGES), -(-tokens // settings.extraction_batch_tokens))
        for count, tokens in sessions
    )
    overhead = count_tokens(prompts.extract([], [], settings.extraction_instructions).system) + _KNOWN_TOKENS
    said = sum(tokens for _, tokens in sessions)
    total = int(said * (1 + _REPLY_SHARE)) + calls * overhead
    return {"messages": sum(count for count, _ in sessions), "calls": calls, "tokens": total}


def of_episodes(messages: Iterable[tuple[object, str]]) -> tuple[int, int]:
    """Calls and tokens. `messages` are (one day of a session, text)."""
    overhead = count_tokens(prompts.condense([], [], None).system) + _SUMMARY_TOKENS
    calls = total = 0
    for count, tokens in _sizes(messages):
        calls += (parts := -(-count // episodes.LONGEST))
        total += parts * overhead + min(tokens, parts * condensing.INPUT_TOKENS)
    return calls, total


def of_cues(facts: Iterable[tuple[object, str]]) -> tuple[int, int]:
    """Calls and tokens. `facts` are (scope, text)."""
    scopes = _sizes(facts)
    calls = sum(-(-count // batches.FACTS) for count, _ in scopes)
    said = sum(tokens + count * _CUE_TOKENS for count, tokens in scopes)
    return calls, said + calls * count_tokens(prompts.cues([]).system)


def _sizes(texts: Iterable[tuple[object, str]]) -> list[list[int]]:
    """How many texts and tokens each key has."""
    sizes: dict[object, list[int]] = defaultdict(lambda: [0, 0])
    for key, text in texts:
        sizes[key][0] += 1
        sizes[key][1] += count_tokens(text) + batches.LABEL_TOKENS
    return list(sizes.values())
