"""The real `codex` and `claude` commands, each in a throwaway home, and the scripted model that they talk to."""

import json
import subprocess
import threading
import uuid
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CODEX_CONFIG = """\
# A comment that must survive.
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""


class Model:
    """Speaks OpenAI's Responses and Anthropic's Messages.

    `script` holds its next replies: a text, a `(tool, arguments)` pair, or a function that gives one.
    One of Codex's tools may be named as `namespace.tool`.
    """

    def __init__(self):
        self.requests, self.script = [], deque()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def last(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def reply(self, request):
        self.requests.append(request)
        step = self.script.popleft() if self.script else "Noted."
        return step() if callable(step) else step

    def close(self):
        self._http.shutdown()
        self._http.server_close()


def _responses(reply):
    id = uuid.uuid4().hex
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    else:
        namespace, _, name = reply[0].rpartition(".")
        item = {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(reply[1])}
        item |= {"namespace": namespace} if namespace else {}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item | {"id": f"item_{id}"}},
        {"type": "response.completed", "response": {"id": id}},
    ]


def _messages(reply):
    id, usage = uuid.uuid4().hex, {"input_tokens": 90, "output_tokens": 10}
    if isinstance(reply, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    else:
        block, stop = {"type": "tool_use", "id": f"toolu_{id}", "name": reply[0], "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = {"/v1/responses": _responses, "/v1/messages": _messages}.get(self.path.partition("?")[0])
        if not stream:
            return self.send_error(404)
        events = stream(self.server.owner.reply(request))
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            self.close_connection = True  # the agent was interrupted

    def log_message(self, *arguments):
        return


class Agent:
    """`programs` is npm's `node_modules/.bin`. Nothing of the caller's environment is passed on."""

    def __init__(self, name, programs, home, model):
        self.name, self.programs, self.home = name, programs, home
        self.env = {"HOME": str(home), "PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin"}
        if name == "codex":
            (home / ".codex").mkdir(parents=True)
            (home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=model.url))
        else:
            home.mkdir(parents=True, exist_ok=True)
            self.env |= {
                "ANTHROPIC_BASE_URL": model.url,
                "ANTHROPIC_AUTH_TOKEN": "scripted",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }

    def start(self, folder, message, *options, resume=False):
        if self.name == "codex":
            command = ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", *options]
            command += ["resume", "--last", message] if resume else [message]
        else:
            command = ["claude", "-p", message, *(["--continue"] if resume else []), *options]
        return subprocess.Popen(
            command,
            env=self.env,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def chat(self, folder, message, *options, resume=False):
        with self.start(folder, message, *options, resume=resume) as process:
            try:
                output = process.communicate(timeout=240)[0]
            finally:
                process.kill()
        assert process.returncode == 0, output
        return output
