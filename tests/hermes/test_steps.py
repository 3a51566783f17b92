"""The digest of a turn's tool calls."""

import json

import pytest

from memflow.errors import InputError
from memflow.hermes.steps import MOST_STEPS, Step, digest
from tests.transfer.conftest import bring

FIX = Step("terminal", '{"command": "PGSSLMODE=disable pytest"}', '{"output": "3 passed\\n", "exit_code": 0}')
KEY = "ghp_" + "a1B2" * 9


def test_a_step_is_one_readable_line():
    assert digest([FIX]) == "terminal: PGSSLMODE=disable pytest -> 3 passed exit_code: 0"


def test_a_long_turn_keeps_its_failure_and_the_fix_within_bounds():
    noise = [Step("read_file", {"path": f"{n}.py"}, "line\n" * 50_000) for n in range(40)]
    text = digest([*noise, Step("terminal", "pytest", "SSL error"), FIX, *noise])
    assert "SSL error" in text and "PGSSLMODE=disable" in text
    assert text.endswith(f"(and {82 - MOST_STEPS} more)") and len(text) < 7_000


def test_a_secret_is_redacted_wherever_the_cut_falls():
    for padding in range(100, 170, 7):
        assert "a1B2" not in digest(
            [Step("terminal", "env", f"{'. ' * padding}"[:padding] + f" {KEY} " + "x " * 300)]
        )
    assert "hunter2" not in digest([Step("login", {"user": "me", "password": "hunter2!"}, "ok")])


@pytest.mark.parametrize(
    "step",
    [
        Step("memflow_recall", {"query": "locker"}, "4172"),
        Step("mcp_memflow_recall", {}, "4172"),
        Step("session_search", {}, "4172"),
        Step("terminal", {"command": "hermes memflow recall locker"}, "4172"),
        Step("read_file", {"path": "memories/USER.md"}, "4172"),
        Step("terminal", "cat log", "<memory-context>4172</memory-context>"),
    ],
)
def test_recalled_memory_is_in_no_step(step):
    assert "4172" not in digest([step])


def test_a_transcript_line_may_have_steps(home, memory, configure, tmp_path):
    configure(worker_autostart=False)
    line = {"session_id": "s", "role": "assistant", "content": "Fixed.", "timestamp": 1_700_000_000}
    (path := tmp_path / "chat.jsonl").write_text(json.dumps(line | {"steps": [FIX._asdict()]}))
    for _ in range(2):
        bring(home, path)
    assert [(row.role, row.content) for row in memory.list()] == [
        ("assistant", "Fixed."),
        ("tool", digest([FIX])),
    ]
    path.write_text(json.dumps(line | {"steps": "ran it"}))
    with pytest.raises(InputError, match="steps must be a list"):
        bring(home, path)


def test_every_step_of_a_long_task_is_kept_in_order():
    commands = [f"make stage-{n}" for n in range(25)]
    lines = digest([Step("terminal", command, "ok") for command in commands]).splitlines()
    assert [line.removesuffix(" -> ok") for line in lines] == [f"terminal: {command}" for command in commands]
