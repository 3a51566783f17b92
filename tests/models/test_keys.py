"""Where keys come from, where they go, and the way there."""

import json
import os
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from memflow.hermes.model import Hermes, record_hermes
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models import keys
from memflow.models.base import Prompt
from memflow.models.endpoint import EndpointEmbedder, EndpointLlm
from memflow.models.failures import ModelFailure
from tests.support import hermes as real
from tests.support.proxy import Proxy
from tests.support.server import error

PROMPT = Prompt("Reply.", "Hello.", {})


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("named", [None, "OPENAI_API_KEY"])
async def test_a_key_goes_only_where_it_was_named(home, server, monkeypatch, status, named):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine")
    server.on_chat = server.on_embed = lambda request: error(status)
    settings = Settings(**server.llm, **server.embedder, llm_api_key_env=named, embedding_api_key_env=named)
    with pytest.raises(ModelFailure, match=named or "llm_api_key_env"):
        await EndpointLlm(Home(home), settings).complete(PROMPT)
    with pytest.raises(ModelFailure, match=named or "embedding_api_key_env"):
        EndpointEmbedder(Home(home), settings).embed(["a jar"])
    assert {"sk-mine" in request["authorization"] for request in server.chats + server.embeds} == {
        bool(named)
    }
    assert len(keys.destinations(Home(home), settings)) == (2 if named else 0)


def test_openais_key_needs_no_naming_for_openai_alone():
    for url in (None, "https://api.openai.com/v1"):
        assert Settings(llm_base_url=url).llm_key_name == "OPENAI_API_KEY"
    for url in ("http://api.openai.com/v1", "https://api.openai.com.example/v1"):
        assert Settings(llm_base_url=url).llm_key_name is None


def test_a_key_in_the_profile_comes_through_hermes_and_is_never_stored(request, memory, home, llm, configure):
    (home.parent / ".env").write_text("MY_KEY=from-dotenv\n")
    assert keys.lookup(Home(home), "MY_KEY") is None and "memflow install" in keys.places(Home(home))
    venv = real.environment(request.config.cache.mkdir("hermes"))
    record_hermes(Home(home), Hermes(str(real.scripts(venv) / "python")))
    configure(llm_api_key_env="MY_KEY")
    memory.add_turn("I keep bees.")
    memory.drain(60)
    assert llm.chats[0]["authorization"] == "Bearer from-dotenv"
    assert not any(b"from-dotenv" in path.read_bytes() for path in home.rglob("*") if path.is_file())

    (home.parent / ".env").write_text("MY_KEY=renewed\n")
    memory.add_turn("I keep hens.")
    memory.drain(60)
    assert llm.chats[-1]["authorization"] == "Bearer renewed"


@pytest.fixture(params=["socks5://", "socks://"])
def proxy(request, server, monkeypatch):
    with closing(Proxy(urlsplit(server.url).port)) as proxy:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("socks5://", request.param))
        yield proxy


ASK_AND_EMBED = """
import anyio, json, pathlib, sys
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.base import Prompt
from memflow.models.endpoint import EndpointEmbedder, EndpointLlm
home, settings = Home(pathlib.Path(sys.argv[1])), Settings(**json.loads(sys.argv[2]))
assert anyio.run(EndpointLlm(home, settings).complete, Prompt(*json.loads(sys.argv[3]))).content
assert len(EndpointEmbedder(home, settings).embed(["a jar"])) == 1
"""


def test_a_socks_proxy_carries_what_is_not_for_this_machine(home, server, proxy):
    """In a new process, as a worker meets the proxy variables."""
    for url, hosts in ((server.url, []), ("http://models.invalid/v1", ["models.invalid"] * 2)):
        settings = server.llm | server.embedder | {"llm_base_url": url, "embedding_base_url": url}
        arguments = [str(home), json.dumps(settings), json.dumps(PROMPT)]
        subprocess.run([sys.executable, "-c", ASK_AND_EMBED, *arguments], check=True, timeout=120)
        assert proxy.hosts == hosts


@pytest.mark.parametrize(
    "proxy", ["socks://"], indirect=True
)  # once, since the hub's client retries for long
@pytest.mark.slow
def test_the_download_goes_through_a_socks_proxy(proxy, tmp_path):
    env = os.environ | {"HF_ENDPOINT": "http://hub.invalid", "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    program = "from memflow.models.download import _download; _download('some/model', 'tokenizer.json')"
    subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, timeout=120, check=False)
    assert set(proxy.hosts) == {"hub.invalid"}
