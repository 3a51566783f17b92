"""Files: the one place where their bytes become text, and writing them whole or not at all."""

from __future__ import annotations

import codecs
import io
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from memflow.errors import InputError

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_IN_USE = (5, 32)  # Windows' codes for access denied, and for a sharing violation
_IN_USE_S = 2.0


def decoded(file: IO[bytes], encoding: str | None = None, errors: str = "strict") -> IO[str]:
    """UTF-8, unless the user or a byte order mark names another encoding. A guess could garble names."""
    marked = "utf-16" if file.read(2) in _UTF16_MARKS else None
    file.seek(0)
    try:
        return io.TextIOWrapper(file, marked or encoding or "utf-8-sig", errors)
    except LookupError:
        raise InputError(
            f"There is no encoding {encoding!r}. Give one such as cp1252 or shift_jis."
        ) from None


def read_text(path: Path, errors: str = "strict") -> str:
    try:
        with open(path, "rb") as file, decoded(file, errors=errors) as text:
            return text.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} of {path.name} is not UTF-8. Save the file as UTF-8") from None


def read_hint(path: Path) -> dict[str, Any]:
    """A JSON object that memflow can do without and writes again: missing or torn, it is empty."""
    try:
        found = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write_whole(path: Path, text: str, *, mode: int = 0o600, durable: bool = True) -> None:
    with written(path, mode=mode, durable=durable) as file:
        file.write(text.encode())


def write_back(path: Path, text: str) -> None:
    """For a file of the user's that `read_text` read. It keeps its mode, line endings and byte order mark."""
    before = path.read_bytes() if path.exists() else b""
    if b"\r\n" in before:
        text = text.replace("\n", "\r\n")
    if before.startswith("\ufeff".encode()):
        text = "\ufeff" + text
    write_whole(path, text, mode=path.stat().st_mode & 0o777 if path.exists() else 0o600)


@contextmanager
def written(path: Path, *, mode: int = 0o600, durable: bool = True) -> Iterator[IO[bytes]]:
    """Replace `path` in one step, so that a crash or a full disk leaves the old content."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if durable and sys.platform != "win32":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def replace(source: Path, target: Path) -> None:
    """Windows refuses while either file is open. A reader or a virus scanner soon lets go."""
    deadline = time.monotonic() + _IN_USE_S
    while True:
        try:
            return os.replace(source, target)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.monotonic() > deadline:
                raise
        time.sleep(0.005)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        import shutil  # a hook starts sooner without it

        shutil.rmtree(path)
    path.unlink(missing_ok=True)
