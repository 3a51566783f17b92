"""`hermes memflow ...`: the memflow command, for the active profile."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

from hermes_provider.panels import active_home
from memflow.hermes.hints import STARTED_AS, hermes_command


def register_cli(parser: argparse.ArgumentParser) -> None:
    about = "a memflow command, such as status, doctor or recall; `help` lists them"
    parser.add_argument("memflow_arguments", nargs=argparse.REMAINDER, metavar="COMMAND ...", help=about)
    parser.prefix_chars = "\0"  # or it would refuse memflow's own options before the command, such as --user


def memflow_command(args: argparse.Namespace, python: str | None = None) -> None:
    """Hermes ignores what a handler returns, so the exit code is raised."""
    arguments = args.memflow_arguments or ["status"]
    command = [python or sys.executable, "-P", "-m", "memflow", "--home", str(active_home().given)]
    env = {name: value for name, value in os.environ.items() if not (python and name.startswith("PYTHON"))}
    env[STARTED_AS] = hermes_command(active_home().given.parent)
    raise SystemExit(
        subprocess.call([*command, *(["--help"] if arguments == ["help"] else arguments)], env=env)
    )
