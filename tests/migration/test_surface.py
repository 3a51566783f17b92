"""What earlier releases made public is still there."""

import dataclasses
import inspect
import json
from pathlib import Path

import pytest
import typer

import memflow
from hermes_provider.provider import MemflowProvider
from memflow import AsyncMemflow, Memflow, Row
from memflow.cli import app
from memflow.home import config


@pytest.fixture(params=["format1", "format2"])
def surface(request):
    return json.loads((Path(__file__).with_name(request.param) / "surface.json").read_text("utf-8"))


def test_no_public_name_argument_flag_setting_or_tool_of_a_release_is_gone(surface):
    assert set(surface["names"]) <= set(memflow.__all__) and all(
        getattr(memflow, one) for one in memflow.__all__
    )
    assert set(surface["row"]) <= {field.name for field in dataclasses.fields(Row)}
    assert set(surface["settings"]) <= config.FIELDS.keys()
    for name, parameters in surface["methods"].items():
        now = [
            [one.name, one.kind.name] for one in inspect.signature(getattr(Memflow, name)).parameters.values()
        ]
        positional = [one for one in parameters if one[1].startswith("POSITIONAL")]
        assert now[: len(positional)] == positional and all(one in now for one in parameters), name
        assert hasattr(AsyncMemflow, name)
    for path, flags in surface["flags"].items():
        command = typer.main.get_command(app)
        for name in path.split():
            command = command.commands[name]
        assert set(flags) <= {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}, (
            path
        )
    tools = {one["name"]: one["parameters"]["properties"] for one in MemflowProvider().get_tool_schemas()}
    assert all(set(arguments) <= tools[name].keys() for name, arguments in surface["tools"].items())


@pytest.mark.slow
def test_no_json_key_of_a_release_is_gone(surface, cli, configure, tmp_path):
    configure(worker_autostart=False)
    id = cli("remember", "A fact", "--json")["id"]
    stand_ins = {"ID": id, "e.jsonl": tmp_path / "e.jsonl", "b.zip": tmp_path / "b.zip"}
    for command, keys in surface["json"].items():
        assert set(keys) <= cli(*(stand_ins.get(word, word) for word in command.split()), "--json").keys(), (
            command
        )
