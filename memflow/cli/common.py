"""What every command shares: who is calling, and how output leaves."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import typer

from memflow.client.handle import Handle
from memflow.client.memory import Client
from memflow.client.workspaces import scope_for, whereabouts
from memflow.hermes.hints import as_typed
from memflow.home import config
from memflow.home.paths import Home
from memflow.home.repositories import callers_project
from memflow.home.zone import zone_name
from memflow.records import times
from memflow.records.scope import DEFAULT_WORKSPACE, Scope
from memflow.text.clean import printable

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Advance = Callable[[float, float | None], None]
_PLAIN_PROGRESS_S = 5.0


class Caller:
    """The options before the command's name, and the memory that they choose."""

    def __init__(
        self, context: typer.Context, path: Path | None, user: str, workspace: str | None, project: str | None
    ) -> None:
        self.named_project = project
        self._context, self._path, self.user, self.workspace = context, path, user, workspace

    @cached_property
    def home(self) -> Home:
        return Home(self._path)

    @cached_property
    def handle(self) -> Handle:
        return open_home(self._context)

    @cached_property
    def scope(self) -> Scope:
        return scope_for(self.handle, self.user, self.workspace)

    @cached_property
    def project(self) -> str | None:
        return callers_project(self.named_project)


def caller(context: typer.Context) -> Caller:
    found: Caller = context.find_root().obj
    return found


def open_home(context: typer.Context, *, lenient: bool = False) -> Handle:
    """With `lenient` a bad setting does not stand between users and their data."""
    return context.with_resource(closing(Handle(caller(context).home, lenient=lenient)))


def memory(context: typer.Context, *, whole_home: bool = False) -> Client:
    """A command for the whole home reads no workspace, so it still runs when a setting is bad."""
    who = caller(context)
    scope = scope_for(who.handle, who.user, who.workspace or DEFAULT_WORKSPACE) if whole_home else who.scope
    return Client(who.handle, scope, project=who.project)


def user_zone(context: typer.Context) -> times.Zone:
    home = caller(context).home
    return times.zone(zone_name(home, config.load_valid(home)[0]))


def name_workspace(context: typer.Context, found: object) -> None:
    """Memory must not look empty when the caller is only in another workspace."""
    where = whereabouts(caller(context).handle, caller(context).scope)
    if where.text and (where.is_empty or not found):
        say(where.text, "yellow")


def report(
    as_json: bool, document: Any, readable: str | Callable[[], object], *, verbatim: bool = False
) -> None:
    """Commands named in a text are spelled as this user must type them, unless it is `verbatim` memory text."""
    if as_json:
        print(json.dumps(document, default=lambda row: row.to_dict()))
    elif isinstance(readable, str):
        print(printable(readable if verbatim else as_typed(readable)))
    else:
        readable()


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
