"""The keyword index is rebuilt when its tokenizer changes, and loses and keeps nothing on the way."""

import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from memflow.home.paths import Home
from memflow.records.rows import Memory
from memflow.store import schema, sqlite
from memflow.store.keywords import indexing, rebuild, tables
from memflow.store.memory import memories
from memflow.text.spans import erase
from tests.support.tools import contents, holders

WORDS = ["собаку", "ключей", "the", "Häuser", "und", "köpeğim", "running", "钥匙", "المفتاح", "perros", "los"]


def index_of(db):
    db.execute("CREATE VIRTUAL TABLE temp.postings USING fts5vocab(main, keywords, instance)")
    return db.execute("SELECT term, doc FROM postings").fetchall(), db.execute(
        "SELECT * FROM stems"
    ).fetchall()


def use_tokenizer(monkeypatch, name):
    """One whose tokens are all different from any other's."""
    monkeypatch.undo()
    real = tables.index_terms
    monkeypatch.setattr(tables, "index_terms", lambda text: {name + term for term in real(text)})
    monkeypatch.setattr(tables, "version", lambda: name)
    monkeypatch.setattr(indexing, "_STEP_CHARS", 500)


@pytest.mark.parametrize("seed", range(8))
def test_writes_between_the_steps_give_the_index_that_one_tokenizer_would(tmp_path, monkeypatch, seed):
    def history(path, changes):
        pick, rows = random.Random(seed), []
        with closing(sqlite.open_writer(path, schema.MEMORY, timeout=1, durable=False)) as db:
            for step in range(80):
                if step in changes:
                    use_tokenizer(monkeypatch, changes[step])
                text, action = " ".join(pick.sample(WORDS, 3)), pick.random()
                with sqlite.transaction(db):
                    if step < 25 or action < 0.2:
                        rows.append(
                            memories.insert(db, Memory(0, f"m{step}", "fact", 1, "", step, step, text, ""))
                        )
                    elif action < 0.35:
                        indexing.remove(db, row := rows.pop(pick.randrange(len(rows))))
                        db.execute("DELETE FROM memories WHERE num = ?", (row.num,))
                    elif action < 0.7:
                        row = rows.pop(pick.randrange(len(rows)))
                        changed = row._replace(content=erase(row.content, [(0, 4)]), cues=json.dumps([text]))
                        rows.append(memories.update(db, row, changed))
                    else:
                        indexing.rebuild_some(db)
            with sqlite.transaction(db):
                indexing.purge(db)
            assert not rebuild.is_due(db)
            return index_of(db)

    assert history(tmp_path / "a.db", {0: "a", 25: "b", 40: "c"}) == history(tmp_path / "b.db", {0: "c"})


def make_outdated(memory, home):
    """As format 1 left it: with no stems and no version."""
    memory.drain(60)
    memory.stop()
    with closing(sqlite3.connect(Home(home).memory)) as db, db:
        db.execute("DELETE FROM stems")
        db.execute("DELETE FROM state WHERE key = 'tokenizer'")


KILLED_IN_THE_SECOND_STEP = """
import os, sys
from pathlib import Path
from memflow.home.paths import Home
from memflow.store.keywords import indexing, rebuild
from workers import process

def save(db, progress, real=rebuild.save):
    if progress.done > 2:
        os._exit(9)
    real(db, progress)

indexing._STEP_CHARS, rebuild.save = 300, save
process.run(Home(Path(sys.argv[1])), foreground=True)
"""


def test_a_killed_rebuild_answers_meanwhile_resumes_and_keeps_no_forgotten_word(memory, home, configure):
    texts = [
        "Мою собаку зовут Жужа",
        "Принимаю варфарином назначенный курс",
        *(f"Note {n}" for n in range(6)),
    ]
    ids = [memory.remember(text)["id"] for text in texts]
    make_outdated(memory, home)
    configure(worker_autostart=False)
    command = [sys.executable, "-c", KILLED_IN_THE_SECOND_STEP, str(home)]
    assert subprocess.run(command, capture_output=True, timeout=60).returncode == 9
    with closing(sqlite.open_reader(Home(home).memory)) as db:
        assert rebuild.current(db).done == 2
    with type(memory)(home) as cold:
        assert contents(cold.recall("собаку")) == texts[:1] and not cold.recall("собака")
        cold.forget(ids[1])
    configure(worker_autostart=True)
    memory.drain(60)
    assert contents(memory.recall("собака")) == texts[:1]
    assert holders(home, "варфарин") == set()


def test_a_drain_waits_for_the_rebuild(memory, home):
    memory.remember("Мою собаку зовут Жужа")
    make_outdated(memory, home)
    memory.drain(60)
    assert len(memory.recall("собака")) == 1
