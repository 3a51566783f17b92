"""Runs as a script on Hermes' interpreter, so it imports nothing of memflow. One JSON request, one reply.

It does not use Hermes' `call_llm`. After a failure that moves on to any other provider it has a key for, and
marks the login as exhausted for the user's chats too.
"""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

_TASK = "memflow"
_NO_KEY = "no-key-required"  # given none, Hermes' client would send OPENAI_API_KEY to any server


class WrongRoute(Exception):
    """Hermes would not call the server that `status` names. Its message is shown to the user."""


def answer(request: dict[str, Any]) -> dict[str, Any]:
    stage = "import"
    try:
        if request["root"]:
            sys.path.insert(0, request["root"])
        if find_spec("hermes_bootstrap"):  # in a git install, this attaches Hermes' packages
            import_module("hermes_bootstrap")
        from hermes_cli.env_loader import load_hermes_dotenv

        load_hermes_dotenv(hermes_home=os.environ["HERMES_HOME"])
        if "secrets" in request:
            from agent.secret_scope import get_secret

            return {"secrets": {name: get_secret(name) for name in request["secrets"]}}
        from agent.auxiliary_client import _build_call_kwargs, _get_task_extra_body

        stage = "login"
        with _uninterrupted(), _logins_kept():
            provider, client, model = _connect(**request["route"])
        stage = "call"
        options = {"base_url": str(client.base_url), "extra_body": _get_task_extra_body(_TASK)}
        arguments = _build_call_kwargs(provider, model, **request["call"], **options)
        return _reply(client.chat.completions.create(**arguments))
    except Exception as error:  # noqa: BLE001 - handed to the worker
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        return {
            "error": type(error).__name__,
            "message": str(error),  # after the login it may quote the prompt, and is never shown
            "stage": stage,
            "status": getattr(error, "status_code", None),
            "code": getattr(error, "code", None),
            "retry_after": headers.get("retry-after"),
        }


def _connect(provider: str, model: str, base_url: str, is_own_url: bool) -> tuple[str, Any, str]:
    """A client for the server and login that a chat with this provider would get."""
    from agent.auxiliary_client import resolve_provider_client
    from hermes_cli.config import load_config
    from hermes_cli.runtime_provider import resolve_runtime_provider

    provider, model, base_url = map(os.path.expandvars, (provider, model, base_url))
    config = load_config()
    if provider == "moa":  # a mixture of models, of which one writes the reply
        from hermes_cli.moa_config import resolve_moa_preset

        aggregator = resolve_moa_preset(config.get("moa") or {}, model)["aggregator"]
        provider, model = aggregator["provider"], aggregator["model"]
    own = (config.get("auxiliary") or {}).get(_TASK) or {}
    own_key = own.get("api_key") or os.environ.get(own.get("key_env") or own.get("api_key_env") or "")
    runtime = resolve_runtime_provider(
        requested=provider or None,
        explicit_base_url=base_url if is_own_url else None,
        explicit_api_key=own_key or None,
        target_model=model or None,
    )
    url, key = runtime["base_url"], own_key or runtime.get("api_key")
    if base_url and _server(url) != _server(base_url):
        raise WrongRoute(f"Hermes would send it to {_server(url)}, though its config.yaml names {base_url}.")
    if not base_url and (not key or (provider == "custom" and _server(url) == "openrouter.ai")):
        raise WrongRoute(f"Hermes has no login that it can use now for {provider or runtime['provider']}.")
    if is_own_url and key == _NO_KEY and isinstance(main := config.get("model"), dict):
        key = (_server(main.get("base_url") or "") == _server(url) and main.get("api_key")) or key
    # Some providers' own clients ignore the URL that they are given. The plain one takes any.
    for name in (runtime["provider"], "custom"):
        client, resolved = resolve_provider_client(
            name,
            model or runtime.get("model"),
            explicit_base_url=url,
            explicit_api_key=None if callable(key) and name != "custom" else key or _NO_KEY,
            api_mode=own.get("api_mode") or runtime.get("api_mode"),
        )
        if client is not None and _server(client.base_url) == _server(url):
            return name, client, resolved
    raise WrongRoute(f"Hermes has no client for background work at {_server(url)}.")


def _server(url: object) -> str:
    parts = urlsplit(str(url))
    return f"{parts.hostname}:{parts.port}" if parts.port not in (None, 80, 443) else parts.hostname or ""


@contextmanager
def _logins_kept() -> Iterator[None]:
    """Hermes benches a login whose token it fails to renew, even if the machine was only offline."""
    from agent.credential_pool import load_pool
    from hermes_cli.auth import read_credential_pool

    def exhausted() -> set[tuple[str, str]]:
        return {
            (provider, entry.get("id"))
            for provider, entries in read_credential_pool().items()
            for entry in entries
            if entry.get("last_status") == "exhausted"
        }

    before = exhausted()
    try:
        yield
    finally:
        for provider in {provider for provider, _ in exhausted() - before}:
            load_pool(provider).reset_statuses()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A refresh token works once. Ending before Hermes has saved the next would sign the user out."""
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, frame: stops.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if stops:
        sys.exit(0)


def _reply(completion: Any) -> dict[str, Any]:
    """Some of Hermes' clients only imitate the OpenAI SDK's objects, so these are read field by field."""
    choice, usage = completion.choices[0], getattr(completion, "usage", None)
    message = {
        name: getattr(choice.message, name, None) for name in ("content", "reasoning_content", "reasoning")
    }
    return {
        "choice": {"message": message, "finish_reason": getattr(choice, "finish_reason", None)},
        "usage": {name: getattr(usage, name, None) for name in ("total_tokens", "prompt_tokens")},
    }


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as reply:
        os.dup2(2, 1)  # whatever Hermes prints must not mix with the reply
        json.dump(answer(json.loads(sys.stdin.buffer.read())), reply, default=str)
