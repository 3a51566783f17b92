"""Commands for getting started: the demo, and putting memflow into Hermes, Claude Code or Codex."""

from __future__ import annotations

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from memflow.cli.chores import fetch_model
from memflow.cli.command import command
from memflow.cli.common import Caller
from memflow.errors import InputError
from memflow.hermes.model import describe_llm
from memflow.home import config
from memflow.home.paths import Home, hermes_home
from memflow.hooks.command import AGENTS
from memflow.ipc import launch
from memflow.records.scope import OWNER

app = typer.Typer()
HermesHome = Annotated[
    Path | None, typer.Option("--hermes-home", metavar="DIR", help="Else HERMES_HOME, else Hermes' default.")
]
Profile = Annotated[str | None, "A Hermes profile, as in `hermes -p NAME`.", "NAME"]
Agent = Annotated[str | None, "claude-code or codex, in place of Hermes.", "NAME"]


class _Installed(NamedTuple):
    document: dict[str, object]
    headline: str
    without_llm: str  # how to have facts extracted, if no LLM is known
    next_steps: list[str]


@command(app)
def demo(caller: Caller) -> None:
    """See what memflow does, in a throwaway home."""
    from memflow.cli.demo import run

    run(caller)


@command(app)
def install(caller: Caller, folder: HermesHome = None, profile: Profile = None, agent: Agent = None) -> None:
    """Make memflow Hermes' memory provider, or another agent's."""
    home = _home(caller, folder, profile, agent)
    settings = config.load(home)
    done = _into_hermes(home) if agent is None else _into_agent(agent, home, caller)
    fetch_model(home)
    lines = [done.headline, f"Memory is kept in {home.path}"]
    if llm := describe_llm(home, settings):
        lines.append(
            f"To extract facts, conversations are sent to {llm}. `memflow config set extraction false` stops that."
        )
    elif settings.extraction and not settings.llm_model:
        lines.append(done.without_llm)
    caller.report(done.document | {"home": str(home.path), "llm": llm}, "\n".join(lines + done.next_steps))


def _into_hermes(home: Home) -> _Installed:
    from hermes_provider import installer

    profile = home.given.parent
    replaced = installer.install(profile, home)
    elsewhere = f"--home {shlex.quote(str(home.given))} " if home.path != Home().path else ""
    importing = f"memflow {elsewhere}import {shlex.quote(str(profile))}"
    return _Installed(
        {"hermes_home": str(profile), "replaced": replaced},
        f"memflow is now Hermes' memory provider{f', in place of {replaced}' if replaced else ''}.",
        "Facts are extracted by the model that Hermes uses, once Hermes has one and has run a chat.",
        [
            f"To bring in Hermes' past chats, MEMORY.md and USER.md: `{importing}`",
            "A chat or gateway that is running picks memflow up when it is restarted.",
        ],
    )


def _into_agent(agent: str, home: Home, caller: Caller) -> _Installed:
    from memflow.hooks import installer

    options = ["--user", caller.user] if caller.user != OWNER else []
    options += ["--workspace", caller.workspace] if caller.workspace else []
    options += ["--project", caller.named_project] if caller.named_project else []
    with_server, steps = find_spec("mcp") is not None, []
    files = installer.install(agent, home, options, with_server=with_server)
    if not with_server:
        steps.append("For the memory tools too, install the mcp extra of hermes-memflow and run this again.")
    if agent == "codex":
        steps.append("Codex skips a new hook until you trust it: start Codex, and open /hooks.")
    return _Installed(
        {"agent": agent, "hooks": str(files.hooks), "mcp": str(files.servers) if with_server else None},
        f"{AGENTS[agent]} now uses memflow, from its next session. The hooks are in {files.hooks}",
        "To extract facts too, name an LLM: `memflow config set llm_model NAME` "
        "(after llm_base_url for a local server).",
        steps,
    )


@command(app)
def uninstall(
    caller: Caller, folder: HermesHome = None, profile: Profile = None, agent: Agent = None
) -> None:
    """Take memflow out of Hermes, or another agent. Memory is kept."""
    from hermes_provider import installer
    from memflow.hooks import installer as hooks

    home = _home(caller, folder, profile, agent)
    if agent is None:
        removed, host = installer.uninstall(home.given.parent, home), f"Hermes ({home.given.parent})"
        launch.stop(home)
    else:
        removed, host = hooks.uninstall(agent, home), AGENTS[agent]
    done = f"memflow is removed from {host}." if removed else f"memflow was not installed in {host}."
    caller.report({"removed": removed, "home": str(home.path)}, f"{done} Memory is kept in {home.path}")


def _home(caller: Caller, folder: Path | None, profile: str | None, agent: str | None) -> Home:
    """That of a Hermes profile. Another agent gets the caller's own, unless a profile is named."""
    if agent is not None and not (folder or profile):
        return caller.home
    root = Path(os.path.abspath((folder or hermes_home()).expanduser()))
    if profile in (None, "default"):
        return Home(root / "memflow")
    if not (target := root / "profiles" / str(profile)).is_dir():
        raise InputError(f"Hermes has no profile {profile!r} in {root}. `hermes profile list` shows them.")
    return Home(target / "memflow")


@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(agent: Annotated[str, typer.Argument(help="claude-code or codex.")] = "") -> None:
    """Answer one event of a coding agent. `install --agent` sets this up."""
    from memflow.hooks.command import run  # `memflow.__main__` comes here sooner, unless it is asked for help

    run([agent], sys.argv[1:])
