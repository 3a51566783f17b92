"""Writes the fixtures in format2/ with release 0.2.0 itself. All the text is invented. It needs PostgreSQL.

git worktree add /some/folder 4c19edf
cd /some/folder && PYTHONPATH=. uv run python /path/to/make_format2.py /path/to/tests/migration/format2
"""

import gzip
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from released import readings, surface, write, zip_home

import memflow
from memflow import Memflow
from memflow.client import forget
from memflow.home import config
from memflow.home.paths import Home
from memflow.store.outbox.write import Outbox
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.tools import contents, run
from tests.sync.machines import Site

NO_WORKER = {"worker_autostart": False, "llm_model": None, "llm_base_url": None}


def id_of(memory, fragment, kind="fact"):
    return next(row.id for row in memory.list(kind, limit=99) if fragment in row.content)


def forget_late(memory, id, text):
    """A turn comes between the plan and its append, so ingest must complete the forget."""
    with patch.object(Outbox, "append") as held:
        memory.forget(id)
    memory.add_turn(text, "Noted.", "late")
    memory._handle.outbox.append(held.call_args.args[0])


def live(home, server):
    server.knows("I use uv", "The user uses uv.")
    server.knows("switched to zq1001", "The user uses zq1001.", replaces=["uses uv"])
    server.knows("locker is zq1002", "The user's locker is zq1002.")
    server.knows("I keep bees", "The user keeps bees.")
    server.knows("I sail zq1003", "The user sails zq1003.")
    server.knows("I live in Tartu", "The user lives in Tartu.")
    server.knows("moved to zq1004", "The user lives in zq1004.", replaces=["lives in"])
    server.knows("badge is zq1005", "The user's badge is zq1005.")
    said = ["I use uv.", "I switched to zq1001.", "My locker is zq1002. I keep bees.", "I sail zq1003."]
    said += ["I live in Tartu.", "I moved to zq1004.", "My badge is zq1005. Lunch is at noon."]
    with Memflow(home) as memory, Memflow(home, "bob") as bob, Memflow(home, "telegram:1") as guest:
        for month, text in enumerate(said, 1):
            memory.add_turn(text, "Noted.", f"s{month}", at=f"2025-0{month}-01")
            memory.drain(60)
        memory.add_turn("Who painted zq1002 blue? The kiln is hot.", "Nobody.", "s8")
        bob.add_turn("I hide it in zq1006.", "Noted.", "b1")
        bob.remember("Rides zq1007")
        guest.remember("Collects zq1008")
        memory.drain(60)
        memory.forget(id_of(memory, "zq1001"))
        memory.forget(id_of(memory, "zq1002"), mentions=True)
        memory.forget_session("s4")
        forget.undo(memory._handle, memory._scope, [id_of(memory, "zq1004", "turn")])
        bob.forget_user()
        bob.remember("Rides a tandem")
        gate = memory.remember("The gate code is zq1009")["id"]
        memory.drain(60)
        config.save(Home(home), {"worker_autostart": False})
        memory.stop()
        forget_late(memory, gate, "The gate code is zq1009. The shed is green.")
        config.save(Home(home), {"worker_autostart": True})
        memory.drain(60)
        config.save(Home(home), NO_WORKER)
        memory.stop()
        # These stay pending.
        memory.forget(id_of(memory, "zq1005"))
        guest.forget_user()
        guest.remember("Speaks Võro")
        memory.add_turn("I play the oboe.", "Lovely.", "s9", at="2025-09-01")
    with closing(sqlite3.connect(home / "outbox.db")) as db:
        assert db.execute("SELECT 1 FROM events WHERE key LIKE 'then:%:forget:%'").fetchone()
    return {"readings": readings(home)}


def share(site, server, target):
    """The tower ends with a forget that it has not sent, and the shared log with one that it has not pulled."""
    laptop, tower = site.machine("laptop"), site.machine("tower")
    laptop.memory.remember("Before the laptop was wiped: zq2001")
    laptop.memory.forget_user()
    tower.memory.remember("The user has a kite.")
    for machine in site.machines:
        machine.drain()
        machine.join()
    laptop.say("My locker is zq1002. I keep bees.")
    tower.say("I sail zq1003.", session="s2")
    tower.say("I hide it in zq1006.", user="bob")
    ids = [laptop.memory.remember(f"Door {n} opens with zq200{n}")["id"] for n in (2, 3)]
    site.settle()
    tower.configure(worker_autostart=False)
    tower.memory.stop()
    tower.say("My locker is zq1002. I like tea.", session="s3")
    tower.say("I also have zq1007.", user="bob")
    laptop.memory.forget(id_of(laptop.memory, "zq1002"))
    laptop.memory.forget_session("s2")
    with Memflow(laptop.home, "bob") as bob:
        bob.forget_user()
        bob.remember("Rides a tandem")
    laptop.drain()
    tower.configure(worker_autostart=True)
    site.agree()
    assert not any(site.holders(word) for word in ("zq1002", "zq1003", "zq1006", "zq1007"))
    tower.configure(**NO_WORKER)
    tower.memory.stop()
    tower.memory.forget(ids[0])
    laptop.memory.forget(ids[1])
    laptop.drain()
    laptop.configure(**NO_WORKER)
    laptop.memory.stop()
    for machine in site.machines:
        zip_home(machine.home, target / f"{machine.home.parent.name}.zip")
    lines = site.postgres.dump(site.database).splitlines(keepends=True)
    portable = (line for line in lines if not line.startswith((b"\\restrict", b"\\unrestrict")))
    (target / "space.sql.gz").write_bytes(gzip.compress(b"".join(portable)))
    return sorted(contents(laptop.memory.list("turn")))


def main(target):
    assert memflow.__version__ == "0.2.0"
    with tempfile.TemporaryDirectory() as name, closing(Server()) as server, closing(Postgres()) as postgres:
        folder = Path(name)
        home, other = folder / "profile" / "memflow", folder / "other"
        config.save(Home(home), {"embedding_provider": "none", **server.llm})
        config.save(Home(other), {"embedding_provider": "none", "worker_autostart": False})
        expected = live(home, server)
        run(home, "export", target / "export.jsonl", "--force")
        run(home, "backup", target / "backup.zip", "--force")
        zip_home(home, target / "home.zip")
        with closing(Site(postgres, folder, server.llm)) as site:
            expected["shared_turns"] = share(site, server, target)
        write(target / "expected.json", expected)
        write(target / "surface.json", surface(other, folder, config.FIELDS))


main(Path(sys.argv[1]))
