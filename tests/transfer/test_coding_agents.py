"""Sessions of Claude Code and Codex. The projects and words are invented."""

import json
import time

import pytest

from memflow import Memflow
from memflow.records import times
from memflow.transfer.archives import zstd
from tests.support.tools import contents
from tests.transfer.conftest import bring, spoken

EXPECTED = [
    ("user", "Why does <b>the build</b> fail?"),
    ("tool", "shell: make all -> no rule for kiln.o"),
    ("assistant", "The Makefile lacks kiln.c."),
]
QUESTION, ANSWER = EXPECTED[0][1], EXPECTED[2][1]


def stamped(lines, start=1_750_000_000):
    return [{"timestamp": times.iso(start + n)} | line for n, line in enumerate(lines)]


def text(words, kind="text"):
    return {"type": kind, "text": words}


def line(role, content, **details):
    return {"type": role, "message": {"role": role, "content": content}, **details}


def claude(folder, *more, session="s1"):
    lines = [
        line("user", "Caveat: local commands.", isMeta=True),
        line("user", "<command-name>/model</command-name>\n<command-args>opus</command-args>"),
        line("user", "<local-command-stdout>Set model</local-command-stdout>"),
        line("user", "It was all about kilns.", isCompactSummary=True),
        line(
            "user",
            [
                text("<ide_selection>x = 1</ide_selection>"),
                text(f"{QUESTION}<system-reminder>Hm</system-reminder>"),
            ],
        ),
        line("assistant", [{"type": "thinking", "thinking": "Hmm."}, text("Let me look.")]),
        line(
            "assistant", [{"type": "tool_use", "id": "t1", "name": "shell", "input": {"command": "make all"}}]
        ),
        line("user", "Search for kilns.", isSidechain=True),
        line("user", [{"type": "tool_result", "tool_use_id": "t1", "content": [text("no rule for kiln.o")]}]),
        line("assistant", [text(ANSWER)], cwd="/elsewhere"),
        line("user", [text("[Request interrupted by user]")]),
        *more,
    ]
    shared = {"sessionId": session, "cwd": str(folder), "gitBranch": "main"}
    linked = (shared | {"uuid": f"u{n}", "parentUuid": f"u{n - 1}"} | one for n, one in enumerate(lines))
    return [{"type": "summary", "summary": "Kilns"}, *stamped(linked)]


def item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def user(*texts):
    return item("message", role="user", content=[text(one, "input_text") for one in texts])


def codex(folder, *more, session="s1"):
    header = {"id": session, "cwd": str(folder), "git": {"branch": "main"}}
    context = f"<environment_context>\n<cwd>{folder}</cwd>\n</environment_context>"
    lines = [
        {"type": "session_meta", "payload": header | ({} if session == "s1" else {"forked_from_id": "s1"})},
        item("message", role="developer", content=[text("Rules.", "input_text")]),
        user(context, "# AGENTS.md instructions for /x\n\n<INSTRUCTIONS>\nI love tabs.\n</INSTRUCTIONS>"),
        user(f"# Context from my IDE setup:\n\n## Open tabs:\n- a.c\n\n## My request for Codex:\n{QUESTION}"),
        event("user_message", message=QUESTION),
        item("reasoning", summary=[text("Hmm.")]),
        item("function_call", name="shell", call_id="c1", arguments=json.dumps({"command": ["make", "all"]})),
        item("function_call_output", call_id="c1", output=json.dumps({"output": "no rule for kiln.o"})),
        event("agent_message", message=ANSWER),
        item("message", role="assistant", content=[text(ANSWER, "output_text")]),
        {"type": "compacted", "payload": {"message": "It was all about kilns."}},
        user("<turn_aborted>\nThe user interrupted.\n</turn_aborted>"),
        *more,
    ]
    return stamped(lines, 1_750_000_000 + 100 * (session != "s1"))


def first_codex(folder):
    header = {"id": "s1", "timestamp": "2025-06-01T10:00:00Z", "instructions": None}
    items = (one["payload"] for one in codex(folder) if one["type"] == "response_item")
    return [header, {"record_type": "state"}, *items]


@pytest.mark.parametrize(
    "session", [claude, codex, first_codex, lambda folder: json.dumps(claude(folder), indent=1)]
)
def test_a_session_gives_own_words_steps_and_project(no_worker, home, write, tmp_path, session):
    (project := tmp_path / "project" / ".git").mkdir(parents=True)
    (folder := project.parent / "src").mkdir()
    path = write("session.jsonl", session(folder))
    result = bring(home, path, workspace_from="git")
    assert spoken(home, workspace=str(project.parent)) == EXPECTED
    assert result["workspaces"] == [str(project.parent)]
    assert result["skipped"]["written by the program, not by you"] >= 2
    project.rmdir()
    assert bring(home, path, workspace_from="git")["imported"] == 0


@pytest.mark.parametrize(
    ("session", "folder", "more"),
    [(claude, "projects/-shop", line("user", "Fix it.")), (codex, "sessions/2025/06/15", user("Fix it."))],
)
def test_a_home_gives_each_message_once_and_names_what_is_damaged(
    no_worker, home, write, tmp_path, session, folder, more
):
    first = write(f"agent/{folder}/a.jsonl", session("/gone/shop"))
    first.write_text(first.read_text() + '{"type": "us')
    write(f"agent/{folder}/b.jsonl", session("/gone/shop", more, session="fork"))
    write(f"agent/{folder}/empty.jsonl", "")
    write("agent/memories/MEMORY.md", "Tabs.")
    result = bring(home, tmp_path / "agent", workspace_from="git", steps=False)
    assert spoken(home, workspace="/gone/shop") == [EXPECTED[0], EXPECTED[2], ("user", "Fix it.")]
    assert "a.jsonl, line 13" in result["notes"][0] and "memories" in result["notes"][1]
    assert "empty.jsonl is empty" in result["notes"][2]
    assert bring(home, first.parent, steps=False)["known"] == 3


def test_claude_codes_rewinds_commands_and_queued_words(no_worker, home, write):
    more = [
        line("user", "Delete it all."),
        line("user", "Keep it all.", parentUuid="u10"),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And be quick."}},
        line(
            "user", "<command-message>review</command-message>\n<command-args>the glaze table</command-args>"
        ),
        line("user", [text("You are a reviewer.")], isMeta=True),
        line("assistant", "It is fine."),
        line("user", "Stop hook feedback.", isMeta=True),
        line("assistant", [{"type": "tool_use", "name": "lint"}]),
        line("user", "Forget my address."),
        line(
            "assistant",
            [{"type": "tool_use", "name": "mcp__m__memflow_forget", "input": {"action": "delete"}}],
        ),
    ]
    done = bring(home, write("a.jsonl", claude("/shop", *more)))
    assert done["skipped"]["message of a turn that asked to forget"] == 1
    assert "`memflow remember`" in done["notes"][-1]
    assert [words for _, words in spoken(home)[3:]] == [
        "Keep it all.",
        "And be quick.",
        "the glaze table",
        "It is fine.",
        "lint:",
    ]


def test_claude_codes_notes_go_to_their_project(no_worker, home, write, tmp_path):
    write("agent/projects/-shop/a.jsonl", claude("/gone/shop"))
    write(
        "agent/projects/-shop/memory/MEMORY.md", "# Memory\n- [Tests](tests.md) — no mocks\n## Style\n- Tabs."
    )
    write(
        "agent/projects/-shop/memory/tests.md", "---\nname: Tests\n---\nUse no mocks.\n\nWhy: one hid a bug."
    )
    write("agent/projects/-old/memory/MEMORY.md", "- Spaces.")
    result = bring(home, tmp_path / "agent", workspace_from="git")
    with Memflow(home, workspace="/gone/shop") as memory:
        assert set(contents(memory.list("fact"))) == {"Style: Tabs.", "Use no mocks.\n\nWhy: one hid a bug."}
    assert "-old" in result["notes"][0] and result["workspaces"] == ["/gone/shop"]
    assert bring(home, tmp_path / "agent/projects/-old")["imported"] == 1


def test_codex_gives_compressed_sessions_and_what_was_typed_into_a_prompt(no_worker, home, write, tmp_path):
    rules = "Work in small steps. It costs $$5.\n"
    write("codex/prompts/do.md", f"---\ndescription: Work\n---\nTask: $ARGUMENTS\n\n{rules}")
    write("codex/prompts/fix.md", f"Fix $FILE for $1.\r\n{rules}Then test $FILE.")
    write("codex/prompts/tidy.md", "Tidy up every file that you changed.")
    expanded = (
        f"Task: T5\n\n{rules}",
        f"Fix a.c for Ana.\n{rules}Then test a.c.",
        "Tidy up every file that you changed.",
    )
    plain = write("a.jsonl", codex("/shop", *map(user, expanded), user("Task: sweep")))
    write("codex/sessions/2025/06/15/a.jsonl.zst", zstd.compress(plain.read_bytes()))
    write("codex/sessions/2025/06/15/cut.jsonl.zst", zstd.compress(plain.read_bytes())[:-20])
    result = bring(home, tmp_path / "codex")
    assert [words for _, words in spoken(home)[3:]] == ["T5", "a.c Ana", "Task: sweep"]
    assert "cut.jsonl.zst is damaged" in result["notes"][-1]


def test_what_codex_undid_or_is_still_doing_waits(no_worker, home, write):
    undone = [user("Delete it all."), event("thread_rolled_back", num_turns=1)]
    working = stamped(
        [user("Fix it."), item("custom_tool_call", name="patch", call_id="c2")], time.time() - 9
    )
    result = bring(home, write("a.jsonl", codex("/shop", *undone) + working))
    assert spoken(home) == EXPECTED
    assert (result["skipped"]["undone"], result["skipped"]["turn that is under way"]) == (1, 1)
