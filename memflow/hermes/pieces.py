"""Parts a message in the user's role into pieces, by the frames in it. Time is linear in its length."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from memflow.hermes import wordings
from memflow.text.patterns import compiled, lazy_pattern
from memflow.text.spans import ERASED

_SPACE = lazy_pattern(r"\s*")
Kind = Literal["words", "context", "machinery"]


class Piece(NamedTuple):
    kind: Kind
    start: int
    stop: int


def parse(text: str) -> list[Piece]:
    if not wordings.may_be_framed(text):
        return _trimmed(text, [Piece("words", 0, len(text))])
    return _Parser(text).parse()


def _trimmed(text: str, found: list[Piece]) -> list[Piece]:
    result = []
    for kind, start, stop in found:
        part = text[start:stop]
        if body := part.strip():
            start += len(part) - len(part.lstrip())
            result.append(Piece(kind, start, start + len(body)))
    return result


class _Parser:
    """Takes frames off the front of a message, and then looks for what was appended to the rest."""

    def __init__(self, text: str) -> None:
        self._text, self._end = text, len(text.rstrip())
        self._at = 0
        self._found: list[Piece] = []
        self._absent: set[str] = set()  # closing marks that the rest of the text lacks

    def parse(self) -> list[Piece]:
        last = self._text[self._text.rfind("\n", 0, self._end) + 1 :]
        if last.startswith("[INTERNAL NOTIFICATION"):
            return _trimmed(self._text, [Piece("machinery", 0, self._end)])
        self._frames()
        label, start = len(self._found), self._at
        if named := wordings.LABEL.match(self._text, start):  # a speaker's name may stand between two frames
            self._take("words", named.end())
            if not self._frames():
                self._found, self._at = self._found[:label], start
        self._rest()
        found = _trimmed(self._text, self._found)
        after = [piece for piece in found if piece.start > start]
        if named and after and all(piece.kind == "machinery" for piece in after):
            only_label = Piece("words", start, named.end() - 1)
            found = [piece._replace(kind="machinery") if piece == only_label else piece for piece in found]
        return found

    def _frames(self) -> bool:
        count = len(self._found)
        while True:
            self._at += len(space[0]) if (space := _SPACE.match(self._text, self._at)) else 0
            for pattern, read in _OPENINGS:
                if (opening := compiled(pattern).match(self._text, self._at)) and read(self, opening.end()):
                    break
            else:
                return len(self._found) > count

    def _rest(self) -> None:
        context = compiled(wordings.APPENDED_CONTEXT).search(self._text, self._at)
        stop = context.start() if context else self._end
        for note in compiled(wordings.APPENDED_NOTE).finditer(self._text, self._at, stop):
            self._take("words", note.start())
            self._take("machinery", note.end())
        self._take("words", stop)
        self._take("context", self._end)

    def _take(self, kind: Kind, stop: int) -> bool:
        stop = max(stop, self._at)
        self._found.append(Piece(kind, self._at, stop))
        self._at = stop
        return True

    def _first(self, pattern: str, start: int) -> re.Match[str] | None:
        found = None if pattern in self._absent else compiled(pattern).search(self._text, start)
        if not found:
            self._absent.add(pattern)
        return found

    def _last(self, pattern: str, start: int) -> re.Match[str] | None:
        """The last, since framed text may imitate its frame's end."""
        found = None
        while later := self._first(pattern, found.end() if found else start):
            found = later
        return found

    def _through(self, kind: Kind, closing: re.Match[str] | None) -> bool:
        """A frame that does not close, as when a forget erased its end, lasts for its paragraph."""
        closing = closing or self._first(r"\n\n", self._at)
        return self._take(kind, closing.end() if closing else self._end)

    def _words_between(self, opening: re.Match[str] | None, closing: str) -> bool:
        """For a prompt of Hermes' own that has the user's words inside it."""
        if opening:
            self._take("machinery", opening.end())
            end = self._first(closing, opening.end())
            self._take("words", end.start() if end else self._end)
        return self._take("machinery", self._end)

    def whole(self, _: int) -> bool:
        return self._take("machinery", self._end)

    def mark(self, opened: int) -> bool:
        return self._take("machinery", opened)

    def note(self, opened: int) -> bool:
        """A note may hold a pair of brackets, as in a file's name. With no end, it is the user's own text."""
        closing = compiled(r"(?:[^\[\]]++|\[[^\[\]]*+\])*+\]").match(self._text, self._at + 1)
        return self._take("machinery", closing.end()) if closing else False

    def report(self, opened: int) -> bool:
        """When its turn is interrupted, Hermes joins the user's next message to it."""
        closing = None if self._text.endswith("]", 0, self._end) else self._last(r"\]\n\n", opened)
        is_whole = closing and self._text.find("\n", opened, closing.start()) >= 0  # not just its heading
        return self._take("machinery", closing.end() if closing and is_whole else self._end)

    def skills_reload(self, opened: int) -> bool:
        return self._through("machinery", self._first(r"\.\](?=\n|\Z)", opened))

    def summary(self, opened: int) -> bool:
        closing = self._last(r"--- END OF CONTEXT SUMMARY[^\n]{0,200}---", opened)
        return self._take("machinery", closing.end() if closing else self._end)

    def merged_summary(self, opened: int) -> bool:
        if closing := self._last(re.escape(wordings.MERGED_SUMMARY), opened):
            inner = self._text[opened : closing.start()]
            if not wordings.is_summary(inner) and wordings.MERGED_SUMMARY not in inner:
                self._take("machinery", opened)
                self._found += [Piece(kind, opened + a, opened + b) for kind, a, b in parse(inner)]
                self._at = closing.start()
        return self._take("machinery", self._end)

    def skill_command(self, opened: int) -> bool:
        header = self._first(r"\n|\Z", opened)
        if header and " skill bundle," in self._text[opened : header.start()]:
            block = self._first(r"\n\n\[Loaded as part of ", opened)
            asked = self._first(r"\nUser instruction: ", opened)
            is_in_header = asked and (not block or asked.start() < block.start())
            return self._words_between(asked if is_in_header else None, r"\n\n\[Loaded as part of ")
        asked = self._last("alongside the skill invocation: ", opened)
        return self._words_between(asked, r"\n\n\[Runtime note:")

    def learn_command(self, opened: int) -> bool:
        asked = self._first(r"\nTHE REQUEST:\n(?!the workflow we just went through in this)", opened)
        return self._words_between(asked, r"\n\nThe request is open-ended")

    def all_context(self, opened: int) -> bool:
        return self._take("context", self._end)

    def loaded_skill(self, opened: int) -> bool:
        """A skill ends with its folder's name. With none, the user's message is the last paragraph."""
        closing = self._first(wordings.SKILL_END, opened) or self._last(r"\n\n(?=\S)", opened)
        return self._take("machinery", closing.end() if closing else self._end)

    def quote(self, opened: int) -> bool:
        last = self._text.rfind('"]\n\n', opened, opened + wordings.QUOTE_CHARS + 4)
        if last >= 0:
            return self._take("context", last + 2)
        return self._through("context", self._first(r'"\](?=\s|\Z)', opened))

    def description(self, opened: int) -> bool:
        """The surest sign of its end is the hint that follows it."""
        sure = r"\](?=\n\[(?:If you need a closer look|You can examine it))|" + re.escape(wordings.END)
        closing = self._first(sure, opened) or self._first(r"\](?=\n|\Z)", opened)
        return self._through("context", closing)

    def history(self, opened: int) -> bool:
        return self._through("context", self._last(wordings.HISTORY_ENDS, opened))

    def paragraph(self, _: int) -> bool:
        return self._through("context", None)

    def aside(self, opened: int) -> bool:
        return self._take("context", opened)

    def file(self, opened: int) -> bool:
        """Hermes marks no end. A caption follows a blank line, and a file's own text ends with a line break."""
        closing = self._last(re.escape(wordings.END), opened)
        if not closing and not self._text.endswith("\n"):
            closing = self._last(r"\n\n\n", opened) or self._first(r"\n\n(?=[^\n]+\Z)", opened)
        return self._take("context", closing.end() if closing else self._end)

    def erased(self, opened: int) -> bool:
        """A forget may have erased the opening of a frame, whose end still shows what it was."""
        closing = self._last(rf'{wordings.HISTORY_ENDS}|{re.escape(wordings.END)}|"\](?=\n\n)', opened)
        return self._take("context", closing.end()) if closing else False


_OPENINGS: tuple[tuple[str, Callable[[_Parser, int], bool]], ...] = (
    (wordings.MARKS, _Parser.mark),
    (wordings.NOTES, _Parser.note),
    (f"{wordings.NOTICES}|{wordings.NUDGES}", _Parser.whole),
    (wordings.REPORTS, _Parser.report),
    (r"\[USER INITIATED SKILLS RELOAD:", _Parser.skills_reload),
    (r"\[CONTEXT (?:COMPACTION|SUMMARY\])", _Parser.summary),
    (r"\[PRIOR CONTEXT.*", _Parser.merged_summary),
    (r"\[(?:IMPORTANT|SYSTEM): The user has invoked the ", _Parser.skill_command),
    (r"\[/learn\] The user wants", _Parser.learn_command),
    (r"\[/plan — plan mode\]", _Parser.all_context),  # where the user's request ends in it is not known
    (re.escape(wordings.BOT), _Parser.all_context),
    (r'\[(?:IMPORTANT|SYSTEM): The "[^\n]{1,200}" skill is auto-loaded', _Parser.loaded_skill),
    (r'\[Replying to(?: [^\n:"]{1,80})?: "', _Parser.quote),
    (wordings.DESCRIPTIONS, _Parser.description),
    (wordings.HISTORY, _Parser.history),
    (r"\[Quoted message\]:|\[The user shared a location pin\.\]", _Parser.paragraph),
    (r"\[Content of [^\n]{1,300}\]:\n", _Parser.file),
    (r"\[System(?: note)?: [^\n]{40,2000}\](?=\n\n|\Z)", _Parser.aside),  # a note of a newer Hermes, perhaps
    (f"{ERASED}+", _Parser.erased),
)
