"""`memflow trash`: listing, restoring and emptying it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import typer

from memflow.cli import tables
from memflow.cli.common import Json, memory, report, user_zone
from memflow.cli.ids import id_among
from memflow.client.trash import Trashed
from memflow.errors import InputError
from memflow.hermes.hints import as_typed
from memflow.records.times import Zone

app = typer.Typer(help="List what can still be restored, restore it, or erase it now.")


@app.callback(invoke_without_command=True)
def listed(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        rows, how = memory(context).trash(), as_typed("To bring one back: `memflow trash restore ID`")
        report(as_json, {"results": rows}, lambda: _show(rows, user_zone(context), how))


@app.command()
def restore(
    context: typer.Context,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="As `memflow trash` shows.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that is in the trash.")] = False,
    as_json: Json = False,
) -> None:
    """Bring rows back, each with all that went with it."""
    if bool(ids) == everything:
        raise InputError("Give the ids to restore, or --all. `memflow trash` lists them.")
    client = memory(context)
    held = client.trash() if ids else []
    rows = client.restore([id_among(held, id) for id in ids]) if ids else client.restore(all=True)
    report(as_json, {"results": rows}, f"Restored {_count(rows)}.")


@app.command()
def empty(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Erase. Without it, only list.")] = False,
    as_json: Json = False,
) -> None:
    """Erase all that is in the trash, for good."""
    client = memory(context)
    if yes:
        rows = client.empty_trash()
        done = f"Erased {_count(rows)}. `memflow drain` waits until the text is purged from the disk."
        return report(as_json, {"results": rows, "erased": True}, done)
    rows, how = client.trash(), "Nothing was erased. Add --yes to erase all of this for good."
    return report(as_json, {"results": rows, "erased": False}, lambda: _show(rows, user_zone(context), how))


def _count(rows: Sequence[Trashed]) -> str:
    return f"{len(rows):,} {'row' if len(rows) == 1 else 'rows'}"


def _show(rows: Sequence[Trashed], zone: Zone, how: str) -> None:
    if not rows:
        return tables.line("The trash is empty.")
    cells = [
        [tables.short(row["id"]), tables.day(row["erased_at"], zone), row["reason"], row["content"]]
        for row in rows
    ]
    tables.fitted(["id", "erased on", "why", "content"], cells, lines=2)
    for reason, why in {row["reason"]: row["why"] for row in rows}.items():
        tables.line(f"{reason}: {why}", "dim")
    return tables.line(how, "dim")
