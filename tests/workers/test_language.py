"""The embedder follows the user's language, unless something speaks against that."""

import os
from contextlib import closing

import pytest

from memflow.home import config
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.download import model_files
from memflow.models.recipes import MULTILINGUAL
from tests.support.hub import WIDTH, Hub, tiny_model
from tests.support.tools import contents, lance_table, until

DEFAULT = Settings().embedder_name
RUSSIAN = [f"Мою {number}-ю собаку зовут Жужа" for number in range(24)]
ENGLISH = [f"The user owns {number} kayaks" for number in range(10)]


@pytest.fixture
def hub(tmp_path, home, configure, monkeypatch):
    """With a cache that holds only the default model."""
    cached = model_files(Home(home), DEFAULT).tokenizer.parents[2]
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / cached.name).symlink_to(cached)
    configure(embedding_provider=None, extraction=False)
    with closing(Hub(tiny_model(RUSSIAN + ENGLISH))) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield hub


def say(memory, texts):
    memory.add_messages([{"role": "user", "content": text} for text in texts], "s1")
    memory.drain(120)


def note(memory):
    return next((note for note in memory.status()["notes"] if "not in English" in note), None)


def test_the_worker_moves_to_the_multilingual_embedder_and_says_so(hub, memory, home, cli):
    say(memory, ENGLISH + RUSSIAN[:10])
    assert memory.status()["embedder"] == DEFAULT and not hub.asked

    say(memory, RUSSIAN[10:])
    assert "moved to the multilingual embedder" in until(lambda: note(memory))
    status = memory.drain(120)
    assert status["embedder"] == MULTILINGUAL and not status["problems"]
    assert [len(row) for row in lance_table(home).to_arrow()["vector"].to_pylist()] == [WIDTH] * 34
    assert RUSSIAN[3] in contents(memory.recall(RUSSIAN[3], mode="vector"))
    assert not any("onnx" in path for path in hub.asked)

    hub.asked.clear()
    assert cli("embedder", "default", "--json")["embedder"] == DEFAULT
    say(memory, ["Моя сестра живёт в Казани"])
    until(lambda: not note(memory))
    assert config.load(Home(home)).embedding_model == DEFAULT and not hub.asked


@pytest.mark.parametrize("fault", ["refused", "damaged"])
def test_it_stays_if_the_download_fails_and_does_not_ask_again_at_once(hub, memory, fault):
    if fault == "refused":
        hub.status = 403
    else:
        hub.files["model.safetensors"] = hub.files["model.safetensors"][:-100]
    say(memory, [*RUSSIAN, "My puppy is allergic to chicken"])
    assert "could not be fetched" in until(lambda: note(memory))

    hub.asked.clear()
    memory.stop()
    say(memory, ["Моя сестра живёт в Казани"])
    assert contents(memory.recall("dog food", mode="vector"))[0] == "My puppy is allergic to chicken"
    status = memory.status()
    assert status["embedder"] == DEFAULT and not status["problems"] and not hub.asked


@pytest.mark.skipif(not hasattr(os, "sysconf"), reason="memory is not measured on Windows")
def test_it_stays_on_a_small_machine(hub, memory, in_the_worker):
    in_the_worker(
        "import os; real = os.sysconf\n"
        "os.sysconf = lambda name: 2**30 // real('SC_PAGE_SIZE') if name == 'SC_PHYS_PAGES' else real(name)"
    )
    say(memory, RUSSIAN)
    assert "under 1.5 GB of memory" in until(lambda: note(memory))
    assert memory.status()["embedder"] == DEFAULT and not hub.asked
