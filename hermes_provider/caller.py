"""Whose chat it is, and in which workspace and project, from the details that Hermes starts a provider with."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memflow.client.handle import Handle
from memflow.hermes.transcript import UNATTENDED
from memflow.home.repositories import callers_project
from memflow.records import checks
from memflow.records import scope as scoping
from memflow.records.scope import ANONYMOUS, OWNERS_PLATFORMS, Scope

_API = "api_server"
# For a client that names no session, the API server hashes the opening message. Any two that say "hi" share this id.
_HASHED_SESSION = re.compile(r"api-[0-9a-f]{16}")


class Caller:
    def __init__(self, handle: Handle, session: str, details: Mapping[str, Any]) -> None:
        self._platform = str(details.get("platform") or "cli").lower()
        self._chat_id, source = details.get("chat_id"), handle.settings().workspace_from
        self._workspace = str(details.get("agent_workspace") or scoping.DEFAULT_WORKSPACE)
        if source != "hermes":
            self._workspace = scoping.workspace_of(
                source, details.get("cwd") or os.environ.get("TERMINAL_CWD")
            )
        has_one_reader = self._platform in (*OWNERS_PLATFORMS, _API)
        self._chat_type = details.get("chat_type") or ("dm" if has_one_reader else "unknown")
        # A kanban worker is an ordinary run of the command. Only its environment tells.
        self.is_person = not os.environ.get("HERMES_KANBAN_TASK") and UNATTENDED.isdisjoint(
            {str(details.get("agent_context")), self._platform}
        )
        self.shares_session = self._platform == _API and _HASHED_SESSION.fullmatch(session) is not None
        self.may_recall = True
        self.scope = self.scope_of(details.get("user_id"))
        is_one_group = bool(self.scope.chat and self._chat_id)  # which sees only what was said in it
        if self.scope.user == f"{self._platform}:{ANONYMOUS}" and not is_one_group:
            self._tell_apart(handle, session, str(details.get("gateway_session_key") or ""))
        if source == "git":
            from memflow.client.workspaces import own_workspace

            self._workspace = own_workspace(handle, self.scope.user, self._workspace)
            self.scope = self.scope._replace(workspace=checks.name("workspace", self._workspace))

    def scope_of(self, user_id: object) -> Scope:
        return scoping.of_chat(self._platform, user_id, self._chat_id, self._chat_type, self._workspace)

    def _tell_apart(self, handle: Handle, session: str, key: str) -> None:
        """For a chat with no user id. Its session key names the user, or else it is a user of its own until linked."""
        if key:
            is_reserved = key.partition(":")[0] in (ANONYMOUS, "key")
            self.scope = self.scope_of(f"key:{key}" if is_reserved else key)
            return
        with handle.reader.view(self.scope, turns=False) as view:
            linked = {user for user, person in view.links.items() if user != person}
        if self.scope.user not in linked:
            self.scope = self.scope_of(f"{ANONYMOUS}:{session or os.urandom(8).hex()}")
            self.may_recall = not self.shares_session or self.scope.user in linked


def project_of_chat(details: Mapping[str, Any]) -> str | None:
    hermes = sys.modules.get("agent.runtime_cwd")  # in the desktop app, each session has its own folder
    chosen = details.get("cwd")
    if not chosen:
        chosen = hermes.resolve_context_cwd() if hermes else os.environ.get("TERMINAL_CWD")
    if not chosen and hermes and hermes.__file__ and _runs_in(Path(hermes.__file__).parents[1]):
        return None  # a background Hermes starts in its own source tree, which is nobody's project
    return callers_project(folder=chosen)


def _runs_in(folder: Path) -> bool:
    try:
        return Path.cwd().resolve().is_relative_to(folder.resolve())
    except OSError:  # the working directory is gone
        return False
