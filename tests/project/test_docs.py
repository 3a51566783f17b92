"""The docs name what exists, and all of it."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from memflow import Memflow, Row
from memflow.cli import app
from memflow.home import config
from tests.support.server import completion

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_each_guarantee_names_a_test_that_exists():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", page("guarantees.md")))
    assert named and named <= set(re.findall(r"def (test_\w+)", tests))


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("settings.md", list(config.FIELDS)),
        ("cli.md", list(typer.main.get_command(app).commands)),
        ("python.md", [name for name in dir(Memflow) if not name.startswith("_")]),
        ("python.md", [field.name for field in dataclasses.fields(Row)]),
    ],
)
def test_the_public_surface_is_documented(name, names):
    assert [one for one in names if not re.search(rf"`{one}\b", page(name))] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / file if file else path
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
        ]


def test_the_python_example_runs(tmp_path):
    example = re.search(r"```python\n(.*?)```", page("python.md"), re.S)[1]
    assert "I moved to Tartu." in subprocess.check_output(
        [sys.executable, "-c", example], cwd=tmp_path, text=True
    )


def test_the_chatbot_example_remembers(tmp_path, server):
    example = next(
        code for code in re.findall(r"```python\n(.*?)```", page("python.md"), re.S) if "OpenAI" in code
    )
    server.on_chat = lambda request: completion("Noted.")
    environment = os.environ | {
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "none",
        "MEMFLOW_WORKER_AUTOSTART": "false",
    }
    environment |= {"MEMFLOW_PREFETCH_TIMEOUT_MS": "10000"}
    for typed in ("My bicycle lock is in the shed.\n\n", "Where is my bicycle lock?\n\n"):
        printed = subprocess.check_output(
            [sys.executable, "-c", example], cwd=tmp_path, text=True, input=typed, env=environment
        )
        assert "Noted." in printed
    assert "in the shed" in server.chats[-1]["messages"][0]["content"]
