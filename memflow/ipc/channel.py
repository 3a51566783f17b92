"""Talking to the worker: one line of JSON each way over a private local socket."""

from __future__ import annotations

import _socket as socket  # all that is needed here, and it takes a hook 3 ms less to load
import json
import os
import time
from contextlib import closing
from typing import Any

from memflow.errors import MemflowError
from memflow.home.files import read_hint
from memflow.home.locks import is_held
from memflow.home.paths import Home

Message = dict[str, Any]
CHALLENGE = b"challenge "
PULL_WAIT_S = 2.0  # a serverless database takes about a second to wake
_PROOF_S = 0.05


class Unreachable(MemflowError):
    """No worker is listening, or it went away."""


def encode(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


def proof(token: bytes, challenge: bytes) -> bytes:
    """The line by which a worker shows that it knows the token, without giving it away."""
    import hmac  # it loads OpenSSL, and only a port needs it

    return hmac.new(token, challenge, "sha256").hexdigest().encode() + b"\n"


class Call:
    """A request on its way. Its reply can be awaited in several short waits.

    The address outlives a worker that was killed, and any program may get its port. Requests hold keys and
    the user's words, so on a port one is sent only once the worker has proved who it is.
    """

    def __init__(self, home: Home, request: Message, timeout: float) -> None:
        self._received = bytearray()
        self._timeout = max(timeout, 0.001)
        try:
            endpoint = _endpoint(home)
            port = endpoint.get("port")
            self._request = encode(request | {"token": endpoint["token"]})
            self._proof = b""  # what is still awaited before the request
            self._socket = socket.socket(socket.AF_INET if port else socket.AF_UNIX)
            try:
                self._socket.settimeout(self._timeout)
                self._socket.connect(("127.0.0.1", port) if port else endpoint["socket"])
                if port:
                    challenge = CHALLENGE + os.urandom(16).hex().encode()
                    self._proof = proof(endpoint["token"].encode(), challenge)
                    self._socket.sendall(challenge + b"\n")
                else:
                    self._socket.sendall(self._request)
            except BaseException:
                self.close()
                raise
        except OSError as error:
            raise Unreachable(f"The worker cannot be reached ({type(error).__name__}).") from error

    def is_sent(self, until: float) -> bool:
        """Waits for the worker's proof, if one is due."""
        if self._proof:
            if not self._has_line(until):
                return False
            if self._received != self._proof:
                raise Unreachable("Another program has the worker's port.")
            self._proof, self._received = b"", bytearray()
            try:
                self._socket.settimeout(self._timeout)
                self._socket.sendall(self._request)
            except OSError as error:
                raise Unreachable(f"The worker went away ({type(error).__name__}).") from error
        return True

    def reply(self, until: float) -> Message | None:
        """None if it has not come by `until`, on the monotonic clock."""
        return dict(json.loads(self._received)) if self.is_sent(until) and self._has_line(until) else None

    def _has_line(self, until: float) -> bool:
        while not self._received.endswith(b"\n"):
            try:
                self._socket.settimeout(max(until - time.monotonic(), 0))
                chunk = self._socket.recv(1 << 16)
            except (TimeoutError, BlockingIOError):
                return False
            except OSError as error:
                raise Unreachable(f"The worker went away ({type(error).__name__}).") from error
            if not chunk:
                raise Unreachable("The worker went away.")
            self._received += chunk
        return True

    def close(self) -> None:
        self._socket.close()


def _endpoint(home: Home) -> Message:
    endpoint = read_hint(home.endpoint)
    served = endpoint.get("home")
    # A copied home must not reach the original's worker. One that was moved and linked back does.
    is_ours = served == str(home.path) or (served and home.path.samefile(served))
    if is_ours and "port" in endpoint:
        is_ours = is_held(home.worker_lock)
    elif is_ours and not endpoint["socket"].startswith(f"{served}{os.sep}"):
        # Once a temporary folder has been cleared, another user can make one of the same name.
        is_ours = os.stat(endpoint["socket"]).st_uid in (os.getuid(), home.endpoint.stat().st_uid)
    if not is_ours:
        raise Unreachable("No worker is listening.")
    return endpoint


def ask(home: Home, request: Message, timeout: float) -> Message | None:
    """The worker's reply, or None if there is no worker or it does not answer in time."""
    until = time.monotonic() + timeout
    try:
        call = Call(home, request, timeout)
        try:
            return call.reply(until)
        finally:
            call.close()
    except Unreachable:
        return None


def tell(home: Home, request: Message) -> bool:
    """Send without waiting for a reply. False if no worker is listening."""
    try:
        with closing(Call(home, request, 0.01)) as call:
            return call.is_sent(time.monotonic() + _PROOF_S)
    except Unreachable:
        return False


def await_pull(home: Home, deadline: float | None = None) -> None:
    """An idle machine seldom pulls, so a read has it pull first, for a quarter of its time at most."""
    if home.resting.exists() and tell(home, {"op": "wake"}):
        now = time.monotonic()
        until = now + (PULL_WAIT_S if deadline is None else min(PULL_WAIT_S, (deadline - now) / 4))
        while home.resting.exists() and time.monotonic() < until:
            time.sleep(0.005)
