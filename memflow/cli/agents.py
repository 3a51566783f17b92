"""Setting memflow up for Claude Code and Codex."""

from __future__ import annotations

from importlib.util import find_spec

from memflow.cli.chores import fetch_model
from memflow.cli.common import Caller, report
from memflow.hermes.model import describe_llm
from memflow.home import config
from memflow.home.paths import Home
from memflow.hooks import installer
from memflow.hooks.command import AGENTS
from memflow.records.scope import OWNER


def install(agent: str, home: Home, who: Caller, as_json: bool) -> None:
    settings, with_server = config.load(home), find_spec("mcp") is not None
    options = ["--user", who.user] if who.user != OWNER else []
    options += ["--workspace", who.workspace] if who.workspace else []
    options += ["--project", who.named_project] if who.named_project else []
    files = installer.install(agent, home, options, with_server=with_server)
    fetch_model(home)
    lines = [
        f"{AGENTS[agent]} now uses memflow, from its next session. The hooks are in {files.hooks}",
        f"Memory is kept in {home.path}",
    ]
    if llm := describe_llm(home, settings):
        lines.append(
            f"To extract facts, conversations are sent to {llm}. `memflow config set extraction false` stops that."
        )
    elif settings.extraction:
        lines.append(
            "To extract facts too, name an LLM: `memflow config set llm_model NAME` "
            "(after llm_base_url for a local server)."
        )
    if not with_server:
        lines.append("For the memory tools too, install the mcp extra of hermes-memflow and run this again.")
    if agent == "codex":
        lines.append("Codex skips a new hook until you trust it: start Codex, and open /hooks.")
    document = {"agent": agent, "home": str(home.path), "llm": llm, "hooks": str(files.hooks)}
    report(as_json, document | {"mcp": str(files.servers) if with_server else None}, "\n".join(lines))


def uninstall(agent: str, home: Home, as_json: bool) -> None:
    removed = installer.uninstall(agent, home)
    done = (
        f"memflow is removed from {AGENTS[agent]}."
        if removed
        else f"memflow was not installed in {AGENTS[agent]}."
    )
    report(as_json, {"removed": removed, "home": str(home.path)}, f"{done} Memory is kept in {home.path}")
