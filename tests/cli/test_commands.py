import codecs
import json
import os
import subprocess
import sys

import pytest

from memflow.client.forget import Request, forget
from memflow.records import events
from memflow.records.bodies import Quote, Remember

ROW = {"id", "kind", "content", "created_at", "session_id", "role", "ref", "category", "tags", "importance"}
STATUS = {"state", "worker_pid", "turns", "facts", "pending", "dead", "problems"}


def test_a_fact_from_remember_to_forget(cli):
    stored = cli("remember", "The shed is green", "--category", "entity", "--tag", "garden", "--json")
    assert cli("remember", "the shed is green.", "--json") == stored | {"status": "exists"}
    assert cli("drain", "--json").keys() >= STATUS
    (row,) = cli("recall", "shed", "--json")["results"]
    assert row.keys() >= ROW | {"provenance_turn_ids", "score"} and row["tags"] == ["garden"]
    assert cli("read", row["id"], "--json")["memory"]["content"] == "The shed is green"
    assert [one["id"] for one in cli("forget", "shed", "--json")["candidates"]] == [stored["id"]]
    cli("forget", "--id", row["id"])
    assert stored["id"] in cli("list").stdout
    cli("forget", "--id", row["id"], "--yes")
    assert cli("list", "--json") == {"results": [], "total": 0}
    assert cli("stop", "--json") == {"stopped": True}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["recall", "x", "--mode", "fuzzy"], "hybrid, vector, fts"),
        (["recall", "x", "--since", "whenever"], "since"),
        (["list", "--limit", "0"], "limit"),
        (["read", "f0"], "No memory has the id"),
        (["config", "set", "colour", "red"], "embedding_provider"),
        (["config", "set", "fusion", "best"], "tuned, rrf"),
        (["config", "set", "llm_api_key_env", "sk-123"], "not the key itself"),
    ],
)
def test_bad_input_exits_2_and_names_the_choices(cli, arguments, named):
    assert named in cli(*arguments, code=2).stderr


@pytest.mark.parametrize("listing", [["trash"], ["trash", "empty"]])
def test_emptying_the_trash_erases_no_more_than_was_listed(memory, cli, no_worker, listing):
    def trashed(text):
        forget(memory._handle, memory._scope, Request([id := memory.remember(text)["id"]]), by_agent=True)
        return id

    trashed("The shed is green")
    mistaken = trashed("The gate is red")
    assert "shed" in cli(*listing).stdout
    unseen = trashed("The pond is deep")
    cli("trash", "restore", mistaken)
    done = cli("trash", "empty", "--yes")
    assert "Erased 1 row." in done.stdout and "Kept 1 row" in done.stderr
    assert [row["id"] for row in memory.trash()] == [unseen]
    memory.restore(unseen)
    assert [row.content for row in memory.list()] == ["The pond is deep", "The gate is red"]


def test_text_reaches_the_terminal_as_text(memory, cli):
    memory.remember("[bold]shed[/bold] \x1b[2J wiped")
    shown = cli("list").stdout
    assert "[bold]shed[/bold]" in shown and "\x1b" not in shown


def test_settings_come_from_the_file_and_the_environment(cli, home, monkeypatch):
    saved = json.dumps({"prefetch_max_tokens": "250", "Recall_Mode": "FTS", "typo": 1})
    (home / "config.json").write_bytes(codecs.BOM_UTF16_LE + saved.encode("utf-16-le"))
    monkeypatch.setenv("MEMFLOW_FUSION", "rrf")
    found = cli("config", "--json")
    assert (found["prefetch_max_tokens"], found["recall_mode"], found["fusion"]) == (250, "fts", "rrf")
    assert "'typo'" in cli("status", "--json")["notes"][0]
    monkeypatch.setenv("MEMFLOW_FUSION", "best")
    assert "MEMFLOW_FUSION" in cli("status", "--json", code=1)["problems"][0]


@pytest.mark.parametrize("command", ["--help", "status"])
def test_help_and_status_import_nothing_heavy(memory, home, command):
    memory.remember("The shed is green")
    arguments = [sys.executable, "-X", "importtime", "-m", "memflow", "--home", home, command]
    trace = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in trace.splitlines()}
    heavy = {"lancedb", "pyarrow", "numpy", "openai", "onnxruntime", "pydantic", "anyio", "structlog"}
    assert "memflow.cli" in imported and not imported & heavy


def test_doctor_passes_a_sound_home_and_names_a_dead_endpoint(memory, llm, cli):
    memory.remember("The shed is green")
    assert all(check["ok"] for check in cli("doctor", "--json")["checks"])
    llm.close()
    assert "llm_base_url" in cli("doctor", "--json", code=1)["problems"][0]


@pytest.mark.skipif(os.name == "nt", reason="needs a link to a folder")
def test_a_home_reached_by_two_paths_has_one_worker(memory, home, tmp_path):
    (tmp_path / "alias").symlink_to(home)
    memory.remember("The shed is green")
    with type(memory)(tmp_path / "alias") as other:
        assert other.drain(60)["worker_pid"] == memory.drain(60)["worker_pid"]


def test_the_trash_is_counted_as_it_is_listed(memory, cli, no_worker):
    """The episode draws on the mention, but the forget erases it."""
    said, told = (memory.add_turn(text)[0] for text in ("I keep bees.", "Those bees that I keep swarmed."))
    sources = [Quote(said, 0, 0), Quote(told, 0, 0)]
    given = [
        Remember("f1234", "The user keeps bees.", sources=[Quote(said, 0, 12)]),
        Remember("e1234", "Talked of the garden.", kind="episode", sources=sources),
    ]
    memory._handle.append([events.make(memory._scope, body) for body in given])
    done = cli("forget", "--id", "f1234", "--mention", told, "--yes").stdout
    assert [row["id"] for row in memory.trash()] == [told]
    assert "Put text of 1 row in the trash" in done
    assert "The trash holds text of 1 row," in cli("status").stdout
    memory.forget(told)
    assert memory.trash() == [] and "trash holds" not in cli("status").stdout


def test_an_unknown_topic_names_the_near_ones(memory, cli, no_worker):
    memory.remember("Taxi, 18 euros.", topic="Lisbon expenses")
    memory.remember("Leeks are sown.", topic="Garden")
    for typed in ("lisbon", "Lisbon expences"):
        for hint in (cli("list", "--topic", typed).stderr, cli("topics", typed, code=2).stderr):
            assert "'Lisbon expenses'" in hint and "memflow topics" in hint and "Garden" not in hint
    assert "memflow topics" in cli("list", "--topic", "zebra").stderr
    assert not cli("list", "--topic", "garden", "--until", "2020-01-01").stderr
