"""memflow as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.hermes import scripts, uv

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_the_three_packages(tmp_path):
    uv("build", "-q", "--wheel", "--out-dir", tmp_path, ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("hermes_memflow-*.whl"))) as wheel:
        names = set(wheel.namelist())
        entry_points = wheel.read(next(name for name in names if name.endswith("entry_points.txt"))).decode()
    sources = (
        path for name in ("memflow", "workers", "hermes_provider") for path in (ROOT / name).rglob("*")
    )
    files = {
        path.relative_to(ROOT).as_posix() for path in sources if path.is_file() and path.suffix != ".pyc"
    }
    assert files <= names and "[hermes_agent.memory_providers]" in entry_points


@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs a git clone")
@pytest.mark.slow
def test_a_tool_installed_from_git_runs_the_demo(tmp_path):
    env = os.environ | {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    pins = ROOT / ".ci" / "constraints.txt"
    uv("tool", "install", "-q", "--python", sys.executable, "-c", pins, f"git+{ROOT.as_uri()}", env=env)
    command = [scripts(tmp_path / "tools" / "hermes-memflow") / "memflow", "demo"]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True).stdout
    assert "extraction was skipped" in shown and "peanuts" in shown.partition("Thai place")[2][:120]
