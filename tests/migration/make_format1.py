"""Writes the fixtures in format1/ with release 0.1.0 itself. All the text is invented.

git worktree add /some/folder 05a7e97
cd /some/folder && PYTHONPATH=. uv run python /path/to/make_format1.py /path/to/tests/migration/format1
"""

import shutil
import sys
import tempfile
from pathlib import Path

from released import readings, surface, write, zip_home

import memflow
from hermes_provider.provider import MemflowProvider
from memflow import Memflow, config
from memflow.home import Home
from tests.support.server import Server
from tests.support.tools import run, tool


def live(home, server):
    server.knows("I use uv", "The user uses uv.", category="preference", tags=["tools"], importance=0.8)
    server.knows("switched to pixi", "The user uses pixi.", replaces=["uses uv"])
    server.knows("locker is zq4172", "The user's locker is zq4172.")
    server.knows("I keep bees", "The user keeps bees.")
    server.knows("I own a kiln", "The user owns a kiln.", event_date="2025-03-01")
    server.knows("I row", "The user rows.")
    server.knows("我住在塔尔图", "用户住在塔尔图。")
    said = ["I use uv.", "I switched to pixi.", "My locker is zq4172. I keep bees.", "I own a kiln."]
    said += ["I row on our lake.", "As I said, I keep bees.", "我住在塔尔图。"]
    with Memflow(home) as memory, Memflow(home, "bob") as bob, Memflow(home, workspace="shop") as shop:
        for month, text in enumerate(said, 1):
            memory.add_turn(text, "Noted.", f"s{month}", at=f"2025-0{month}-01")
            memory.drain(60)
        memory.sleep()
        memory.drain(60)
        facts = {row.content: row.id for row in memory.list("fact")}
        memory.forget(facts["The user's locker is zq4172."])
        memory.edit(facts["The user owns a kiln."], pinned=True)
        memory.edit(memory.remember("Likes tea", pinned=True, expires="2099-01-01")["id"], "Likes green tea")
        memory.forget(
            memory.remember("Standup is at zq10", replaces=memory.remember("Standup is at 9")["id"])["id"]
        )
        memory.remember("Speaks Võro", everywhere=True)
        shop.remember("The till opens with the brass key")
        bob.remember("Rides a tandem")
        memory.link("telegram:1", "owner")
        provider = MemflowProvider()
        provider.initialize("chat", hermes_home=str(home.parent), platform="cli")
        tool(provider, "scratchpad", action="write", content="Glaze the blue bowls next.")
        tool(provider, "remember", content="The shed is green")
        provider.sync_turn("Remember that the shed is green. Lunch is at noon.", "Saved.")
        tool(provider, "recall", query="bees")
        memory.drain(60)
        before_replay = readings(home)
        server.facts = [fact for fact in server.facts if fact["quote"] != "I row"]
        server.facts[3]["content"] = "The user is a beekeeper."
        server.knows("our lake", "The user lives by a lake.")
        memory.replay()
        memory.drain(60)
        config.save(Home(home), {"worker_autostart": False, "llm_model": None, "llm_base_url": None})
        memory.stop()
        # These stay pending.
        memory.add_turn("I play the oboe.", "Lovely.", "s9", at="2025-09-01")
        memory.edit(memory.recall("pixi", kind="fact")[0].id, tags=["pending"])
        memory.forget(memory.remember("The gate code is zq5520")["id"])
        memory.remember("The loft ladder is steel")
        return {"readings": readings(home), "before_replay": before_replay, "report": memory.replay_report()}


def main(target):
    assert memflow.__version__ == "0.1.0"
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), Server()
        home, other = folder / "profile" / "memflow", folder / "other"
        config.save(Home(home), {"embedding_provider": "none", **server.llm})
        config.save(Home(other), {"embedding_provider": "none", "worker_autostart": False})
        expected = live(home, server)
        run(home, "export", target / "export.jsonl", "--force")
        run(home, "backup", target / "backup.zip", "--force")
        zip_home(home, target / "home.zip")
        write(target / "expected.json", expected)
        write(target / "surface.json", surface(other, folder, config.FIELDS))
        server.close()
        shutil.rmtree(home)


main(Path(sys.argv[1]))
