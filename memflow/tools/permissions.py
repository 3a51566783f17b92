"""What the user's message in this turn allows the agent to do to memory.

A tool cannot wait for an LLM, so this checks only the wording. Extraction judges the meaning later.
"""

from __future__ import annotations

from typing import Any

from memflow.errors import InputError
from memflow.extraction import wording
from memflow.records.fact import DEFAULT_IMPORTANCE
from memflow.records.public import Row
from memflow.text import quotations


class UserMessage:
    """It is empty over MCP, where the conversation cannot be seen."""

    def __init__(self, message: str) -> None:
        self._message, self._own = message, quotations.own_text(message)

    def supports(self, content: str) -> bool:
        return wording.repeats_statement(content, self._own) or wording.keeps_to(content, self._own)

    def names(self, fact: Row) -> bool:
        return bool(wording.shared(fact.content, self._own))

    def check_replacement(self, content: str, replaced: Row) -> None:
        if replaced.pinned and not (self.supports(content) and self.names(replaced)):
            raise InputError(
                "The user pinned that fact, so only their words can change it. If this message does, give it in "
                "their words. Otherwise ask them to say what has changed about it, or to use `memflow edit`."
            )
        if replaced.category == "instruction" and not wording.repeats_statement(content, self._own):
            raise InputError(
                "That is the user's own instruction, so only their words can change it. "
                "Give what they said in this message, word for word, or ask them."
            )

    def allowed(self, content: str, details: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """The details with which a fact is stored, and what the agent is told if they are not as it asked."""
        if wording.repeats_statement(content, self._own):
            return details, ""
        own = wording.shared(content, self._own)
        if len(wording.shared(content, self._message) - own) > len(own):
            # As a plain fact of no special weight it is found when asked for, and stays out of the briefing.
            plain = details | {"category": "general", "importance": DEFAULT_IMPORTANCE}
            return plain, "Stored as your own note, since it comes from text that the user quoted."
        if str(details.get("category")).strip().lower() == "instruction":
            told = "Stored as a preference, since only the user's exact words make an instruction."
            return details | {"category": "preference"}, told
        return details, ""
