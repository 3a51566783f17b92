"""Commands for the worker and its chores, and their reports in readable form."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from typing import Annotated, Any

import typer
from rich.filesize import decimal
from rich.text import Text

from memflow.cli.command import command
from memflow.cli.common import Caller, progress, say
from memflow.cli.ids import id_among
from memflow.cli.operations import show
from memflow.cli.tables import fields, fitted, line, screenful, short, table
from memflow.client.memory import Client
from memflow.client.rejected import Rejected
from memflow.errors import DrainTimeout, MemflowError
from memflow.hermes.hints import as_typed
from memflow.hermes.model import describe_llm, why_no_llm
from memflow.home import config
from memflow.home.locks import is_held
from memflow.home.paths import Home
from memflow.records import times
from memflow.text.clean import one_line

app = typer.Typer()
_FAILED_REPLAY = "The replay failed for some messages, which keep their facts. `memflow retry` finishes it."
_PREFETCHES = "of the last {total:,}, {late:,} were late and {keywords:,} by keyword"
_COLOURS = {"ok": "green", "working": "yellow", "degraded": "red"}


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


@command(app)
def status(caller: Caller) -> None:
    """Show counts, backlog and problems."""
    found = caller.whole_home.status()
    caller.report(found, lambda: _show_status(found))
    raise typer.Exit(found["state"] == "degraded")


@command(app)
def rejected(
    caller: Caller,
    limit: Annotated[int, "The newest N.", "N"] = 50,
    accept: Annotated[str | None, "Store this claim as a fact.", "ID"] = None,
) -> None:
    """List the LLM's claims that did not become facts, and why."""
    client = caller.memory
    if accept is not None:
        id = client.accept(id_among(client.rejected(), accept))
        caller.report({"id": id}, f"Stored as {id}.")
    elif found := client.rejected(limit):
        caller.report({"rejected": found}, lambda: _show_claims(found))
    else:
        caller.report({"rejected": []}, "No claim has been rejected.")


def _show_claims(found: Sequence[Rejected]) -> None:
    shown = screenful(found, lines_each=3)
    cells = [[short(claim["id"]), claim["content"] or "(no text was kept)"] for claim in shown]
    notes = [
        claim["reason"] + (f" Quote: {one_line(claim['quote'])}" if claim["quote"] else "") for claim in shown
    ]
    fitted(["id", "claim, and why it was rejected"], cells, notes=notes)


@command(app)
def doctor(caller: Caller) -> None:
    """Check the install, Hermes, models and stores."""
    from memflow.cli.doctor import examine

    found = examine(caller.home, caller.whole_home.status())
    caller.report(found, lambda: _show_checks(found))
    raise typer.Exit(found["state"] == "degraded")


@command(app)
def drain(
    caller: Caller,
    timeout: Annotated[float | None, "Else wait as long as work advances.", "S"] = None,
) -> None:
    """Wait until all that can be done is done."""
    client, home = caller.whole_home, caller.home
    if timeout is None and not is_held(home.worker_lock):
        fetch_model(home)
    try:
        found = drained(client, timeout)
    except DrainTimeout as error:
        found = client.status()
        caller.report(found | {"error": str(error)}, lambda: _show_status(found))
        say(f"Error: {error}", "red")
        raise typer.Exit(1) from None
    caller.report(found, lambda: _show_status(found))


@command(app, has_json=False)
def worker(caller: Caller) -> None:
    """Run the worker in the foreground."""
    from workers.process import run

    home = caller.home
    config.load(home)  # a bad setting is bad input, not a failed start
    run(home, foreground=True)


@command(app)
def stop(caller: Caller) -> None:
    """End the worker, and wait until it has."""
    stopped = caller.whole_home.stop()
    caller.report({"stopped": stopped}, "The worker has stopped." if stopped else "No worker is running.")


@command(app)
def replay(
    caller: Caller,
    session: Annotated[str | None, "Only this session.", "ID"] = None,
    since: str | None = None,
    until: str | None = None,
    dry_run: Annotated[bool, "Only estimate calls and tokens."] = False,
    rollback: Annotated[bool, "Restore the facts from before the last replay."] = False,
    diff: Annotated[bool, "Only show what the last replay changed."] = False,
    wait: Annotated[bool | None, "Wait, then show the changes. The default on a terminal."] = None,
) -> None:
    """Extract facts again from the outbox."""
    client, home = caller.memory, caller.home
    if not diff:
        result = client.replay(session=session, since=since, until=until, dry_run=dry_run, rollback=rollback)
        if rollback:
            return show(caller, None)
        llm = describe_llm(home, settings := config.load(home))
        if not llm:
            why, fix = why_no_llm(settings)
            say(f"{why}, so a replay waits. {fix}", "yellow")
        cost = "{messages:,} messages, about {calls:,} LLM calls and {tokens:,} tokens.".format(**result)
        if dry_run:
            return caller.report(result, f"{cost} Nothing was changed.")
        if wait is None:
            wait = sys.stdout.isatty() and not caller.as_json
        if not (llm and wait):
            then = "`memflow drain` waits, then `memflow replay --diff` shows the changes."
            return caller.report(result, f"{cost} {then}")
        say(f"{cost} The worker goes on if you interrupt this.")
        drained(client)
    changes = client.replay_report()
    caller.report(changes, lambda: _show_differences(changes))
    raise typer.Exit(changes["phase"] == "failed")


def _show_differences(replay: dict[str, Any]) -> None:
    if replay["phase"] == "failed":
        line(as_typed(_FAILED_REPLAY), "red")
    elif replay["phase"] != "done":
        phases = {
            "none": "No replay has run.",
            "building": "The replay is running; `memflow drain` waits for it.",
        }
        return line(as_typed(phases.get(replay["phase"], "The last replay was rolled back.")))
    line(", ".join(f"{len(replay[name])} {name}" for name in ("added", "changed", "dropped")))
    changes = [["added", short(row["id"]), row["content"]] for row in replay["added"]]
    changes += [
        ["changed", short(pair["new"]["id"]), f"{pair['old']['content']}\n→ {pair['new']['content']}"]
        for pair in replay["changed"]
    ]
    changes += [["dropped", short(row["id"]), row["content"]] for row in replay["dropped"]]
    return table(["", "", ""], screenful(changes, lines_each=2)) if changes else None


def _show_status(status: dict[str, Any]) -> None:
    # With no embedder, the rows that would need a vector are no backlog to worry about.
    queues = [
        f"{task} {count:,}"
        for task, count in status["backlog"].items()
        if task != "embed" or status["embedder"]
    ]
    age, links, error = status["oldest_pending_s"], status["links"], status["last_error"]
    oldest = "" if age is None else f", the oldest for {times.duration(age)}"
    shown = {
        "state": Text(status["state"], _COLOURS[status["state"]]),
        "home": f"{status['home']} ({decimal(status['disk_bytes'])})",
        "worker": f"process {status['worker_pid']}" if status["worker_pid"] else "not running",
        "stored": f"{status['turns']:,} turns, {status['facts']:,} facts, {status['episodes']:,} episodes",
        "pending": f"{status['pending']:,}{oldest}",
        "queues": queues,
        "dead jobs": f"{status['dead']:,}",
        "rejected facts": f"{status['rejected']:,}" + _reasons(status["rejected_reasons"]),
        "prefetch": status["prefetch"]["total"] and _PREFETCHES.format(**status["prefetch"]),
        "embedder": status["embedder"] or "none (keywords only)",
        "LLM": status["llm"] or "none",
        "tokens": f"{status['tokens']:,} in all, {status['tokens_today']:,} today",
        "background cues": _cues(status["cues"]),
        "identities": [
            f"{user} (linked to {links[user]})" if user in links else user for user in status["identities"]
        ],
        **(sync_fields(status["sync"]) if status["sync"] else {}),
        "last replay": status["replay"] and _replay(status["replay"]),
        "last error": error and f"{error['at']} {error['error']}",
    }
    fields(shown)
    _remarks(status)


def _reasons(counts: dict[str, int]) -> str:
    lines = "".join(f"\n{count:,}: {reason}" for reason, count in counts.items())
    return as_typed("; `memflow rejected` lists them") + lines if counts else ""


def _cues(cues: dict[str, int]) -> str:
    spent = f"{cues['tokens']:,} tokens so far"
    if cues["waiting"]:
        return f"{spent}; {cues['waiting']:,} facts wait, for about {cues['estimated_tokens']:,} more"
    return spent if cues["tokens"] else ""


def sync_fields(sync: dict[str, Any]) -> dict[str, str]:
    whom = ", ".join(sync["users"]) or "everyone"
    shown = {"space": f"{sync['space']}, for {whom}; {sync['unsent']:,} to send, {sync['lag']:,} to fetch"}
    for machine in sync["machines"]:
        people = [lease["person"] for lease in sync["leases"] if lease["machine"] == machine["id"]]
        remarks = [
            machine["name"] + (" (this one)" if machine["this"] else ""),
            f"{machine['lag']:,} events behind",
            "running" if machine["running"] else f"last seen {machine['seen_at']}",
            f"holds the lease of {', '.join(people)}" if people else "holds no lease",
        ]
        shown[f"machine {machine['id']}"] = "; ".join(remarks)
    return shown


def _replay(replay: dict[str, Any]) -> str:
    counts = "{added} added, {changed} changed, {dropped} dropped; `memflow replay --diff` shows them"
    return as_typed(counts.format(**replay) if replay["phase"] == "done" else replay["phase"])


def _show_checks(status: dict[str, Any]) -> None:
    marks = {True: Text("ok", "green"), False: Text("FAILED", "red")}
    table(["", "", ""], ([marks[check["ok"]], check["name"], check["detail"]] for check in status["checks"]))
    _remarks(status, {check["detail"] for check in status["checks"]})


def _remarks(status: dict[str, Any], shown: Collection[str] = ()) -> None:
    for problem in (problem for problem in status["problems"] if problem not in shown):
        line(f"Problem: {problem}", "red")
    for note in status["notes"]:
        line(f"Note: {note}", "yellow")
