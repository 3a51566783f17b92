"""Adding the hooks and the MCP server to an agent's own settings, taking them out, and checking them."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from memflow.errors import InputError, MemflowError
from memflow.home.files import read_hint, read_text, write_back, write_whole
from memflow.home.paths import Home
from memflow.hooks.command import AGENTS, DEADLINE_S

_TIMEOUT_S, _CLOSING_S = DEADLINE_S + 2, 3  # Codex allows no more while it interrupts or ends
_EVERY_AGENTS = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop"), _TIMEOUT_S)
_EVENTS = {
    "claude-code": _EVERY_AGENTS | {"SessionEnd": _TIMEOUT_S},
    "codex": _EVERY_AGENTS | {"Interrupt": _CLOSING_S, "SessionEnd": _CLOSING_S},
}
# The server cannot tell who calls it, so the hook refuses these to a subagent.
_WRITING_TOOLS = "mcp__memflow__memflow_(remember|forget|scratchpad)"
_SERVERS = {"claude-code": "mcpServers", "codex": "mcp_servers"}
_OWN_COMMAND = re.compile(r"memflow\b.* hook (?:claude-code|codex)$")


class Files(NamedTuple):
    hooks: Path
    servers: Path


class _Settings:
    """One of the agent's files. It is written only if it changed, and through any link."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_toml = path.resolve(), path.suffix == ".toml"
        text = read_text(path) if path.exists() else ""
        try:
            self.values: Any = tomlkit.parse(text) if self._is_toml else json.loads(text.strip() or "{}")
        except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
            raise InputError(f"Cannot read {path}: {error}. Correct it. Nothing was changed.") from None
        self._checked(self.values, dict, "the file")
        self._before = self._text()

    def _checked(self, value: Any, kind: type, name: str) -> Any:
        if not isinstance(value, kind):
            shape = "an object" if kind is dict else "a list"
            raise InputError(f"In {self._path}, {name} is not {shape}. Correct it. Nothing was changed.")
        return value

    def section(self, name: str) -> Any:
        return self._checked(self.values.get(name, {}), dict, name)

    def add(self, section: str, key: str, value: object) -> None:
        if section in self.values:
            self.values[section][key] = value
            new = [self.values[section][key]]
        else:
            self.values[section] = {key: value}
            new = [self.values[section], self.values[section][key]]
        for table in new if self._is_toml else ():
            table.trivia.indent = ""  # or the blank line that tomlkit puts before it would outlive it

    def drop(self, section: str, key: str) -> None:
        del self.values[section][key]
        if not self.values[section]:
            del self.values[section]

    def own_handlers(self, event: str) -> list[dict[str, Any]]:
        groups = self._checked(self.section("hooks").get(event, []), list, event)
        lists = [self._checked(group, dict, f"an item of {event}").get("hooks", []) for group in groups]
        return [
            handler
            for handlers in lists
            for handler in self._checked(handlers, list, "hooks")
            if _is_own(handler)
        ]

    def _text(self) -> str:
        if self._is_toml:
            return tomlkit.dumps(self.values)
        return json.dumps(self.values, indent=2, ensure_ascii=False) + "\n"

    def save(self) -> bool:
        if (text := self._text()) == self._before:
            return False
        self._path.parent.mkdir(parents=True, exist_ok=True)
        write_back(self._path, text)
        return True


def _is_own(handler: object) -> bool:
    return isinstance(handler, dict) and _OWN_COMMAND.search(str(handler.get("command"))) is not None


def _is_own_server(server: object) -> bool:
    """One that the user added under the same name is theirs, and stays as it is."""
    return isinstance(server, dict) and "--hooked" in server.get("args", ())


def files_of(agent: str, named: str | None = None) -> Files:
    """`named` is the agent's folder, if it is not the one that the environment names."""
    if agent not in AGENTS:
        raise InputError(f"--agent must be {' or '.join(AGENTS)}, not {agent!r}. For Hermes, leave it out.")
    named = named or os.environ.get("CODEX_HOME" if agent == "codex" else "CLAUDE_CONFIG_DIR")
    folder = (
        Path(named or Path.home() / (".codex" if agent == "codex" else ".claude")).expanduser().absolute()
    )
    if agent == "codex":
        return Files(folder / "hooks.json", folder / "config.toml")
    return Files(folder / "settings.json", (folder if named else Path.home()) / ".claude.json")


def install(agent: str, home: Home, options: Sequence[str], *, with_server: bool) -> Files:
    """The command line must stay the same across upgrades, since Codex trusts it by its hash."""
    files = files_of(agent)
    hooks, servers = _Settings(files.hooks), _Settings(files.servers)
    # With -P, a folder named memflow in the user's project is not what runs.
    arguments = ["-P", "-m", "memflow", "--home", home.given.as_posix(), *options]
    python = Path(sys.executable).as_posix()
    words = [python, *arguments, "hook", agent]
    command = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    for event, timeout in _EVENTS[agent].items():
        handler = {"type": "command", "command": command, "timeout": timeout}
        if known := hooks.own_handlers(event):
            known[0].update(handler)
        else:
            group = {"matcher": _WRITING_TOOLS} if event == "PreToolUse" else {}
            hooks.values.setdefault("hooks", {}).setdefault(event, []).append({**group, "hooks": [handler]})
    if with_server:
        server = {"command": python, "args": [*arguments, "mcp", "--hooked"]}
        if "memflow" not in (listed := servers.section(_SERVERS[agent])):
            servers.add(_SERVERS[agent], "memflow", server)
        elif _is_own_server(listed["memflow"]):
            listed["memflow"].update(server)
    _record(home, agent, str(files.hooks))
    hooks.save()
    servers.save()
    return files


def uninstall(agent: str, home: Home) -> bool:
    files = files_of(agent)
    if (recorded := Path(installed(home).get(agent, files.hooks))) != files.hooks:
        files = files_of(agent, str(recorded.parent))
    hooks, servers = map(_Settings, files)
    for event in [event for event in hooks.section("hooks") if hooks.own_handlers(event)]:
        groups = hooks.values["hooks"][event]
        for group in [group for group in groups if any(map(_is_own, group.get("hooks", ())))]:
            group["hooks"] = [handler for handler in group["hooks"] if not _is_own(handler)]
            if not group["hooks"]:
                groups.remove(group)
        if not groups:
            hooks.drop("hooks", event)
    if _is_own_server(servers.section(_SERVERS[agent]).get("memflow")):
        servers.drop(_SERVERS[agent], "memflow")
    if agent in installed(home):
        _record(home, agent, None)
    return any([hooks.save(), servers.save()])


def installed(home: Home) -> dict[str, str]:
    """Each agent that was set up for this home, with the file that got its hooks."""
    return read_hint(home.runtime / "agents.json")


def _record(home: Home, agent: str, file: str | None) -> None:
    home.create()
    agents = {name: path for name, path in (installed(home) | {agent: file}).items() if path}
    write_whole(home.runtime / "agents.json", json.dumps(agents))


def check(agent: str, home: Home) -> str:
    """Runs the hook as the agent would, with an event that stores nothing. Raises with the fix."""
    path = Path(installed(home)[agent])
    hooks, fix = _Settings(path), f"Run `memflow install --agent {agent}`."
    if missing := [event for event in _EVENTS[agent] if not hooks.own_handlers(event)]:
        raise MemflowError(f"{path} lacks memflow's hook for {', '.join(missing)}. {fix}")
    if (
        agent == "codex"
        and _Settings(config := path.with_name("config.toml")).section("features").get("hooks") is False
    ):
        raise MemflowError(f"Codex runs no hook. In {config}, remove `hooks = false` under [features].")
    if hooks.values.get("disableAllHooks"):
        raise MemflowError(f"{AGENTS[agent]} runs no hook. Remove disableAllHooks from {path}.")
    event = json.dumps({"hook_event_name": "Doctor", "session_id": "doctor"})
    for command in {handler["command"] for name in _EVENTS[agent] for handler in hooks.own_handlers(name)}:
        if "--home" in command and home.given.as_posix() not in command.replace("'\"'\"'", "'"):
            raise MemflowError(f"The hooks in {path} write to another home. {fix}")
        done = subprocess.run(
            command, shell=True, input=event, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode or done.stdout:
            cause = (done.stderr or done.stdout).strip().rpartition("\n")[2]
            raise MemflowError(f"The hook in {path} fails ({cause}). {fix}")
    if any((home.runtime / "sessions").glob(f"{agent}-*.json")):
        return f"in {path}, and in use"
    return f"in {path}, not run yet{'. Trust them in /hooks' if agent == 'codex' else ''}"
