"""Telling what the agent wrote down by itself from what the user said."""

from __future__ import annotations

from memflow.records.rows import Memory

AGENT = "agent"  # the origin of a fact that the agent remembered in words that were not the user's


def is_agent_note(fact: Memory) -> bool:
    """It stays the agent's own until a message of the user's is found to say it, or they pin it."""
    return fact.origin == AGENT and not (fact.repeats or fact.pinned)
