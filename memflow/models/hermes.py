"""The model and login that Hermes already has, reached through a child process on Hermes' interpreter."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anyio
from anyio import to_thread

from memflow.errors import InputError
from memflow.hermes.model import Hermes, Route, find_hermes, hermes_route
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models import failures
from memflow.models.base import Prompt, Reply, reply_from
from memflow.models.failures import ModelFailure, Outage, TimedOut, Unclear

_CHILD = Path(__file__).with_name("hermes_child.py")
_WHO = "Hermes' model"
_FIX = "Check that `hermes chat` works and that its key is in the profile's .env, or set llm_model."
_MOVED = "Hermes' Python has moved. Start `hermes chat` once, or run `memflow install`."
_SLOW = f"{_WHO} did not answer in time. Raise llm_timeout_s, or set llm_model."
_START_S = 30.0


class HermesLlm:
    """A process for each call, so a new login, model or Hermes release is picked up by itself."""

    reply_format: str | None = None  # some of Hermes' routes drop it, so none is asked for

    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._timeout = home, settings.llm_timeout_s

    async def complete(self, prompt: Prompt) -> Reply:
        hermes, profile = find_hermes(self._home), self._home.profile
        if not hermes or not profile:
            raise Outage(_MOVED)
        call = {"timeout": self._timeout, **prompt.request()}
        request = json.dumps({"root": hermes.root, "route": _route(profile)._asdict(), "call": call}).encode()
        try:
            with _child(hermes, profile) as child, anyio.fail_after(self._timeout + _START_S):
                # A limiter of its own: slow calls must not take the threads that answer recalls.
                output, _ = await to_thread.run_sync(
                    child.communicate, request, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
                )
                answer = json.loads(output)
        except TimeoutError:
            raise TimedOut(_SLOW) from None
        if "error" in answer:
            raise _failure(answer)
        return reply_from(prompt, answer["choice"], answer["usage"])


def _route(profile: Path) -> Route:
    try:
        route = hermes_route(profile)
    except InputError as error:
        raise Outage(str(error)) from None
    if not route:
        raise Outage(f"{profile / 'config.yaml'} names no model. Run `hermes model`, or set llm_model.")
    return route


def ask_for_secrets(hermes: Hermes, profile: Path, names: Sequence[str]) -> dict[str, str | None]:
    """What Hermes holds for these variables in that profile, whatever this process has for them."""
    request = json.dumps({"root": hermes.root, "secrets": names}).encode()
    with _child(hermes, profile, without=names) as child:
        answer = json.loads(child.communicate(request, _START_S)[0])
    if "error" in answer:
        raise Outage(f"Hermes could not look up {names[0]} ({answer['error']}). Start `hermes chat` once.")
    return dict(answer["secrets"])


@contextmanager
def _child(hermes: Hermes, profile: Path, without: Sequence[str] = ()) -> Iterator[subprocess.Popen[bytes]]:
    if not Path(hermes.python).exists():
        raise Outage(_MOVED)
    inherited = {name for name in os.environ if not name.startswith("PYTHON")} - set(without)
    # Starting Hermes' code may otherwise install packages, or resume an update.
    own = {"HERMES_HOME": str(profile), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
    try:
        child = subprocess.Popen(
            [hermes.python, "-P", str(_CHILD)],
            env={name: os.environ[name] for name in inherited} | own,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Hermes' logging may quote the prompt
        )
        try:
            yield child
        finally:
            child.terminate()  # not killed, so that a login that is being renewed is saved first
    except TimeoutError:
        raise
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Outage(
            f"Hermes' Python, {hermes.python}, did not run ({type(error).__name__}). {_FIX}"
        ) from None


def _failure(answer: dict[str, Any]) -> ModelFailure:
    if isinstance(answer["status"], int):
        status, code, retry_after = answer["status"], answer["code"], answer["retry_after"]
        return failures.from_status(_WHO, status, code, retry_after, _FIX, answer["message"])
    if "Timeout" in answer["error"]:
        return TimedOut(_SLOW)
    if answer["stage"] == "import":
        return Outage(
            f"Hermes' LLM client cannot be imported ({answer['error']}: {answer['message']:.200}). "
            "Start `hermes chat` once, or set llm_model."
        )
    if answer["error"] == "WrongRoute":
        return Outage(f"Extraction waits: {answer['message']} Run `hermes model`, or set llm_model.")
    if answer["stage"] == "login":
        return Outage(f"Hermes cannot log in to its model ({answer['error']}). {_FIX}")
    if "Connection" in answer["error"]:
        return Outage(f"{_WHO} cannot be reached; the work waits. {_FIX}")
    return Unclear(f"{_WHO} failed with {answer['error']}. {_FIX}")
