"""The homes and Hermes environments that the measures run in. Filled homes are kept between runs."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.speed.corpus import SESSION_MESSAGES, Corpus
from hermes_provider import installer
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Remember
from memflow.records.events import AnyEvent, Event
from memflow.records.scope import OWNER, Scope
from memflow.store.outbox.write import Outbox
from tests.support import hermes

MNEMOSYNE = ("mnemosyne-hermes==0.7.6", "mnemosyne-memory[embeddings]==4.0.0b6")
GUEST = "guest"  # owns one session in every 200
_TURNS_A_FACT = 5
_CHILD = Path(__file__).with_name("in_hermes.py")


class Bench:
    def __init__(self, root: Path, corpus: Corpus, python: str | None = None) -> None:
        self.root, self.corpus, self._base_python = root.absolute(), corpus, python

    def profile(self, name: str) -> Path:
        return self.root / self.corpus.name / name

    @contextmanager
    def home(self, name: str, rows: int = 0, **settings: object) -> Iterator[Memflow]:
        """A Hermes profile with memflow installed. With no `rows` it starts empty every time."""
        profile = self.profile(name)
        if not rows:
            shutil.rmtree(profile, ignore_errors=True)
        profile.mkdir(parents=True, exist_ok=True)
        (profile / "config.yaml").touch()
        home = Home(profile / "memflow")
        home.config.unlink(missing_ok=True)
        config.save(home, {"extraction": False, "sleep_after_hours": 10**9} | settings)
        installer.install(profile, home)
        with Memflow(home.path) as memory:
            try:
                if not (stored := memory.drain()["turns"]) >= rows:
                    self.append(name, rows - stored, skip=stored)
                    memory.drain()
                yield memory
            finally:
                memory.stop()

    def append(self, name: str, rows: int, skip: int = 0) -> None:
        path, said = self.profile(name) / "memflow", self.corpus.messages(skip)
        start = time.time() - (skip + rows) * 60
        with Memflow(path) as owner, Memflow(path, GUEST) as guest, closing(Outbox(Home(path))) as outbox:
            for first in range(skip, skip + rows, SESSION_MESSAGES):
                messages = [
                    {"role": ("user", "assistant")[n % 2], "content": text, "at": start + n * 60}
                    for n, text in enumerate(islice(said, SESSION_MESSAGES), first)
                ]
                session = first // SESSION_MESSAGES
                user = GUEST if session % 200 == 199 else OWNER
                (guest if user == GUEST else owner).add_messages(messages, f"s{session}", extract=False)
                outbox.append(
                    [_fact(Scope(user), one["content"], one["at"]) for one in messages[::_TURNS_A_FACT]]
                )

    def mnemosyne_profile(self) -> None:
        shutil.rmtree(profile := self.profile("mnemosyne"), ignore_errors=True)
        (profile / "plugins").mkdir(parents=True)
        where = "import importlib.util; print(*importlib.util.find_spec('mnemosyne_hermes').submodule_search_locations)"
        package = subprocess.check_output([self._python("mnemosyne"), "-c", where], text=True).strip()
        (profile / "plugins" / "mnemosyne").symlink_to(package)  # as its own installer does

    def in_hermes(self, name: str, measure: str, **arguments: Any) -> Any:
        """Run one measure of in_hermes.py on the provider of a profile, loaded by Hermes' own loader."""
        provider, profile = "mnemosyne" if name == "mnemosyne" else "memflow", self.profile(name)
        model = config.Settings().embedder_name
        env = os.environ | {"HERMES_HOME": str(profile), "MNEMOSYNE_EMBEDDING_MODEL": model}
        env |= {
            "MNEMOSYNE_EMBEDDING_DIM": "384",
            "MNEMOSYNE_FASTEMBED_CACHE_DIR": str(self.root / "fastembed"),
        }
        job = json.dumps({"provider": provider, "measure": measure, "arguments": arguments})
        command = [self._python(provider), "-P", _CHILD]
        done = subprocess.run(command, input=job, env=env, stdout=subprocess.PIPE, text=True, check=True)
        return json.loads(done.stdout.splitlines()[-1])

    def _python(self, provider: str) -> Path:
        (folder := self.root / "environments" / provider).mkdir(parents=True, exist_ok=True)
        beside = MNEMOSYNE if provider == "mnemosyne" else ()
        return hermes.scripts(hermes.environment(folder, *beside, python=self._base_python)) / "python"


def _fact(scope: Scope, said: str, at: float) -> AnyEvent:
    """A fact of the usual shape, made of a message's words: three cues, and its names as entities."""
    words = said.split()
    cues = [" ".join(words[start : start + 5]) for start in range(0, len(words), 5)][-3:]
    names = [word for word in words[1:] if word.istitle() and word.isalpha() and len(word) > 3][:2]
    content = f"The user said: {' '.join(words[:14])}"
    return Event(
        scope, Remember(events.new_id("fact"), content, kept=False, cues=cues, entities=names), "", at
    )


def note(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr)
