"""Commands that bring memory in and take it out."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from memflow import limits
from memflow.cli.common import Json, caller, progress, report
from memflow.handle import Handle
from memflow.llm_route import describe_llm
from memflow.scope import Scope, workspace_of

app = typer.Typer()
_USERS_SHOWN = 5


def _handle(context: typer.Context) -> Handle:
    return context.with_resource(closing(Handle(caller(context).home)))


@app.command("import")
def import_(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A file or a folder. Its format is detected.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check, count and estimate the cost.")
    ] = False,
    no_extract: Annotated[
        bool, typer.Option("--no-extract", help="Make the messages searchable, and extract no facts.")
    ] = False,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read a date like 02/04/2024.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="The Hermes profile whose sessions to take.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Bring in history or another store's memory."""
    from memflow.transfer import importing
    from memflow.transfer.intake import Options

    handle, (_, user, workspace) = _handle(context), caller(context)
    chosen = workspace_of(handle.settings().workspace_from) if workspace is None else workspace
    scope = Scope(limits.name("user", user), limits.name("workspace", chosen))
    options = Options(scope, workspace is not None, not no_extract, day_first, profile)
    result = importing.run(handle, path.expanduser(), options, progress, dry_run=dry_run)
    report(as_json, result, "\n".join(_imported(result, handle, scope)))


def _imported(result: dict[str, Any], handle: Handle, scope: Scope) -> list[str]:
    new = f"{result['new']:,} {'would be' if result['dry_run'] else 'were'} imported"
    known = f"; {result['known']:,} came in before or were forgotten" if result["known"] else ""
    lines = [f"Read {_amounts(result)} ({result['format']}). {new}{known}."]
    lines += [f"Skipped {count:,}: {reason}." for reason, count in result["skipped"].items()]
    if others := [user for user in result["users"] if user != scope.user]:
        names = ", ".join(others[:_USERS_SHOWN]) + (", …" if others[_USERS_SHOWN:] else "")
        lines.append(f"Some belong to {names}. If one is you, run `memflow identity link ID {scope.user}`.")
    if result["estimate"]["calls"]:
        llm = describe_llm(handle.home, handle.settings())
        cost = "Extracting facts takes about {calls:,} LLM calls and {tokens:,} tokens".format(
            **result["estimate"]
        )
        lines.append(f"{cost}, on {llm}." if llm else f"{cost}, once an LLM is set.")
    if result["dry_run"]:
        lines.append(
            "Nothing was changed." + " --no-extract skips that cost." * bool(result["estimate"]["calls"])
        )
    elif result["new"]:
        lines.append("The worker indexes them now. `memflow drain` waits for it.")
    return lines


def _amounts(counts: dict[str, Any]) -> str:
    kinds = [what for what in ("messages", "facts", "episodes") if counts[what]] or ["messages"]
    return ", ".join(f"{counts[what]:,} {what[:-1] if counts[what] == 1 else what}" for what in kinds)
