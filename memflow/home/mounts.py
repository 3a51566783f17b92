"""Telling a home on a shared file system, where SQLite's WAL corrupts a database without an error."""

from __future__ import annotations

import os
import re
from pathlib import Path

# While this file is in a home, no process uses a WAL there. That includes a container's host,
# which sees the same folder on a local disk and could not tell by itself.
NO_WAL = "wal.off"
_TABLE = Path("/proc/self/mountinfo")
_FROM_A_HOST = {"virtiofs", "9p", "drvfs", "fakeowner", "osxfs", "vboxsf", "prl_fs", "vmhgfs", "lxfs"}
_OVER_A_NETWORK = {"nfs", "nfs4", "cifs", "smb3", "ceph", "lustre", "gpfs", "afs"}


def shared_kind(folder: Path) -> str | None:
    """The kind of file system that holds `folder`, if it is one whose memory maps cannot be trusted."""
    if folder.drive.startswith("\\\\"):  # Windows: a network share, or WSL's files
        return "a network share"
    kind = _kind(folder) if _TABLE.exists() else ""
    return kind if kind in _FROM_A_HOST | _OVER_A_NETWORK or kind.partition(".")[0] == "fuse" else None


def _kind(folder: Path) -> str:
    """Of the innermost mount round `folder`. Of two at one place, the later hides the earlier."""
    kinds = {}
    for line in os.fsdecode(_TABLE.read_bytes()).split("\n")[:-1]:
        mount, _, source = line.partition(" - ")
        mount_point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), mount.split(" ")[4])
        kinds[mount_point] = source.split(" ")[0]
    return next((kinds[str(path)] for path in (folder, *folder.parents) if str(path) in kinds), "")


def forbids_wal(folder: Path) -> bool:
    return (folder / NO_WAL).exists()


def mark_if_shared(folder: Path) -> None:
    if not forbids_wal(folder) and os.access(folder, os.W_OK) and shared_kind(folder):
        os.close(os.open(folder / NO_WAL, os.O_CREAT | os.O_WRONLY, 0o600))
