"""The records of a JSON file, one at a time: JSON Lines, an array, or a list inside an envelope."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memflow.errors import InputError
from memflow.transfer import Advance
from memflow.transfer.sources.documents import RECORD_CHARS, TOO_LONG, Document, SourceRecord

_PIECE_CHARS = 256 * 1024
_BRACKETS = 1_000_000  # an object or a list takes far more memory than its text
_TOKEN_CHARS = 12  # a value or a fault this near the end of a piece may only be cut in two
_LISTS = ("results", "memories", "data", "items", "conversations")  # where an envelope has its records
_RECORD_KEYS = {"role", "content", "memory", "mapping", "messages", "chat_messages", "payload"}
_SPACE = re.compile("[ \t\n\ufeff]*")  # joined files keep their byte order marks
_DECODER = json.JSONDecoder()
_CUT_SHORT = "this is not valid JSON: the file is cut short. Save or download it again."


def read(document: Document, advance: Advance) -> Iterator[SourceRecord]:
    with document.stream() as text:
        yield from _JsonReader(document, text, advance).records()


class _JsonReader:
    """Steps through the outer brackets, and has `json` read each value, so that one record is held at a time."""

    def __init__(self, document: Document, text: IO[str], advance: Advance) -> None:
        self._document, self._text, self._advance = document, text, advance
        self._held, self._at = "", 0
        self._line = 1  # of `_at`
        self._passed = self._record_from = 0  # characters of the file
        self._record_line: int | None = None  # where the unfinished record began

    def records(self) -> Iterator[SourceRecord]:
        while mark := self._peek():
            yield from self._list(None) if mark == "[" else self._object()

    def _object(self) -> Iterator[SourceRecord]:
        """A record, or the records of an envelope."""
        location, is_envelope = self._begin(), False
        fields: dict[str, Any] = {}
        for _ in self._members("}"):
            if self._peek() != '"':
                raise self._broken("expecting a name in double quotes")
            key = self._value()
            self._expect(":")
            if self._peek() == "[" and key in _LISTS and _RECORD_KEYS.isdisjoint(fields):
                is_envelope = True
                yield from self._list(fields)
            else:
                fields[key] = self._value()
        self._end()
        if not is_envelope or "role" in fields:
            yield SourceRecord(location, fields)

    def _list(self, envelope: dict[str, Any] | None) -> Iterator[SourceRecord]:
        self._end()
        for number, _ in enumerate(self._members("]"), 1):
            record = SourceRecord(f"{self._begin()} (record {number})", self._value(), envelope)
            self._end()
            yield record

    def _members(self, closer: str) -> Iterator[None]:
        """Stops before each member of the list or object that opens here."""
        self._expect("[{")
        if self._peek() == closer:
            self._expect(closer)
            return
        yield
        while self._expect(f",{closer}") == ",":
            if self._peek() == closer:
                raise self._broken("a comma after the last item")
            yield

    def _begin(self) -> str:
        if (mark := self._peek()) != "{":
            if mark and mark in '["-0123456789':
                raise self._refusal("a record must be a JSON object, in braces. Correct or remove it.")
            raise self._broken("expecting a record in braces")
        self._record_line = self._line
        return self._document.line(self._line)

    def _end(self) -> None:
        if self._passed - self._record_from > RECORD_CHARS:
            raise self._refusal(f"{TOO_LONG} Split it.")
        self._record_line, self._record_from = None, self._passed

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._held, self._at)
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated")
                cause, stop = error.msg.removesuffix(" at").lower(), len(self._held) if is_open else error.pos
            except (ValueError, RecursionError):
                raise self._refusal(
                    "the record nests too deeply, or a number is too long. Remove it."
                ) from None
            else:
                cause, stop = "", end
            if stop < len(self._held) - _TOKEN_CHARS or not self._read_more():
                self._move(stop)
                if cause:
                    raise self._broken(cause)
                return value

    def _expect(self, marks: str) -> str:
        if not (mark := self._peek()) or mark not in marks:
            raise self._broken(f"expecting {' or '.join(map(repr, marks))}")
        self._move(self._at + 1)
        return mark

    def _peek(self) -> str:
        """The next character that is not blank. Empty at the end."""
        while space := _SPACE.match(self._held, self._at):
            self._move(space.end())
            if self._at < len(self._held) or not self._read_more():
                break
        return self._held[self._at : self._at + 1]

    def _move(self, to: int) -> None:
        self._line += self._document.checked(self._held[self._at : to], self._line).count("\n")
        self._passed, self._at = self._passed + to - self._at, to

    def _read_more(self) -> bool:
        """Doubles what is held, so that reading a long value again and again takes linear time."""
        waiting = len(self._held) - self._at
        if (room := RECORD_CHARS + _PIECE_CHARS - (self._passed - self._record_from) - waiting) <= 0:
            raise self._refusal(f"{TOO_LONG} Split it, and remove any blank space before it.")
        if self._held.count("{", self._at) + self._held.count("[", self._at) > _BRACKETS:
            raise self._refusal(f"the record is over the limit of {_BRACKETS:,} brackets. Split it.")
        if piece := self._text.read(min(room, max(waiting, _PIECE_CHARS))):
            self._held, self._at = self._held[self._at :] + piece, 0
            self._advance(self._passed, self._document.size)
        return bool(piece)

    def _broken(self, cause: str) -> InputError:
        if self._at == len(self._held):
            return self._refusal(_CUT_SHORT)
        where = f", on line {self._line}" if self._record_line not in (None, self._line) else ""
        return self._refusal(f"this is not valid JSON ({cause}{where}). Correct or remove the record.")

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self._document.line(self._record_line or self._line)}: {cause}")
