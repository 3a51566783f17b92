"""The provider and the command of a plugin folder that `hermes plugins install` cloned."""

from __future__ import annotations

import argparse
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from hermes_provider import cli
from hermes_provider.environment import Environment, is_clone, without_python_variables
from hermes_provider.handles import note_interpreter
from hermes_provider.panels import active_home
from hermes_provider.provider import MemflowProvider
from memflow.errors import MemflowError, describe
from memflow.hermes.hints import STARTED_AS, as_typed, hermes_command
from memflow.home.paths import Home


class ClonedProvider(MemflowProvider):
    def __init__(self, clone: str) -> None:
        super().__init__()
        self._clone = Path(clone)

    def initialize(self, /, session_id: object = "", **details: Any) -> None:
        """`hermes plugins update` runs no hook, so the first chat after it updates the worker's environment."""
        profile = Path(details.get("hermes_home") or active_home().given.parent)
        own = profile / "plugins" / "memflow"  # a gateway loads one clone for all of its profiles
        environment = Environment(profile, own.resolve() if is_clone(own) else self._clone)
        self._python = environment.python
        super().initialize(session_id, **details)
        if self._started and self._started.writes and not environment.is_current():
            threading.Thread(
                target=self._update, args=(environment,), name="memflow-update", daemon=True
            ).start()

    def _update(self, environment: Environment) -> None:
        try:
            environment.update()
            self._chat.handle.launcher.wake(self._chat.handle.settings(), force=True)
        except (MemflowError, OSError) as error:
            self._warn(describe(error))

    def post_setup(self, hermes_home: str, config: object = None) -> None:
        """`hermes memory setup` leaves everything to this, and ignores what it returns."""
        profile = Path(hermes_home)
        python = _ready(Environment(profile, self._clone))
        note_interpreter(Home(profile / "memflow"))
        command = [python, "-P", "-m", "memflow", "install", "--hermes-home", str(profile)]
        env = without_python_variables() | {STARTED_AS: hermes_command(profile)}
        if code := subprocess.call(command, env=env, stdin=subprocess.DEVNULL):
            raise SystemExit(code)
        print(as_typed("`memflow` runs the memflow command, as in `memflow doctor`.", profile))


def memflow_command(args: argparse.Namespace, clone: str) -> None:
    cli.memflow_command(args, _ready(Environment(active_home().given.parent, Path(clone))))


def _ready(environment: Environment) -> str:
    """Gives the worker's interpreter, or ends the command with the reason that there is none."""
    try:
        if not environment.is_current():
            print(f"Preparing memflow's worker in {environment.folder} ...", file=sys.stderr)
            environment.update()
    except (MemflowError, OSError) as error:
        raise SystemExit(describe(error)) from None
    return environment.python
