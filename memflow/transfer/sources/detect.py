"""Finding what there is to import in a folder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from memflow.client.handle import Handle
from memflow.errors import InputError
from memflow.records.rows import MIRRORED
from memflow.transfer import archives
from memflow.transfer.intake import ImportOptions, Intake
from memflow.transfer.sources import claude_code, openclaw, unknown
from memflow.transfer.sources.formats import (
    Found,
    Read,
    SourceFiles,
    exported,
    is_claude_note,
    recognise,
    tell_unread,
)
from memflow.transfer.sources.hermes_sessions import profile_of

_SESSION_FOLDERS = ("projects", "sessions", "archived_sessions")  # in the homes of Claude Code and Codex
_AGENTS_SESSIONS = ("projects/*/*.jsonl*", "sessions/*/*/*/*.jsonl*")
_AGENTS_UNREAD = ("CLAUDE.md", "AGENTS.md", "memories", "rules", "agent-memory")
_SESSION_FORMATS = ("claude-code", "codex", "hermes")
_LOGS = ("*.jsonl", "*.jsonl.zst", "*.jsonl.gz")
# Where Hermes' other memory providers keep theirs, in its home.
_STORES = (
    "memory_store.db",
    "mnemosyne.db",
    "*/mnemosyne.db",
    "*/data/mnemosyne.db",
    "*/data/*/*/mnemosyne.db",
)


@contextmanager
def detect(path: Path, handle: Handle, options: ImportOptions) -> Iterator[Found]:
    with ExitStack() as stack:
        files = SourceFiles(handle, stack, options.encoding)
        try:
            yield _folder(files, path, options.profile) if path.is_dir() else files.found(path)
        except archives.DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short. Download it again.") from error
        except PermissionError as error:
            raise InputError(f"Cannot read {error.filename or path}. Check its permissions.") from error
        except MemoryError:
            raise InputError(f"A record in {path} needs more memory than there is. Split it.") from None


def _folder(files: SourceFiles, path: Path, profile: str | None) -> Found:
    if (path / "outbox.db").exists():
        raise InputError(f"{path} is a memflow home. Run `memflow export` on it, and import that file.")
    if not (path / "state.db").exists():
        # The homes of Claude Code and Codex may have notes where Hermes and OpenClaw have theirs.
        is_agents = any(any(path.glob(pattern)) for pattern in _AGENTS_SESSIONS) or _claude_notes(path)
        if is_agents and (found := _sessions(files, path)):
            return found
        if not (path / "memories").is_dir() and (found := _openclaw(files, path)):
            return found
    if found := _hermes_home(files, path, profile):
        return found
    if readers := _stores(files, path):
        return Found(readers[0].format, _readers(readers))
    names = sorted(file.name for file in path.iterdir())
    if members := exported(names):
        return files.export([files.document(path / name) for name in members], names)
    if found := _sessions(files, path):
        return found
    if seems := unknown.by_names([path.name, *names]):
        raise unknown.refusal(path, seems)
    holds = f"It has {unknown.some(names)}; give a file's own path." if names else "It is empty."
    raise InputError(f"{path} holds nothing to import as a folder. {holds} {unknown.FORMATS}")


def _hermes_home(files: SourceFiles, folder: Path, profile: str | None) -> Found | None:
    """A gateway that serves several profiles keeps all their sessions in the default profile's state.db."""
    own = folder if profile in (None, profile_of(folder)) else folder / "profiles" / str(profile)
    if not own.is_dir():
        raise InputError(f"Hermes has no profile {profile!r} in {folder}. `hermes profile list` shows them.")
    notes = own / "memories" if (own / "memories").is_dir() else own
    paths = dict.fromkeys([folder / "state.db", own / "state.db", *(notes / name for name in MIRRORED)])
    if not (readers := _readers(files.found(path) for path in paths if path.is_file())):
        return None
    readers += [partial(_older_session, files=files, path=path) for path in _logs(own / "sessions", depth=1)]
    if others := sorted(path.name for path in own.glob("profiles/*/")):
        note = f"Other profiles were left out: {unknown.some(others)}. --profile takes one."
        readers.append(lambda intake: intake.tell(note))
    return Found("hermes", readers + _readers(_stores(files, own)))


def _stores(files: SourceFiles, folder: Path) -> list[Found]:
    found = [files.found(path) for pattern in _STORES for path in sorted(folder.glob(pattern))]
    for table in (folder, folder / "memories.lance", *sorted(folder.glob("*/memories.lance"))):
        if (table / "_versions").is_dir() and (table == folder or not (table.parent / "outbox.db").exists()):
            from memflow.transfer.sources import lancedb_plugin  # LanceDB takes seconds to load

            found.append(Found("lancedb", [partial(lancedb_plugin.read, path=table)]))
    return found


def _openclaw(files: SourceFiles, folder: Path) -> Found | None:
    """A workspace, or the home that holds one."""
    found = _workspace(files, folder) or _workspace(files, folder / "workspace")
    if found:
        others = (path for pattern in ("agents/", "workspace-*/") for path in sorted(folder.glob(pattern)))
        found.readers.append(partial(tell_unread, names=[f"{path.name}/" for path in others]))
    return found


def _workspace(files: SourceFiles, folder: Path) -> Found | None:
    """OpenClaw's, or its memory/ folder alone."""
    top = sorted(folder.glob("*.[mM][dD]"))
    notes = [
        path for path in top if path.name.lower() in openclaw.MAIN_FILES or openclaw.DAY.match(path.name)
    ]
    daily = _visible(folder, ["memory/**/*.[mM][dD]"])
    if not notes and any(folder.glob("*.jsonl")):  # a project of Claude Code has a memory/ too
        return None
    if not daily and not any(map(files.is_openclaws, notes)):
        return None
    readers = _readers(map(files.found, notes))
    readers += [partial(openclaw.read, document=files.document(path)) for path in daily]
    others = {*top, *filter(Path.is_file, folder.glob("memory/**/*"))} - {*notes, *daily}
    return Found("openclaw", [*readers, partial(tell_unread, names=sorted(path.name for path in others))])


def _sessions(files: SourceFiles, folder: Path) -> Found | None:
    """The sessions of a coding agent or of Hermes, and Claude Code's notes on each project."""
    roots = [folder / name for name in _SESSION_FOLDERS if (folder / name).is_dir()] or [folder]
    found, problems = [], []
    for path in (path for root in roots for path in _logs(root)):
        try:
            found.append(_session(files, path))
        except InputError as error:
            problems.append(partial(_tell_left_out, error=error))
    notes = _claude_notes(folder)
    if not notes and found and found[0].format == "claude-code":
        notes = _visible(folder, ["memory/*.md", "projects/*/memory/*.md"])
    found += [
        Found("claude-code", [partial(claude_code.read_note, document=files.document(path))])
        for path in notes
    ]
    unread = partial(tell_unread, names=[name for name in _AGENTS_UNREAD if (folder / name).exists()])
    return Found(found[0].format, [*_readers(found), unread, *problems]) if found else None


def _claude_notes(folder: Path) -> list[Path]:
    patterns = ("*.md", "memory/*.md", "*/memory/*.md", "projects/*/memory/*.md")
    return list(filter(is_claude_note, _visible(folder, patterns)))


def _session(files: SourceFiles, path: Path) -> Found:
    try:
        found = recognise(files.document(path))
    except archives.DAMAGE as error:
        raise InputError(f"{path} is damaged or cut short.") from error
    if found.format not in _SESSION_FORMATS:
        raise InputError(f"{path} is not a session. Import it by its own path.")
    return found


def _older_session(intake: Intake, files: SourceFiles, path: Path) -> None:
    """Hermes wrote these files before it had state.db, and then beside it."""
    if intake.noted("session", path.stem.removeprefix("session_")):
        return
    try:
        found = _session(files, path)
    except InputError as error:
        _tell_left_out(intake, error)
        return
    for read in found.readers:
        read(intake)


def _tell_left_out(intake: Intake, error: InputError) -> None:
    """A folder of sessions holds other logs too, and empty files. Those are named, and stop nothing."""
    intake.skip("file that is no session, or cannot be read")
    intake.tell(f"Left out: {str(error).removesuffix(unknown.FORMATS).strip()}")


def _logs(folder: Path, depth: int = 4) -> list[Path]:
    """Of Hermes' two files for one session, the one with times comes first."""
    by_level = (_visible(folder, ["*/" * level + name for name in _LOGS]) for level in range(depth))
    return [*(path for paths in by_level for path in paths), *_visible(folder, ["session_*.json"])]


def _visible(folder: Path, patterns: Iterable[str]) -> list[Path]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return sorted(
        path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def _readers(found: Iterable[Found]) -> list[Read]:
    return [read for source in found for read in source.readers]
