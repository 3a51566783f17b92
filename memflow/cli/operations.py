"""The commands that are an operation and no more, and how each kind of result is printed."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import typer
from rich.text import Text

from memflow.cli import tables
from memflow.cli.command import command
from memflow.cli.common import Caller, say
from memflow.client.entities import EntityFacts
from memflow.client.labels import day
from memflow.client.operation import COMMANDS
from memflow.client.reads import Traced
from memflow.client.upkeep import Upkeep
from memflow.records.public import Row
from memflow.records.times import Zone
from memflow.text.display import printable

app = typer.Typer()
_SOURCES, _SOURCE_CHARS = 5, 400


def _add_command(method: Callable[..., Any]) -> None:
    @command(app)
    @wraps(method)
    def run(caller: Caller, **given: Any) -> None:
        client = caller.whole_home if method.__name__ in vars(Upkeep) else caller.memory
        show(caller, method(client, **given), method.__name__, about=given.get("query", ""))


for _method in COMMANDS:
    _add_command(_method)


def show(caller: Caller, result: Any, name: str = "result", about: str = "") -> None:
    """`name` is the JSON key of a single value. A long row is shown round a word of `about`."""
    match result:
        case None:
            caller.report({"status": "queued"}, "That is queued. `memflow drain` waits for it.")
        case Row():
            caller.report({"id": result.id, "memory": result}, lambda: tables.rows([result], caller.zone))
        case [] | [Row(), *_]:
            caller.report({"results": result}, lambda: tables.rows(result, caller.zone, about))
            caller.name_other_workspaces(result)
        case [dict() as first, *_]:
            cells = [list(map(str, item.values())) for item in result]
            caller.report({"results": result}, lambda: tables.fitted(list(first), tables.screenful(cells)))
        case {"provenance": _}:
            caller.report(result, lambda: _show_traced(result, caller.zone))
        case {"aliases": _}:
            caller.report(result, lambda: _show_entity(result, caller.zone))
        case dict():
            caller.report(result, lambda: tables.fields(result))
        case "" if not caller.as_json:
            say(f"The {name} is empty.")
            caller.name_other_workspaces(result)
        case _:
            caller.report({name: result}, str(result), verbatim=True)
            caller.name_other_workspaces(result)


def _show_traced(found: Traced, zone: Zone) -> None:
    """The memory itself is whole. A long source is shown by its quotes."""
    row, sources = found["memory"], found["provenance"]
    tables.line(row.content + "\n", "bold")
    hidden = ("content", "provenance_turn_ids", "partial")
    tables.fields({key: value for key, value in row.to_dict().items() if key not in hidden})
    for turn in sources[:_SOURCES]:
        tables.line(f"\n{turn.id}  {day(turn.created_at, zone)}  {tables.speaker(turn)}", "dim")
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


def called(name: str, aliases: list[str]) -> str:
    return f"{name} ({', '.join(aliases)})" if aliases else name


def _show_entity(known: EntityFacts, zone: Zone) -> None:
    tables.line(called(known["name"], known["aliases"]), "bold")
    tables.rows(tables.screenful(known["facts"]), zone)
    if known["related"]:
        tables.line(f"\nRelated: {', '.join(known['related'])}", "dim")
