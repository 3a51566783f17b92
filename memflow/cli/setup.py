"""Commands for settings and identities."""

from __future__ import annotations

import os
from typing import Annotated

import typer

from memflow.cli import tables
from memflow.cli.command import command
from memflow.cli.common import Caller, say
from memflow.hermes.model import describe_llm, why_no_llm
from memflow.home import config
from memflow.home.locks import is_held
from memflow.ipc import launch
from memflow.records.scope import OWNER

app = typer.Typer()
settings_app, identity_app = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(settings_app, name="config")
app.add_typer(identity_app, name="identity", help="Join one person's platforms.")


@command(settings_app, "")
def show_settings(caller: Caller) -> None:
    """Show the settings, or change one."""
    settings = config.load(caller.home)
    values = vars(settings) | {"embedding_model": settings.embedder_name or None}
    cells = ([key, _spelled(value)[:40], config.FIELDS[key].about] for key, value in values.items())
    caller.report(values, lambda: tables.table(["setting", "value", "meaning"], cells))


@command(settings_app, "set", ignore_unknown_options=True)
def set_setting(caller: Caller, key: str, value: str) -> None:
    """Change a setting. A running worker follows."""
    home = caller.home
    config.save(home, {key: value})
    parsed = config.parse(key, value)
    if (name := config.variable(key)) in os.environ:
        say(f"{name} is set, and overrides this.", "yellow")
    settings, faults = config.load_valid(home)
    if key in ("llm_model", "llm_base_url", "extraction") and settings.extraction:
        llm = describe_llm(home, settings)
        say(f"Conversations are sent to {llm}." if llm else why_no_llm(settings)[1])
    if home.outbox.exists() and not faults and not is_held(home.worker_lock):
        launch.Launcher(home).wake(settings, force=True)  # work may have been waiting for this
    caller.report({key: parsed}, f"{key} = {_spelled(parsed)}")


@command(settings_app, "unset")
def unset_setting(caller: Caller, key: str) -> None:
    """Return a setting to its default."""
    config.save(caller.home, {key: None})
    default = config.FIELDS[key].default if key in config.FIELDS else None
    caller.report({key: default}, f"{key} = {_spelled(default)}")


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "unset" if value is None else str(value).removesuffix(".0")


@command(identity_app)
def link(
    caller: Caller,
    identity: Annotated[str, "Such as telegram:1001.", "ID"],
    person: Annotated[str, typer.Argument(help="The identity that it joins.")] = OWNER,
) -> None:
    """Make two identities one person, past memories included."""
    caller.whole_home.link(identity, person)
    caller.report(
        {"identity": identity, "linked_to": person},
        f"{identity} and {person} now share their memory.",
    )


@command(identity_app)
def unlink(caller: Caller, identity: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Undo a link. Each identity keeps what it said."""
    caller.whole_home.link(identity, identity)
    caller.report({"identity": identity, "linked_to": None}, f"{identity} is on its own again.")
