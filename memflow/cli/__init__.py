"""The `memflow` command. Each module imports heavy libraries only inside the commands that need them."""

from __future__ import annotations

import io
import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from memflow import __version__
from memflow.cli import (
    chores,
    embedder,
    forget,
    install,
    memories,
    operations,
    servers,
    setup,
    sync,
    transfer,
)
from memflow.cli.common import Caller, say
from memflow.errors import InputError, MemflowError, describe
from memflow.hermes.hints import as_typed
from memflow.records.scope import OWNER

# No pretty tracebacks: they print local variables, which hold memory text.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for _module in (install, setup, memories, forget, operations, chores, embedder, transfer, servers):
    app.add_typer(_module.app)
app.add_typer(sync.app, name="sync")
app.add_typer(forget.trash_app, name="trash")


def _version(asked: bool) -> None:
    if asked:
        print(f"memflow {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Else MEMFLOW_HOME, else memflow in Hermes' home.")
    ] = None,
    user: Annotated[str, typer.Option(metavar="ID", help="owner, or a gateway's platform:user_id.")] = OWNER,
    workspace: Annotated[
        str | None, typer.Option(metavar="NAME", help="Else as workspace_from says.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Or a folder in it. Else this repository.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Long-term memory for Hermes Agent."""
    context.obj = Caller(context, home, user, workspace, project)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a legacy code page cannot show every script
    try:
        app(prog_name="memflow")
    except BrokenPipeError:
        os._exit(1)  # the reader has gone, as `head` does
    except (MemflowError, OSError) as error:
        if "--json" in sys.argv:
            print(json.dumps({"error": as_typed(describe(error))}))
        say(f"Error: {describe(error)}", "red")
        sys.exit(2 if isinstance(error, InputError) else 1)
