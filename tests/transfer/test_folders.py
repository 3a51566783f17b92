"""What else a Hermes home may hold. The people and words are invented."""

import sqlite3
from contextlib import closing

import pytest

from memflow.errors import InputError
from memflow.home.files import read_text
from memflow.records import times
from tests.support.state_db import said
from tests.transfer.conftest import bring


def test_an_unmarked_subagent_is_left_out_and_a_branch_or_continuation_is_not(no_worker, home, state):
    state.db.execute("ALTER TABLE sessions ADD end_reason")
    state.session("s", "Plan the apiary.", "Planned.", end_reason="compression", ended_at=state.clock + 360)
    state.session("task", "You are a researcher. List hives.", "Three.", parent_session_id="s")
    state.session("task2", "[CONTEXT COMPACTION] So far.", "Four.", parent_session_id="task")
    state.session("next", "Order frames.", "Ordered.", parent_session_id="s")
    state.session("branch", "Order frames.", "Ordered.", "And wax.", parent_session_id="next")
    state.session("marked", "And smoke.", parent_session_id="next", model_config='{"_branched_from": "next"}')
    assert bring(home, state.path)["skipped"]["cron or subagent session"] == 4
    assert said(home) == [
        "Plan the apiary.",
        "Planned.",
        "Order frames.",
        "Ordered.",
        "And wax.",
        "And smoke.",
    ]


def test_the_stores_of_other_providers_come_in_with_the_home(no_worker, home, memory, state):
    long = "I keep bees. " * 60
    state.session("s", long)
    (home.parent / "profiles" / "work").mkdir(parents=True)
    (folder := home.parent / "mnemosyne" / "data").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "mnemosyne.db")) as db, db:
        db.execute("CREATE TABLE working_memory (id, content, timestamp, importance, metadata_json)")
        rows = [
            (id, text, times.iso(state.clock)) for id, text in enumerate([f"[USER] {long[:500]}", "Rows."])
        ]
        db.executemany("INSERT INTO working_memory VALUES (?, ?, ?, 0.5, '{}')", rows)
    with closing(sqlite3.connect(home.parent / "memory_store.db")) as db, db:
        db.execute("CREATE TABLE facts (fact_id, content, category, tags, trust_score, created_at)")
        rows = [(1, "Likes tea.", "user_pref", "food, drink", 0.5), (2, "Likes golf.", "general", "", 0.1)]
        db.executemany("INSERT INTO facts VALUES (?, ?, ?, ?, ?, '2026-01-05 10:00:00')", rows)
    result = bring(home, home.parent)
    current = {row.content: (row.category, row.tags) for row in memory.list("fact") if not row.outdated}
    assert current == {"Likes tea.": ("preference", ["food", "drink"]), "Rows.": ("general", [])}
    assert said(home) == [long.strip()]
    assert "work" in result["notes"][0]
    assert bring(home, home.parent)["imported"] == 0


@pytest.mark.parametrize("has_worker", [False, True])
def test_mnemosynes_shortened_and_gateway_copies_are_known_in_a_later_import(
    configure, home, memory, state, tmp_path, has_worker
):
    configure(worker_autostart=has_worker)
    long, began = "I keep bees. " * 60, state.clock
    state.session("s", long, "Noted.", source="telegram", user_id="7")
    bring(home, state.path)
    if has_worker:
        memory.drain(60)
    texts = [
        (f"[USER] {long[:500]}", began),
        ("[ASSISTANT] Noted.", began),
        ("[ASSISTANT] Noted.", began + 86_400),
    ]
    with closing(sqlite3.connect(path := tmp_path / "mnemosyne.db")) as db, db:
        db.execute(
            "CREATE TABLE working_memory (id, content, timestamp, session_id, importance, metadata_json)"
        )
        rows = [
            (id, text, times.iso(at), "hermes_agent:main:telegram:dm:7")
            for id, (text, at) in enumerate(texts)
        ]
        db.executemany("INSERT INTO working_memory VALUES (?, ?, ?, ?, 0.5, '{}')", rows)
    assert bring(home, path)["skipped"] == {"copy of a message in state.db": 2}
    assert said(home, "telegram:7") == [long.strip(), "Noted.", "Noted."]
    assert bring(home, path)["known"] == 1


def test_a_mirrored_note_that_is_not_utf8_is_named_by_line(no_worker, home):
    (notes := home.parent / "memories").mkdir()
    (notes / "USER.md").write_bytes("Rows.\n§\nLikes a café.".encode("cp1252"))
    with pytest.raises(InputError, match=r"Line 2 of USER\.md is not UTF-8"):
        read_text(notes / "USER.md")
    with pytest.raises(InputError, match=r"USER\.md, line 2"):
        bring(home, notes / "USER.md")
