"""Any OpenAI-compatible endpoint, through the OpenAI SDK with the SDK's own retries off."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import anyio
import numpy as np
import openai

from memflow.hermes.model import OPENAI_URL
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models import failures, keys, proxies
from memflow.models.base import Embedder, Prompt, Reply, normalised, reply_from, short_retries
from memflow.models.failures import ModelFailure, Outage, Refused, TimedOut, Unclear, Unsupported
from memflow.records.query import Matrix

_FORMATS = ("json_schema", "json_object", "text")
_EMBED_TIMEOUT_S = 60.0
_NO_KEY = "none"  # the SDK insists on one


class _Endpoint:
    """A server's address and key, and what its errors mean."""

    def __init__(self, home: Home, role: str, url: str | None, key_name: str | None) -> None:
        self._role = role
        key = keys.lookup(home, key_name)
        self._needs_key = not url and not key
        self.url = url or OPENAI_URL
        self.who = f"The {'LLM' if role == 'llm' else 'embedding'} endpoint {self.url}"
        self.options: dict[str, Any] = {"base_url": self.url, "api_key": key or _NO_KEY, "max_retries": 0}
        proxies.accept_plain_socks()
        self.mounts = proxies.bypass_for(self.url)
        self._fix_login = (
            f"Put a valid key in {key_name}, {keys.places(home)}."
            if key_name
            else f"It is sent no key until you name one: `memflow config set {role}_api_key_env VARIABLE`."
        )

    @contextmanager
    def translated(self) -> Iterator[None]:
        if self._needs_key:
            raise Outage(f"{self.who} needs a key. {self._fix_login}")
        try:
            yield
        except openai.APIStatusError as error:
            raise self._failure(
                error.body, error.status_code, error.response.headers.get("retry-after")
            ) from None
        except (openai.APITimeoutError, TimeoutError):
            raise TimedOut(f"{self.who} did not answer in time. Check the server.") from None
        except openai.APIConnectionError:
            fix = f"Start the server, or correct {self._role}_base_url."
            raise Outage(f"{self.who} cannot be reached. {fix}", brief=True) from None
        except (openai.OpenAIError, ValueError, TypeError, AttributeError, LookupError):
            # The SDK passes on whatever came with status 200, be it an HTML page.
            fix = f"Check {self._role}_base_url."
            raise Unclear(f"{self.who} sent something other than an API reply. {fix}") from None

    def raise_error_in(self, body: dict[str, Any]) -> None:
        """Some gateways answer 200, and put the failure and its status in the body."""
        if error := body.get("error"):
            code = str(error.get("code")) if isinstance(error, dict) else ""
            raise self._failure(error, int(code) if re.fullmatch(r"[45]\d\d", code) else 500, None)

    def _failure(self, error: object, status: int, retry_after: str | None) -> ModelFailure:
        code, message = None, str(error)
        if isinstance(error, dict):
            code = error.get("code")
            details = error.get("metadata") or {}
            is_flagged = isinstance(details, dict) and "flagged_input" in details
            message = "flagged" if is_flagged else str(error)
        return failures.from_status(self.who, status, code, retry_after, self._fix_login, message)


class EndpointEmbedder(Embedder):
    batch_size = 64

    def __init__(self, home: Home, settings: Settings) -> None:
        self._endpoint = _Endpoint(
            home, "embedding", settings.embedding_base_url, settings.embedding_key_name
        )
        http = openai.DefaultHttpxClient(mounts=self._endpoint.mounts)
        self._client = openai.OpenAI(**self._endpoint.options, http_client=http)
        self._body: dict[str, object] = {"model": settings.embedder_name}
        if settings.embedding_dimensions:
            self._body["dimensions"] = settings.embedding_dimensions

    def _encode(self, texts: Sequence[str], timeout: float | None) -> Matrix:
        """A query has a deadline, and so no second try."""
        return short_retries(self._fitted)(texts) if timeout is None else self._request(texts, timeout)

    def _fitted(self, texts: Sequence[str], halvings: int = 2) -> Matrix:
        try:
            return self._request(texts, _EMBED_TIMEOUT_S)
        except Refused:
            if len(texts) > 1 or not halvings or len(text := texts[0]) < 120:
                raise
        # Perhaps the server's tokenizer makes it too long. The mean of its halves stands for it.
        halves = text[: len(text) // 2], text[len(text) // 2 :]
        return normalised(np.sum([self._fitted([half], halvings - 1) for half in halves], axis=0))

    def _request(self, texts: Sequence[str], timeout: float) -> Matrix:
        # embeddings.create always adds encoding_format, which some servers refuse.
        body = self._body | {"input": list(texts)}
        with self._endpoint.translated():
            reply: Any = self._client.post(
                "/embeddings", body=body, cast_to=object, options={"timeout": timeout}
            )
            self._endpoint.raise_error_in(reply)
            items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
            vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
        if (
            vectors.ndim != 2
            or len(vectors) != len(texts)
            or not (vectors.size and np.isfinite(vectors).all())
        ):
            raise Unclear(
                f"{self._endpoint.who} did not send one vector for each text. Check embedding_model."
            )
        return normalised(vectors)


class EndpointLlm:
    def __init__(self, home: Home, settings: Settings, reply_format: str | None = None) -> None:
        self._endpoint = _Endpoint(home, "llm", settings.llm_base_url, settings.llm_key_name)
        http = openai.DefaultAsyncHttpxClient(mounts=self._endpoint.mounts)
        self._client = openai.AsyncOpenAI(
            **self._endpoint.options, http_client=http, timeout=settings.llm_timeout_s
        )
        self._model, self._timeout = str(settings.llm_model), settings.llm_timeout_s
        self.reply_format = reply_format

    async def complete(self, prompt: Prompt) -> Reply:
        """Falls back from a schema as far as plain text, and keeps to what worked."""
        untried = list(_FORMATS[_FORMATS.index(self.reply_format or _FORMATS[0]) :])
        while True:
            try:
                reply = await self._request(prompt, reply_format := untried.pop(0))
            except Unsupported:
                if not untried:
                    raise
            else:
                self.reply_format = reply_format
                return reply

    async def _request(self, prompt: Prompt, reply_format: str) -> Reply:
        body = {"model": self._model, **prompt.request()}
        if reply_format != "text":
            body["response_format"] = {"type": reply_format}
        if reply_format == "json_schema":
            body["response_format"]["json_schema"] = {"name": "memory", "schema": prompt.schema}
        endpoint = self._endpoint
        with endpoint.translated(), anyio.fail_after(self._timeout):
            answer: Any = await self._client.post("/chat/completions", body=body, cast_to=object)
            endpoint.raise_error_in(answer)
            endpoint.raise_error_in(choice := answer["choices"][0])
            return reply_from(prompt, choice, answer.get("usage") or {})
