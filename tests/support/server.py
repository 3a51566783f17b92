"""A scripted OpenAI-compatible server on loopback. It is the only fake in the test suite."""

import json
import re
import threading
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def error(status, code=None, **headers):
    return Reply({"error": {"message": "scripted", "code": code}}, status, headers)


def completion(content=None, finish="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": content, **message},
    }
    usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
    return Reply(
        {
            "id": "c",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [choice],
            "usage": usage,
        }
    )


def tool_call(name, **arguments):
    call = {
        "index": 0,
        "id": f"call_{zlib.crc32(repr(arguments).encode())}",  # Hermes drops a call whose id it has seen
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    return completion(None, "tool_calls", tool_calls=[call])


def text_of(request):
    return "\n".join(str(message.get("content")) for message in request["messages"])


def label_of(fragment, request):
    return re.search(rf"^\[(\w+)\] .*{re.escape(fragment)}", text_of(request), re.M)[1]


class Server:
    """`on_chat` and `on_embed` may return a Reply, or None for the default. `script` holds one-off chat replies."""

    def __init__(self):
        self.chats, self.embeds = [], []
        self.on_chat = self.on_embed = lambda request: None
        self.script = deque()
        self.facts, self.tells = [], []  # `tells` are fragments of the sentences that tell a forgotten fact
        self.supported = []  # the notes to which the second question gets a yes
        self.episodes = {}  # what an extraction adds to its facts, by a fragment of the conversation
        self.dimensions = 64
        self.release = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def llm(self):
        return {"llm_model": "scripted", "llm_base_url": self.url}

    @property
    def embedder(self):
        return {"embedding_provider": "openai", "embedding_model": "scripted", "embedding_base_url": self.url}

    def knows(self, quote, content, **details):
        """Extract this fact wherever the quote is. `replaces` and `repeats` name known facts by a fragment."""
        self.facts.append({"quote": quote, "content": content, **details})

    def hang(self, request):
        """A handler that answers only once `release` is set."""
        self.release.wait()

    def close(self):
        self.release.set()
        self._http.shutdown()
        self._http.server_close()

    def chat(self, request):
        self.chats.append(request)
        step = self.script.popleft() if self.script else self.on_chat
        return (step(request) if callable(step) else step) or self.extraction(request)

    def extraction(self, request):
        if '"facts"' not in request["messages"][0]["content"] and '"summary"' in text_of(request):
            return completion(json.dumps({"summary": "A scripted summary."}))
        prompt = request["messages"][-1]["content"]
        if sentences := re.findall(r"^\[(S\d+)\] (.*)$", prompt, re.M):
            told = [label for label, text in sentences if any(part in text for part in self.tells)]
            return completion(json.dumps({"tells": told}))
        if notes := re.findall(r"^\[(C\d+)\] .*\nNote: (.*)$", prompt, re.M):
            return completion(
                json.dumps({"supported": [label for label, note in notes if note in self.supported]})
            )
        known = dict(re.findall(r"^\[(F\d+)\] (.*)$", text_of(request), re.M))

        def labels(fragments):
            return [label for label, text in known.items() if any(part in text for part in fragments)]

        if "Conversation." not in prompt:  # a comparison of facts
            found = [
                {"label": label, "replaces": labels(fact.get("replaces", ()))}
                for fact in self.facts
                for label in labels([fact["content"]])
            ]
        else:
            found = [
                fact | {key: labels(fact[key]) for key in ("replaces", "repeats") if key in fact}
                for fact in self.facts
                if fact["quote"] in prompt.partition("Conversation.")[2]
            ]
        episode = [
            keys for said, keys in self.episodes.items() if said in prompt.partition("Conversation.")[2]
        ]
        return completion(json.dumps({"facts": found, **(episode[-1] if episode else {})}))

    def embed(self, request):
        self.embeds.append(request)
        data = [
            {"index": n, "embedding": self.vector(text, request["model"])}
            for n, text in enumerate(request["input"])
        ]
        return self.on_embed(request) or Reply({"data": data})

    def vector(self, text, model):
        """A bag of words, so that texts with words in common are near each other."""
        vector = [0.001] * self.dimensions
        for word in re.findall(r"[a-z0-9]+|\w", text.lower()):
            vector[zlib.crc32(f"{word}{model}".encode()) % self.dimensions] += 1
        return vector


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request["authorization"] = self.headers.get("Authorization")
        routes = {"/v1/chat/completions": self.server.owner.chat, "/v1/embeddings": self.server.owner.embed}
        reply = routes[self.path](request) if self.path in routes else error(404)
        body, kind = reply.body, "text/html"
        if request.get("stream") and reply.status == 200:
            choice = body["choices"][0]
            chunk = body | {
                "object": "chat.completion.chunk",
                "choices": [choice | {"delta": choice["message"]}],
            }
            body, kind = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", "text/event-stream"
        elif not isinstance(body, str):
            body, kind = json.dumps(body), "application/json"
        self._send(reply, body.encode(), kind)

    def do_GET(self):
        self._send(error(404), b"{}", "application/json")

    def _send(self, reply, data, kind):
        try:
            self.send_response(reply.status)
            for name, value in {"Content-Type": kind, "Content-Length": len(data), **reply.headers}.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            self.close_connection = True  # the caller gave up, or was killed

    def log_message(self, *arguments):
        return
