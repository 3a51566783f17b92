"""A fault in the settings never makes them less private."""

import pytest

from memflow import InputError
from memflow.home import config
from memflow.home.locks import is_held
from memflow.home.paths import Home
from tests.support import hermes as real
from tests.support.server import completion, tool_call
from tests.support.tools import holders, until

BROKEN = [
    '{"capture_steps": false, "workspace_from": "folder",}',
    "{'capture_steps': False, 'workspace_from': 'folder'}",
    '{"capture_steps": false, // no tool output\n"workspace_from": "folder"}',
    '{"capture_steps": "never", "workspace_from": "folders"}',
    '{"capture_steps": false, "workspace_from": "folder", "fusion": "best"}',
]


@pytest.mark.parametrize("text", [*BROKEN, "", "[]", '{"cap'])
def test_the_last_good_settings_hold(home, configure, text):
    configure(capture_steps=False, workspace_from="folder", prefetch_max_tokens=5, retention_days=30)
    (home / "config.json").write_text(text)
    settings, faults = config.load_valid(Home(home))
    assert faults and (settings.capture_steps, settings.workspace_from) == (False, "folder")
    assert (settings.prefetch_max_tokens, settings.extraction, settings.retention_days) == (5, True, None)
    with pytest.raises(InputError, match=r"config\.json"):
        config.load(Home(home))


@pytest.mark.parametrize("text", BROKEN)
@pytest.mark.parametrize("had_settings", [True, False])
def test_a_privacy_setting_that_never_held_is_taken_at_its_most_private(home, tmp_path, text, had_settings):
    home = Home(home if had_settings else tmp_path / "new")
    home.create()
    config.load(home)
    home.config.write_text(text)
    settings = config.load_valid(home)[0]
    assert (settings.capture_steps, settings.workspace_from) == (False, "folder")
    assert settings.extraction == settings.worker_autostart == had_settings


def test_a_bad_url_does_not_mean_openai(home, monkeypatch):
    (home / "config.json").write_text(
        '{"llm_model": "qwen3", "llm_base_url": "localhost:11434",'
        ' "embedding_provider": "openai", "embedding_base_url": "localhost:11434"}'
    )
    settings = config.load(Home(home), or_last_good=True)
    assert (settings.extraction, settings.embedding_provider) == (False, "none")

    (home / "config.json").write_text('{"llm_model": "qwen3"}')
    monkeypatch.setenv("MEMFLOW_LLM_BASE_URL", "localhost:11434")
    assert not config.load_valid(Home(home))[0].extraction
    with pytest.raises(InputError, match="MEMFLOW_LLM_BASE_URL"):
        config.load(Home(home), or_last_good=True)


def test_the_worker_goes_on_with_the_last_good_settings_unless_extraction_is_in_doubt(
    home, llm, configure, start
):
    configure(extraction_idle_s=0)
    good = (home / "config.json").read_text()
    (home / "config.json").write_text(good.replace("\n}", ",}"))
    start().sync_turn("I keep bees.", "Noted.")
    until(lambda: llm.chats)

    (home / "config.json").write_text(good.replace("\n}", ', "extraction": false,}'))
    until(lambda: (home / "worker.log").read_text().count("event=started") == 2)
    assert is_held(Home(home).worker_lock) and not config.load_valid(Home(home))[0].extraction


def test_in_hermes_a_trailing_comma_stores_no_tool_output(request, home, server, cli):
    hermes = real.Hermes(real.environment(request.config.cache.mkdir("hermes")), home.parent, server.url)
    cli("install", "--hermes-home", home.parent)
    path = home.parent / "config.yaml"
    path.write_text(path.read_text().replace("[memory]", "[memory, file]"))
    (home / "config.json").write_text(BROKEN[0])
    (note := home.parent / "note.txt").write_text("the gate is on the left")
    server.script.extend([tool_call("read_file", path=str(note)), completion("I have read it.")])
    hermes.chat("Read my note.")
    assert holders(home, "Read my note") and not holders(home, "the gate is on the left")
