"""Commands on one user's memories that do more than call an operation."""

from __future__ import annotations

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import Annotated, Any

import typer

from memflow.cli import tables
from memflow.cli.command import OPTIONS, command
from memflow.cli.common import Caller, say
from memflow.cli.ids import memory_id
from memflow.cli.operations import called, show
from memflow.client.briefing import briefing
from memflow.client.facts import Filing
from memflow.client.lists import FILTERS
from memflow.client.reads import await_worker
from memflow.errors import InputError, NotFound
from memflow.records.public import Row
from memflow.records.scope import DEFAULT_WORKSPACE

app = typer.Typer()
_JSON_ROWS = 50
_SCREEN_ROWS = 20
_COUNTED = 2_000  # beyond those that are listed, so that a large home lists as quickly as a small one
_DETAILS = (
    "category",
    "tags",
    "importance",
    "expires",
    *(key for key in Filing.__annotations__ if key in OPTIONS),
)


@command(app, options=(*_DETAILS, "replaces", "pinned", "everywhere"))
def remember(caller: Caller, text: str, **details: Any) -> None:
    """Store a fact."""
    result = caller.memory.remember(text, **details)
    workspace = caller.scope.workspace
    is_only_one = workspace == DEFAULT_WORKSPACE and caller.handle.settings().workspace_from == "hermes"
    where = "" if "everywhere" in details or is_only_one else f" in the workspace {workspace}"
    if project := caller.memory.read(result["id"])["memory"].project:
        where += f", for the project {project}. With --everywhere a fact holds in all"
    done = "Stored" if result["status"] == "stored" else "Already known"
    caller.report(result, f"{done} as {result['id']}{where}")
    if "pinned" in details:
        _warn_if_left_out(caller, result["id"])


@command(app, options=(*_DETAILS, "project"))
def edit(caller: Caller, id: str, text: str | None = None, **details: Any) -> None:
    """Change a fact's wording or its details. New wording gets a new id."""
    if text is None and not details:
        raise InputError("Give the new text, or a detail such as --category, --tag, --topic or --expires.")
    show(caller, caller.memory.edit(id, text, **details))


@command(app)
def pin(caller: Caller, id: str) -> None:
    """Keep a fact at full importance."""
    show(caller, row := caller.memory.edit(id, pinned=True))
    _warn_if_left_out(caller, row.id)


@command(app)
def unpin(caller: Caller, id: str) -> None:
    """Let a fact's importance decay again."""
    show(caller, caller.memory.edit(id, pinned=False))


def _warn_if_left_out(caller: Caller, id: str) -> None:
    """Whoever pins a fact expects the model to see it."""
    left_out = briefing(caller.handle, caller.scope, project=caller.project).left_out
    if any(line.row.id == id for line in left_out):
        say(
            "It does not fit in the briefing, so it reaches the model only when a message bears on it. "
            "Shorten it, or raise briefing_max_tokens and profile_max_tokens.",
            "yellow",
        )


@command(app, "list", options=FILTERS)
def list_rows(
    caller: Caller,
    limit: Annotated[int | None, f"Else {_SCREEN_ROWS}, or {_JSON_ROWS} with --json.", "N"] = None,
    offset: Annotated[int, "Skip the first N.", "N"] = 0,
    **filters: Any,
) -> None:
    """List memories, newest first. With no --kind, replies are left out."""
    if limit is None:
        limit = _JSON_ROWS if caller.as_json else _SCREEN_ROWS
    rows = caller.memory.list(limit=limit, offset=offset, **filters)
    stop = offset + len(rows)
    total = caller.memory.count(up_to=stop + _COUNTED, **filters) if len(rows) == limit or offset else stop
    is_exact = total < stop + _COUNTED
    if caller.as_json:
        caller.report({"results": rows, "total": total if is_exact else None}, "")
    else:
        shown, how = rows, f"--offset {stop} lists the next."
        if not (filters.get("kind") or filters.get("session_id") or offset):
            shown = _overview(partial(caller.memory.list, **filters), limit) or rows
        if [row.id for row in shown] != [row.id for row in rows]:
            how = "Facts lead and replies are left out; --kind any has all."
        tables.rows(shown, caller.zone)
        if (more := total - offset - len(shown)) > 0:
            tables.line(
                f"{more:,}{'' if is_exact else ' or'} more. {how} --limit N lists more at once.", "dim"
            )
    if not rows and filters.get("topic") and (hint := _unknown_topic(caller, filters["topic"])):
        say(hint, "yellow")
    caller.name_other_workspaces(rows)


def _unknown_topic(caller: Caller, typed: str) -> str:
    """What to try instead. Empty if there is such a topic."""
    wanted = typed.strip().casefold()
    names = {topic["name"].casefold(): topic["name"] for topic in caller.memory.topics()}
    if wanted in names:
        return ""
    near = [name for name in names if wanted in name] or get_close_matches(wanted, names)
    guess = f" Did you mean {' or '.join(repr(names[name]) for name in near[:3])}?" if near else ""
    return f"No current fact is filed under {typed!r:.60}.{guess} `memflow topics` lists the topics."


def _overview(newest: Callable[..., list[Row]], most: int) -> list[Row]:
    """What memory knows, then what the user said. Replies would fill the screen and tell little."""
    said = [row for row in newest(kind="turn", limit=4 * most) if row.role == "user"]
    rest = sorted([*newest(kind="episode", limit=most), *said], key=lambda row: row.created_at, reverse=True)
    return [*newest(kind="fact", limit=most), *rest][:most]


@command(app)
def profile(caller: Caller) -> None:
    """Show the weightiest facts about the user."""
    from memflow.recall.profile import render

    text = render(rows := caller.memory.profile(), caller.zone)
    caller.report(
        {"profile": text, "results": rows}, text or "No fact describes this user yet.", verbatim=True
    )
    caller.name_other_workspaces(rows)


@command(app, options=("previous", "now"))
def prefetch(caller: Caller, message: str, **options: Any) -> None:
    """Show what would be added to a message."""
    await_worker(caller.memory)
    show(caller, caller.memory.prefetch(message, **options), "prefetch")


@command(app)
def entities(
    caller: Caller,
    name: Annotated[list[str] | None, typer.Argument(help="A name or an alias. Shows its facts.")] = None,
) -> None:
    """List the people, places and things in memory, or show one."""
    if name:
        show(caller, caller.memory.entity(" ".join(name)))
    elif found := caller.memory.entities():
        cells = [[str(entity["facts"]), called(entity["name"], entity["aliases"])] for entity in found]
        caller.report({"entities": found}, lambda: tables.fitted(["facts", "name"], tables.screenful(cells)))
    else:
        caller.report({"entities": []}, "No fact names an entity yet.")
        caller.name_other_workspaces(found)


@command(app)
def topics(
    caller: Caller,
    name: Annotated[list[str] | None, typer.Argument(help="Shows all of its current facts.")] = None,
) -> None:
    """List the topics that facts are filed under, or show one."""
    if name:
        topic = " ".join(name)
        if not (rows := caller.memory.list(limit=10**9, topic=topic)):
            raise NotFound(_unknown_topic(caller, topic))
        show(caller, rows)
    elif found := caller.memory.topics():
        cells = [[str(topic["facts"]), topic["name"]] for topic in found]
        caller.report({"topics": found}, lambda: tables.fitted(["facts", "topic"], tables.screenful(cells)))
    else:
        caller.report({"topics": []}, "No fact has a topic yet.")
        caller.name_other_workspaces(found)


@command(app)
def merge(caller: Caller, name: str, into: Annotated[str, "The one whose name is kept."]) -> None:
    """Say that two entities are one."""
    show(caller, caller.memory.merge_entities(name, into))


@command(app)
def split(
    caller: Caller,
    name: str,
    new_name: Annotated[str, 'Such as "Sam (plumber)".'],
    ids: Annotated[list[str], "The facts that are about that one.", "ID..."],
) -> None:
    """Say that some of an entity's facts are about another."""
    show(caller, caller.memory.split_entity(name, [memory_id(caller, id) for id in ids], new_name))
