"""What the makers of the fixtures record of a release. It runs on that release's own code."""

import dataclasses
import inspect
import json
import zipfile

import typer

import memflow
from hermes_provider.provider import MemflowProvider
from memflow import Memflow, Row
from memflow.cli import app
from tests.support.tools import run

SCOPES = [("owner", "hermes"), ("owner", "shop"), ("telegram:1", "hermes"), ("bob", "hermes")]


def readings(home):
    found = {}
    for scope in SCOPES:
        with Memflow(home, *scope) as memory:
            found[" ".join(scope)] = {
                row.id: reading(memory, row.id) for row in memory.list(limit=999, history=True)
            }
    return found


def flags(command, path=()):
    yield (
        " ".join(path),
        sorted(flag for one in command.params for flag in (*one.opts, *one.secondary_opts) if flag[0] == "-"),
    )
    for name, sub in getattr(command, "commands", {}).items():
        yield from flags(sub, (*path, name))


def surface(home, folder, settings):
    """Each command's JSON keys are those of its document, with a row's fields listed once."""
    id = run(home, "remember", "A fact", "--json")["id"]
    commands = [["status"], ["remember", "Another"], ["recall", "fact"], ["list"], ["read", id], ["pin", id]]
    commands += [["profile"], ["forget", "fact"], ["replay", "--dry-run"], ["replay", "--diff"], ["config"]]
    commands += [["export", folder / "e.jsonl"], ["import", folder / "e.jsonl"], ["backup", folder / "b.zip"]]
    commands += [["forget", "--id", id, "--yes"], ["retry"], ["stop"]]
    methods = {name: getattr(Memflow, name) for name in dir(Memflow) if not name.startswith("_")}

    def spelled(command):
        return " ".join("ID" if one == id else getattr(one, "name", one) for one in command)

    return {
        "names": memflow.__all__,
        "methods": {
            name: [[one.name, one.kind.name] for one in inspect.signature(method).parameters.values()]
            for name, method in methods.items()
        },
        "row": [field.name for field in dataclasses.fields(Row)],
        "flags": dict(flags(typer.main.get_command(app))),
        "settings": list(settings),
        "tools": {
            one["name"]: list(one["parameters"]["properties"]) for one in MemflowProvider().get_tool_schemas()
        },
        "json": {spelled(command): sorted(run(home, *command, "--json")) for command in commands},
    }


def zip_home(home, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in (*home.glob("*.db"), *home.glob("*.db-wal"), home / "config.json"):
            archive.write(file, file.name)


def write(path, document):
    text = json.dumps(document, default=lambda row: row.to_dict(), ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def reading(memory, id):
    """Without the messages round a message, which the releases did not give."""
    return {key: value for key, value in memory.read(id).items() if key != "around"}
