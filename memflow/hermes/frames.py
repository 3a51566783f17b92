"""Whose words a message holds: every frame that Hermes puts round a message, or sends in the user's role.

A message is parted into the user's own words, context (a quote, other members' messages, a description of
an image, an attached file) and machinery (notes from Hermes to the model). A frame is known by its wording
and its place, never by its brackets alone. The wordings are in wordings.py, and their parser in pieces.py.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from memflow.hermes import wordings
from memflow.hermes.wordings import is_summary as is_summary
from memflow.text.patterns import compiled
from memflow.text.spans import Span

if TYPE_CHECKING:
    from memflow.hermes.pieces import Piece


def pieces(text: str) -> list[Piece]:
    """The parts of a message in the user's role, in order. Only white space lies between them."""
    from memflow.hermes.pieces import parse  # few messages have a frame, and Hermes' start-up should not wait

    return parse(text)


def own_spans(text: str) -> list[Span]:
    """Where the user's own words are. Nothing else can ground a fact about them."""
    return [(piece.start, piece.stop) for piece in pieces(text) if piece.kind == "words"]


def own_words(text: str) -> str:
    if not wordings.may_be_framed(text):
        return text.strip()
    return "\n\n".join(text[start:stop] for start, stop in own_spans(text))


def without_machinery(text: str) -> str:
    """What is worth storing. Context keeps its frame, so `pieces` parts the result in the same way."""
    if not wordings.may_be_framed(text):
        return text.strip()
    found = pieces(text)
    kept: list[str] = []
    for piece, following in zip(found, [*found[1:], None], strict=False):
        if piece.kind == "machinery":
            continue
        part = text[piece.start : piece.stop]
        if piece.kind == "context" and _has_no_clear_end(part):
            part += wordings.END
        gap = text[piece.stop : following.start] if following else ""
        kept += [part, gap]
    return "".join(kept).strip()


def excerpt(text: str, span: Span, *, layout: bool = False) -> str:
    """Part of a stored message, for recall. Context is marked, as the cut may have taken its frame off.

    With `layout`, so is what the user fenced, block-quoted or forwarded.
    """
    shown = []
    for kind, start, stop in _with_quotations(text) if layout else pieces(text):
        if kind != "machinery" and (part := text[max(start, span[0]) : min(stop, span[1])].strip()):
            shown.append(part if kind == "words" else f"(quoted, not their own words: {part})")
    return "\n\n".join(shown)


def _with_quotations(text: str) -> Iterator[Piece]:
    from memflow.text import quotations

    for piece in pieces(text):
        done = piece.start
        quoted = quotations.find(text[piece.start : piece.stop]).certain if piece.kind == "words" else ()
        for low, high in quoted:
            yield piece._replace(start=done, stop=piece.start + low)
            yield piece._replace(kind="context", start=piece.start + low, stop=(done := piece.start + high))
        yield piece._replace(start=done)


def _has_no_clear_end(context: str) -> bool:
    is_unclear = context.startswith(wordings.FILE_START) or (
        context.startswith("[The user ") and "]\n" in context
    )
    return is_unclear and not context.endswith(wordings.END)


def speaker(text: str) -> str:
    """The name that Hermes writes before a message in a shared thread. Elsewhere it is the user's own text."""
    spans = own_spans(text)
    named = wordings.LABEL.match(text, spans[0][0]) if spans else None
    return named[1].partition("|")[0].strip() if named else ""


def before_summary(text: str) -> str:
    """The message that a compression merged into its summary, if any."""
    header, _, rest = text.lstrip().partition("\n")
    message, merged, _ = rest.rpartition(wordings.MERGED_SUMMARY)
    return message.strip() if merged and header.startswith("[PRIOR CONTEXT") else ""


def is_nudge(text: str) -> bool:
    """Whether Hermes sent this within a turn, to keep the model going. It starts no new turn."""
    return compiled(wordings.NUDGES).match(text) is not None


def is_skill_command(text: str) -> bool:
    """Whether this is a /skill command's expanded text. Hermes hands a provider only the user's part of it."""
    return text.startswith(wordings.SKILL_COMMAND)


def is_kanban_task(text: str) -> bool:
    return wordings.KANBAN_TASK.match(text) is not None


def is_steer(text: str) -> bool:
    """Whether the user sent this while a turn ran. Newer versions of Hermes make that a message of its own."""
    return text[:200].lstrip().startswith(wordings.STEER_START)


def split_steers(result: str) -> tuple[str, list[str]]:
    """A tool's own output, and what the user said while it ran.

    Hermes appends such a message to the result. A mark anywhere but at the very end is the tool's output.
    """
    steers: list[str] = []
    stop = len(result)
    while result.endswith(wordings.STEER_END, 0, stop):
        start = result.rfind("\n" + wordings.STEER_START, 0, stop)
        if start < 0:
            break
        steers.append(result[start + 1 : stop - len(wordings.STEER_END)].partition("\n")[2].strip())
        stop = start
        while stop and result[stop - 1] == "\n":
            stop -= 1
    return result[:stop], [steer for steer in reversed(steers) if steer]
