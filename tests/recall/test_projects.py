"""Where a fact holds: in its own project it leads, and elsewhere it is only found."""

import json

import pytest

from memflow import InputError, Memflow
from memflow.text.passages import count_tokens
from tests.records.test_projects import repository
from tests.support.tools import tool


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.delenv("MEMFLOW_PROJECT")
    monkeypatch.chdir(folder := repository(tmp_path / "shop"))
    return folder


def test_a_rule_holds_in_its_repository_and_is_only_found_elsewhere(no_worker, home, shop, cli, monkeypatch):
    with Memflow(home) as here, Memflow(home, project="blog") as there:
        rule = here.remember("Use pnpm, never npm", "instruction")["id"]
        here.remember("Answer briefly", "instruction", everywhere=True)
        assert here.briefing().startswith("The user's standing instructions for this project, shop:")
        assert "pnpm" not in there.briefing() and "briefly" in there.briefing()
        assert rule not in there.prefetch("should I use pnpm or npm?") and there.recall("pnpm")[0].id == rule
        with pytest.raises(InputError, match="another project"):
            there.remember("Use npm", replaces=rule)
        assert there.remember("Use pnpm, never npm", "instruction")["status"] == "stored"
        assert here.remember("Answer briefly")["status"] == "exists"
        assert [row.id for row in there.list(project="shop")] == [rule]
        here.remember("Staging listens on port 8443")
        assert "another project shop" in there.prefetch("which port does staging listen on?")
    monkeypatch.chdir(shop.rename(shop.with_name("store")))
    assert rule in cli("briefing").stdout
    assert rule not in cli("--project", repository(shop), "briefing").stdout


def test_with_a_wall_too_memory_follows_the_repository(no_worker, home, shop, configure, monkeypatch):
    configure(workspace_from="git")

    def facts(folder, *added):
        monkeypatch.chdir(folder)
        with Memflow(home) as memory:
            for text in added:
                memory.remember(text)
            return [row.content for row in memory.list("fact")]

    facts(shop, "The first")
    store = shop.rename(shop.with_name("store"))
    assert facts(repository(shop), "The second") == ["The second"]
    assert (facts(store), facts(shop)) == (["The first"], ["The second"])


def test_hermes_labels_turns_and_facts_with_its_working_directory(no_worker, home, shop, start, monkeypatch):
    monkeypatch.chdir(shop.parent)
    monkeypatch.setenv("TERMINAL_CWD", str(shop / "src"))
    provider = start()
    provider.on_turn_start(1, "The staging port is 4100")
    tool(provider, "remember", content="The staging port is 4100")
    provider.sync_turn("The staging port is 4100", "Noted.")
    with Memflow(home) as memory:
        assert [row.project for row in memory.list()] == ["shop"] * 3
        assert memory.briefing() == ""
    assert "4100" in start().system_prompt_block()


def test_an_import_takes_each_lines_own_project_and_never_the_working_directorys(no_worker, home, shop, cli):
    lines = [
        {
            "role": "user",
            "content": f"Said in {project}",
            "timestamp": "2026-01-01T10:00Z",
            "project": project,
        }
        for project in (None, "blog", str(shop / "src"))
    ]
    (path := shop.with_name("lines.jsonl")).write_text("\n".join(map(json.dumps, lines)))
    cli("import", path)
    with Memflow(home) as memory:
        assert [row.project for row in memory.list()] == ["shop", "blog", None]


def test_one_projects_rule_does_not_end_anothers(home, llm):
    llm.knows(
        "start with the ticket", "Commit messages start with the ticket number.", category="instruction"
    )
    llm.knows(
        "no ticket", "Commit messages have no ticket number.", category="instruction", replaces=["start with"]
    )
    for project, said in (
        ("shop", "Commit messages start with the ticket number"),
        ("blog", "Commit messages have no ticket number here"),
    ):
        with Memflow(home, project=project) as memory:
            memory.add_turn(said, "Noted.", project)
            memory.drain(60)
    with Memflow(home, project="shop") as memory:
        assert "start with" in memory.briefing() and "no ticket" not in memory.briefing()


def test_the_briefing_opens_with_the_projects_rules_and_open_items(memory):
    memory._project = "shop"
    for number in range(30):
        memory.know(f"Always follow house rule number {number}, whatever happens", category="instruction")
    memory.know("Use pnpm", category="instruction", cues=["adding a package"], project="shop")
    memory.know("Chose a wine. Worked on refunds.", kind="episode", open=["Merge refunds-2."], project="shop")
    memory.know("Wrote a post.", kind="episode", open=["Add the photos."], project="blog")
    text = memory.briefing()
    first, second, *_ = [line for line in text.splitlines() if line.startswith("- ")]
    assert "Use pnpm" in first and "Merge refunds-2." in second
    assert "wine" not in text and "photos" not in text and count_tokens(text) <= 700


def test_what_was_said_of_a_project_outside_it_leads_its_briefing(memory):
    memory.know("Started refunds.", kind="episode", project="shop")
    memory.know("Talked.", kind="episode", open=["Round refunds up in shop."])
    memory.know("Talked more.", kind="episode", open=["Book the workshop."])
    memory.know("Do not deploy shop in December", category="instruction", cues=["a release"])
    memory._project = "shop"
    rules, work, other = memory.briefing().split("\n\n")
    assert "for this project" in rules and "December" in rules
    assert "on this project" in work and "Round refunds" in work and "workshop" in other
    memory._project = "blog"
    assert "December" not in memory.briefing()


def test_the_same_words_in_another_project_bring_neither_its_reply_nor_its_steps(memory):
    memory._project = "shop"
    memory.say("ship the release", session="shop")
    memory.say("Deployed with ./deploy.sh prod.", role="assistant", session="shop")
    steps = memory.know("To ship a release: run ./deploy.sh prod", category="procedure", project="shop")
    assert steps in memory.prefetched("ship the release", project="shop")
    assert memory.prefetched("ship the release", project="ledger") == []
    assert steps in memory.prefetched("ship the release as in shop", project="ledger")
