"""A model server that knows one life's facts. It stands for a capable LLM."""

from __future__ import annotations

import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.lives.life import Fact, Life

Reply = dict[str, Any]
_KNOWN = re.compile(r"^\[(F\d+)\] (.*)$", re.M)
_NOTE = re.compile(r"^\[(C\d+)\] .*\nNote: (.*)$", re.M)
_OPENING = 200  # characters by which a text is recognised in a prompt, which may cut it short
_CHANCE = 12  # characters of conversation that a prompt may hold by chance


def reply(life: Life, prompt: str) -> Reply:
    """A fact is given only if its quote is in the prompt, and replaces only what the prompt offers."""
    if notes := _NOTE.findall(prompt):  # the second question
        true = {fact.content[:_OPENING] for fact in life.facts}
        return {"supported": [label for label, note in notes if note[:_OPENING] in true]}
    known, said = _KNOWN.findall(prompt), _KNOWN.sub("", prompt)
    found = [fact for fact in life.facts if fact.quote in said]
    offered = known + [(f"N{number}", fact.content) for number, fact in enumerate(found, 1)]

    def replaced(fact: Fact) -> list[str]:
        return [label for label, text in offered if any(old[:_OPENING] in text for old in fact.supersedes)]

    heard: Counter[str] = Counter()
    for message in life.history:
        opening = message["content"][:_OPENING]
        heard[message["session_id"]] += len(opening) * (opening in said)
    session, amount = heard.most_common(1)[0]
    if known and not found and amount < _CHANCE:  # no conversation, so facts are being compared
        listed = [
            (label, fact) for label, text in known for fact in life.facts if fact.content[:_OPENING] in text
        ]
        return {
            "facts": [
                {"label": label, "replaces": replaced(fact)} for label, fact in listed if replaced(fact)
            ]
        }
    facts = [
        fact.model_dump(exclude={"supersedes", "session_id"}) | {"replaces": replaced(fact)} for fact in found
    ]
    summary = next(one for one in life.summaries if one.session_id == session)
    return {"facts": facts, "summary": summary.summary, "open": summary.open}


@contextmanager
def served(answer: Callable[[str], Reply]) -> Iterator[str]:
    """An OpenAI-compatible endpoint on this machine. Yields its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, format: str, *args: object) -> None:
            """Requests are not logged."""

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            text = json.dumps(answer("\n".join(str(one["content"]) for one in request["messages"])))
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
            body = json.dumps({"choices": [choice]}).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
