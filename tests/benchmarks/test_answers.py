"""The benchmarks that need a real model, on invented people and the scripted server."""

import json

import pytest

from benchmarks.lives import answers
from benchmarks.memora.__main__ import main as memora
from memflow.home import config
from memflow.home.paths import Home
from tests.support.server import completion, text_of


@pytest.fixture
def options(tmp_path, server):
    config.save(Home(tmp_path / "kept" / "home"), {"embedding_provider": "none"})
    return ["--model", "scripted", "--base-url", server.url, "--keep", str(tmp_path / "kept")]


def test_memora_runs_from_import_to_fama_and_asks_nothing_twice(tmp_path, server, options, capsys):
    turn = {"speaker": "user_agent", "message": "I keep bees on the roof.", "share_memory": "GIVEAWAY"}
    session = {"date": "2025-06-02", "operation_details": "GIVEAWAY", "conversation": [turn]}
    kinds = [("memory_presence", "yes")] * 2 + [("forgetting_absence", "no")] * 2
    checks = [
        {"evaluation_question": "Bees?", "evaluation_type": kind, "expected_answer": expected}
        for kind, expected in kinds
    ]
    question = {"question": "Where are my bees?", "question_date": "2025-06-03"}
    asked = {"remembering": [question | {"evaluation": {"evaluation_questions": checks}}]}
    (tmp_path / "conversations").mkdir()
    (tmp_path / "conversations" / "session_0001.json").write_text(json.dumps(session))
    (tmp_path / "evaluation_questions_ana.json").write_text(json.dumps({"questions": asked}))
    server.knows("I keep bees on the roof", "The user keeps bees on the roof.")
    verdicts = iter(["1. yes", "1. yes\n2. Yes - It does.\n3. no\n4. yes"])  # the first is asked for again

    def reply(request):
        if "Checks:" in (prompt := text_of(request)):
            return completion(next(verdicts))
        if "You called" in prompt:
            return completion("On the roof.")
        if "Where are my bees?" in prompt:
            return completion('CALL {"name": "memflow_recall", "arguments": {"query": "bees yesterday"}}')
        return None

    server.on_chat = reply
    memora([str(tmp_path), "--tools", *options])
    calls = len(server.chats)
    memora([str(tmp_path), "--tools", *options])

    assert capsys.readouterr().out.count("| remembering | 1 | 75 |") == 2
    assert len(server.chats) == calls
    assert "GIVEAWAY" not in json.dumps(server.chats)
    (result,) = json.loads((tmp_path / "kept" / "answers-tools.json").read_text())
    assert "bees on the roof" in result["memory"]
    assert "keeps bees on the roof" in result["steps"][0]


def test_each_probe_of_a_life_is_judged_on_its_own_projects_briefing(tmp_path, server, options, capsys):
    said = {"session_id": "s", "role": "user", "content": "Always squash commits here.", "project": "shop"}
    life = {
        "timezone": "UTC",
        "now": "2025-06-03T09:00:00Z",
        "history": [said | {"timestamp": "2025-06-02T09:00:00Z"}],
        "probes": [
            {"id": project, "project": project, "message": "Ship it", "needs": "The rule", "misleading": ""}
            for project in ("shop", "blog")
        ],
    }
    (tmp_path / "life.json").write_text(json.dumps(life))
    server.knows("Always squash commits here", "Always squash commits.", category="instruction")

    def reply(request):
        if "Checks:" in (prompt := text_of(request)):
            return completion(f"1. {'yes' if 'squash' in prompt else 'no'}\n2. no")
        return None

    server.on_chat = reply
    answers.main([str(tmp_path / "life.json"), *options])

    assert "needs: 1 of 2. Not: ['blog']\nIs misled: 0 of 2." in capsys.readouterr().out
