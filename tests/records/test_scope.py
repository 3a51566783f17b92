import os
import stat

import pytest

from memflow import Memflow, NotFound
from memflow.home.files import read_hint
from memflow.home.paths import Home
from tests.support.server import text_of
from tests.support.tools import contents, tool

STRANGERS = [{"user": "telegram:2"}, {"user": "x' OR '1'='1"}, {"user": 'owner" --'}, {"workspace": "work"}]


def test_nothing_crosses_users_or_workspaces(memory, home, llm, embedder):
    llm.knows("My locker is 417", "The user's locker is 417.", category="entity")
    memory.add_turn("My locker is 417", "Noted.", "s1")
    memory.drain(60)
    mine = memory.list()
    for stranger in STRANGERS:
        with Memflow(home, **stranger) as other:
            assert [other.recall("locker 417", mode=mode) for mode in ("hybrid", "vector", "fts")] == [[]] * 3
            assert (other.list(), other.profile(), other.prefetch("what is my locker?")) == ([], [], "")
            assert other.preview_forget("locker")["candidates"] == []
            for act in (other.read, other.forget, other.edit, lambda id: other.remember("x", replaces=id)):
                with pytest.raises(NotFound):
                    act(mine[0].id)
            with pytest.raises(NotFound):
                other.forget_session("s1")
            other.add_turn("Which locker is free?", "", "s1")
            other.drain(60)
            asked = [text for text in map(text_of, llm.chats) if "Which locker is free?" in text]
            assert asked and not any("417" in text for text in asked)
            assert other.remember("The user's locker is 417.")["status"] == "stored"
    assert memory.list() == mine


def test_private_memory_stays_out_of_a_group(start):
    user = {"platform": "telegram", "user_id": "1"}
    private, group = (
        start("dm", **user, chat_type="dm", chat_id="1"),
        start("g", **user, chat_type="group", chat_id="-9"),
    )
    secret = tool(private, "remember", content="The diagnosis is asthma")["id"]
    private.sync_turn("My inhaler is blue", "")
    group.sync_turn("The picnic is on Sunday", "")
    assert group.prefetch("what is the diagnosis?") == ""
    assert tool(group, "recall", query="diagnosis inhaler")["results"] == []
    assert "error" in tool(group, "read", id=secret)
    assert tool(group, "remember", content="The diagnosis is asthma")["id"] != secret
    assert (
        tool(start("h", **user, chat_type="channel", chat_id="-8"), "recall", query="picnic")["results"] == []
    )
    assert tool(private, "recall", query="picnic")["results"]


def test_a_gateway_chat_with_no_user_id_is_not_the_owner(start, memory):
    memory.remember("The diagnosis is asthma")
    assert tool(start(platform="api_server"), "recall", query="diagnosis")["results"] == []


def test_a_link_joins_past_memories_and_can_be_undone(start, memory, cli):
    start(platform="telegram", user_id=1001, chat_type="dm").sync_turn("I take tea black", "")
    memory.drain(60)
    assert memory.recall("tea") == []
    cli("identity", "link", "telegram:1001", "owner")
    assert contents(memory.recall("tea")) == ["I take tea black"]
    assert cli("--user", "discord:1001", "recall", "tea", "--json")["results"] == []
    status = memory.drain(60)
    assert "telegram:1001" in status["identities"] and status["links"] == {"telegram:1001": "owner"}
    cli("identity", "unlink", "telegram:1001")
    assert memory.recall("tea") == []


def test_the_workspace_can_come_from_the_git_repository(start, configure, cli, tmp_path):
    configure(workspace_from="git")
    for name in ("shop", "blog"):
        (tmp_path / name / ".git").mkdir(parents=True)
        (tmp_path / name / "src").mkdir()
    shop = start(cwd=str(tmp_path / "shop" / "src"), agent_workspace="hermes")
    tool(shop, "remember", content="Tests run with tox")
    tool(shop, "remember", content="Tests come before code", everywhere=True)
    found = {
        name: len(cli("recall", "tests", "--json", cwd=tmp_path / name)["results"])
        for name in ("shop", "blog")
    }
    assert found == {"shop": 2, "blog": 1}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes")
def test_the_home_and_socket_are_the_owners_alone_even_under_a_long_path(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMFLOW_EMBEDDING_PROVIDER", "none")
    home = Home(tmp_path / ("long" * 30) / ("path" * 30))
    with Memflow(home.path) as memory:
        memory.add_turn("hello")
        assert memory.drain(60)["worker_pid"]
    socket = read_hint(home.endpoint)["socket"]
    for path in (home.path, *home.path.rglob("*"), socket, os.path.dirname(socket)):
        assert stat.S_IMODE(os.stat(path).st_mode) & 0o077 == 0, path
