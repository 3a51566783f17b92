"""Which git repository a folder is a checkout of. Read from git's own files, since a chat cannot wait for git."""

from __future__ import annotations

import os
import re
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from memflow.records import checks, projects
from memflow.records.events import digest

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
        stores, address = _lineage(root)
        keys = [*filter(None, [address and digest(address)]), *map(_birth_of, stores)]
    except (OSError, RuntimeError, ValueError):  # a folder that is gone or unreadable, or a path that is none
        return None
    named = stores[0].parent if stores[0].name.startswith(".") else root  # a worktree takes its repository's
    return projects.label(
        checks.name("project", named.name or "root"), [key[: projects.KEY_CHARS] for key in keys]
    )


def project_named(given: object) -> str | None:
    """A caller names a project by a word, or by the whole path of a folder in it. Nothing names none."""
    if not (
        name := checks.optional_name("project", str(given.absolute()) if isinstance(given, Path) else given)
    ):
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
    stores, address = _lineage(checkout)
    return digest(address or str(stores[-1]))


def _lineage(checkout: Path) -> tuple[list[Path], str | None]:
    """A checkout's store, those on this machine that it was cloned from, and the remote behind them."""
    seen = [store := _store_of(checkout)]
    while origin := _origin(store):
        if address := _address(origin):
            return seen, address
        if origin.startswith("file://"):
            origin = unquote(re.sub(r"file://(/(?=[A-Za-z]:))?", "", origin))
        if (store := _store_of(store.parent / origin)) in seen:
            return [*seen, min(seen[seen.index(store) :])], None  # clones that name each other end alike
        seen.append(store)
    return seen, None


def _birth_of(store: Path) -> str:
    """Git writes `description` once, as it makes a store. A rename keeps that file, and a new store has its own."""
    if (description := store / "description").is_file():
        found = description.stat()
        return digest(found.st_ino, found.st_mtime_ns)
    return digest(store.stat().st_ino if store.exists() else str(store))


def _store_of(checkout: Path) -> Path:
    """The folder of a repository's history, which its worktrees share."""
    store = checkout / ".git" if (checkout / ".git").exists() else checkout
    if store.is_file():
        store = checkout / _read(store).removeprefix("gitdir:").strip()
    return (store / _read(store / "commondir").strip()).resolve()


def _origin(store: Path) -> str:
    remotes = dict(_REMOTE.findall(_read(store / "config")))
    return str(remotes.get("origin") or next(iter(remotes.values()), ""))


def _address(origin: str) -> str | None:
    """Host and path, however the URL is written. None for a folder on this machine."""
    if short := _SCP_STYLE.fullmatch(origin):
        host, path = short.groups()
    elif "://" in origin and not origin.startswith("file://"):
        place, _, path = origin.partition("://")[2].partition("/")
        host = place.rpartition("@")[2].partition(":")[0]
    else:
        return None
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""
