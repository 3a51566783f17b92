"""The real `hermes` command, in an environment of its own, reaching nothing but the scripted server."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from memflow.home.locks import FileLock

VERSION = "0.19.0"
CONFIG = """\
# A comment that must survive.
model: {{provider: custom, default: scripted, base_url: "{url}", context_length: 128000}}
platform_toolsets: {{cli: [memory]}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
auxiliary: {{title_generation: {{enabled: false}}}}
model_catalog: {{enabled: false}}
"""


def uv(*arguments, **options):
    subprocess.run([sys.executable, "-m", "uv", *map(str, arguments)], check=True, **options)


def scripts(environment):
    return Path(environment) / ("Scripts" if os.name == "nt" else "bin")


def environment(folder, *beside, python=None):
    """Made once and kept, by whichever process comes first. `beside` are more packages for it."""
    lock, venv = FileLock(folder / "lock"), folder / f"venv-{VERSION}"
    assert lock.acquire(600)
    try:
        if not (venv / "ready").exists():
            default = sys.executable if sys.version_info < (3, 14) else "3.13"  # this Hermes stops at 3.13
            uv("venv", "-q", "--clear", "--no-project", "--python", python or default, venv)
            env = {name: value for name, value in os.environ.items() if name != "UV_CONSTRAINT"}
            options = ["-q", "--no-config", "--compile-bytecode", "--python", venv]
            uv("pip", "install", *options, f"hermes-agent=={VERSION}", *beside, env=env)
            (venv / "ready").touch()
    finally:
        lock.close()
    return venv


def as_from_git(venv, profile):
    """Lay Hermes out as its git installer does, and give the folder of its launcher.

    The interpreter is bare, and `hermes_bootstrap` in the source folder attaches the packages.
    """
    packages = next(venv.glob("lib/python*/site-packages"))
    source, launchers = profile / "hermes-agent", profile.parent / "bin"
    uv("venv", "-q", "--no-project", "--python", scripts(venv) / "python", profile / "tools")
    python = scripts(profile / "tools") / "python"
    source.mkdir(), launchers.mkdir()
    for name in ("agent", "hermes_cli"):
        (source / name).symlink_to(packages / name)
    attach = f"import site; site.addsitedir({str(packages)!r})\n"
    (source / "hermes_bootstrap.py").write_text(
        (packages / "hermes_bootstrap.py").read_text() + attach + "import os\n"
        "assert sys.argv[0] == '-c' or os.environ['HERMES_DISABLE_LAZY_INSTALLS'] == '1'\n"
    )
    start = f"import sys; sys.path.insert(0, {str(source)!r}); import hermes_bootstrap; "
    command = [str(python), "-I", "-c", start + "from hermes_cli.main import main; sys.exit(main())"]
    (launchers / "hermes").write_text(
        f'#!/bin/sh\n[ "$1" = --print-runtime-command ] && echo {shlex.quote(json.dumps(command))} && exit\n'
        f'exec {shlex.join(command)} "$@"\n'
    )
    (launchers / "hermes").chmod(0o755)
    return launchers


class Hermes:
    def __init__(self, venv, profile, url):
        self.venv, self.profile, self.url = venv, profile, url
        self.command, self.env = scripts(venv) / "hermes", {}
        self.folder = profile.parent  # where its commands run
        self.prepare(profile)

    def prepare(self, profile):
        profile.mkdir(parents=True, exist_ok=True)
        (profile / "config.yaml").write_text(CONFIG.format(url=self.url))
        checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": VERSION}
        (profile / ".update_check").write_text(json.dumps(checked))

    def _run(self, command, code):
        models = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        env = os.environ | {
            "HERMES_HOME": str(self.profile),
            "HOME": str(self.profile.parent),
            "HF_HOME": models,
            **self.env,
        }
        done = subprocess.run(
            command,
            env=env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(code)

    def __call__(self, *arguments, code=0):
        return self._run([self.command, *arguments], code)

    def chat(self, message, *options):
        return self("chat", "-Q", *options, "-q", message)

    def python(self, source):
        return self._run([scripts(self.venv) / "python", "-c", source], 0)
