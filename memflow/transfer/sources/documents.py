"""A text file that is imported, read a piece at a time."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from memflow.errors import InputError
from memflow.home.files import decoded
from memflow.transfer import Advance

MIB = 1 << 20
RECORD_CHARS = 64 * MIB
TOO_LONG = f"the record is over the limit of {RECORD_CHARS // MIB} MiB of text."
NOTE_CHARS = 8 * MIB
_BLANK_LINES = 50_000  # besides three lines in four
_UNDECODED = re.compile("[\udc80-\udcff]")


def unwatched(done: float, total: float) -> None:
    pass


class SourceRecord(NamedTuple):
    location: str  # the file and the line, for an error
    fields: dict[str, Any]
    envelope: dict[str, Any] | None = None  # the object round its list; whole only once the list was read


def lowered(fields: dict[str, Any]) -> dict[str, Any]:
    """People type keys in any letter case."""
    return {key.strip().lower(): value for key, value in fields.items()}


@dataclass
class Document:
    """A file, or a member of an archive."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    parse: Callable[[Document, Advance], Iterator[SourceRecord]]
    encoding: str | None = None  # as the user named it
    changed: float = field(default_factory=time.time)

    def records(self, advance: Advance = unwatched) -> Iterator[SourceRecord]:
        return self.parse(self, advance)

    @contextmanager
    def stream(self) -> Iterator[IO[str]]:
        """A byte that is no text stays in it as a surrogate, for `checked` to name its line."""
        try:
            with self.open() as file, decoded(file, self.encoding, "surrogateescape") as text:
                yield text
        except UnicodeError:
            raise InputError(f"{self.name} is cut short or is not text. Save it as UTF-8.") from None

    def checked(self, text: str, first_line: int = 1) -> str:
        if not text.isascii() and (found := _UNDECODED.search(text)):
            raise self.not_text(first_line + text.count("\n", 0, found.start()))
        return text

    def not_text(self, line: int) -> InputError:
        return InputError(
            f"{self.line(line)}: this is not text in {self.encoding or 'UTF-8'}. Save it as UTF-8 (in Excel, "
            '"CSV UTF-8"), or name its encoding: --encoding cp1252 is that of Windows in Western languages.'
        )

    def head(self, chars: int) -> str:
        with self.stream() as text:
            return text.read(chars)

    def lines(
        self, advance: Advance = unwatched, damaged: Callable[[InputError], object] | None = None
    ) -> Iterator[tuple[int, str]]:
        """Each line with its number. One that cannot be read is refused, or else handed to `damaged`."""
        with self.stream() as text:
            done = blank = 0
            for number, line in enumerate(iter(lambda: text.readline(RECORD_CHARS + 1), ""), 1):
                if (blank := blank + line.isspace()) > _BLANK_LINES + 0.75 * number:
                    raise InputError(f"{self.line(number)}: the file is mostly blank lines. Remove them.")
                try:
                    if len(line) > RECORD_CHARS:
                        raise InputError(f"{self.line(number)}: {TOO_LONG}")
                    yield number, self.checked(line, number).lstrip("\ufeff")  # joined files keep their marks
                except InputError as error:
                    if not damaged:
                        raise
                    damaged(error)
                    while line and not line.endswith("\n"):
                        line = text.readline(MIB)
                done += len(line)
                if number % 100 == 0:
                    advance(done, self.size)

    def text(self) -> str:
        """The whole of a note."""
        if len(text := self.head(NOTE_CHARS + 1)) > NOTE_CHARS:
            raise InputError(
                f"{self.name} is over the limit of {NOTE_CHARS // MIB} MiB for a note. Split it."
            )
        if "\0" in text[:4]:
            raise self.not_text(1)
        return self.checked(text)

    def line(self, number: int) -> str:
        return f"{self.name}, line {number}"


@contextmanager
def at(location: str) -> Iterator[None]:
    """Name the record that a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from error
