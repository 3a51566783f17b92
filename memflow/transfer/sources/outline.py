"""A Markdown file as separate statements: one for each bullet, paragraph and row of a table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from memflow.text.clean import one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Without the rule for indented code, a list is read however far it is indented.
FRONT_MATTER = re.compile(r"\A---\n\w[\w -]*:.*?\n---\n", re.S)
_COMMENT = re.compile(r"(?<!`)<!--.*?(-->|\Z)", re.S)
_BULLET = re.compile(r"^([^\S\n]*)[-*+•◦▪‣–—][^\S\n]", re.M)  # as word processors write one too
_BOLD = re.compile(r"(?<![\w/*])\*\*(?=[^\s/])(.{1,500}?)\*\*")
_LABEL_CHARS = 100


class OutlineItem(NamedTuple):
    text: str
    headings: tuple[str, ...]
    parents: tuple[str, ...]  # the bullets that it stands under, or the line that leads into its list


def is_outline(text: str) -> bool:
    """Whether it has a heading, or a list of two items or more."""
    items = len(_BULLET.findall(text)) + len(re.findall(r"^\d+[.)] ", text, re.M))
    return items > 1 or bool(re.search(r"^[^\S\n]*#{1,6}\s", text, re.M))


def placed(text: str, headings: Iterable[str], parents: Iterable[str]) -> str:
    """A statement that begins with what it stands under."""
    about = filter(None, (*headings, *(parent.rstrip(":.") for parent in parents)))
    return ": ".join(filter(None, (" > ".join(about), text)))


def statements(text: str, *, titled: bool) -> Iterator[OutlineItem]:
    """With `titled`, the one top heading names the file and not what its statements are about."""
    text = _BULLET.sub(
        r"\1- ", _COMMENT.sub(lambda found: "" if found[1] else found[0], FRONT_MATTER.sub("", text))
    )
    tokens = _parser().parse(text)
    tops = [token for token in tokens if token.type == "heading_open" and token.tag == "h1"]
    title = tops[0] if titled and len(tops) == 1 and tops[0] is tokens[0] else None
    headings: dict[str, str] = {}  # by tag
    labels: list[str] = [""]  # the last line outside any list, and then that of each open bullet
    columns: list[str] = []
    cells: list[str] = []

    def statement(words: str) -> OutlineItem:
        parents = (label for label in labels[:-1] if 0 < len(label) <= _LABEL_CHARS)
        return OutlineItem(words, tuple(headings.values()), tuple(parents))

    for number, token in enumerate(tokens):
        opener, words = tokens[number - 1], one_line(_BOLD.sub(r"\1", token.content))
        if token.type == "list_item_open":
            labels.append("")
        elif token.type == "list_item_close":
            labels.pop()
        elif token.type == "thead_open":
            columns = []
        elif token.type == "tr_close" and cells:
            pairs = ((column, cell) for column, cell in zip(columns, cells, strict=False) if cell)
            yield statement("; ".join(f"{column}: {cell}" if column else cell for column, cell in pairs))
            cells = []
        elif token.type == "fence":
            yield statement(
                f"{labels[-1]}\n{token.content}".strip() if labels[-1].endswith(":") else token.content
            )
        elif token.type != "inline":
            continue
        elif opener.type == "heading_open":
            headings = {tag: heading for tag, heading in headings.items() if tag < opener.tag}
            headings |= {} if opener is title else {opener.tag: words}
            labels[0] = ""
        elif opener.type in ("th_open", "td_open"):
            (columns if opener.type == "th_open" else cells).append(words)
        else:
            is_label = words.endswith(":") or bool(_BOLD.fullmatch(token.content))
            follows = tokens[number + 2].type if number + 2 < len(tokens) else ""
            leads_in = follows.endswith("_list_open") or (follows == "fence" and words.endswith(":"))
            if not (is_label and leads_in and (len(words) <= _LABEL_CHARS or follows == "fence")):
                yield statement(words)
            labels[-1] = words if len(labels) > 1 or (is_label and leads_in) else ""


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt  # a hook reads sessions with the standard library alone

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "reference"])
