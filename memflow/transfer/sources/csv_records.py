"""The rows of a CSV file as records, however a spreadsheet saved it."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from memflow.errors import InputError
from memflow.transfer import Advance
from memflow.transfer.sources.documents import RECORD_CHARS, TOO_LONG, Document, SourceRecord

_DELIMITERS = ",;\t|"
_TITLE_LINES = 200  # how far down the header is looked for
# A date whose cell lost its format is saved as a count of days. These are the years 1982 to 2064.
_SERIAL_DAY = re.compile(r"[345]\d{4}(?:[.,]\d+)?")
_DAY_ZERO = datetime(1899, 12, 30)
# Other names for a column. One counts only if no column has the name itself.
_OTHER_NAMES = {
    "session_id": ("sessionid", "session", "conversation_id", "conversation", "chat_id", "thread_id"),
    "role": ("sender", "author"),
    "content": ("text", "message"),
    "timestamp": ("time_stamp", "created_at", "datetime", "date_time", "date", "time"),
}


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def header_of(start: str) -> Header | None:
    """The line that names the most columns of messages or of mem0's memories, whatever stands above it."""
    best, most = None, 1
    for number, line in enumerate(start.split("\n")[:_TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):  # then it is not the header
                names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
                known = len(_OTHER_NAMES.keys() & names)
                if known == len(_OTHER_NAMES) or {"memory", "id"} <= set(names):
                    return Header(number, delimiter, names)
                if known > most:
                    best, most = Header(number, delimiter, names), known
    return best


def read(document: Document, advance: Advance, *, header: Header) -> Iterator[SourceRecord]:
    names = header.names
    if twice := [name for name in _OTHER_NAMES if names.count(name) > 1]:
        raise InputError(f"{document.line(header.line)}: two columns are called {twice[0]}. Rename one.")
    csv.field_size_limit(RECORD_CHARS)
    lines = (line for number, line in document.lines(advance) if number > header.line)
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        location = document.line(header.line + rows.line_num + 1)
        try:
            cells = next(rows, None)
        except csv.Error as error:
            if "field limit" in str(error):
                raise InputError(f"{location}: {TOO_LONG} Check that its quotes pair up.") from None
            raise InputError(
                f"{location}: a cell's quotes do not pair up ({error}). Double each quote that is inside a cell."
            ) from None
        if cells is None:
            return
        if "".join(cells).strip() not in ("", "```") and not _repeats(header, cells):
            yield SourceRecord(location, _fields(location, header, cells))


def _names(cells: list[str]) -> list[str]:
    plain = (unicodedata.normalize("NFKC", cell).lower() for cell in cells)
    names = ["_".join(re.findall(r"[^\W_]+", name)) for name in plain]
    for name, others in _OTHER_NAMES.items() if "memory" not in names else ():
        if name not in names and (other := next((alias for alias in others if alias in names), None)):
            names[names.index(other)] = name
    return names


def _repeats(header: Header, cells: list[str]) -> bool:
    """Files that were joined have the header again."""
    return max(map(len, cells)) < 100 and _names(cells) == header.names


def _fields(location: str, header: Header, cells: list[str]) -> dict[str, str]:
    if any(map(str.strip, cells[len(header.names) :])):
        raise InputError(
            f"{location}: the row has more cells than the header. "
            f"Put a cell that holds {header.delimiter!r} in double quotes."
        )
    fields = dict.fromkeys(header.names, "") | dict(zip(header.names, cells, strict=False))
    if serial := _SERIAL_DAY.fullmatch(fields.get("timestamp", "").strip()):
        seconds = round(float(serial[0].replace(",", ".")) * 86_400)
        fields["timestamp"] = str(_DAY_ZERO + timedelta(seconds=seconds)).removesuffix(" 00:00:00")
    if "timestamp" in fields and ":" not in fields["timestamp"] and "time" in fields:  # a column for each
        fields["timestamp"] += f" {fields.pop('time')}"
    return fields
