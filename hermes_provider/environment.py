"""The worker's own Python environment, for a plugin folder that `hermes plugins install` cloned.

The clone is installed into it as editable, so the worker runs the same code as the provider.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from hashlib import blake2b
from pathlib import Path

from memflow.errors import MemflowError
from memflow.home.files import read_hint, write_whole
from memflow.home.locks import FileLock
from memflow.home.paths import Home, default_profile, stamp
from memflow.ipc import launch

_PINS = ".ci/constraints.txt"
_EXTRAS = "ui,mcp,postgres"
_WAIT_S = 900.0  # for another process that is building it
_AGAIN = "run `hermes memory setup memflow` again."


def is_clone(folder: Path) -> bool:
    return (folder / "pyproject.toml").is_file() and (folder / "hermes_provider").is_dir()


class Environment:
    def __init__(self, profile: Path, clone: Path) -> None:
        self._profile, self._clone = profile, clone
        # Outside the plugin folder, which Hermes deletes to reinstall. `hermes backup` skips the name venv.
        self.folder = profile / "memflow-worker"
        self._venv = self.folder / "venv"
        self._record = self._venv / "memflow.json"
        self.python = str(self._venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))

    def is_current(self) -> bool:
        return os.path.exists(self.python) and read_hint(self._record) == self._wanted()

    def update(self) -> None:
        """Build it, or bring it in step with the clone. A worker that runs the code of before is stopped."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with closing(FileLock(self.folder / "lock")) as lock:
            if not lock.acquire(_WAIT_S):
                raise MemflowError(f"Another process is building {self._venv}. When it ends, {_AGAIN}")
            if self.is_current():
                return
            wanted, built = self._wanted(), os.path.exists(self.python)
            if not built:
                # lancedb and onnxruntime have no wheels for a newer Python.
                python = sys.executable if sys.version_info < (3, 15) else "3.13"
                self._uv("venv", "--clear", "--no-project", "--python", python, str(self._venv))
            launch.stop(Home(self._profile / "memflow"))
            if read_hint(self._record).get("packages") != wanted["packages"]:
                # uv parts the value of --constraints at spaces, and a URL has none.
                pins, project = (self._clone / _PINS).as_uri(), f"{self._clone}[{_EXTRAS}]"
                self._uv("pip", "install", "--python", self.python, "-c", pins, "-e", project)
            write_whole(self._record, json.dumps(wanted))

    def _wanted(self) -> dict[str, object]:
        """What the packages depend on, and a mark that changes whenever git changes the clone's files."""
        declared = b"".join((self._clone / name).read_bytes() for name in ("pyproject.toml", _PINS))
        packages = blake2b(declared + os.fsencode(self._clone), digest_size=16).hexdigest()
        return {"packages": packages, "code": str(stamp(self._clone / ".git" / "logs" / "HEAD"))}

    def _find_uv(self) -> str | None:
        """Hermes keeps a copy that is not on the PATH: in its home, or in its Docker image."""
        root = default_profile(self._profile)
        tools = Path(os.environ.get("HERMES_RUNTIME_DIR") or root / "tools")
        folders = [None, self._profile / "bin", root / "bin", *sorted(tools.glob("uv-*"), reverse=True)]
        return next(filter(None, (shutil.which("uv", path=folder) for folder in folders)), None)

    def _uv(self, *arguments: str) -> None:
        if not (uv := self._find_uv()):
            raise MemflowError(
                "memflow needs uv to give its worker an environment, and uv is not on the PATH. Install it "
                f"with `pipx install uv` or from https://docs.astral.sh/uv/getting-started/installation/, then {_AGAIN}"
            )
        done = subprocess.run(
            [uv, "--quiet", *arguments],
            cwd=self.folder,
            env=without_python_variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise MemflowError(
                f"uv could not build {self._venv}:\n{done.stderr.strip()}\nCorrect that, then {_AGAIN}"
            )


def without_python_variables() -> dict[str, str]:
    """Those of Hermes' process would point another interpreter at Hermes' packages."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "VIRTUAL_ENV"))
    }
