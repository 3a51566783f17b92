"""One space of the shared log, opened with the key: rows go in sealed and come out checked."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import platform
import struct
import time
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memflow.errors import InputError, SyncError
from memflow.store.outbox.arrivals import Arrival
from memflow.sync.members import LEASE_S
from memflow.sync.postgres import EventRow, Gone, Lease, Postgres

_HEADER = struct.Struct(">qh").pack
_NONCE = 12


class Sealer:
    """The database gets only ciphertext, and names that only the key can make."""

    def __init__(self, secret: str, salt: bytes) -> None:
        # A secret may be a phrase that someone chose, so each guess at it is made costly.
        keys = hashlib.scrypt(os.fsencode(secret), salt=salt, n=2**15, r=8, p=1, maxmem=2**26, dklen=64)
        self._cipher, self._naming = AESGCM(keys[:32]), keys[32:]
        self.proof = self.alias("proof", "")  # tells a wrong key from damage

    def alias(self, kind: str, name: str) -> bytes:
        return hmac.digest(self._naming, f"{kind}:{name}".encode(), "sha256")[:16]

    def seal(self, text: str, associated: bytes) -> bytes:
        """It opens only with the same associated data, so it cannot be moved to another row."""
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, text.encode(), associated)

    def open(self, sealed: bytes, associated: bytes) -> str | None:
        """None if it was changed or moved."""
        try:
            return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], associated).decode()
        except (InvalidTag, ValueError):
            return None


class Space:
    """The log and the leases each have a connection, so that a long push lets no lease lapse."""

    def __init__(self, url: str, secret: str, name: str, *, create: bool) -> None:
        self.name, self.log, self.control = name, Postgres(url), Postgres(url)
        sealer = cache(partial(Sealer, secret))
        try:
            found = self.log.find_space(name, (lambda salt: sealer(salt).proof) if create else None)
            if not found:
                raise Gone
            self.log.space = self.control.space = found.id
            self.sealer = sealer(found.salt)
            if self.sealer.proof != found.proof:
                raise InputError(
                    f"MEMFLOW_SYNC_KEY is not the key of the space {name!r}. "
                    "Copy it from a machine that has joined, or join another --space."
                )
        except BaseException:
            self.close()
            raise
        self.stream = lru_cache(4096)(partial(self.sealer.alias, "stream"))

    def close(self) -> None:
        self.log.close()
        self.control.close()

    def seal(self, arrival: Arrival) -> EventRow:
        name, stream = self.sealer.alias("event", arrival.name), self.stream(arrival.stream)
        text = f"{json.dumps(arrival[1:-1], separators=(',', ':'))}\n{arrival.body}"
        body = self.sealer.seal(text, _HEADER(arrival.number, arrival.weight) + name + stream)
        return EventRow(arrival.number, name, stream, arrival.weight, body)

    def open(self, row: EventRow) -> Arrival:
        text = self.sealer.open(row.body, _HEADER(row.number, row.weight) + row.name + row.stream)
        if text is None:
            raise tampered(row.number)
        head, _, body = text.partition("\n")
        return Arrival._make((row.number, *json.loads(head), body))

    def acquire(self, person: str, machine: str, token: str) -> bool:
        stream = self.stream(person)
        return self.control.acquire(Lease(stream, machine, self.sealer.seal(person, stream), LEASE_S), token)

    def report(self, machine: str, pulled: int, about: dict[str, Any]) -> None:
        sealed = self.sealer.seal(json.dumps({"name": platform.node()} | about), machine.encode())
        self.control.report(machine, pulled, sealed)

    def roster(self, me: str) -> dict[str, Any]:
        """The machines and the leases, as `status` shows them."""
        head, now = self.control.state(0).head, time.time()
        machines = [
            json.loads(self.sealer.open(row.about, row.id.encode()) or "{}")
            | {
                "id": row.id,
                "this": row.id == me,
                "lag": max(0, head - row.pulled),
                "seen": now - row.silent_s,
            }
            for row in self.control.machines()
        ]
        return {"events": head, "machines": machines, "leases": self.leases()}

    def leases(self) -> Sequence[dict[str, Any]]:
        return [
            {
                "person": self.sealer.open(lease.person, lease.stream),
                "machine": lease.machine,
                "until": time.time() + lease.left_s,
            }
            for lease in self.control.leases()
        ]


def tampered(number: int) -> SyncError:
    return SyncError(
        f"Event {number} in the database was changed, moved or deleted, so nothing from there on is taken. "
        "Restore the database from a backup, or drop its schema memflow: the machines then fill it again."
    )
