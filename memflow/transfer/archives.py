"""Compressed files, and the limit on what they may unpack to."""

from __future__ import annotations

import gzip
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from memflow.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MIB = 1024 * 1024
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zstd.ZstdError, zlib.error, EOFError, NotImplementedError)
_ALWAYS_ALLOWED = 64 * MIB
_RATIO = 250  # more than a backup's compression reaches even on empty pages
_OPENERS: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"\x28\xb5\x2f\xfd": zstd.open}


def opener(path: Path) -> tuple[Callable[[Path], Any], int]:
    """What opens a file for its unpacked bytes, and how many those are."""
    with open(path, "rb") as file:
        head = file.read(4)
    packed, size = path.stat().st_size, 0
    for signature, unpack in _OPENERS.items():
        if head.startswith(signature):
            with unpack(path) as stream:  # these formats need not state a size, so it is counted
                while chunk := stream.read(MIB):
                    size += len(chunk)
                    _check_size(path, packed, size)
            return unpack, size
    return lambda path: path.open("rb"), packed


def check_members(path: Path, members: Sequence[zipfile.ZipInfo]) -> None:
    """zipfile stops at a member's stated size only with these two methods."""
    for member in members:
        if member.flag_bits & 1:
            raise InputError(f"{path} has a password. Unpack it first.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{path} is not compressed with Deflate, as usual zips are. Unpack it first.")
    packed = min(os.path.getsize(path), sum(member.compress_size for member in members))
    _check_size(path, packed, sum(member.file_size for member in members))


def _check_size(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_ALLOWED, _RATIO * packed):
        raise InputError(
            f"{path} unpacks to over {_ALWAYS_ALLOWED // MIB} MiB and over {_RATIO} times its size, which is "
            "the limit. If you trust it, unpack it, or pack it again with less compression."
        )
