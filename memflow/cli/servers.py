"""Commands that serve memory until they are stopped. Each needs an extra, imported only when it runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count
from typing import Annotated

import typer

from memflow.cli.command import command
from memflow.cli.common import Caller, say
from memflow.client.workspaces import scope_for, whereabouts
from memflow.errors import MemflowError, StoreError
from memflow.home.locks import FileLock
from memflow.home.paths import Home
from memflow.records import checks, events
from memflow.records.scope import Scope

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


@contextmanager
def _free_session(home: Home, scope: Scope) -> Iterator[str]:
    """The first name that no running server has. So a restart finds its notes, and two agents keep theirs apart."""
    base = f"mcp:{scope.workspace}"
    with suppress(StoreError, OSError):  # no notes can be written to such a home, and each tool says why
        home.create()
    for number in count(1):
        name = base if number == 1 else f"{base}:{number}"
        try:
            lock = FileLock(home.runtime / f"mcp-{events.digest(scope.user, name)}.lock")
        except OSError:
            break
        with closing(lock):
            if lock.acquire():
                yield name
                return
    yield base


@command(app, has_json=False)
def mcp(
    caller: Caller,
    session: Annotated[
        str | None, typer.Option(metavar="NAME", help="Names the scratchpad. Else mcp:WORKSPACE.")
    ] = None,
    hooked: Annotated[bool, typer.Option("--hooked", help="The agent's hooks capture and recall.")] = False,
) -> None:
    """Serve the memory tools to an MCP client on stdio."""
    from memflow.client.briefing import briefing_within
    from memflow.tools.schemas import MCP_SCHEMAS, SCHEMAS
    from memflow.tools.toolbox import Toolbox

    handle, scope = caller.handle, caller.scope
    if session is None:
        session = caller.context.with_resource(_free_session(handle.home, scope))
    name = checks.name("session", session)
    with _extra("mcp"):
        from memflow.tools.mcp import serve

    def remark() -> str:
        where = whereabouts(handle, scope)
        return where.text if where.is_empty else ""

    project = caller.project
    toolbox = Toolbox(handle, scope, name, schemas=SCHEMAS if hooked else MCP_SCHEMAS, project=project)
    serve(toolbox, remark, None if hooked else partial(briefing_within, handle, scope, project=project))
