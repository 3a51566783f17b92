"""Commands for getting started: the demo, Hermes, settings and identities."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from memflow.cli import tables
from memflow.cli.chores import fetch_model
from memflow.cli.common import Json, caller, memory, report, say
from memflow.errors import InputError
from memflow.hermes.model import describe_llm, why_no_llm
from memflow.home import config
from memflow.home.locks import is_held
from memflow.home.paths import Home, hermes_home
from memflow.ipc import launch
from memflow.records.scope import OWNER

app = typer.Typer()
settings_app, identity_app = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(settings_app, name="config")
app.add_typer(identity_app, name="identity", help="Join one person's platforms.")
HermesHome = Annotated[
    Path | None, typer.Option("--hermes-home", metavar="DIR", help="Else HERMES_HOME, else Hermes' default.")
]
Profile = Annotated[
    str | None, typer.Option(metavar="NAME", help="A Hermes profile, as in `hermes -p NAME`.")
]
Agent = Annotated[str | None, typer.Option(metavar="NAME", help="claude-code or codex, in place of Hermes.")]


@app.command()
def demo(context: typer.Context, as_json: Json = False) -> None:
    """See what memflow does, in a throwaway home."""
    from memflow.cli.demo import run

    run(caller(context).home, as_json)


@app.command()
def install(
    context: typer.Context,
    folder: HermesHome = None,
    profile: Profile = None,
    agent: Agent = None,
    as_json: Json = False,
) -> None:
    """Make memflow Hermes' memory provider, or another agent's."""
    if agent is not None:
        from memflow.cli import agents

        agents.install(agent, _shared_home(context, folder, profile), caller(context), as_json)
        return
    from hermes_provider import installer

    target = _hermes_home(folder, profile)
    home = Home(target / "memflow")
    settings = config.load(home)
    replaced = installer.install(target, home)
    fetch_model(home)
    llm = describe_llm(home, settings)
    lines = [
        f"memflow is now Hermes' memory provider{f', in place of {replaced}' if replaced else ''}.",
        f"Memory is kept in {home.path}",
    ]
    if llm:
        lines.append(
            f"To extract facts, conversations are sent to {llm}. `memflow config set extraction false` stops that."
        )
    elif settings.extraction and not settings.llm_model:
        lines.append(
            "Facts are extracted by the model that Hermes uses, once Hermes has one and has run a chat."
        )
    elsewhere = f"--home {shlex.quote(str(home.given))} " if home.path != Home().path else ""
    lines.append(
        f"To bring in Hermes' past chats, MEMORY.md and USER.md: `memflow {elsewhere}import {shlex.quote(str(target))}`"
    )
    lines.append("A chat or gateway that is running picks memflow up when it is restarted.")
    report(
        as_json,
        {"hermes_home": str(target), "home": str(home.path), "llm": llm, "replaced": replaced},
        "\n".join(lines),
    )


@app.command()
def uninstall(
    context: typer.Context,
    folder: HermesHome = None,
    profile: Profile = None,
    agent: Agent = None,
    as_json: Json = False,
) -> None:
    """Take memflow out of Hermes, or another agent. Memory is kept."""
    if agent is not None:
        from memflow.cli import agents

        agents.uninstall(agent, _shared_home(context, folder, profile), as_json)
        return
    from hermes_provider import installer

    target = _hermes_home(folder, profile)
    home = Home(target / "memflow")
    removed = installer.uninstall(target, home)
    launch.stop(home)
    done = "memflow is removed from Hermes." if removed else f"memflow was not installed in {target}."
    report(as_json, {"removed": removed, "home": str(home.path)}, f"{done} Memory is kept in {home.path}")


@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(agent: Annotated[str, typer.Argument(help="claude-code or codex.")] = "") -> None:
    """Answer one event of a coding agent. `install --agent` sets this up."""
    from memflow.hooks.command import run  # `memflow.__main__` comes here sooner, unless it is asked for help

    run([agent], sys.argv[1:])


def _shared_home(context: typer.Context, folder: Path | None, profile: str | None) -> Home:
    return Home(_hermes_home(folder, profile) / "memflow") if folder or profile else caller(context).home


def _hermes_home(folder: Path | None, profile: str | None) -> Path:
    root = Path(os.path.abspath((folder or hermes_home()).expanduser()))
    if profile in (None, "default"):
        return root
    if not (target := root / "profiles" / str(profile)).is_dir():
        raise InputError(f"Hermes has no profile {profile!r} in {root}. `hermes profile list` shows them.")
    return target


@settings_app.callback(invoke_without_command=True)
def show_settings(context: typer.Context, as_json: Json = False) -> None:
    """Show the settings, or change one."""
    if context.invoked_subcommand:
        return
    settings = config.load(caller(context).home)
    values = vars(settings) | {"embedding_model": settings.embedder_name or None}
    cells = ([key, _spelled(value)[:40], config.FIELDS[key].about] for key, value in values.items())
    report(as_json, values, lambda: tables.table(["setting", "value", "meaning"], cells))


@settings_app.command("set", context_settings={"ignore_unknown_options": True})
def set_setting(context: typer.Context, key: str, value: str, as_json: Json = False) -> None:
    """Change a setting. A running worker follows."""
    home = caller(context).home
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
    report(as_json, {key: parsed}, f"{key} = {_spelled(parsed)}")


@settings_app.command("unset")
def unset_setting(context: typer.Context, key: str, as_json: Json = False) -> None:
    """Return a setting to its default."""
    config.save(caller(context).home, {key: None})
    default = config.FIELDS[key].default if key in config.FIELDS else None
    report(as_json, {key: default}, f"{key} = {_spelled(default)}")


def _spelled(value: object) -> str:
    return (
        "unset"
        if value is None
        else str(value).lower()
        if isinstance(value, bool)
        else str(value).removesuffix(".0")
    )


@identity_app.command()
def link(
    context: typer.Context,
    identity: Annotated[str, typer.Argument(metavar="ID", help="Such as telegram:1001.")],
    person: Annotated[str, typer.Argument(help="The identity that it joins.")] = OWNER,
    as_json: Json = False,
) -> None:
    """Make two identities one person, past memories included."""
    memory(context, whole_home=True).link(identity, person)
    report(
        as_json,
        {"identity": identity, "linked_to": person},
        f"{identity} and {person} now share their memory.",
    )


@identity_app.command()
def unlink(
    context: typer.Context, identity: Annotated[str, typer.Argument(metavar="ID")], as_json: Json = False
) -> None:
    """Undo a link. Each identity keeps what it said."""
    memory(context, whole_home=True).link(identity, identity)
    report(as_json, {"identity": identity, "linked_to": None}, f"{identity} is on its own again.")
