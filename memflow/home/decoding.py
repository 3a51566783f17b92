"""The one place where a file's bytes become text."""

from __future__ import annotations

import codecs
import io
from typing import IO

from memflow.errors import InputError

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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
