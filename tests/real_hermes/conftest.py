import pytest

from tests.support import hermes as real
from tests.support.server import completion


@pytest.fixture
def hermes(request, home, server, cli):
    hermes = real.Hermes(real.environment(request.config.cache.mkdir("hermes")), home.parent, server.url)
    server.on_chat = lambda request: completion("Noted.") if request.get("tools") else None
    cli("install", "--hermes-home", home.parent)
    return hermes


def turns_sent(server):
    return [request for request in server.chats if request.get("tools")]
