"""A real worker that kills itself at the first commit boundary that no earlier run died at.

Usage: python -m tests.support.doomed_worker HOME RECORD. RECORD lists the boundaries, one to a line.
"""

import os
import signal
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from memflow.home.paths import Home
from memflow.models import native
from memflow.store import sqlite
from memflow.store.connections import Database
from memflow.store.outbox.write import Outbox

home, record = Home(sys.argv[1]), Path(sys.argv[2])
survived = set(record.read_text().splitlines())


def boundary(name):
    if name not in survived:
        with record.open("a") as file:
            file.write(f"{name}\n")
        (home.runtime / "importing").unlink(missing_ok=True)  # spares the next run a slow probe
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


def after(owner, name):
    real = getattr(owner, name)

    def wrapped(*args, **kwargs):
        result = real(*args, **kwargs)
        boundary(f"after {owner.__name__}.{name}")
        return result

    setattr(owner, name, wrapped)


@contextmanager
def transaction(db, name):
    with sqlite.transaction(db):
        yield
        boundary(f"before {name}")
    boundary(f"after {name}")


async def commit_after(self, work, *args, **kwargs):
    def atomically(db):
        with transaction(db, work.__qualname__):
            return work(db, *args, **kwargs)

    return await self.run(atomically)


def load_native(home, settings, careful, real=native.load_native):
    real(home, settings, False)
    for name in ("add", "delete", "compact"):
        after(import_module("memflow.store.vectors.lance").Table, name)
    after(import_module("memflow.store.vectors.tables").Vectors, "begin_rebuild")
    after(import_module("memflow.store.vectors.tables").Vectors, "finish_rebuild")


Database.commit_after = commit_after
native.load_native = load_native
for name in ("append", "append_decided", "change"):
    after(Outbox, name)
after(import_module("memflow.home.judge_jobs"), "remove")
after(import_module("memflow.legacy.migration"), "migrate")
after(import_module("memflow.store.memory.erasure"), "purge")
import_module("workers.process").run(home, foreground=True)
