"""`memflow demo`: an invented conversation through the real outbox, worker and stores."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from memflow.cli import tables
from memflow.cli.chores import drained, fetch_model
from memflow.cli.common import Caller
from memflow.client.forget import Request, forget
from memflow.client.handle import Handle
from memflow.client.memory import Client
from memflow.errors import DrainTimeout
from memflow.home import config
from memflow.home.paths import Home
from memflow.models import keys
from memflow.records import events
from memflow.records.bodies import Quote, Remember
from memflow.records.events import Event
from memflow.records.scope import Scope
from memflow.records.times import DAY


class _Fact(NamedTuple):
    """What an LLM would draw from a message. It is given in its place when none is set."""

    quote: str
    content: str
    cues: Sequence[str]
    replaces: str = ""


class _Chat(NamedTuple):
    days_ago: int
    user: str
    assistant: str
    fact: _Fact | None = None


_RIGA = "The user lives in Riga."
_CODE = "417293"
_CHATS = (
    _Chat(
        90, "I live in Riga.", "A fine city.",
        _Fact("I live in Riga", _RIGA, ["where to go nearby"]),
    ),
    _Chat(
        60, "I'm allergic to peanuts.", "I'll keep that in mind.",
        _Fact("I'm allergic to peanuts", "The user is allergic to peanuts.", ["ordering dinner", "a restaurant"]),
    ),
    _Chat(
        30, "I moved to Tartu last week.", "Enjoy the river.",
        _Fact("I moved to Tartu", "The user lives in Tartu.", ["where to go nearby"], replaces=_RIGA),
    ),
    _Chat(
        9, f"My member number is {_CODE}. Plan me a leg day.", "Squats, then lunges.",
        _Fact(f"My member number is {_CODE}", f"The user's member number is {_CODE}.", ["at the gym"]),
    ),
    _Chat(2, "Off to the gym.", f"Your member number is {_CODE}. Take a towel."),
)  # fmt: skip
_NEED = "Order me dinner from the Thai place."
_QUESTION = "Where do I live?"
_PROJECT = "shop"
_RULE = "Run the tests with pnpm before a commit."
_WORK, _OPEN = "Added refunds to the checkout.", "The rounding test still fails."
_CHECK_EVERY_S = 8.0
_BORROWED = ("llm_", "embedding_", "extraction")
# So few facts would all fit in the briefing, which would leave prefetch nothing to find.
_OWN_SETTINGS = {"briefing_max_tokens": 0, "prefetch_timeout_ms": 10_000}


def run(caller: Caller) -> None:
    with tempfile.TemporaryDirectory(prefix="memflow-demo-", ignore_cleanup_errors=True) as folder:
        home = Home(Path(folder) / "home")
        _borrow_models(caller.home, home)
        fetch_model(home)
        with closing(Handle(home)) as handle:
            try:
                result = _Tour(handle, caller.as_json).run(config.load(home))
            finally:
                Client(handle, Scope()).stop()
    caller.report(result, "\nThe demo's home is deleted. `memflow install` puts memflow into Hermes.")


def _borrow_models(source: Home, home: Home) -> None:
    """The demo uses the models that the user has set, and none of their memory."""
    settings = config.load(source)
    borrowed = {key: value for key, value in vars(settings).items() if key.startswith(_BORROWED)}
    config.save(home, borrowed | _OWN_SETTINGS)
    for name in settings.key_names:
        if key := keys.lookup(source, name):
            os.environ[name] = key
    os.environ[config.variable("worker_autostart")] = "true"


class _Tour:
    def __init__(self, handle: Handle, quiet: bool) -> None:
        self._handle, self._memory, self._quiet = handle, Client(handle, Scope()), quiet

    def _say(self, text: str, style: str = "") -> None:
        if not self._quiet:
            tables.line(text, style)

    def run(self, settings: config.Settings) -> dict[str, Any]:
        learned = self._learn(settings)
        return learned | {
            "prefetch": self._need(),
            "recalls": self._change(),
            "forgotten": self._forget(),
            "restored": self._restore(),
            "briefing": self._resume(),
        }

    def _drain(self) -> dict[str, Any]:
        """A model that is failing is reported, not waited for."""
        while True:
            try:
                return drained(self._memory, _CHECK_EVERY_S)
            except DrainTimeout:
                if (status := self._memory.status())["problems"]:
                    return status

    def _learn(self, settings: config.Settings) -> dict[str, Any]:
        self._say("An invented user, in five chats", "bold")
        said = {}
        for chat in _CHATS:
            at = time.time() - chat.days_ago * DAY
            id = self._memory.add_turn(chat.user, chat.assistant, f"day-{chat.days_ago}", at)[0]
            said[chat.days_ago] = id, at
            self._say(f"  {chat.days_ago:2} days ago  {chat.user}")
        status = self._drain()
        given = []
        if status["facts"]:
            extraction = f"{status['llm']} extracted the facts below."
        else:
            given = self._give(said)
            why = "no LLM is set (see llm_model)" if settings.extraction else "it is turned off"
            cause = f"Fact extraction was skipped, because {why}."
            cause = f"{status['llm']} extracted no fact." if status["llm"] else cause
            extraction = f"{cause} These facts and their cues were given by the demo, not extracted:"
        self._say("\n" + extraction.replace(". These", ".\nThese"), "yellow" if given else "")
        for fact in reversed(self._memory.list("fact", history=True)):
            self._say(f"  {fact.content}" + (f"  (cues: {', '.join(fact.cues)})" if fact.cues else ""))
        for problem in status["problems"]:
            self._say(f"  Problem: {problem}", "red")
        return {"status": self._drain() if given else status, "extraction": extraction, "given": given}

    def _give(self, said: dict[int, tuple[str, float]]) -> list[str]:
        ids: dict[str, str] = {}
        for chat in _CHATS:
            if fact := chat.fact:
                (turn, at), start = said[chat.days_ago], chat.user.index(fact.quote)
                ids[fact.content] = events.new_id("fact")
                body = Remember(
                    ids[fact.content],
                    fact.content,
                    category="entity",
                    cues=fact.cues,
                    sources=[Quote(turn, start, start + len(fact.quote))],
                    replaces=[(ids[fact.replaces], "update")] if fact.replaces else [],
                )
                self._handle.append([Event(Scope(), body, f"day-{chat.days_ago}", at)])
        return list(ids)

    def _need(self) -> dict[str, str]:
        self._say("\n1. A need that the message does not name", "bold")
        self._say(f"  {_NEED}", "cyan")
        added = self._memory.prefetch(_NEED)
        notes = [line.partition("] ")[2] for line in added.splitlines() if line.startswith("- [")]
        for note in notes or ["nothing"]:
            self._say(f"    the model is told: {note}")
        return {"message": _NEED, "added": added}

    def _change(self) -> list[dict[str, Any]]:
        self._say("\n2. A fact that changed", "bold")
        self._say(f"  {_QUESTION}", "cyan")
        rows = self._memory.recall(_QUESTION, limit=1)
        self._say(f"    now:    {rows[0].content}" if rows else "    nothing found")
        for old in self._memory.read(rows[0].id)["history"] if rows else ():
            if old.valid_to:
                self._say(f"    before: {old.content} (kept as history, until {old.valid_to[:10]})", "dim")
        return [{"query": _QUESTION, "results": rows}]

    def _forget(self) -> list[str]:
        self._say("\n3. An exact forget", "bold")
        self._say("  Forget my member number.", "cyan")
        holders = [row for row in self._memory.list(limit=100) if _CODE in row.content]
        done = self._memory.forget([row.id for row in holders if row.kind == "fact"] or holders[-1].id)
        for row in reversed(holders):
            if row.id in done["deleted"]:
                self._say(f"    erased: {row.content}")
        for id in done["trimmed"]:
            self._say(f"    kept:   {self._memory.read(id)['memory'].content}")
        self._drain()
        self._memory.stop()
        files = [path for path in self._handle.home.path.rglob("*") if path.is_file()]
        left = sum(_CODE.encode() in path.read_bytes() for path in files)
        self._say(f"    The number is now in {left} of memory's {len(files)} files.")
        return done["deleted"]

    def _restore(self) -> list[str]:
        self._say("\n4. A mistaken forget, restored", "bold")
        row = self._memory.recall("peanuts", limit=1)[0]
        forget(self._handle, Scope(), Request([row.id]), by_agent=True)
        self._say(f"  The agent forgets, unasked: {row.content}", "cyan")
        self._say(f"    in the trash: {len(self._memory.trash())} rows, which no search or prompt shows")
        restored = self._memory.restore(row.id)
        for back in restored:
            self._say(f"    restored: {back['content']}")
        return [back["id"] for back in restored]

    def _resume(self) -> str:
        self._say("\n5. A project resumed", "bold")
        self._say(
            f"  The demo gives a rule and yesterday's summary. A new chat opens in `{_PROJECT}`.", "cyan"
        )
        given = (
            Remember(events.new_id("fact"), _RULE, category="instruction", project=_PROJECT),
            Remember(events.new_id("episode"), _WORK, kind="episode", open=[_OPEN], project=_PROJECT),
        )
        self._handle.append([Event(Scope(), body, "day-1", time.time() - DAY) for body in given])
        config.save(self._handle.home, {"briefing_max_tokens": config.Settings().briefing_max_tokens})
        briefing = Client(self._handle, Scope(), project=_PROJECT).briefing()
        for line in briefing.splitlines():
            if line.startswith("- "):
                self._say(f"    the model is told: {line[2:].rpartition(' [')[0]}")
        return briefing
