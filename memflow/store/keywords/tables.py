"""The two tables of words, and the version of the tokenizer that filled them.

`keywords` has each row's terms. `stems` leads from a stem to the stored words that have it, and counts the
rows of each, so that a word goes with the last row that holds it.
"""

from __future__ import annotations

import json
import unicodedata
import zlib
from functools import cache
from typing import NamedTuple

from memflow.records.rows import Memory
from memflow.store.sqlite import Connection
from memflow.text import languages, snowball
from memflow.text.forms import stems_in
from memflow.text.identifiers import identifier_term, identifiers
from memflow.text.terms import index_terms, terms

# Raise it with any change to what a text's terms, stems or traits are.
TOKENIZER = 4
SPEAKER = "@"  # marks a term of the speaker's name


class Tables(NamedTuple):
    keywords: str
    stems: str

    @property
    def create_keywords(self) -> str:
        return f"""CREATE VIRTUAL TABLE {self.keywords} USING fts5(
        terms, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_+#@.'"
    )"""

    @property
    def create_stems(self) -> str:
        return f"""CREATE TABLE {self.stems} (
            scope INTEGER NOT NULL, stem TEXT NOT NULL, word TEXT NOT NULL, longest_ending INTEGER NOT NULL,
            rows INTEGER NOT NULL, PRIMARY KEY (scope, stem, word, longest_ending)
        ) WITHOUT ROWID"""

    def add(self, db: Connection, key: int, memory: Memory) -> None:
        db.execute(f"INSERT INTO {self.keywords} (rowid, terms) VALUES (?, ?)", (key, _tokens(memory)))
        query = f"""INSERT INTO {self.stems} VALUES (?, ?, ?, ?, 1)
            ON CONFLICT (scope, stem, word, longest_ending) DO UPDATE SET rows = rows + 1"""
        db.executemany(query, _stems(memory))

    def remove(self, db: Connection, key: int, memory: Memory) -> None:
        """Only for a row that this tokenizer added: FTS5 must be given the very tokens that it indexed."""
        query = f"INSERT INTO {self.keywords} ({self.keywords}, rowid, terms) VALUES ('delete', ?, ?)"
        db.execute(query, (key, _tokens(memory)))
        stems, one = _stems(memory), "scope = ? AND stem = ? AND word = ? AND longest_ending = ?"
        db.executemany(f"UPDATE {self.stems} SET rows = rows - 1 WHERE {one}", stems)
        db.executemany(f"DELETE FROM {self.stems} WHERE {one} AND rows = 0", stems)


LIVE = Tables("keywords", "stems")
NEXT = Tables("next_keywords", "next_stems")  # only during a rebuild


@cache
def version() -> str:
    """Changes with all that decides a text's tokens: this code, Snowball, Unicode and the language data."""
    data = json.dumps([languages.data()["scripts"], list(languages.languages().values())], default=sorted)
    return f"{TOKENIZER} {snowball.version()} {unicodedata.unidata_version} {zlib.crc32(data.encode()):08x}"


def prefix(scope: int, is_turn: bool) -> str:
    """Turns have tokens apart from facts and episodes, so that a search for facts reads no turn."""
    return f"{scope}_" if is_turn else f"{scope}f_"


def indexed_text(memory: Memory) -> str:
    """A fact is found by its cues and entities too, and an episode by its open work."""
    return "\n".join([memory.content, *memory.cue_list, *memory.entity_list, *memory.open_list])


def _tokens(memory: Memory) -> str:
    found = [*index_terms(indexed_text(memory)), *{SPEAKER + term for term in terms(memory.speaker)}]
    found += map(identifier_term, identifiers(memory.all_text))
    start = prefix(memory.scope, memory.kind == "turn")
    return start + f" {start}".join(found) if found else ""


def _stems(memory: Memory) -> list[tuple[int, str, str, int]]:
    return [(memory.scope, *stem) for stem in stems_in(indexed_text(memory), snowball.stem)]
