"""Importing a folder. Each reader here gives the name of its format, or None if the folder is not of its kind."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from memflow.errors import InputError
from memflow.records.rows import MIRRORED
from memflow.transfer import archives
from memflow.transfer.intake import Intake
from memflow.transfer.sources import agent_sessions, formats, openclaw, unknown
from memflow.transfer.sources.formats import document_at, read_file, warn_of_unread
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


def read_path(intake: Intake, path: Path) -> str:
    try:
        return _folder(intake, path) if path.is_dir() else read_file(intake, path)
    except archives.DAMAGE as error:
        raise InputError(f"{path} is damaged or cut short. Download it again.") from error
    except PermissionError as error:
        raise InputError(f"Cannot read {error.filename or path}. Check its permissions.") from error
    except MemoryError:
        raise InputError(f"A record in {path} needs more memory than there is. Split it.") from None


def _folder(intake: Intake, path: Path) -> str:
    if (path / "outbox.db").exists():
        raise InputError(f"{path} is a memflow home. Run `memflow export` on it, and import that file.")
    if not (path / "state.db").exists():
        # The homes of Claude Code and Codex may have notes where Hermes and OpenClaw have theirs.
        is_agents = any(any(path.glob(pattern)) for pattern in _AGENTS_SESSIONS) or _claude_notes(path)
        if is_agents and (format := _sessions(intake, path)):
            return format
        if not (path / "memories").is_dir() and (
            format := _openclaw(intake, path) or _openclaw(intake, path / "workspace")
        ):
            others = (
                other for pattern in ("agents/", "workspace-*/") for other in sorted(path.glob(pattern))
            )
            warn_of_unread(intake, [f"{other.name}/" for other in others])
            return format
    if format := _hermes_home(intake, path) or _stores(intake, path):
        return format
    names = sorted(file.name for file in path.iterdir())
    if formats.exported(names):
        return formats.read_export(intake, names, lambda name: document_at(intake, path / name))
    if format := _sessions(intake, path):
        return format
    if seems := unknown.by_names([path.name, *names]):
        raise unknown.refusal(path, seems)
    holds = f"It has {unknown.some(names)}; give a file's own path." if names else "It is empty."
    raise InputError(f"{path} holds nothing to import as a folder. {holds} {unknown.FORMATS}")


def _hermes_home(intake: Intake, folder: Path) -> str | None:
    """A gateway that serves several profiles keeps all their sessions in the default profile's state.db."""
    profile = intake.options.profile
    own = folder if profile in (None, profile_of(folder)) else folder / "profiles" / str(profile)
    if not own.is_dir():
        raise InputError(f"Hermes has no profile {profile!r} in {folder}. `hermes profile list` shows them.")
    notes = own / "memories" if (own / "memories").is_dir() else own
    paths = dict.fromkeys([folder / "state.db", own / "state.db", *(notes / name for name in MIRRORED)])
    if not [read_file(intake, path) for path in paths if path.is_file()]:
        return None
    # Hermes wrote these files before it had state.db, and then beside it.
    for path in intake.each(_logs(own / "sessions", depth=1)):
        if not intake.scratch["session", path.stem.removeprefix("session_")] and (
            error := _session(intake, path)[1]
        ):
            _leave_out(intake, error)
    if others := sorted(path.name for path in own.glob("profiles/*/")):
        intake.warn(f"Other profiles were left out: {unknown.some(others)}. --profile takes one.")
    _stores(intake, own)
    return "hermes"


def _stores(intake: Intake, folder: Path) -> str | None:
    found = [read_file(intake, path) for pattern in _STORES for path in sorted(folder.glob(pattern))]
    for table in (folder, folder / "memories.lance", *sorted(folder.glob("*/memories.lance"))):
        if (table / "_versions").is_dir() and (table == folder or not (table.parent / "outbox.db").exists()):
            from memflow.transfer.sources import lancedb_plugin  # LanceDB takes seconds to load

            lancedb_plugin.read(intake, table)
            found.append("lancedb")
    return found[0] if found else None


def _openclaw(intake: Intake, folder: Path) -> str | None:
    """A workspace, or its memory/ folder alone."""
    top = sorted(folder.glob("*.[mM][dD]"))
    notes = [
        path for path in top if path.name.lower() in openclaw.MAIN_FILES or openclaw.DAY.match(path.name)
    ]
    daily = _visible(folder, ["memory/**/*.[mM][dD]"])
    if not notes and any(folder.glob("*.jsonl")):  # a project of Claude Code has a memory/ too
        return None
    if not daily and not any(formats.is_openclaws(intake, path) for path in notes):
        return None
    for path in notes:
        read_file(intake, path)
    for path in intake.each(daily):
        openclaw.read(intake, document_at(intake, path))
    others = {*top, *filter(Path.is_file, folder.glob("memory/**/*"))} - {*notes, *daily}
    warn_of_unread(intake, sorted(path.name for path in others))
    return "openclaw"


def _sessions(intake: Intake, folder: Path) -> str | None:
    """The sessions of a coding agent or of Hermes, and Claude Code's notes on each project."""
    roots = [folder / name for name in _SESSION_FOLDERS if (folder / name).is_dir()] or [folder]
    results = [
        _session(intake, path) for path in intake.each([path for root in roots for path in _logs(root)])
    ]
    format, notes = next((format for format, _ in results if format), None), _claude_notes(folder)
    if not (format or notes):
        return None
    if not notes and format == "claude-code":
        notes = _visible(folder, ["memory/*.md", "projects/*/memory/*.md"])
    for path in notes:
        agent_sessions.read_note(intake, document_at(intake, path))
    warn_of_unread(intake, [name for name in _AGENTS_UNREAD if (folder / name).exists()])
    for error in filter(None, (error for _, error in results)):
        _leave_out(intake, error)
    return format or "claude-code"


def _claude_notes(folder: Path) -> list[Path]:
    patterns = ("*.md", "memory/*.md", "*/memory/*.md", "projects/*/memory/*.md")
    return list(filter(formats.is_claude_note, _visible(folder, patterns)))


def _session(intake: Intake, path: Path) -> tuple[str, str]:
    """Gives its format, or else why it is left out. A folder of sessions holds other logs too, and empty files."""
    try:
        format, read = formats.recognise(document := document_at(intake, path))
    except archives.DAMAGE:
        return "", f"{path} is damaged or cut short."
    except InputError as error:
        return "", str(error).removesuffix(unknown.FORMATS).strip()
    if format not in _SESSION_FORMATS:
        return "", f"{path} is not a session. Import it by its own path."
    read(intake, document)
    return format, ""


def _leave_out(intake: Intake, why: str) -> None:
    intake.skip("file that is no session, or cannot be read")
    intake.warn(f"Left out: {why}")


def _logs(folder: Path, depth: int = 4) -> list[Path]:
    """Of Hermes' two files for one session, the one with times comes first."""
    by_level = (_visible(folder, ["*/" * level + name for name in _LOGS]) for level in range(depth))
    return [*(path for paths in by_level for path in paths), *_visible(folder, ["session_*.json"])]


def _visible(folder: Path, patterns: Iterable[str]) -> list[Path]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return sorted(
        path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
