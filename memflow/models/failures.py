"""How a model call fails, by what the worker should do about it."""

from __future__ import annotations

import re
import time
from email.utils import parsedate_to_datetime

from memflow.errors import MemflowError


class ModelFailure(MemflowError):
    """A model gave no usable answer."""

    brief = False  # worth another try within the same call


class Outage(ModelFailure):
    """The endpoint is the cause: snooze, and spend no attempt."""

    def __init__(self, message: str, *, asked_s: float | None = None, brief: bool = False) -> None:
        super().__init__(message)
        self.asked_s, self.brief = asked_s, brief


class NoCredit(Outage):
    """The account cannot pay for this request. It may still pay for one that caps the reply."""

    affordable: int | None = None  # reply tokens, where the server says


class BadKey(Outage):
    """The server wants a key, or another one."""


class Unclear(ModelFailure):
    """The endpoint or the input may be the cause. A probe with no input tells which."""

    brief = True

    def as_the_inputs_fault(self) -> str:
        """What to say once the probe has passed."""
        return str(self)


class Unreadable(Unclear):
    """The model answered, but not with what it was asked for."""


class Refused(Unclear):
    """The server rejected the request, and would reject it again."""

    brief = False


class Unsupported(Refused):
    """No cause was given. A request with fewer options may pass."""


class TooLong(Refused):
    """The prompt does not fit the model's context."""


class Forbidden(Refused):
    """Perhaps a bad key. Servers also use status 403 for input that they flag."""

    def __init__(self, said: str, fix_login: str) -> None:
        super().__init__(f"{said} {fix_login}")
        self._said = said

    def as_the_inputs_fault(self) -> str:
        return f"{self._said} {FLAGGED}"


class TimedOut(Unclear):
    """The wait was already long, and a smaller batch may be what it needs."""

    brief = False


class CutOff(ModelFailure):
    """The reply ended early: send less."""


FLAGGED = "Its moderation refused this text, which stays searchable. Another model may take it."
TOO_LONG = "The prompt is over the model's context length. Give the model a larger context."
_NO_CREDIT = "The account has no credit or quota left; the work waits until it has."

_MODERATION = re.compile(r"moderation|flagged|content.?(?:filter|policy|management)|inappropriate|prohibited")
_CONTEXT = re.compile(
    r"context.?(?:length|window|size|limit)|(?:prompt|input|request) (?:is )?too (?:long|large)"
    r"|too many (?:input )?tokens|maximum (?:prompt length|number of tokens)"
)
_CREDIT = re.compile(r"credit|billing|insufficient.(?:quota|balance|funds)|(?:key|spend\w*|usage) limit")
_KEY = re.compile(
    r"api.?key|authenticat|authorization|credential|(?:invalid|missing) (?:access |bearer )?token\b"
)
_AFFORDABLE = re.compile(r"only afford (\d+)")


def from_status(
    who: str, status: int, code: object, retry_after: str | None, fix_login: str, message: str
) -> ModelFailure:
    """Servers quote the input in `message`, so it is read for the cause and never repeated.

    For the same reason a cause that only the message gives is `Refused`, which a probe must confirm.
    """
    label = f" ({code})" if isinstance(code, str) and re.fullmatch(r"[a-z_]{3,40}", code) else ""
    said, cause = f"{who} answered {status}{label}.", f"{code} {message[:2_000]}".lower()
    asked_s = _seconds(retry_after) if retry_after else None
    if status == 401:
        return BadKey(f"{said} {fix_login}")
    if status == 402 or code == "insufficient_quota":
        failure = NoCredit(f"{said} {_NO_CREDIT}", asked_s=asked_s)
        failure.affordable = int(found[1]) if (found := _AFFORDABLE.search(cause)) else None
        return failure
    if status in (404, 405) or code == "model_not_found":
        return Outage(f"{said} Check the model's name and the base URL, which usually ends in /v1.")
    if _MODERATION.search(cause):
        return Refused(f"{said} {FLAGGED}")
    if status == 413 or ("request too large" in cause if status == 429 else _CONTEXT.search(cause)):
        return TooLong(f"{said} {TOO_LONG}")
    if status == 429 and "insufficient" in cause:
        return Outage(f"{said} {_NO_CREDIT}", asked_s=asked_s)
    if status in (408, 409, 429) or status > 501:
        return Outage(f"{said} It is busy or down; the work waits.", asked_s=asked_s, brief=not asked_s)
    if _CREDIT.search(cause):
        return Refused(f"{said} {_NO_CREDIT}")
    if status == 403 or _KEY.search(cause):
        return Forbidden(said, fix_login)
    if status == 500:
        return Unclear(f"{said} Check the server's log.")
    return Unsupported(f"{said} It refused the request; check the model's name and the server's log.")


def _seconds(retry_after: str) -> float | None:
    """The header is a number of seconds, or a date."""
    try:
        is_number = retry_after[0].isdigit()
        seconds = (
            float(retry_after) if is_number else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return None  # an unreadable header gets the usual back-off
    return min(seconds, 86_400.0) if seconds > 0 else None
