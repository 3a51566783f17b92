"""Runs on Hermes' interpreter: fills its session database once, and searches it as its tool does."""

import json
import os
import sys
import time
from pathlib import Path

from hermes_state import SessionDB


def main() -> None:
    request, home = json.load(sys.stdin), Path(os.environ["HERMES_HOME"])
    order = home / "message-ids.json"
    if not order.exists():
        for unfinished in home.glob("state.db*"):
            unfinished.unlink()
    db = SessionDB(home / "state.db")
    if not order.exists():
        for session in dict.fromkeys(message[0] for message in request["messages"]):
            db.create_session(session, "cli")
        ids = [db.append_message(*message, timestamp=at) for *message, at in request["messages"]]
        order.write_text(json.dumps(ids))
    index = {id: index for index, id in enumerate(json.loads(order.read_text()))}
    found = []
    for query in request["queries"]:
        started = time.perf_counter()
        hits = db.search_messages(query, role_filter=["user", "assistant"], limit=request["limit"])
        found.append(([(index[hit["id"]], hit["snippet"]) for hit in hits], time.perf_counter() - started))
    db.close()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
