import json
import tomllib

import pytest

from memflow.errors import InputError, MemflowError
from memflow.home.paths import Home
from memflow.hooks import installer

THEIRS = {"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say dóne"}]}]}}
TOML = '# Mine.\nmodel = "o9"  # the best\n\n[mcp_servers.other]\ncommand = "other"\n'


def test_codex_keeps_its_own_settings_through_install_and_uninstall(cli, user_home):
    (folder := user_home / ".codex").mkdir()
    (folder / "hooks.json").write_text(json.dumps(THEIRS))
    (config := folder / "config.toml").write_text(TOML)
    lines = cli("install", "--agent", "codex").stdout.splitlines()
    assert sum("llm_model" in line for line in lines) == 1 and "/hooks" in lines[-1]
    written = (folder / "hooks.json").read_text()
    assert json.loads(written)["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert config.read_text().startswith(TOML)
    assert "mcp" in tomllib.loads(config.read_text())["mcp_servers"]["memflow"]["args"]
    cli("install", "--agent", "codex")
    assert (folder / "hooks.json").read_text() == written
    assert cli("uninstall", "--agent", "codex", "--json")["removed"]
    assert json.loads((folder / "hooks.json").read_text()) == THEIRS
    assert config.read_text() == TOML


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "o9"\n',
        'model = "o9"\n\n',
        TOML,
        TOML + '\n[tui]\ntheme = "dark"\n',
        TOML + "[tui]\n# Later.\n",
        "[tui]\r\nwide = true\r\n",
    ],
)
def test_codexs_config_is_byte_for_byte_as_it_was_after_an_uninstall(home, user_home, text):
    (config := user_home / ".codex" / "config.toml").parent.mkdir()
    config.write_bytes(text.encode())
    installer.install("codex", Home(home), [], with_server=True)
    assert "memflow" in tomllib.loads(config.read_text())["mcp_servers"]
    installer.uninstall("codex", Home(home))
    assert config.read_bytes() == text.encode()


def test_claude_codes_settings_stay_a_link_and_keep_the_rest(home, user_home):
    (kept := user_home / "dotfiles.json").write_text(json.dumps(THEIRS), encoding="utf-8-sig")
    (settings := user_home / ".claude" / "settings.json").parent.mkdir()
    settings.symlink_to(kept)
    (state := user_home / ".claude.json").write_text('{"numStartups": 3}')
    installer.install("claude-code", Home(home), [], with_server=True)
    assert settings.is_symlink() and "hook claude-code" in kept.read_text("utf-8")
    assert "memflow" in json.loads(state.read_text())["mcpServers"]
    assert installer.uninstall("claude-code", Home(home))
    assert json.loads(kept.read_bytes()) == THEIRS and json.loads(state.read_text()) == {"numStartups": 3}
    assert not installer.uninstall("claude-code", Home(home))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hooks.json", "{,}"),
        ("hooks.json", "[]"),
        ("hooks.json", '{"hooks": {"Stop": 1}}'),
        ("config.toml", "= 1"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_nothing_changes(home, user_home, name, text):
    (file := user_home / ".codex" / name).parent.mkdir()
    file.write_text(text)
    with pytest.raises(InputError, match=name):
        installer.install("codex", Home(home), [], with_server=True)
    assert list(file.parent.iterdir()) == [file] and file.read_text() == text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"Stop"', '"Halt"', "lacks"),
        (" -P ", "-gone ", "fails"),
        ("{", '{"disableAllHooks": true,', "runs no hook"),
    ],
)
def test_broken_hooks_are_found(home, old, new, cause):
    file = installer.install("claude-code", Home(home), [], with_server=False).hooks
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(MemflowError, match=cause):
        installer.check("claude-code", Home(home))


def test_doctor_runs_the_hooks(home, cli):
    installer.install("codex", Home(home), [], with_server=False)
    checks = {check["name"]: check for check in cli("doctor", "--json")["checks"]}
    assert checks["codex hooks"]["ok"] and "Trust them" in checks["codex hooks"]["detail"]


def test_a_server_that_the_user_added_stays_theirs(home, user_home):
    theirs = {"mcpServers": {"memflow": {"command": "memflow", "args": ["--user", "ana", "mcp"]}}}
    (state := user_home / ".claude.json").write_text(json.dumps(theirs))
    installer.install("claude-code", Home(home), [], with_server=True)
    assert json.loads(state.read_text()) == theirs
    assert installer.uninstall("claude-code", Home(home)) and json.loads(state.read_text()) == theirs


def test_uninstall_finds_the_folder_that_install_used(home, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    file = installer.install("codex", Home(home), [], with_server=False).hooks
    monkeypatch.delenv("CODEX_HOME")
    assert installer.uninstall("codex", Home(home)) and "memflow" not in file.read_text()
