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
            for pattern, kind, end_of in _FRAMES:
                opening = compiled(pattern).match(self._text, self._at)
                if opening and (stop := end_of(self, opening.end())):
                    self._take(kind, stop)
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

    def _take(self, kind: Kind, stop: int) -> None:
        self._found.append(Piece(kind, self._at, max(stop, self._at)))
        self._at = max(stop, self._at)

    def _first(self, pattern: str, start: int) -> int:
        """Where the next match ends, or 0 if there is none."""
        found = None if pattern in self._absent else compiled(pattern).search(self._text, start)
        if not found:
            self._absent.add(pattern)
        return found.end() if found else 0

    def _last(self, pattern: str, start: int) -> int:
        """The last, since framed text may imitate its frame's end."""
        stop = 0
        while later := self._first(pattern, stop or start):
            stop = later
        return stop

    def _words_between(self, start: int, closing: str) -> int:
        """For a prompt of Hermes' own that has the user's words inside it, from `start` if that is not 0."""
        if start:
            self._take("machinery", start)
            self._take("words", self._first(f"(?={closing})", start) or self._end)
        return self._end

    # Each of these is given where a frame's opening ends, and gives where the frame ends. 0 says that it is none.

    def opening(self, opened: int) -> int:
        return opened

    def whole(self, _: int) -> int:
        return self._end

    def paragraph(self, _: int) -> int:
        """Also for a frame that does not close, as when a forget erased its end."""
        return self._first(r"\n\n", self._at) or self._end

    def note(self, _: int) -> int:
        """A note may hold a pair of brackets, as in a file's name. With no end, it is the user's own text."""
        closing = compiled(r"(?:[^\[\]]++|\[[^\[\]]*+\])*+\]").match(self._text, self._at + 1)
        return closing.end() if closing else 0

    def report(self, opened: int) -> int:
        """When its turn is interrupted, Hermes joins the user's next message to it."""
        stop = 0 if self._text.endswith("]", 0, self._end) else self._last(r"\]\n\n", opened)
        is_whole = stop and self._text.find("\n", opened, stop - 3) >= 0  # not just its heading
        return stop if is_whole else self._end

    def skills_reload(self, opened: int) -> int:
        return self._first(r"\.\](?=\n|\Z)", opened) or self.paragraph(opened)

    def summary(self, opened: int) -> int:
        return self._last(r"--- END OF CONTEXT SUMMARY[^\n]{0,200}---", opened) or self._end

    def merged_summary(self, opened: int) -> int:
        if (stop := self._text.rfind(wordings.MERGED_SUMMARY, opened)) >= 0:
            inner = self._text[opened:stop]
            if not wordings.is_summary(inner) and wordings.MERGED_SUMMARY not in inner:
                self._take("machinery", opened)
                self._found += [Piece(kind, opened + low, opened + high) for kind, low, high in parse(inner)]
                self._at = stop
        return self._end

    def skill_command(self, opened: int) -> int:
        if " skill bundle," not in self._text[opened:].partition("\n")[0]:
            return self._words_between(
                self._last("alongside the skill invocation: ", opened), r"\n\n\[Runtime note:"
            )
        skill = r"\n\n\[Loaded as part of "
        asked, loaded = self._first(r"\nUser instruction: ", opened), self._first(skill, opened)
        return self._words_between(0 if 0 < loaded < asked else asked, skill)  # else a skill says it

    def learn_command(self, opened: int) -> int:
        asked = self._first(r"\nTHE REQUEST:\n(?!the workflow we just went through in this)", opened)
        return self._words_between(asked, r"\n\nThe request is open-ended")

    def loaded_skill(self, opened: int) -> int:
        """A skill ends with its folder's name. With none, the user's message is the last paragraph."""
        return self._first(wordings.SKILL_END, opened) or self._last(r"\n\n(?=\S)", opened) or self._end

    def quote(self, opened: int) -> int:
        last = self._text.rfind('"]\n\n', opened, opened + wordings.QUOTE_CHARS + 4)
        return last + 2 if last >= 0 else self._first(r'"\](?=\s|\Z)', opened) or self.paragraph(opened)

    def description(self, opened: int) -> int:
        """The surest sign of its end is the hint that follows it."""
        sure = r"\](?=\n\[(?:If you need a closer look|You can examine it))|" + re.escape(wordings.END)
        return self._first(sure, opened) or self._first(r"\](?=\n|\Z)", opened) or self.paragraph(opened)

    def history(self, opened: int) -> int:
        return self._last(wordings.HISTORY_ENDS, opened) or self.paragraph(opened)

    def file(self, opened: int) -> int:
        """Hermes marks no end. A caption follows a blank line, and a file's own text ends with a line break."""
        stop = self._last(re.escape(wordings.END), opened)
        if not stop and not self._text.endswith("\n"):
            stop = self._last(r"\n\n\n", opened) or self._first(r"\n\n(?=[^\n]+\Z)", opened)
        return stop or self._end

    def erased(self, opened: int) -> int:
        """A forget may have erased the opening of a frame, whose end still shows what it was."""
        return self._last(rf'{wordings.HISTORY_ENDS}|{re.escape(wordings.END)}|"\](?=\n\n)', opened)


# How each frame opens, what it holds, and how its end is found.
_FRAMES: tuple[tuple[str, Kind, Callable[[_Parser, int], int]], ...] = (
    (wordings.MARKS, "machinery", _Parser.opening),
    (wordings.NOTES, "machinery", _Parser.note),
    (f"{wordings.NOTICES}|{wordings.NUDGES}", "machinery", _Parser.whole),
    (wordings.REPORTS, "machinery", _Parser.report),
    (r"\[USER INITIATED SKILLS RELOAD:", "machinery", _Parser.skills_reload),
    (r"\[CONTEXT (?:COMPACTION|SUMMARY\])", "machinery", _Parser.summary),
    (r"\[PRIOR CONTEXT.*", "machinery", _Parser.merged_summary),
    (r"\[(?:IMPORTANT|SYSTEM): The user has invoked the ", "machinery", _Parser.skill_command),
    (r"\[/learn\] The user wants", "machinery", _Parser.learn_command),
    (r"\[/plan — plan mode\]", "context", _Parser.whole),  # nothing marks the user's request in it
    (re.escape(wordings.BOT), "context", _Parser.whole),
    (r'\[(?:IMPORTANT|SYSTEM): The "[^\n]{1,200}" skill is auto-loaded', "machinery", _Parser.loaded_skill),
    (r'\[Replying to(?: [^\n:"]{1,80})?: "', "context", _Parser.quote),
    (wordings.DESCRIPTIONS, "context", _Parser.description),
    (wordings.HISTORY, "context", _Parser.history),
    (r"\[Quoted message\]:|\[The user shared a location pin\.\]", "context", _Parser.paragraph),
    (r"\[Content of [^\n]{1,300}\]:\n", "context", _Parser.file),
    # Perhaps a note of a newer Hermes.
    (r"\[System(?: note)?: [^\n]{40,2000}\](?=\n\n|\Z)", "context", _Parser.opening),
    (f"{ERASED}+", "context", _Parser.erased),
)
