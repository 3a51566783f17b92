"""Homes that share one database, each with a real worker."""

import sqlite3
from contextlib import closing

from memflow import Memflow
from memflow.hermes.model import Hermes, record_hermes
from memflow.home import config
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Turn
from memflow.records.scope import Scope
from memflow.store.outbox.write import Outbox
from memflow.sync import joining
from memflow.tools.forgetting import ForgetTool
from tests.support import tools
from tests.support.hermes import scripts
from tests.support.postgres import PASSWORD

KEY = "an invented key 7741"
# All of memory.db that must be equal everywhere. Row numbers and positions in the log are local.
_SAME = (
    """SELECT id, kind, user, workspace, session, at, content, category, tags, base, kept, pinned, expires, retired,
        valid_to, replaced_by, uses, repeats, touched, shelf FROM memories JOIN scopes ON scopes.num = scope""",
    "SELECT * FROM sources WHERE memory IN (SELECT id FROM memories) AND turn IN (SELECT id FROM memories)",
    "SELECT fact, target, how, shelf FROM changes WHERE how != 'update' OR shelf",
    # Which facts share a history. A stay in the trash may leave a spare link between two that share one anyway.
    """WITH RECURSIVE joins AS (SELECT fact, target FROM changes WHERE how != 'close' AND NOT shelf),
        reached (start, member) AS (SELECT id, id FROM memories WHERE kind = 'fact' UNION
            SELECT start, memories.id FROM reached JOIN joins ON member IN (fact, target)
            JOIN memories ON memories.id = iif(fact = member, target, fact))
        SELECT * FROM reached""",
    "SELECT id, reason, content FROM rejections",
    "SELECT * FROM links",
    "SELECT DISTINCT name, key FROM trash",
    "SELECT id, json_extract(original, '$.content') FROM trashed",
)


class Machine:
    def __init__(self, site, name, **settings):
        self.site, self.home = site, site.folder / name / "memflow"
        usual = {"embedding_provider": "none", "extraction_idle_s": 0, "prefetch_timeout_ms": 20_000}
        self.configure(**usual | settings)
        record_hermes(Home(self.home), site.hermes)  # which reads the secrets for it
        self.set_secrets()
        self.memory = Memflow(self.home)

    def configure(self, **settings):
        config.save(Home(self.home), settings)

    def set_secrets(self, url=None, key=KEY):
        (self.home.parent / ".env").write_text(
            f"MEMFLOW_SYNC_URL={url or self.site.url}\nMEMFLOW_SYNC_KEY='{key}'\n"
        )

    def cli(self, *arguments, **options):
        return tools.run(self.home, *arguments, **options)

    def join(self, *users):
        """As `memflow sync join` does, without the cost of a process."""
        joining.join(Home(self.home), None, users, lambda done, total: None)
        self.memory._handle.wake()
        return self

    def behind(self, pooler):
        """Gives it a line of its own to the database, which a test can cut."""
        self.line = pooler()
        self.set_secrets(self.line.url(self.site.database))
        return self

    def ingested(self):
        """As much of a drain as can be had offline."""
        tools.until(lambda: "ingest" not in self.memory.status()["backlog"])

    def say(self, text, session="s1", user="owner", at=None):
        turn = events.make(
            Scope(user), Turn([events.message("user", text), events.message("assistant", "Noted.")])
        )
        with closing(Outbox(Home(self.home))) as outbox:
            outbox.append([turn._replace(session=session, at=at or turn.at)])

    def agent_forgets(self, id):
        agent = ForgetTool(self.memory._handle, self.memory._scope)
        agent.preview(None, [id], 0)
        agent.delete([id], False)

    def trash(self):
        return sorted(row["content"] for row in self.memory.trash())

    def drain(self):
        return self.memory.drain(90)

    def facts(self, user="owner"):
        with Memflow(self.home, user) as memory:
            return sorted(tools.contents(memory.list("fact")))

    def state(self):
        with closing(sqlite3.connect(self.home / "memory.db")) as db:
            return [sorted(db.execute(query), key=repr) for query in _SAME]


class Site:
    def __init__(self, postgres, folder, llm, hermes_venv):
        self.hermes = Hermes(str(scripts(hermes_venv) / "python"))
        self.postgres, self.folder, self.llm = postgres, folder, llm
        self.database = postgres.create()
        self.url, self.machines = postgres.url(self.database), []

    def machine(self, name, *, llm=True, **settings):
        self.machines.append(machine := Machine(self, name, **(self.llm if llm else {}), **settings))
        return machine

    def sql(self, query, *values):
        return self.postgres.sql(self.database, query, *values)

    def settle(self, *machines):
        """Drain each in turn, until a whole round adds nothing to the shared log."""
        before = None
        while before != (before := self.sql("SELECT head, revisions FROM memflow.spaces")):
            for machine in machines or self.machines:
                machine.drain()

    def agree(self, *machines):
        self.settle(*machines)
        first, *others = machines or self.machines
        for other in others:
            assert other.state() == first.state()

    def bodies(self):
        """The shared log as the key opens it."""
        from memflow.sync.space import Space

        with closing(Space(self.url, KEY, "default", create=False)) as space:
            rows = space.log.page(0, 10**9, None, 10**6, revised=False)
            return "\n".join(space.open(row).body for row in rows)

    def holders(self, text):
        found = {one.home.parent.name for one in self.machines if tools.holders(one.home, text)}
        return found | ({"database"} if text.lower() in self.bodies().lower() else set())

    def leaks(self):
        """The homes that hold the URL or the key."""
        secrets = (PASSWORD, KEY, f":{self.postgres.port}/")
        return [
            one.home for one in self.machines if any(tools.holders(one.home, secret) for secret in secrets)
        ]

    def close(self):
        for machine in self.machines:
            machine.memory.close()
