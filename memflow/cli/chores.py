"""Commands for the worker and its chores."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from memflow.cli import display, tables
from memflow.cli.common import Json, caller, memory, progress, report, say
from memflow.cli.dates import Since, Until
from memflow.cli.ids import id_among
from memflow.client.memory import Client
from memflow.client.rejected import Rejected
from memflow.errors import DrainTimeout, MemflowError
from memflow.hermes.model import describe_llm, why_no_llm
from memflow.home import config
from memflow.home.locks import is_held
from memflow.home.paths import Home
from memflow.text.clean import one_line

app = typer.Typer()


def fetch_model(home: Home) -> None:
    """Here rather than in the worker, where nobody would see the progress bar."""
    settings = config.load(home)
    if settings.embedding_provider == "local":
        from memflow.models.download import model_files

        try:
            model_files(home, settings.embedder_name)
        except MemflowError as error:
            say(f"{error} Until then recall is by keyword.", "yellow")


def drained(client: Client, timeout: float | None = None) -> dict[str, Any]:
    with progress("Working") as advance:
        most = 0

        def on_pending(pending: int) -> None:
            nonlocal most
            most = max(most, pending)
            advance(most - pending, most)

        return client.drain(timeout, progress=on_pending)


@app.command()
def status(context: typer.Context, as_json: Json = False) -> None:
    """Show counts, backlog and problems."""
    found = memory(context, whole_home=True).status()
    report(as_json, found, lambda: display.status(found))
    raise typer.Exit(found["state"] == "degraded")


@app.command()
def rejected(
    context: typer.Context,
    limit: Annotated[int, typer.Option(metavar="N", help="The newest N.")] = 50,
    accept: Annotated[str | None, typer.Option(metavar="ID", help="Store this claim as a fact.")] = None,
    as_json: Json = False,
) -> None:
    """List the LLM's claims that did not become facts, and why."""
    client = memory(context)
    if accept is not None:
        id = client.accept(id_among(client.rejected(), accept))
        report(as_json, {"id": id}, f"Stored as {id}.")
    elif found := client.rejected(limit):
        report(as_json, {"rejected": found}, lambda: _show_claims(found))
    else:
        report(as_json, {"rejected": []}, "No claim has been rejected.")


def _show_claims(found: Sequence[Rejected]) -> None:
    shown = tables.screenful(found, lines_each=3)
    cells = [[tables.short(claim["id"]), claim["content"] or "(no text was kept)"] for claim in shown]
    notes = [
        claim["reason"] + (f" Quote: {one_line(claim['quote'])}" if claim["quote"] else "") for claim in shown
    ]
    tables.fitted(["id", "claim, and why it was rejected"], cells, notes=notes)


@app.command()
def doctor(context: typer.Context, as_json: Json = False) -> None:
    """Check the install, Hermes, models and stores."""
    from memflow.cli.doctor import examine

    found = examine(caller(context).home, memory(context, whole_home=True).status())
    report(as_json, found, lambda: display.checks(found))
    raise typer.Exit(found["state"] == "degraded")


@app.command()
def drain(
    context: typer.Context,
    timeout: Annotated[
        float | None, typer.Option(metavar="S", help="Else wait as long as work advances.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Wait until all that can be done is done."""
    client, home = memory(context, whole_home=True), caller(context).home
    if timeout is None and not is_held(home.worker_lock):
        fetch_model(home)
    try:
        found = drained(client, timeout)
    except DrainTimeout as error:
        found = client.status()
        report(as_json, found | {"error": str(error)}, lambda: display.status(found))
        say(f"Error: {error}", "red")
        raise typer.Exit(1) from None
    report(as_json, found, lambda: display.status(found))


@app.command()
def worker(context: typer.Context) -> None:
    """Run the worker in the foreground."""
    from workers.process import run

    home = caller(context).home
    config.load(home)  # a bad setting is bad input, not a failed start
    run(home, foreground=True)


@app.command()
def stop(context: typer.Context, as_json: Json = False) -> None:
    """End the worker, and wait until it has."""
    stopped = memory(context, whole_home=True).stop()
    report(as_json, {"stopped": stopped}, "The worker has stopped." if stopped else "No worker is running.")


@app.command()
def replay(
    context: typer.Context,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Only this session.")] = None,
    since: Since = None,
    until: Until = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate calls and tokens.")] = False,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Restore the facts from before the last replay.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Only show what the last replay changed.")] = False,
    wait: Annotated[
        bool | None, typer.Option(help="Wait, then show the changes. The default on a terminal.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Extract facts again from the outbox."""
    client, home = memory(context), caller(context).home
    if not diff:
        result = client.replay(session=session, since=since, until=until, dry_run=dry_run, rollback=rollback)
        if rollback:
            return _queued(as_json, "The rollback")
        llm = describe_llm(home, settings := config.load(home))
        if not llm:
            why, fix = why_no_llm(settings)
            say(f"{why}, so a replay waits. {fix}", "yellow")
        cost = "{messages:,} messages, about {calls:,} LLM calls and {tokens:,} tokens.".format(**result)
        if dry_run or not llm or not (sys.stdout.isatty() and not as_json if wait is None else wait):
            then = (
                "Nothing was changed."
                if dry_run
                else "`memflow drain` waits, then `memflow replay --diff` shows the changes."
            )
            return report(as_json, result, f"{cost} {then}")
        say(f"{cost} The worker goes on if you interrupt this.")
        drained(client)
    changes = client.replay_report()
    report(as_json, changes, lambda: display.differences(changes))
    raise typer.Exit(changes["phase"] == "failed")


@app.command()
def reindex(context: typer.Context, as_json: Json = False) -> None:
    """Rebuild the vector table, with no LLM call."""
    memory(context, whole_home=True).reindex()
    _queued(as_json, "The reindex")


@app.command()
def compact(context: typer.Context, as_json: Json = False) -> None:
    """Merge the table's files and drop old versions."""
    memory(context, whole_home=True).compact()
    _queued(as_json, "The compaction")


@app.command()
def retry(context: typer.Context, as_json: Json = False) -> None:
    """Revive dead jobs and end every back-off."""
    memory(context, whole_home=True).retry()
    _queued(as_json, "The retry")


@app.command()
def sleep(context: typer.Context, as_json: Json = False) -> None:
    """Condense aged sessions into episodes."""
    memory(context, whole_home=True).sleep()
    _queued(as_json, "Sleep")


def _queued(as_json: bool, what: str) -> None:
    report(as_json, {"status": "queued"}, f"{what} is queued. `memflow drain` waits for it.")
