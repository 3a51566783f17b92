"""Writing and removing the plugin folder. Runs in memflow's own environment, never in Hermes'."""

from __future__ import annotations

import compileall
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from ast import literal_eval
from pathlib import Path
from string import Template

from hermes_provider.environment import Environment, is_clone
from hermes_provider.hermes_config import HermesConfig
from memflow.errors import InputError
from memflow.hermes.model import Hermes, find_hermes, record_hermes
from memflow.home.files import remove, write_whole
from memflow.home.paths import Home, default_profile

_HERE = Path(__file__).resolve().parent


def install(profile: Path, home: Home) -> str | None:
    """Gives the provider that was active before, if it was another."""
    if profile.exists() and not profile.is_dir():
        raise InputError(f"{profile} is not a directory. Give Hermes' home with --hermes-home.")
    config = HermesConfig(profile)  # first: if it cannot be read, nothing is changed
    before = config.provider
    home.create()
    folder = _folder(profile)
    if not is_clone(folder):  # a clone is a plugin as it is, and git must find it unchanged
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in _files().items():
            write_whole(folder / name, text, mode=0o644)
        remove(folder / "__pycache__")
        compileall.compile_dir(folder, quiet=2)
    # uv installs no bytecode, and Hermes may be unable to write any. Without it every start is slow.
    for name in ("memflow", "workers", "hermes_provider"):
        compileall.compile_dir(_HERE.parent / name, quiet=2)
    config.set_provider("memflow")
    if not find_hermes(home) and (hermes := _hermes_on_path()):
        record_hermes(home, hermes)
    return before if before != "memflow" else None


def uninstall(profile: Path, home: Home) -> bool:
    config, folder = HermesConfig(profile), _folder(profile)
    was_installed = folder.exists() or config.provider == "memflow"
    if config.provider == "memflow":
        config.set_provider(None)
    if not is_clone(folder):  # that is for `hermes plugins remove`, and this process may run from it
        remove(folder)
    home.hermes_link.unlink(missing_ok=True)  # Hermes' login is no longer memflow's to use
    return was_installed


def wiring_fault(profile: Path) -> str | None:
    """Why Hermes would not use this memflow, and the fix."""
    folder = _folder(profile)
    command = (
        "hermes memory setup memflow"
        if is_clone(folder)
        else f"memflow install --hermes-home {shlex.quote(str(profile))}"
    )
    fix = f"Run `{command}`."
    if not is_clone(folder) and not all((folder / name).is_file() for name in _files()):
        return f"The plugin folder {folder} is missing or incomplete. {fix}"
    if (provider := HermesConfig(profile).provider) != "memflow":
        return f"memory.provider in Hermes' config.yaml is {provider or 'unset'}. {fix}"
    if is_clone(folder) and not Environment(profile, folder.resolve()).is_current():
        return f"The worker's environment is missing, or older than the plugin. {fix}"
    if not worker_python(profile):
        return f"The plugin points to a memflow that has moved. {fix}"
    return None


def profiles_without_plugin(profile: Path) -> list[Path]:
    """The other profiles that name memflow. `hermes profile create --clone` copies the setting and not the plugin."""
    root = default_profile(profile)
    others = (path.parent for path in (root / "config.yaml", *sorted(root.glob("profiles/*/config.yaml"))))
    return [
        other
        for other in others
        if other != profile and not _folder(other).exists() and HermesConfig(other).provider == "memflow"
    ]


def worker_python(profile: Path) -> str | None:
    """The interpreter that this profile's plugin starts the worker with, if it exists."""
    folder, python = _folder(profile), ""
    if is_clone(folder):
        python = Environment(profile, folder).python
    elif (locator := folder / "locate.py").is_file():
        named = re.search(r"^PYTHON = (.+)$", locator.read_text(encoding="utf-8"), re.M)
        python = literal_eval(named[1]) if named else ""
    return python if os.path.exists(python) else None


def _folder(profile: Path) -> Path:
    return profile / "plugins" / "memflow"


def _files() -> dict[str, str]:
    values = {"python": ascii(sys.executable), "root": ascii(str(_HERE.parent))}
    files = {
        path.stem: Template(path.read_text("utf-8")).substitute(values)
        for path in (_HERE / "shim").glob("*.txt")
    }
    files["config_schema.py"] = (_HERE / "config_schema.py").read_text("utf-8")
    return files | {"plugin.yaml": (_HERE / "plugin.yaml").read_text("utf-8")}


def _hermes_on_path() -> Hermes | None:
    """What the `hermes` command runs on. The provider corrects this at the first chat."""
    if not (script := shutil.which("hermes")):
        return None
    folder = Path(script).resolve().parent
    python = folder / ("python.exe" if os.name == "nt" else "python")
    if python.exists() and (folder.parent / "pyvenv.cfg").exists():
        return Hermes(str(python))
    # A git install's launcher prints its command: the interpreter, and code that names the source folder.
    try:
        asked = [script, "--print-runtime-command"]
        command = json.loads(
            subprocess.check_output(asked, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=60)
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return Hermes(str(python)) if python.exists() else None  # a Hermes that has no such option
    root = re.search(r"""sys\.path\.insert\(0, ('[^']*'|"[^"]*")\)""", " ".join(command))
    return Hermes(command[0], literal_eval(root[1])) if root else None
