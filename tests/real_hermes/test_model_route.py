"""Extraction through real Hermes goes where `status` says or waits, and leaves the user's login alone."""

import base64
import json
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from memflow.hermes.model import Hermes, describe_llm, record_hermes
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.base import Prompt
from memflow.models.failures import Outage
from memflow.models.hermes import HermesLlm
from memflow.store.queue import state
from memflow.store.reader import Reader
from tests.support import hermes as real
from tests.support.proxy import Proxy
from tests.support.server import Server, completion, error, text_of
from tests.support.tools import until

PROMPT = Prompt("Reply.", "I keep bees.", {})


@pytest.fixture
def offline(monkeypatch):
    """Whatever is not meant for loopback ends here."""
    with closing(Proxy()) as proxy:
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "127.0.0.1" if name == "no_proxy" else proxy.url)
        yield proxy


@pytest.fixture
def venv(request):
    return real.environment(request.config.cache.mkdir("hermes"))


@pytest.fixture
def hermes(venv, home, server, offline):
    record_hermes(Home(home), Hermes(str(real.scripts(venv) / "python")))
    return real.Hermes(venv, home.parent, server.url)


@pytest.fixture
def cloud():
    with closing(Server()) as second:
        yield second


def set_model(hermes, own=None, **model):
    path = hermes.profile / "config.yaml"
    kept = [line for line in path.read_text().splitlines() if not line.startswith(("model:", "auxiliary:"))]
    auxiliary = {"title_generation": {"enabled": False}, "memflow": own or {}}
    model = {"default": "scripted", "context_length": 128000} | model
    path.write_text(
        "\n".join([*kept, f"model: {json.dumps(model)}", f"auxiliary: {json.dumps(auxiliary)}\n"])
    )


def log_in(hermes, provider, url, **details):
    entry = {"id": "a1", "label": "mine", "auth_type": "api_key", "priority": 0, "source": "manual"}
    entry |= {"access_token": "an-invented-key", "base_url": url} | details
    pool = {"version": 1, "providers": {}, "credential_pool": {provider: [entry]}}
    (hermes.profile / "auth.json").write_text(json.dumps(pool))


def login_status(hermes, provider):
    (entry,) = json.loads((hermes.profile / "auth.json").read_text())["credential_pool"][provider]
    return entry.get("last_status")


async def ask(home):
    return await HermesLlm(Home(home), Settings()).complete(PROMPT)


def test_a_stopped_local_model_is_waited_for_beside_another_providers_key(
    hermes, server, cloud, memory, configure, offline
):
    configure(extraction_idle_s=0)
    stopped = Server()
    stopped.close()
    set_model(hermes, provider="custom", base_url=stopped.url)
    log_in(hermes, "openrouter", cloud.url)
    memory.add_turn("I keep bees.", "Noted.")
    status = until(lambda: (found := memory.status())["problems"] and found)
    assert stopped.url in status["llm"] and "cannot be reached" in status["problems"][0]

    server.knows("I keep bees", "The user keeps bees.")
    set_model(hermes, provider="custom", base_url=server.url)
    assert memory.drain(120)["facts"] == 1
    assert cloud.chats == [] and offline.hosts == []


@pytest.mark.parametrize(("provider", "status"), [("custom", 401), ("auto", 402), ("ollama", 429)])
async def test_no_refusal_moves_a_conversation_or_a_key(
    hermes, home, server, cloud, offline, provider, status
):
    set_model(hermes, provider=provider, base_url=server.url)
    log_in(hermes, "openrouter", cloud.url)
    (hermes.profile / ".env").write_text("OPENAI_API_KEY=for-openai-alone\n")
    server.on_chat = lambda request: error(status)
    with pytest.raises(Outage, match=str(status)):
        await ask(home)
    assert server.url in describe_llm(Home(home), Settings())
    assert [request["authorization"] for request in server.chats] == ["Bearer no-key-required"]
    assert cloud.chats == [] and offline.hosts == []


async def test_a_route_that_hermes_would_not_keep_to_waits(hermes, home, server, cloud, offline):
    log_in(hermes, "openrouter", cloud.url)
    set_model(hermes, own={"provider": "deepseek"}, provider="custom", base_url=server.url)
    with pytest.raises(Outage, match=r"log ?in"):
        await ask(home)

    set_model(hermes, provider="custom", base_url=server.url)
    (hermes.profile / ".env").write_text(f"CUSTOM_BASE_URL={cloud.url}\n")
    with pytest.raises(Outage, match="would send it to"):
        await ask(home)

    (hermes.profile / "config.yaml").write_text("model: {provider: custom")
    with pytest.raises(Outage, match="Cannot read"):
        await ask(home)
    assert cloud.chats == server.chats == [] and offline.hosts == []


async def test_a_url_of_memflows_own_needs_no_provider_or_key(hermes, home, server, cloud):
    log_in(hermes, "openrouter", cloud.url)
    set_model(hermes, own={"base_url": server.url, "model": "small"}, provider="openrouter")
    await ask(home)
    assert f"small at {server.url}" in describe_llm(Home(home), Settings())
    assert [request["model"] for request in server.chats] == ["small"] and cloud.chats == []


def test_a_chat_works_after_extraction_met_a_rate_limit(hermes, server, memory, configure, cli, home):
    configure(extraction_idle_s=0)
    set_model(hermes, provider="openrouter")
    log_in(hermes, "openrouter", server.url)
    cli("install", "--hermes-home", home.parent)
    server.on_chat = lambda request: completion("Still here.") if request.get("tools") else error(429)
    memory.add_turn("I keep bees.", "Noted.")
    assert "429" in until(lambda: memory.status()["problems"])[0]
    assert sum("bees" in text_of(request) for request in server.chats) >= 2
    assert login_status(hermes, "openrouter") != "exhausted"
    assert "Still here." in hermes.chat("Are you there?")


class _Responses(BaseHTTPRequestHandler):
    """The API that a ChatGPT subscription speaks."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.path, self.headers["Authorization"]))
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Hello."}],
        }
        events = [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"status": "completed", "output": [item]}},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def token(expires_in):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() + expires_in}).encode()).decode()
    return f"e30.{claims.rstrip('=')}.invented"


@pytest.mark.slow
async def test_a_subscription_is_used_and_outlives_a_renewal_that_fails(hermes, home, offline):
    set_model(hermes, provider="openai-codex")
    oauth = {"auth_type": "oauth", "source": "manual:device_code", "refresh_token": "invented"}
    with HTTPServer(("127.0.0.1", 0), _Responses) as api:
        api.seen, url = [], f"http://127.0.0.1:{api.server_port}/v1"
        Thread(target=api.handle_request, daemon=True).start()
        log_in(hermes, "openai-codex", url, access_token=(fresh := token(86_400)), **oauth)
        assert (await ask(home)).content == "Hello."
        assert api.seen == [("/v1/responses", f"Bearer {fresh}")] and offline.hosts == []

        log_in(hermes, "openai-codex", url, access_token=token(-60), **oauth)
        with pytest.raises(Outage):
            await ask(home)
    assert offline.hosts and login_status(hermes, "openai-codex") is None


def test_a_url_with_no_model_yet_sends_nothing_to_hermes_model(hermes, home, cloud):
    assert describe_llm(Home(home), Settings()) is not None
    assert describe_llm(Home(home), Settings(llm_base_url=cloud.url)) is None


def test_what_was_learned_of_one_of_hermes_models_does_not_bind_the_next(hermes, server, memory, home):
    def limits():
        with closing(Reader(Home(home))) as reader, reader.stores() as stores:
            return (state.get(stores.db, "limits") or {}).get("prompt_tokens")

    server.script.append(error(413))
    memory.add_turn("I keep bees.", "Noted.")
    memory.drain(120)
    assert limits()
    set_model(hermes, provider="custom", base_url=server.url, default="larger")
    until(lambda: not limits())
