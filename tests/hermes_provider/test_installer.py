import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from hermes_provider import panels
from hermes_provider.hermes_config import HermesConfig
from memflow.home import config
from memflow.home.files import read_hint
from memflow.home.paths import Home
from memflow.ipc.launch import Launcher
from tests.support.tools import until

CONFIGS = [
    "",
    "# mine\nmodel:   gpt   # aligned\nlist:\n- a\n-    b\n",
    "memory:  # about memory\n    # why\n    memory_enabled: yes\n\nafter: 'x'\n",
    "model: x\r\nmemory:\r\n  nudge_interval: 10\r\n",
    "\ufeffmodel: x\n",
]


@pytest.mark.parametrize("text", CONFIGS)
def test_setting_the_provider_and_unsetting_it_restores_every_byte(tmp_path, text):
    (path := tmp_path / "config.yaml").write_bytes(text.encode())
    HermesConfig(tmp_path).set_provider("memflow")
    assert HermesConfig(tmp_path).provider == "memflow"
    HermesConfig(tmp_path).set_provider(None)
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize(
    "text",
    [
        "memory: {provider: mem0, a: 1}  # kept\n",
        "memory:\n  a: 1\n  provider: 'mem0'  # kept\n",
        "x: &m {a: 1}  # kept\nmemory: *m",
    ],
)
def test_another_provider_is_replaced_and_the_rest_kept(tmp_path, text):
    (path := tmp_path / "config.yaml").write_text(text)
    HermesConfig(tmp_path).set_provider("memflow")
    assert YAML(typ="safe").load(path)["memory"] == {"provider": "memflow", "a": 1}
    assert "# kept" in path.read_text()


def test_install_twice_then_uninstall_keeps_the_memory(cli, home, memory):
    memory.remember("The shed is green")
    for _ in range(2):
        assert f"import {home.parent}" in cli("install", "--hermes-home", home.parent).stdout
    assert cli("doctor", "--json")["problems"] == []
    cli("uninstall", "--hermes-home", home.parent)
    assert not (home.parent / "plugins" / "memflow").exists() and len(memory.list()) == 1
    assert "memflow install" in cli("doctor", "--json", code=1)["problems"][0]


def test_a_broken_config_is_left_alone(cli, home):
    (home.parent / "config.yaml").write_text("model: [unclosed\n")
    assert "not valid YAML" in cli("install", "--hermes-home", home.parent, code=2).stderr
    assert not (home.parent / "plugins").exists()


def test_the_setup_screen_saves_flat_settings(home, monkeypatch, capsys):
    monkeypatch.setenv("HERMES_HOME", str(home.parent))
    answers = {field["key"]: field["default"] for field in panels.setup_fields()}
    panels.save(answers | {"llm_model": "qwen3", "unrelated": "x"}, str(home.parent))
    settings = config.load(Home(home))
    assert (settings.llm_model, settings.embedding_provider) == ("qwen3", "none")
    assert "qwen3" in capsys.readouterr().out


def test_where_exec_is_unsafe_a_worker_hands_over_to_a_new_process(home, configure, monkeypatch):
    configure(worker_autostart=False)
    source = (
        "import sys, workers.process as p; p.CAN_EXEC = False; p.run(p.Home(sys.argv[1]), foreground=False)"
    )
    with subprocess.Popen([sys.executable, "-c", source, home]) as first:
        until(Home(home).endpoint.exists)
        monkeypatch.setenv("MEMFLOW_WORKER_AUTOSTART", "true")
        monkeypatch.setenv("MEMFLOW_LLM_CONCURRENCY", "1")  # a worker with other overrides starts anew
        settings = config.load(Home(home))
        Launcher(Home(home)).ask("wake", settings, 30)
        assert first.wait(60) == 0
    assert until(lambda: read_hint(Home(home).endpoint).get("pid")) != first.pid
