import json
import os
import random
import re
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from memflow import Memflow
from memflow.client.handle import Handle
from memflow.errors import InputError
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Remember
from memflow.transfer import exporting
from tests.support.tools import contents, holders, run
from tests.transfer.conftest import bring, new_home, silent

SCOPES = [("owner", "hermes"), ("owner", "w"), ("o'b", "hermes"), ("telegram:1", "hermes")]


def export(home, path, format="jsonl"):
    with closing(Handle(Home(home))) as handle:
        exporting.run(handle, path, format, silent, user=None, workspace=None, force=True)
    return path


def everything(home):
    """All that any user can read of a home."""
    found = {}
    for scope in SCOPES:
        with Memflow(home, *scope) as memory:
            memory.drain(60)
            found[scope] = {row.id: memory.read(row.id) for row in memory.list(limit=999, history=True)}
    return found


def test_an_export_restores_everything_with_no_llm_call(llm, cli, home, memory, tmp_path):
    llm.knows("I use uv", "The user uses uv.", category="preference", tags=["tools"], importance=0.8)
    llm.knows("switched to pixi", "The user uses pixi.", replaces=["uses uv"])
    llm.knows("locker is zq4172", "The user's locker is zq4172.")
    llm.knows("I keep bees", "The user keeps bees.")
    for month, text in enumerate(
        ["I use uv.", "I switched to pixi.", "My locker is zq4172. I keep bees."], 1
    ):
        memory.add_turn(text, "Noted.", f"s{month}", at=f"2025-0{month}-01")
        memory.drain(60)
    memory.sleep()
    memory.edit(memory.remember("Likes tea", pinned=True, expires="2099-01-01")["id"], "Likes green tea")
    memory.remember("Speaks Võro", everywhere=True)
    memory.link("telegram:1", "owner")
    memory.drain(60)
    memory.forget(memory.recall("zq4172", kind="fact")[0].id)
    before, calls = everything(home), len(llm.chats)
    assert {one["memory"].kind for one in before[SCOPES[0]].values()} == {"turn", "fact", "episode"}

    cli("export", path := tmp_path / "all.jsonl")
    assert "zq4172" not in path.read_text("utf-8")
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
    run(other := new_home(tmp_path / "other", **llm.llm), "import", path)
    assert everything(other) == before
    assert len(llm.chats) == calls
    assert [bring(target, path)["imported"] for target in (home, other)] == [0, 0]


@pytest.mark.parametrize("seed", range(2))
def test_any_home_survives_export_and_import(home, other, tmp_path, seed):
    pick = random.Random(seed)
    words = [
        "kiln",
        "glaze",
        "Tartu",
        "钥匙",
        "a\u2028b",
        '"q"',
        "\\",
        "e\u0301",
        "🐝",
        "9.",
        "\n",
        "bike",
        "oven",
    ]
    clients = [Memflow(home, *scope) for scope in SCOPES]
    for step in range(80):
        memory, at = pick.choice(clients), pick.randrange(10**9, 17 * 10**8) + pick.random()
        text = " ".join(pick.choices(words, k=4)) + f" n{step % 30}"
        facts, rows = memory.list("fact"), memory.list(history=True)
        action = pick.choice(
            ["turn", "turn", "remember", "remember", "replace", "edit", "pin", "forget", "rare"]
        )
        if action == "turn":
            memory.add_turn(text, pick.choice(["", "Noted."]), f"s{step % 3}", at)
        elif action == "replace" and facts:
            memory.remember(text, replaces=pick.choice(facts).id, at=at)
        elif action == "edit" and facts:
            memory.edit(pick.choice(facts).id, text)
        elif action == "pin" and facts:
            memory.edit(pick.choice(facts).id, pinned=True, tags=["t"], expires=at + 10**9)
        elif action == "forget" and rows:
            memory.forget(pick.choice(rows).id)
        elif action == "rare" and step % 4 == 0:
            memory.link("telegram:1", "owner")
        else:
            memory.remember(text, importance=pick.random(), everywhere=step % 5 == 0, at=at)
    for memory in clients:
        memory.close()
    first = export(home, tmp_path / "first.jsonl")  # while the worker is still reading the log
    bring(other, first)
    assert everything(other) == everything(home)
    assert bring(home, export(other, tmp_path / "second.jsonl"))["imported"] == 0


def test_forgotten_things_stay_forgotten_in_every_direction(no_worker, home, other, memory, tmp_path):
    line = {"session_id": "s", "role": "user", "content": "My safe is at zq4172.", "timestamp": "2025-01-01"}
    (chat := tmp_path / "chat.jsonl").write_text(json.dumps(line))
    bring(home, chat)
    memory.remember("The shed key is xk9931")
    memory.remember("Likes tea")
    old = export(home, tmp_path / "old.jsonl")
    for word in ("zq4172", "xk9931"):
        memory.forget(memory.recall(word)[0].id)
    new = export(home, tmp_path / "new.jsonl")  # no worker has erased anything yet
    assert bring(other, new)["imported"] == 1
    assert [bring(target, path)["imported"] for target in (home, other) for path in (old, chat)] == [0] * 4
    with Memflow(other) as moved:
        moved.drain(60)
        assert contents(moved.list()) == ["Likes tea"]
    assert [bring(other, path)["imported"] for path in (old, chat)] == [0, 0]


def test_an_imported_fact_can_be_replayed_and_then_forgotten(llm, home, memory, tmp_path):
    llm.knows("locker is zq4172", "The locker number: zq4172, a blue one.")
    memory.add_turn("My locker is zq4172.")
    memory.drain(60)
    bring(other := new_home(tmp_path / "other", **llm.llm), export(home, tmp_path / "all.jsonl"))
    llm.facts[0]["content"] = "The user's locker is zq4172."
    with Memflow(other) as moved:
        for _ in range(2):
            moved.replay()
            moved.drain(60)
        (fact,) = moved.list("fact")
        assert fact.content == "The user's locker is zq4172."
        moved.forget(fact.id)
        moved.drain(60)
    assert not holders(other, "zq4172")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: ['{"memflow_export": 4}', *lines[1:]], "version 4.*Upgrade memflow"),
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [line.replace('"update"', '"merge"') for line in lines], "line 3: replaces"),
        (lambda lines: [lines[0], lines[2], lines[1], lines[3]], "line 3.*in order"),
    ],
)
def test_a_newer_or_broken_export_is_refused_whole(no_worker, home, other, memory, tmp_path, change, cause):
    memory.remember("Standup is at 10", replaces=memory.remember("Standup is at 9")["id"])
    path = export(home, tmp_path / "all.jsonl")
    path.write_text("\n".join(change(path.read_text().splitlines())))
    with pytest.raises(InputError, match=cause):
        bring(other, path)
    assert not (other / "outbox.db").exists()


def test_an_export_can_be_one_users_and_replaces_no_file_unasked(no_worker, cli, home, memory, tmp_path):
    memory.remember("Owner's secret")
    with Memflow(home, "bob") as bob:
        bob.remember("Bob's bike")
    path = tmp_path / "out.jsonl"
    assert cli("export", path, "--json")["facts"] == 2
    assert "--force" in cli("--user", "bob", "export", path, code=2).stderr
    assert "secret" in path.read_text()
    cli("--user", "bob", "export", path, "--force")
    assert "bike" in path.read_text() and "secret" not in path.read_text()
    assert "home itself" in cli("export", home / "outbox.db", "--force", code=2).stderr


def test_markdown_shows_what_was_said_as_text(no_worker, home, memory, tmp_path):
    said = [
        "# Big",
        "<script>x</script> &amp;",
        "![a](u) [b](u) **c** _d_ `e`",
        "1. one",
        "---",
        "    code",
        "```",
    ]
    memory.add_turn("\n".join(said), session_id="s <b> #")
    memory.remember("- snake_case | <i>\n## title", replaces=memory.remember("Old")["id"])
    text = export(home, tmp_path / "all.md", "markdown").read_text("utf-8")
    blocks = MarkdownIt("commonmark").parse(text)
    inline = [token for block in blocks for token in block.children or ()]
    kinds = {token.type for token in (*blocks, *inline)}
    assert not kinds & {
        "html_inline",
        "html_block",
        "image",
        "link_open",
        "em_open",
        "hr",
        "fence",
        "code_block",
    }
    assert sum(block.type == "heading_open" for block in blocks) == 5
    shown = "\n".join(token.content for token in inline)
    assert all(part.strip() in shown for part in [*said, "s <b> #", "- snake_case | <i> ## title", "Old"])


def test_markdown_says_what_holds_and_where_as_the_list_does(no_worker, home, memory, tmp_path):
    old = memory.remember("The rate is 480.")["id"]
    memory.remember("The rate is 540.", replaces=old, valid_from="2099-01-01")
    memory.remember("The gate is red.", replaces=memory.remember("The gate is blue.")["id"])
    memory.remember("The lease runs.", valid_until="2020-01-01")
    given = [
        Remember("f1", "Commit to main.", category="instruction", project="shop"),
        Remember("f2", "Never commit to main.", category="instruction", project="ledger"),
        Remember("e1", "Began.", kind="episode", open=["Write it."]),
        Remember("e2", "Wrote it.", kind="episode", open=["Test it."], replaces=[("e1", "edit")]),
    ]
    memory._handle.append([events.make(memory._scope, body) for body in given])
    text = export(home, tmp_path / "all.md", "markdown").read_text("utf-8")
    sections = dict(part.split("\n\n", 1) for part in text.split("### ")[1:])
    assert re.search(r"480\. .*until 2098-12-31", sections["Facts: general"])
    assert re.search(r"540\. .*from 2099-01-01", sections["Facts: general"])
    assert re.findall(r"- The (\w+ \w+)", sections["Facts that are not current"]) == ["gate is", "lease runs"]
    assert "Never" not in sections["Facts: instruction, in the project shop"]
    assert "Never" in sections["Facts: instruction, in the project ledger"]
    assert "Wrote it. Still open: Test it." in sections["Episodes"] and "Began" not in sections["Episodes"]
    assert "replaced by `e2`" in sections["Earlier drafts of episodes"] and "Write it" not in text
