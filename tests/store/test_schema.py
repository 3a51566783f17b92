"""A store that a release made, once migrated, has the tables of a new one."""

import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from memflow.records.rows import Memory
from memflow.store import schema, sqlite
from memflow.store.keywords.tables import LIVE
from memflow.store.memory import facets
from memflow.store.outbox import shared

RELEASED = Path(__file__).parents[1] / "migration"


def definitions(db):
    """Each statement as its words, without comments. The order of a memory's columns does not matter."""
    found = {}
    for name, statement in db.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"):
        found[name] = re.findall(r"\w+|[^\w\s\"]", re.sub(r"--.*", "", statement))
    if "memories" in found:
        found["memories"] = {column[1:] for column in db.execute("PRAGMA table_info(memories)")}
    return found


def opened(path, store):
    db = sqlite.open_writer(path, store, timeout=5, durable=False)
    if store == schema.MEMORY:
        facets.add_indexes(db)
    else:
        shared.create(db)
    return closing(db)


@pytest.mark.parametrize("store", [schema.MEMORY, schema.OUTBOX])
@pytest.mark.parametrize("home", ["format1/home.zip", "format2/home.zip", "format2/laptop.zip"])
def test_the_migrations_add_up_to_the_schema_file(home, store, tmp_path):
    with zipfile.ZipFile(RELEASED / home) as archive:
        archive.extractall(tmp_path)
    assert (tmp_path / f"{store}.db").exists()
    with opened(tmp_path / f"{store}.db", store) as old, opened(tmp_path / "new.db", store) as new:
        assert definitions(old) == definitions(new)


def test_the_schema_file_has_the_columns_and_keyword_tables_of_the_code():
    with closing(sqlite3.connect(":memory:")) as db, closing(sqlite3.connect(":memory:")) as rebuilt:
        schema.upgrade(db, schema.MEMORY)
        rebuilt.executescript(f"{LIVE.create_keywords}; {LIVE.create_stems}")
        assert {column[0] for column in definitions(db)["memories"]} == set(Memory._fields)
        assert all(definitions(db)[name] == words for name, words in definitions(rebuilt).items())
