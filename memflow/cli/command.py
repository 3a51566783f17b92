"""`@command` turns a function into a command. A parameter is the same option in every command that has it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

from memflow.cli import dates
from memflow.cli.ids import memory_id
from memflow.home.config import FUSIONS, MODES
from memflow.records.checks import CATEGORIES
from memflow.records.rows import KINDS

F = TypeVar("F", bound=Callable[..., None])


def _option(kind: Any, metavar: str | None, about: str, *flags: str, **more: Any) -> Any:
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=about, **more)]


def _whole_id(context: typer.Context, typed: str | None) -> str | None:
    return None if typed is None else memory_id(context.obj, typed)


def _split_tags(given: list[str] | None) -> list[str] | None:
    return ",".join(given).split(",") if given else None


_TEXTS = ("text", "query", "message")  # arguments that take several words, so that they need no quotes
OPTIONS = {
    **dict.fromkeys(_TEXTS, Annotated[list[str] | None, typer.Argument(help="It needs no quotes.")]),
    "id": Annotated[str, typer.Argument(metavar="ID", help="Its start is enough.", callback=_whole_id)],
    "as_json": _option(bool, None, "Print one JSON document.", "--json"),
    "limit": _option(int, "N", "The most rows."),
    "kind": _option(str, "K", ", ".join((*KINDS, "any"))),
    "category": _option(str, "C", ", ".join(CATEGORIES)),
    "topic": _option(str, "NAME", "The heading that a fact is filed under."),
    "project": _option(str, "NAME", 'The project that it belongs to. In an edit, "" is none.'),
    # Filters
    "entity": _option(str, "NAME", "Only facts about it."),
    "session_id": _option(str, "ID", "Only this session's rows, in order.", "--session"),
    "tag": _option(str, "TAG", "Only rows with this tag."),
    "min_importance": _option(float, "0..1", "Only rows at least this important."),
    "since": dates.option('Said at or after this: yesterday, "last week", 3d, 2026-03-09.'),
    "until": dates.option("Said at or before this.", end=True),
    "happens_since": dates.option("Happens on or after this day.", ahead=True, is_day=True),
    "happens_until": dates.option("Happens on or before this day.", end=True, ahead=True, is_day=True),
    "as_of": dates.option("Memory as it stood then.", end=True),
    "history": _option(bool, None, "Replaced and expired facts too.", "--history"),
    # A search
    "mode": _option(str, "M", ", ".join(MODES)),
    "fusion": _option(str, "F", ", ".join(FUSIONS)),
    "rerank": _option(bool, None, "Else whenever reranker_model is set."),
    "now": dates.option("As if this were the present.", ahead=True),
    "explain": _option(bool, None, "Show each signal's part in the score.", "--explain"),
    "previous": _option(str, "TEXT", "The user's message before it."),
    # A fact's details
    "tags": _option(list[str], "TAG", "Repeat it, or use commas.", "--tag", "--tags", callback=_split_tags),
    "importance": _option(float, "0..1", "How much it matters."),
    "expires": dates.option("When it stops holding, or never.", end=True, ahead=True, never=True),
    "event_date": dates.option(
        "The day on which it happens, or its first.", ahead=True, never=True, is_day=True
    ),
    "event_end": dates.option("Its last day.", end=True, ahead=True, never=True, is_day=True),
    "planned": _option(bool, None, "Else a day still to come is a plan's.", "--planned/--happened"),
    "valid_from": dates.option("The first day on which it holds.", ahead=True, never=True, is_day=True),
    "valid_until": dates.option(
        "The last day on which it holds.", end=True, ahead=True, never=True, is_day=True
    ),
    "recurs": _option(str, "RULE", "Such as FREQ=WEEKLY;BYDAY=TH."),
    "replaces": _option(str, "ID", "The fact that this makes outdated.", callback=_whole_id),
    "pinned": _option(bool, None, "Never decays, and leads the profile.", "--pin"),
    "everywhere": _option(bool, None, "Valid in every project and workspace.", "--everywhere"),
}


def command(
    app: typer.Typer,
    name: str | None = None,
    *,
    options: Iterable[str] = (),
    has_json: bool = True,
    **settings: Any,
) -> Callable[[F], F]:
    """The function gets the `Caller`, its parameters, and those of `options` that were given.

    With the name "", it is what a group does when no subcommand follows.
    """

    def decorate(function: F) -> F:
        def run(context: typer.Context, as_json: bool = False, **given: Any) -> None:
            if context.invoked_subcommand:
                return
            context.obj.as_json = bool(as_json)
            given |= {key: " ".join(given[key]) for key in _TEXTS if given.get(key)}
            function(context.obj, **{key: value for key, value in given.items() if value is not None})

        parameters = _parameters(function, [*options, "as_json"] if has_json else options)
        vars(run)["__signature__"] = Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        run.__name__, run.__doc__ = function.__name__, function.__doc__
        if name == "":
            app.callback(invoke_without_command=True)(run)
        else:
            app.command(name, context_settings=settings)(run)
        return function

    return decorate


def _parameters(function: Callable[..., None], options: Iterable[str]) -> list[Parameter]:
    """As Typer is to see them."""
    found, keys = [Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)], list[str]()
    for own in list(signature(function, eval_str=True).parameters.values())[1:]:
        if own.kind is Parameter.VAR_KEYWORD:  # of `**options: Unpack[Options]`, each key is an option
            keys = [key for typed_dict in get_args(own.annotation) for key in typed_dict.__annotations__]
        else:
            found.append(own.replace(kind=Parameter.KEYWORD_ONLY, annotation=_for_typer(own)))
    return found + [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=OPTIONS[name])
        for name in (*keys, *options)
    ]


def _for_typer(parameter: Parameter) -> Any:
    """`Annotated[type, "help", "METAVAR"]` says all that most need, and a module can write it without Typer."""
    if get_origin(parameter.annotation) is not Annotated:
        return OPTIONS.get(parameter.name, parameter.annotation)
    kind, about, *metavar = get_args(parameter.annotation)
    if not isinstance(about, str):
        return parameter.annotation
    make = typer.Argument if parameter.default is Parameter.empty else typer.Option
    flags = (
        [f"--{parameter.name.replace('_', '-')}"] if parameter.default is False else []
    )  # with no --no-NAME
    return Annotated[kind, make(*flags, help=about, metavar=metavar[0] if metavar else None)]
