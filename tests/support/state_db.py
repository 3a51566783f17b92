"""A state.db in the shape of Hermes' own."""

import sqlite3

from memflow import Memflow
from tests.support.tools import contents

SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE sessions (id PRIMARY KEY, source, user_id, session_key, chat_id, chat_type, thread_id,
        parent_session_id, model_config, profile_name, cwd, git_repo_root, started_at, ended_at);
    CREATE TABLE state_meta (key PRIMARY KEY, value);
    CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content, api_content, tool_calls,
        tool_call_id, message_uid, absorbed_message_uids,
        timestamp, active DEFAULT 1, compacted DEFAULT 0);
"""


class State:
    """As much of Hermes' state.db as an import reads."""

    def __init__(self, path):
        self.path, self.clock = path, 1_700_000_000
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(SCHEMA)

    def insert(self, table, **values):
        self.db.execute(
            f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})",
            list(values.values()),
        )

    def session(self, id, *texts, source="cli", **details):
        self.insert("sessions", id=id, source=source, started_at=self.clock, **details)
        self.chat(id, *texts)

    def chat(self, session, *texts, **details):
        for n, text in enumerate(texts):
            self.say(session, ("user", "assistant")[n % 2], text, **details)

    def say(self, session, role, text, **details):
        self.clock += 60
        self.insert("messages", session_id=session, role=role, content=text, timestamp=self.clock, **details)


def said(home, user="owner", workspace="hermes"):
    with Memflow(home, user, workspace) as memory:
        return contents(memory.list("turn", 100))[::-1]
