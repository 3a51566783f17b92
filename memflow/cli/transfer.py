"""Commands that bring memory in and take it out."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from memflow.cli.command import command
from memflow.cli.common import Caller, progress, say
from memflow.client.handle import Handle
from memflow.client.workspaces import own_workspace
from memflow.hermes.model import describe_llm
from memflow.home.repositories import project_named
from memflow.records import checks
from memflow.records.scope import Scope, workspace_of
from memflow.text.display import counted

app = typer.Typer()
_NAMES_SHOWN = 5
Force = Annotated[bool, "Replace the file if it exists."]


@command(app, "import")
def import_(
    caller: Caller,
    path: Annotated[Path, "A file or a folder. Its format is detected."],
    dry_run: Annotated[bool, "Only check, count and estimate the cost."] = False,
    no_extract: Annotated[bool, "Make the messages searchable, and extract no facts."] = False,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read a date like 02/04/2024.")
    ] = None,
    profile: Annotated[str | None, "The Hermes profile whose sessions to take.", "NAME"] = None,
    encoding: Annotated[str | None, "Of a file that is not UTF-8, such as cp1252.", "NAME"] = None,
) -> None:
    """Bring in history or another store's memory."""
    from memflow.transfer import importing
    from memflow.transfer.intake import ImportOptions

    handle, user, workspace = caller.handle, caller.user, caller.workspace
    source = handle.settings().workspace_from
    chosen = own_workspace(handle, user, workspace_of(source)) if workspace is None else workspace
    scope = Scope(checks.name("user", user), checks.name("workspace", chosen))
    steps = handle.settings().capture_steps
    options = ImportOptions(
        scope, workspace is not None, not no_extract, day_first, profile, source, steps, encoding
    )
    options = options._replace(project=project_named(caller.named_project))
    result = importing.run(handle, path.expanduser(), options, progress, dry_run=dry_run)
    caller.report(result, "\n".join(_imported(result, handle, scope)))


@command(app)
def export(
    caller: Caller,
    path: Annotated[Path, "The file to write. A name that ends in .md gives Markdown."],
    format: Annotated[str | None, "Else by the name.", "jsonl|markdown"] = None,
    force: Force = False,
) -> None:
    """Write out the whole home, or only what --user or --workspace names."""
    from memflow.transfer import exporting

    by_name = "markdown" if path.suffix.lower() in (".md", ".markdown") else "jsonl"
    chosen = checks.choice("format", "markdown" if format == "md" else format or by_name, exporting.FORMATS)
    user, workspace = caller.user, caller.workspace
    source = caller.context.get_parameter_source("user")
    result = exporting.run(
        caller.lenient_handle,
        path.expanduser(),
        chosen,
        progress,
        user=None if source and source.name == "DEFAULT" else checks.name("user", user),
        workspace=None if workspace is None else checks.name("workspace", workspace),
        force=force,
    )
    lines = [f"Wrote {_amounts(result)} to {result['path']}."]
    if result["unextracted"] and chosen == "jsonl":
        lines.append(
            f"Facts were yet to be extracted from {result['unextracted']:,} of the messages. "
            "After the import, `memflow replay` does that."
        )
    _report_output(caller, result, "\n".join(lines))


@command(app)
def backup(
    caller: Caller,
    path: Annotated[Path, "The zip file to write."],
    force: Force = False,
) -> None:
    """Copy the whole home to one file. The worker and Hermes can keep running."""
    from memflow.transfer import backups

    result = backups.back_up(caller.lenient_handle, path.expanduser(), progress, force=force)
    _report_output(caller, result, f"Wrote {result['path']} ({result['bytes']:,} bytes).")


@command(app)
def restore(
    caller: Caller,
    path: Annotated[Path, "A file that `memflow backup` wrote."],
    force: Annotated[bool, "Replace the home's memory and settings."] = False,
) -> None:
    """Bring a backup into a home that has no memory yet."""
    from memflow.transfer import backups

    handle = caller.lenient_handle
    result = backups.restore(handle.home, path.expanduser(), progress, force=force)
    handle.wake()
    kept = "" if result["settings_restored"] else " The home's settings are unchanged."
    lines = [
        f"Restored the backup of {result['created_at']} into {result['home']}.{kept}",
        "The worker indexes it now. `memflow drain` waits for it.",
    ]
    if result["forgets_kept"] is None:
        lines.append("The home's log could not be read, so whatever was forgotten after the backup is back.")
    elif result["forgets_kept"]:
        lines.append(
            "What this home forgot after the backup stays forgotten. "
            "To have that back too, restore into an empty --home."
        )
    caller.report(result, "\n".join(lines))


def _report_output(caller: Caller, result: dict[str, Any], text: str) -> None:
    caller.report(result, text)
    for note in result.get("notes", ()):
        say(note, "yellow")
    for problem in result["problems"]:
        say(f"Extracted facts are missing from this file. {problem}", "yellow")
    if result["problems"]:
        raise typer.Exit(1)


def _imported(result: dict[str, Any], handle: Handle, scope: Scope) -> list[str]:
    new = f"{result['new']:,} {'would be' if result['dry_run'] else 'were'} imported"
    known = f"; {result['known']:,} came in before or were forgotten" if result["known"] else ""
    lines = [f"Read {_amounts(result)} ({result['format']}). {new}{known}."]
    lines += [f"Skipped {count:,}: {reason}." for reason, count in result["skipped"].items()]
    lines += result["notes"]
    if result["retired"]:
        lines.append(
            f"Facts that their source no longer holds, and so are not current: {result['retired']:,}."
        )
    if result["forgets"]:
        lines.append(
            f"What was forgotten since an earlier export {'would be' if result['dry_run'] else 'is'} erased here too."
        )
    if others := [user for user in result["users"] if user != scope.user]:
        lines.append(
            f"Some belong to {_some(others)}. If one is you, run `memflow identity link ID {scope.user}`."
        )
    if others := [workspace for workspace in result["workspaces"] if workspace != scope.workspace]:
        lines.append(
            f"Some are in other workspaces: {_some(others)}. `memflow --workspace NAME list` shows them."
        )
    if result["estimate"]["calls"]:
        llm = describe_llm(handle.home, handle.settings())
        calls, tokens = result["estimate"]["calls"], result["estimate"]["tokens"]
        parts = ", ".join(f"{n:,} for {what}" for what, n in result["estimate"]["calls_for"].items() if n)
        cost = f"It takes about {counted(calls, 'LLM call')} ({parts}) and {tokens:,} tokens"
        lines.append(f"{cost}, on {llm}." if llm else f"{cost}, once an LLM is set.")
    if result["dry_run"]:
        saving = " --no-extract skips extraction and episodes." if result["estimate"]["messages"] else ""
        lines.append(f"Nothing was changed.{saving}")
    elif result["new"]:
        lines.append("The worker indexes them now. `memflow drain` waits for it.")
    return lines


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (", …" if names[_NAMES_SHOWN:] else "")


def _amounts(counts: dict[str, Any]) -> str:
    kinds = [what for what in ("messages", "facts", "episodes") if counts[what]] or ["messages"]
    return ", ".join(counted(counts[what], what.removesuffix("s")) for what in kinds)
