"""Which git repository a folder is a checkout of. Read from git's own files, since a chat cannot wait for git."""

from __future__ import annotations

import os
import re
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from memflow.records import checks, projects
from memflow.records.digests import digest

_REMOTE = re.compile(r'^[ \t]*\[remote "(.*)"\][^\[]*?^[ \t]*url[ \t]*=[ \t]*"?([^"\n]*[^"\s])', re.M)
_SCP_STYLE = re.compile(r"(?:[^@/]+@)?([^:/\\]{2,}):(?!//)(.*)")


def callers_project(given: object = None, folder: str | Path | None = None) -> str | None:
    """The one that a caller or MEMFLOW_PROJECT names, else that of a folder or the working directory."""
    given = os.environ.get("MEMFLOW_PROJECT") if given is None else given
    return project_of(folder) if given is None else project_named(given)


def project_of(folder: str | Path | None = None) -> str | None:
    """The label of the repository that a folder is in. By default, the working directory."""
    try:
        here = Path(folder or Path.cwd()).expanduser().resolve()
        root = next((parent for parent in (here, *here.parents) if (parent / ".git").exists()), None)
        if root is None or root == Path.home().resolve() or not here.exists():  # dotfiles are no project
            return None
        git_dirs, address = _lineage(root)
        keys = [*filter(None, [address and digest(address)]), *map(_identity, git_dirs)]
    except (OSError, RuntimeError, ValueError):  # a folder that is gone or unreadable, or a path that is none
        return None
    named = (
        git_dirs[0].parent if git_dirs[0].name.startswith(".") else root
    )  # a worktree takes its repository's
    return projects.label(
        checks.name("project", named.name or "root"), [key[: projects.KEY_CHARS] for key in keys]
    )


def project_named(given: object) -> str | None:
    """A caller names a project by a word, or by the whole path of a folder in it. Nothing names none."""
    name = checks.optional_name("project", str(given.absolute()) if isinstance(given, Path) else given)
    if not name:
        return None
    if not name.startswith(("/", "~")) and not PureWindowsPath(name).is_absolute():
        return name
    if os.path.isdir(os.path.expanduser(name)):
        return project_of(name)
    return PureWindowsPath(name).name or None  # a folder of another machine


def repository_of(checkout: Path) -> str | None:
    """The same for all worktrees and clones of one repository. A digest, since a remote's URL may hold a token."""
    if not (checkout.is_absolute() and (checkout / ".git").exists()):
        return None
    git_dirs, address = _lineage(checkout)
    return digest(address or str(git_dirs[-1]))


def _lineage(checkout: Path) -> tuple[list[Path], str | None]:
    """A checkout's git directory, those on this machine that it was cloned from, and the remote behind them."""
    seen = [git_dir := _git_dir(checkout)]
    while origin := _origin(git_dir):
        if address := _address(origin):
            return seen, address
        if origin.startswith("file://"):
            origin = unquote(re.sub(r"file://(/(?=[A-Za-z]:))?", "", origin))
        if (git_dir := _git_dir(git_dir.parent / origin)) in seen:
            return [*seen, min(seen[seen.index(git_dir) :])], None  # clones that name each other end alike
        seen.append(git_dir)
    return seen, None


def _identity(git_dir: Path) -> str:
    """Git writes `description` once, as it makes a repository. A rename keeps that file, and a clone has its own."""
    if (description := git_dir / "description").is_file():
        found = description.stat()
        return digest(found.st_ino, found.st_mtime_ns)
    return digest(git_dir.stat().st_ino if git_dir.exists() else str(git_dir))


def _git_dir(checkout: Path) -> Path:
    """The folder of a repository's history, which its worktrees share."""
    git_dir = checkout / ".git" if (checkout / ".git").exists() else checkout
    if git_dir.is_file():
        git_dir = checkout / _read(git_dir).removeprefix("gitdir:").strip()
    return (git_dir / _read(git_dir / "commondir").strip()).resolve()


def _origin(git_dir: Path) -> str:
    remotes = dict(_REMOTE.findall(_read(git_dir / "config")))
    return str(remotes.get("origin") or next(iter(remotes.values()), ""))


def _address(origin: str) -> str | None:
    """Host and path, however the URL is written. None for a folder on this machine."""
    if short := _SCP_STYLE.fullmatch(origin):
        host, path = short.groups()
    elif "://" in origin and not origin.startswith("file://"):
        authority, _, path = origin.partition("://")[2].partition("/")
        host = authority.rpartition("@")[2].partition(":")[0]
    else:
        return None
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""
