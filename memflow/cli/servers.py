"""Commands that serve memory until they are stopped. Each needs an extra, imported only when it runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from memflow.cli.command import command
from memflow.cli.common import Caller, say
from memflow.client.workspaces import scope_for
from memflow.errors import MemflowError

app = typer.Typer()


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] == "memflow":
            raise  # no extra would fix that
        raise MemflowError(
            f"`memflow {name}` needs the {name} extra of hermes-memflow: {error.name} is missing or too old. "
            f"In a clone, run `uv tool install --force '.[{name}]'` or `pip install '.[{name}]'`. "
            f"From a git URL, run `uv tool install --force 'hermes-memflow[{name}] @ git+URL'`."
        ) from error


@command(app, has_json=False)
def ui(
    caller: Caller,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 0,
) -> None:
    """Serve a page to audit memory, on loopback."""
    handle = caller.lenient_handle  # the page itself reports a bad setting
    scope = scope_for(handle, caller.user, caller.workspace)
    with _extra("ui"):
        from memflow.ui.server import serve

    def announce(url: str) -> None:
        print(url, flush=True)
        say("Open this URL in a browser. Keep it to yourself: it gives access to memory. Ctrl-C stops.")

    try:
        serve(handle, scope, port, announce, caller.project)
    except KeyboardInterrupt:
        say("Stopped.")


@command(app, has_json=False)
def mcp(
    caller: Caller,
    session: Annotated[str | None, "Names the scratchpad. Else mcp:WORKSPACE.", "NAME"] = None,
    hooked: Annotated[bool, "The agent's hooks capture and recall."] = False,
) -> None:
    """Serve the memory tools to an MCP client on stdio."""
    with _extra("mcp"):
        from memflow.tools.mcp import serve

    serve(caller.handle, caller.scope, caller.project, session, hooked=hooked)
