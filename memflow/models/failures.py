"""How a model call fails, by what the worker should do about it."""

from __future__ import annotations

import re

from memflow.errors import MemflowError


class ModelFailure(MemflowError):
    """A model gave no usable answer."""

    brief = False  # worth another try within the same call


class Outage(ModelFailure):
    """The endpoint is the cause: snooze, and spend no attempt."""

    def __init__(self, message: str, *, asked_s: float | None = None, brief: bool = False) -> None:
        super().__init__(message)
        self.asked_s, self.brief = asked_s, brief


class Unclear(ModelFailure):
    """The endpoint or the input may be the cause. A probe with no input tells which."""

    brief = True


class Refused(Unclear):
    """The server rejected the request, and would reject it again."""

    brief = False


class TimedOut(Unclear):
    """The wait was already long, and a smaller batch may be what it needs."""

    brief = False


class CutOff(ModelFailure):
    """The reply ended early: send less."""


def from_status(who: str, status: int, code: object, asked_s: float | None, fix_login: str) -> ModelFailure:
    """Servers quote the input in their messages, so only the status and the error code are kept."""
    label = f" ({code})" if isinstance(code, str) and re.fullmatch(r"[a-z_]{3,40}", code) else ""
    said = f"{who} answered {status}{label}."
    if status in (401, 403):
        return Outage(f"{said} {fix_login}")
    if status == 402 or code == "insufficient_quota":
        return Outage(
            f"{said} The account's quota is used up; the work waits until it has credit.", asked_s=asked_s
        )
    if status in (404, 405) or code == "model_not_found":
        return Outage(f"{said} Check the model's name and the base URL, which usually ends in /v1.")
    if status in (408, 409, 429) or status > 501:
        return Outage(f"{said} It is busy or down; the work waits.", asked_s=asked_s, brief=not asked_s)
    if status == 500:
        return Unclear(f"{said} Check the server's log.")
    return Refused(f"{said} It refused the request; check the model's name and the server's log.")
