"""Lines and tables that fit a screen. Memory text is always a `Text`, so Rich never reads it as markup."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from memflow.cli.common import say
from memflow.client.labels import day, labels
from memflow.records.public import Row
from memflow.records.times import Zone
from memflow.text.clean import one_line
from memflow.text.display import printable

T = TypeVar("T")
_PIPE_SIZE = 160, 24
_SPARE_LINES = 4  # the heading, a remark and the prompt
_MOST_LINES = 6  # of one row; `memflow read` has the rest
_NARROW, _SHORT_ID = 120, 8
_GAP = 2
_LEAD_CHARS = 20


def console() -> Console:
    width, height = (None, None) if sys.stdout.isatty() else _PIPE_SIZE
    return Console(highlight=False, width=width, height=height)


def line(text: str, style: str = "") -> None:
    console().print(Text(printable(text), style), soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    """The last column wraps. With blank headings there is no header."""
    grid = Table(box=None, pad_edge=False, show_header=any(headings), header_style="dim")
    for position, heading in enumerate(headings, 1):
        grid.add_column(heading, no_wrap=position < len(headings), overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    with (screen := console()).capture() as captured:
        screen.print(grid)
    print("\n".join(text.rstrip() for text in captured.get().splitlines()))


def fields(values: Mapping[str, object]) -> None:
    """A line for each that is not empty."""

    def cell(value: object) -> str | Text:
        if isinstance(value, list):
            return ", ".join(map(str, value))
        return value if isinstance(value, Text) else str(value)

    table(["", ""], ([name, cell(value)] for name, value in values.items() if value))


def fitted(
    headings: Sequence[str],
    cells: Sequence[Sequence[str]],
    *,
    lines: int | None = None,
    about: str = "",
    notes: Sequence[str] = (),
) -> None:
    """The last column is cut to `lines`, or to each row's share of the screen, round a word of `about`.

    A row's note goes below it, whole.
    """
    screen = console()
    taken = sum(max(map(cell_len, column)) + _GAP for column in list(zip(headings, *cells, strict=True))[:-1])
    width = max(_LEAD_CHARS, screen.width - taken)
    share = (screen.height - _SPARE_LINES) // len(cells) - any(notes)
    most = lines or max(1, min(_MOST_LINES, share))
    shown: list[list[str | Text]] = []
    for (*first, text), note in zip(cells, notes or [""] * len(cells), strict=True):
        wrapped = Text(printable(_from_match(one_line(text), about, width * most))).wrap(screen, width)
        if len(wrapped) > most:
            wrapped[most - 1] = Text(" ").join([Text(part.plain.strip()) for part in wrapped[most - 1 :]])
            wrapped[most - 1].truncate(width, overflow="ellipsis")
        remark = [Text(printable(note), "yellow")] if note else []
        shown.append([*first, Text("\n").join([*wrapped[:most], *remark])])
    table(headings, shown)


def _from_match(text: str, query: str, width: int) -> str:
    """A little more than fits, starting late enough to show the longest word of the query that it has."""
    words = sorted(query.split(), key=len, reverse=True)
    match = next(filter(None, (re.search(re.escape(word), text, re.IGNORECASE) for word in words)), None)
    if match and len(text) > width and match.end() > width - _LEAD_CHARS and match.start() > _LEAD_CHARS:
        text = "…" + text[match.start() - _LEAD_CHARS :]
    return text[: 2 * width]


def screenful(items: Sequence[T], lines_each: int = 1) -> Sequence[T]:
    """Those that fit on a terminal. A pipe gets them all."""
    most = max(1, (console().height - _SPARE_LINES) // lines_each)
    if not sys.stdout.isatty() or len(items) <= most:
        return items
    say(f"The first {most} of {len(items):,}. For all, pipe this to a pager or add --json.")
    return items[:most]


def short(id: str) -> str:
    """A narrow terminal needs the room for text, and every command takes the start of an id."""
    return id[:_SHORT_ID] if console().width < _NARROW else id


def rows(found: Sequence[Row], zone: Zone, about: str = "") -> None:
    if not found:
        return line("Nothing found.")
    scored = found[0].score is not None
    headings = ["id", *(["score"] if scored else []), "date", "kind", "content"]
    cells = [
        [
            short(row.id),
            *([f"{row.score or 0:.2f}"] if scored else []),
            day(row.created_at, zone),
            speaker(row) if row.kind == "turn" else row.kind,
            _marks(row, zone) + row.content + (" …" if row.partial else ""),
        ]
        for row in found
    ]
    return fitted(headings, cells, about=about, notes=list(map(_reasons, found)))


def speaker(row: Row) -> str:
    return printable(row.speaker or row.role or "turn")[:12]


def _marks(row: Row, zone: Zone) -> str:
    """They go before the text, whose end may be cut."""
    return f"({shown}) " if (shown := ", ".join(labels(row, zone))) else ""


def _reasons(row: Row) -> str:
    parts = sorted((row.explain or {}).items(), key=lambda part: -abs(part[1]))
    return ", ".join(f"{name} {value:+.2f}" for name, value in parts)
