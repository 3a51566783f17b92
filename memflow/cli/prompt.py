"""Commands that show what the model is told, and whom and what memory knows."""

from __future__ import annotations

from typing import Annotated

import typer

from memflow.cli import tables
from memflow.cli.common import Json, caller, memory, name_workspace, report, say, user_zone
from memflow.cli.dates import Now
from memflow.cli.ids import memory_id
from memflow.client import briefing as briefings
from memflow.client.entities import EntityFacts
from memflow.client.reads import await_worker
from memflow.errors import NotFound
from memflow.records.times import Zone

app = typer.Typer()


@app.command()
def briefing(context: typer.Context, now: Now = None, as_json: Json = False) -> None:
    """Show what the model is told at the start of a chat."""
    text = memory(context).briefing(now=now)
    if text or as_json:
        report(as_json, {"briefing": text}, text, verbatim=True)
    else:
        say("The briefing is empty.")
    name_workspace(context, text)


@app.command()
def prefetch(
    context: typer.Context,
    message: list[str],
    previous: Annotated[str, typer.Option(metavar="TEXT", help="The user's message before it.")] = "",
    now: Now = None,
    as_json: Json = False,
) -> None:
    """Show what would be added to a message."""
    client = memory(context)
    await_worker(client)
    text = client.prefetch(" ".join(message), previous=previous, now=now)
    if text or as_json:
        report(as_json, {"prefetch": text}, text, verbatim=True)
    else:
        say("Nothing would be added.")
    name_workspace(context, text)


@app.command()
def entities(
    context: typer.Context,
    name: Annotated[list[str] | None, typer.Argument(help="A name or an alias. Shows its facts.")] = None,
    as_json: Json = False,
) -> None:
    """List the people, places and things in memory, or show one."""
    client = memory(context)
    if name:
        known = client.entity(" ".join(name))
        report(as_json, known, lambda: _show(known, user_zone(context)))
    elif found := client.entities():
        headings = ["facts", "name"]
        cells = [[str(entity["facts"]), _called(entity["name"], entity["aliases"])] for entity in found]
        report(as_json, {"entities": found}, lambda: tables.fitted(headings, tables.screenful(cells)))
    else:
        report(as_json, {"entities": []}, "No fact names an entity yet.")
        name_workspace(context, found)


@app.command()
def topics(
    context: typer.Context,
    name: Annotated[list[str] | None, typer.Argument(help="Shows all of its current facts.")] = None,
    as_json: Json = False,
) -> None:
    """List the topics that facts are filed under, or show one."""
    if name:
        topic = " ".join(name)
        rows = memory(context).list(limit=10**9, topic=topic)
        if not rows:
            raise NotFound(
                f"No current fact is filed under {topic!r:.60}. `memflow topics` lists the topics."
            )
        report(as_json, {"results": rows}, lambda: tables.rows(rows, user_zone(context)))
    elif found := memory(context).topics():
        cells = [[str(topic["facts"]), topic["name"]] for topic in found]
        report(as_json, {"topics": found}, lambda: tables.fitted(["facts", "topic"], tables.screenful(cells)))
    else:
        report(as_json, {"topics": []}, "No fact has a topic yet.")
        name_workspace(context, found)


@app.command()
def merge(
    context: typer.Context,
    name: str,
    into: Annotated[str, typer.Argument(help="The one whose name is kept.")],
    as_json: Json = False,
) -> None:
    """Say that two entities are one."""
    known = memory(context).merge_entities(name, into)
    report(as_json, known, lambda: _show(known, user_zone(context)))


@app.command()
def split(
    context: typer.Context,
    name: str,
    new_name: Annotated[str, typer.Argument(help='Such as "Sam (plumber)".')],
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The facts that are about that one.")],
    as_json: Json = False,
) -> None:
    """Say that some of an entity's facts are about another."""
    known = memory(context).split_entity(name, [memory_id(context, id) for id in ids], new_name)
    report(as_json, known, lambda: _show(known, user_zone(context)))


def warn_if_left_out(context: typer.Context, id: str) -> None:
    """Whoever pins a fact expects the model to see it."""
    who = caller(context)
    if any(
        line.row.id == id for line in briefings.briefing(who.handle, who.scope, project=who.project).left_out
    ):
        say(
            "It does not fit in the briefing, so it reaches the model only when a message bears on it. "
            "Shorten it, or raise briefing_max_tokens and profile_max_tokens.",
            "yellow",
        )


def _called(name: str, aliases: list[str]) -> str:
    return f"{name} ({', '.join(aliases)})" if aliases else name


def _show(known: EntityFacts, zone: Zone) -> None:
    tables.line(_called(known["name"], known["aliases"]), "bold")
    tables.rows(tables.screenful(known["facts"]), zone)
    if known["related"]:
        tables.line(f"\nRelated: {', '.join(known['related'])}", "dim")
