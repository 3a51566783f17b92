"""What the worker needs from a model."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import tenacity

from memflow.models.failures import FLAGGED, CutOff, ModelFailure, Refused, Unclear
from memflow.records.query import Matrix
from memflow.text.passages import count_tokens

F = TypeVar("F", bound=Callable[..., Any])


class Prompt(NamedTuple):
    system: str
    user: str
    schema: dict[str, Any]
    examples: Sequence[tuple[str, str]] = ()  # exchanges that come before `user`
    temperature: float | None = None
    max_tokens: int | None = None

    def messages(self) -> list[dict[str, str]]:
        shown = [turn for pair in self.examples for turn in zip(("user", "assistant"), pair, strict=True)]
        turns = [("system", self.system), *shown, ("user", self.user)]
        return [{"role": role, "content": content} for role, content in turns]

    def request(self) -> dict[str, Any]:
        """Servers disagree on which models take the options, so each is sent only where it is needed."""
        options = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        return {"messages": self.messages()} | {
            name: value for name, value in options.items() if value is not None
        }

    @property
    def tokens(self) -> int:
        return sum(count_tokens(message["content"]) for message in self.messages())


class Embedder:
    """Blocking. Gives one unit vector for each text. A subclass runs the model."""

    batch_size = 1
    query_prefix = passage_prefix = ""  # some models must be told which of the two a text is

    def embed(self, texts: Sequence[str]) -> Matrix:
        return self._encode([self.passage_prefix + text for text in texts], None)

    def embed_query(self, text: str, timeout: float) -> Matrix:
        return self._encode([self.query_prefix + text], timeout)

    def _encode(self, texts: Sequence[str], timeout: float | None) -> Matrix:
        raise NotImplementedError


class Reply(NamedTuple):
    content: str
    finish: str | None
    tokens: int
    prompt_tokens: int | None = None  # as the server counted them

    def text(self) -> str:
        """None of these failures may pass for "no facts"."""
        if self.finish == "length":
            raise CutOff("The LLM's reply was cut off. Give the model a larger context or output limit.")
        if self.finish == "content_filter":
            raise Refused(f"The LLM stopped its reply. {FLAGGED}")
        if not self.content.strip():
            raise Unclear("The LLM refused, or sent an empty reply. Try another llm_model.")
        return self.content


class Llm(Protocol):
    reply_format: str | None

    async def complete(self, prompt: Prompt) -> Reply: ...


def reply_from(prompt: Prompt, choice: dict[str, Any], usage: dict[str, Any]) -> Reply:
    """From a chat completion. Where a server reports no usage it is estimated, so that the daily cap still holds."""
    message, tokens, counted = choice["message"], usage.get("total_tokens"), usage.get("prompt_tokens")
    text = _text_of(message.get("content"))
    reasoning = _text_of(message.get("reasoning_content") or message.get("reasoning")).strip()
    if not text.strip() and reasoning.endswith(("}", "]", "```")):
        text = reasoning  # some servers file the whole reply there
    if not isinstance(tokens, int) or tokens <= 0:
        tokens = prompt.tokens + count_tokens(text)
    return Reply(text, choice.get("finish_reason"), tokens, counted if isinstance(counted, int) else None)


def _text_of(content: object) -> str:
    """A message's content may be text, a list of parts, or JSON that the server has already parsed."""
    if isinstance(content, list) and all(isinstance(part, str) or _is_part(part) for part in content):
        return "".join(part if isinstance(part, str) else _text_of(part) for part in content)
    if isinstance(content, dict) and _is_part(content):
        return _text_of(content.get("text")) if content.get("type", "text").endswith("text") else ""
    if isinstance(content, dict | list):
        return json.dumps(content)
    return content if isinstance(content, str) else ""


def _is_part(value: object) -> bool:
    return isinstance(value, dict) and (isinstance(value.get("type"), str) or value.keys() == {"text"})


def short_retries(call: F) -> F:
    """Two more tries within about a second. Longer waits are the job queue's."""
    retried = tenacity.retry(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, ModelFailure) and error.brief),
        stop=tenacity.stop_after_attempt(3),
        wait=tenacity.wait_random_exponential(multiplier=0.2, max=1),
        reraise=True,
    )(call)
    return cast(F, retried)


def normalised(vectors: Matrix) -> Matrix:
    lengths = (vectors * vectors).sum(axis=-1, keepdims=True) ** 0.5
    unit: Matrix = (vectors / lengths.clip(min=1e-12)).astype("float32", copy=False)
    return unit
