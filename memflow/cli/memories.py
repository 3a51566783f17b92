"""Commands on one user's memories."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer
from rich.text import Text

from memflow.cli import tables
from memflow.cli.common import Json, caller, memory, name_workspace, report, user_zone
from memflow.cli.dates import (
    AsOf,
    EventDate,
    EventEnd,
    Expires,
    HappensSince,
    HappensUntil,
    Now,
    Since,
    Until,
    ValidFrom,
    ValidUntil,
)
from memflow.cli.ids import memory_id
from memflow.cli.prompt import warn_if_left_out
from memflow.client.facts import Filing
from memflow.client.lists import FILTERS
from memflow.client.reads import Traced
from memflow.errors import InputError
from memflow.home.config import FUSIONS, MODES
from memflow.recall.options import Options
from memflow.records.public import Row
from memflow.records.rows import CATEGORIES, KINDS
from memflow.records.scope import DEFAULT_WORKSPACE
from memflow.records.times import Zone
from memflow.text.clean import printable

app = typer.Typer()
_JSON_ROWS = 50
_SCREEN_ROWS = 20
_COUNTED = 2_000  # beyond those that are listed, so that a large home lists as quickly as a small one
_SOURCES, _SOURCE_CHARS = 5, 400
Id = Annotated[str, typer.Argument(metavar="ID", help="Its first few characters are enough.")]
Limit = Annotated[int, typer.Option(metavar="N", help="The most rows.")]
Kind = Annotated[str, typer.Option(metavar="K", help=", ".join((*KINDS, "any")))]
Category = Annotated[str | None, typer.Option(metavar="C", help=", ".join(CATEGORIES))]
Tag = Annotated[str | None, typer.Option(help="Only rows with this tag.")]
Tags = Annotated[
    list[str] | None, typer.Option("--tag", "--tags", help="Repeat it, or separate tags with commas.")
]
Importance = Annotated[float | None, typer.Option(metavar="0..1", help="How much it matters.")]
MinImportance = Annotated[
    float | None, typer.Option(metavar="0..1", help="Only rows at least this important.")
]
Topic = Annotated[str | None, typer.Option(metavar="NAME", help="The heading to file it under.")]
Planned = Annotated[
    bool | None, typer.Option("--planned/--happened", help="Else a day still to come is a plan's.")
]
Recurs = Annotated[str | None, typer.Option(metavar="RULE", help="Such as FREQ=WEEKLY;BYDAY=TH.")]
History = Annotated[bool, typer.Option("--history", help="Replaced and expired facts too.")]


@app.command()
def remember(
    context: typer.Context,
    text: list[str],
    category: Category = None,
    tags: Tags = None,
    importance: Importance = None,
    replaces: Annotated[
        str | None, typer.Option(metavar="ID", help="The fact that this makes outdated.")
    ] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Never decays, and leads the profile.")] = False,
    expires: Expires = None,
    topic: Topic = None,
    event_date: EventDate = None,
    event_end: EventEnd = None,
    planned: Planned = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    recurs: Recurs = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="Valid in every project and workspace.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Store a fact."""
    client = memory(context)
    result = client.remember(
        " ".join(text),
        category,
        tags=_tags(tags),
        importance=importance,
        replaces=None if replaces is None else memory_id(context, replaces),
        pinned=pin or None,
        expires=expires,
        everywhere=everywhere,
        **_filing(context),
    )
    workspace = caller(context).scope.workspace
    is_only_one = (
        workspace == DEFAULT_WORKSPACE and caller(context).handle.settings().workspace_from == "hermes"
    )
    where = "" if everywhere or is_only_one else f" in the workspace {workspace}"
    if project := client.read(result["id"])["memory"].project:
        where += f", for the project {project}. With --everywhere a fact holds in all"
    done = "Stored" if result["status"] == "stored" else "Already known"
    report(as_json, result, f"{done} as {result['id']}{where}")
    if pin:
        warn_if_left_out(context, result["id"])


@app.command()
def recall(
    context: typer.Context,
    query: list[str],
    limit: Limit = 10,
    mode: Annotated[str | None, typer.Option(metavar="M", help=", ".join(MODES))] = None,
    fusion: Annotated[str | None, typer.Option(metavar="F", help=", ".join(FUSIONS))] = None,
    kind: Kind = "any",
    category: Category = None,
    tag: Tag = None,
    min_importance: MinImportance = None,
    since: Since = None,
    until: Until = None,
    happens_since: HappensSince = None,
    happens_until: HappensUntil = None,
    as_of: AsOf = None,
    history: History = False,
    now: Now = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each signal's part in the score.")] = False,
    as_json: Json = False,
) -> None:
    """Search memory."""
    text = " ".join(query)
    rows = memory(context).recall(text, limit, **_options(context, Options.__annotations__))
    report(as_json, {"results": rows}, lambda: tables.rows(rows, user_zone(context), about=text))
    name_workspace(context, rows)


@app.command("list")
def list_rows(
    context: typer.Context,
    kind: Annotated[
        str | None, typer.Option(metavar="K", help=f"{', '.join(KINDS)}, any. Else replies are left out.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help=f"Else {_SCREEN_ROWS}, or {_JSON_ROWS} with --json.")
    ] = None,
    offset: Annotated[int, typer.Option(metavar="N", help="Skip the first N.")] = 0,
    topic: Annotated[str | None, typer.Option(metavar="NAME", help="Only facts filed under it.")] = None,
    entity: Annotated[str | None, typer.Option(metavar="NAME", help="Only facts about it.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only rows of this project.")] = None,
    session_id: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="Its rows, in order.")
    ] = None,
    category: Category = None,
    tag: Tag = None,
    min_importance: MinImportance = None,
    since: Since = None,
    until: Until = None,
    happens_since: HappensSince = None,
    happens_until: HappensUntil = None,
    as_of: AsOf = None,
    history: History = False,
    as_json: Json = False,
) -> None:
    """List memories, newest first."""
    client, filters = memory(context), _options(context, FILTERS)

    def newest(kind: str | None, most: int) -> list[Row]:
        return client.list(limit=most, offset=offset, **filters | {"kind": kind})

    most = (_JSON_ROWS if as_json else _SCREEN_ROWS) if limit is None else limit
    rows = newest(kind, most)
    stop = offset + len(rows)
    total = client.count(up_to=stop + _COUNTED, **filters) if len(rows) == most or offset else stop
    is_exact = total < stop + _COUNTED
    if as_json:
        report(as_json, {"results": rows, "total": total if is_exact else None}, "")
    else:
        shown = rows if kind or offset or session_id else _overview(newest, most) or rows
        tables.rows(shown, user_zone(context))
        is_overview = [row.id for row in shown] != [row.id for row in rows]
        if (more := total - offset - len(shown)) > 0:
            how = (
                "Facts lead and replies are left out; --kind any has all."
                if is_overview
                else f"--offset {stop} lists the next."
            )
            tables.line(
                f"{more:,}{'' if is_exact else ' or'} more. {how} --limit N lists more at once.", "dim"
            )
    name_workspace(context, rows)


def _options(context: typer.Context, names: Collection[str]) -> dict[str, Any]:
    """The command's options that the library takes under the same names."""
    return {name: value for name, value in context.params.items() if name in names}


def _overview(newest: Callable[[str, int], list[Row]], most: int) -> list[Row]:
    """What memory knows, then what the user said. Replies would fill the screen and tell little."""
    said = [row for row in newest("turn", 4 * most) if row.role == "user"]
    rest = sorted([*newest("episode", most), *said], key=lambda row: row.created_at, reverse=True)
    return [*newest("fact", most), *rest][:most]


@app.command()
def read(context: typer.Context, id: Id, as_json: Json = False) -> None:
    """Show a memory with its sources and history."""
    traced = memory(context).read(memory_id(context, id))
    report(as_json, traced, lambda: _show(traced, user_zone(context)))


def _show(found: Traced, zone: Zone) -> None:
    """The memory itself is whole. A long source is shown by its quotes."""
    row, sources = found["memory"], found["provenance"]
    tables.line(row.content + "\n", "bold")
    hidden = ("content", "provenance_turn_ids", "partial")
    details = [(key, value) for key, value in row.to_dict().items() if value and key not in hidden]
    tables.table(
        ["", ""],
        ([key, ", ".join(value) if isinstance(value, list) else str(value)] for key, value in details),
    )
    for turn in sources[:_SOURCES]:
        tables.line(f"\n{turn.id}  {tables.day(turn.created_at, zone)}  {tables.speaker(turn)}", "dim")
        quotes = [printable(quote) for quote in turn.quotes or ()]
        text = Text(printable(turn.content))
        if len(text) > _SOURCE_CHARS:
            text = Text(f"… {' … '.join(quotes)} …" if quotes else f"{text.plain[:_SOURCE_CHARS]} …")
        text.highlight_words(quotes, "reverse")
        tables.console().print(text, soft_wrap=True)
    if rest := len(sources[_SOURCES:]):
        tables.line(f"\nAnd {rest:,} more sources, which --json lists.", "dim")
    if found["around"]:
        tables.line("\nAround it", "bold")
        tables.rows(found["around"], zone)
    if found["history"]:
        tables.line("\nHistory", "bold")
        tables.rows(tables.screenful(found["history"]), zone)


@app.command()
def edit(
    context: typer.Context,
    id: Id,
    text: Annotated[list[str] | None, typer.Argument(help="The new wording, which gets a new id.")] = None,
    category: Category = None,
    tags: Tags = None,
    importance: Importance = None,
    expires: Expires = None,
    topic: Topic = None,
    event_date: EventDate = None,
    event_end: EventEnd = None,
    planned: Planned = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    recurs: Recurs = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help='The project it belongs to; "" for none.')
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a fact's wording or its details."""
    wording = " ".join(text) if text else None
    if all(
        value is None
        for value in (wording, category, tags, importance, expires, project, *_filing(context).values())
    ):
        raise InputError("Give the new text, or a detail such as --category, --tag, --topic or --expires.")
    row = memory(context).edit(
        memory_id(context, id),
        wording,
        category=category,
        tags=_tags(tags),
        importance=importance,
        expires=expires,
        project=project,
        **_filing(context),
    )
    _changed(context, as_json, row)


@app.command()
def pin(context: typer.Context, id: Id, as_json: Json = False) -> None:
    """Keep a fact at full importance."""
    row = memory(context).edit(memory_id(context, id), pinned=True)
    _changed(context, as_json, row)
    warn_if_left_out(context, row.id)


@app.command()
def unpin(context: typer.Context, id: Id, as_json: Json = False) -> None:
    """Let a fact's importance decay again."""
    _changed(context, as_json, memory(context).edit(memory_id(context, id), pinned=False))


@app.command()
def reopen(context: typer.Context, id: Id, as_json: Json = False) -> None:
    """Make a closed fact current again."""
    _changed(context, as_json, memory(context).reopen(memory_id(context, id)))


@app.command()
def profile(context: typer.Context, as_json: Json = False) -> None:
    """Show the weightiest facts about the user."""
    from memflow.recall.profile import render

    rows = memory(context).profile()
    text = render(rows)
    report(
        as_json, {"profile": text, "results": rows}, text or "No fact describes this user yet.", verbatim=True
    )
    name_workspace(context, rows)


def _changed(context: typer.Context, as_json: bool, row: Row) -> None:
    report(as_json, {"id": row.id, "memory": row}, lambda: tables.rows([row], user_zone(context)))


def _filing(context: typer.Context) -> dict[str, Any]:
    """The options that are named as the fields of `Filing` are."""
    return {name: value for name, value in context.params.items() if name in Filing.__annotations__}


def _tags(given: list[str] | None) -> list[str] | None:
    return None if given is None else ",".join(given).split(",")
