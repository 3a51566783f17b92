"""What a replay or an import would cost in LLM calls and tokens."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict

from memflow.extraction import batches, known, prompts, review
from memflow.extraction.conversation import Background
from memflow.home.config import Settings
from memflow.text.passages import count_tokens

_KNOWN_TOKENS = known.TOKENS * 2 // 3  # the first calls have few facts to show
_REPLY_SHARE = 0.25
_SUMMARY_TOKENS = 150
_DETAIL_TOKENS = 55  # of the reply, for each fact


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
    overhead = (
        count_tokens(prompts.extract([], Background(), settings.extraction_instructions).system)
        + _KNOWN_TOKENS
    )
    said = sum(tokens for _, tokens in sessions)
    total = int(said * (1 + _REPLY_SHARE)) + calls * (overhead + _SUMMARY_TOKENS)
    return {"messages": sum(count for count, _ in sessions), "calls": calls, "tokens": total}


def of_details(facts: Iterable[tuple[object, str]]) -> tuple[int, int]:
    """Calls and tokens. `facts` are (scope, text)."""
    scopes = _sizes(facts)
    calls = sum(-(-count // batches.FACTS) for count, _ in scopes)
    said = sum(tokens + count * _DETAIL_TOKENS for count, tokens in scopes)
    return calls, said + calls * count_tokens(prompts.details([], [], None).system)


def of_reviews(facts: Iterable[tuple[object, str]]) -> tuple[int, int]:
    """Calls and tokens, if every fact shares its topic with another. `facts` are (scope, text)."""
    scopes = [tokens for count, tokens in _sizes(facts) if count > 1]
    calls = sum(-(-tokens // review.TOKENS) for tokens in scopes)
    return calls, sum(scopes) + calls * count_tokens(prompts.compare([]).system)


def _sizes(texts: Iterable[tuple[object, str]]) -> list[list[int]]:
    """How many texts and tokens each key has."""
    sizes: dict[object, list[int]] = defaultdict(lambda: [0, 0])
    for key, text in texts:
        sizes[key][0] += 1
        sizes[key][1] += count_tokens(text) + batches.LABEL_TOKENS
    return list(sizes.values())
