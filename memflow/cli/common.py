"""What every command shares: who is calling, and how output leaves."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import typer

from memflow.client.handle import Handle
from memflow.client.memory import Client
from memflow.client.workspaces import scope_for, whereabouts
from memflow.hermes.hints import as_typed
from memflow.home.paths import Home
from memflow.home.repositories import callers_project
from memflow.records import times
from memflow.records.scope import DEFAULT_WORKSPACE, Scope
from memflow.text.display import printable

Advance = Callable[[float, float | None], None]
_PLAIN_PROGRESS_S = 5.0


@dataclass
class Caller:
    """The options before the command's name, the memory that they choose, and the form of the output."""

    context: typer.Context
    path: Path | None
    user: str
    workspace: str | None
    named_project: str | None
    as_json: bool = False

    @cached_property
    def home(self) -> Home:
        return Home(self.path)

    @cached_property
    def handle(self) -> Handle:
        return self.context.with_resource(closing(Handle(self.home)))

    @cached_property
    def lenient_handle(self) -> Handle:
        """For commands in which a bad setting must not stand between users and their data."""
        return self.context.with_resource(closing(Handle(self.home, lenient=True)))

    @cached_property
    def scope(self) -> Scope:
        return scope_for(self.handle, self.user, self.workspace)

    @cached_property
    def project(self) -> str | None:
        return callers_project(self.named_project)

    @cached_property
    def memory(self) -> Client:
        return Client(self.handle, self.scope, project=self.project)

    @cached_property
    def whole_home(self) -> Client:
        """It looks up no workspace, so it still works when a setting is bad."""
        return Client(self.handle, scope_for(self.handle, self.user, self.workspace or DEFAULT_WORKSPACE))

    @property
    def zone(self) -> times.Zone:
        return self.lenient_handle.zone()

    def report(self, document: Any, readable: str | Callable[[], object], *, verbatim: bool = False) -> None:
        """Commands named in a text are spelled as this user must type them, unless it is `verbatim` memory text."""
        if self.as_json:
            print(json.dumps(document, default=lambda row: row.to_dict()))
        elif isinstance(readable, str):
            print(printable(readable if verbatim else as_typed(readable)))
        else:
            readable()

    def name_other_workspaces(self, found: object) -> None:
        """Memory must not look empty when the caller is only in another workspace."""
        where = whereabouts(self.handle, self.scope)
        if where.text and (where.is_empty or not found):
            say(where.text, "yellow")


def say(text: str, colour: str | None = None) -> None:
    """A remark beside the output, on stderr."""
    typer.secho(printable(as_typed(text)), fg=colour, err=True)


@contextmanager
def progress(label: str) -> Iterator[Advance]:
    """Yields `advance(done, total)`. A terminal gets a bar; a log gets a line now and then."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def line(done: float, total: float | None) -> None:
            nonlocal last
            if time.monotonic() - last >= _PLAIN_PROGRESS_S:
                last = time.monotonic()
                say(f"{label}: {done / total:.0%}" if total else f"{label}: {done:,.0f}")

        yield line
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
