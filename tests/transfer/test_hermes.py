import json
import sqlite3
import time
from contextlib import closing

import pytest

from memflow import Memflow
from memflow.errors import InputError
from memflow.home.paths import Home
from memflow.records.scope import Scope
from memflow.store.reader import Reader
from tests.support import framed as f
from tests.support import hermes as real
from tests.support.server import completion
from tests.support.state_db import said
from tests.support.tools import contents, holders, run
from tests.transfer.conftest import bring, new_home

BEES = "I keep three hives behind the barn."


def test_only_what_people_and_the_agent_said_comes_in(no_worker, home, memory, state):
    state.session("s")
    state.say("s", "session_meta", None)
    state.say("s", "user", BEES, api_content=f"{BEES} recalled")
    state.say("s", "assistant", "Let me look.", tool_calls='[{"function": {"name": "search"}}]')
    state.say("s", "tool", "results")
    state.say("s", "assistant", "Three hives.")
    state.chat("s", "A slip.", "Undone.", active=0)
    skill = (
        '[IMPORTANT: The user has invoked the "x" skill.]\nSteps.\nalongside the skill invocation: Tidy up'
    )
    picture = "\0json:" + json.dumps([{"type": "text", "text": "My dog"}, {"type": "image_url"}])
    state.chat("s", skill, "Tidied.", picture, "A collie.", "Forget my locker, 4172.")
    call = {"function": {"name": "memflow_forget", "arguments": '{"action": "delete"}'}}
    state.say("s", "assistant", "", tool_calls=json.dumps([call]))
    state.say("s", "assistant", "4172 is forgotten.")
    state.session("c", "tick", "ok", source="cron")
    state.session("d", "subtask", "done", source="subagent")
    state.session("p", "At work.", "Yes.", profile_name="work")

    done = bring(home, state.path)
    assert done["skipped"]["cron or subagent session"] == 4
    assert done["skipped"]["message of a turn that asked to forget"] == 3
    assert "in the session s." in done["notes"][-1] and "4172" not in str(done["notes"])
    assert said(home) == [
        BEES,
        "search: -> results",
        "Three hives.",
        "Tidy up",
        "Tidied.",
        "My dog",
        "A collie.",
    ]
    assert memory.recall("barn")[0].created_at == "2023-11-14T22:15:20+00:00"
    bring(work := new_home(home.parent / "work", worker_autostart=False), state.path, profile="work")
    assert said(work) == ["At work.", "Yes."]


def test_hermes_copies_come_in_once_and_a_second_yes_is_kept(no_worker, home, state):
    state.session("s")
    state.chat("s", BEES, "Noted.", "yes", "Good.", "yes", "Good.", "hi", "Hello.", active=0, compacted=1)
    state.chat("s", BEES, "Noted.", "[CONTEXT COMPACTION] A summary.")
    state.say("s", "assistant", "Good.")
    state.chat(
        "s", "hi", "Hello.", "Which queen is oldest?", "The red.", "Which queen is oldest?", "The blue."
    )
    state.session("branch", "hi", "Hello.", "yes", "Splitting the hive.", parent_session_id="s")
    bring(home, state.path)
    assert said(home) == [
        *(BEES, "Noted.", "yes", "Good.", "yes", "Good.", "hi", "Hello."),
        *("Which queen is oldest?", "The red.", "The blue.", "yes", "Splitting the hive."),
    ]
    assert bring(home, state.path)["imported"] == 0


def test_captured_and_forgotten_turns_are_not_imported(home, memory, state, start):
    state.session("s1", "Said before memflow.", "Fine.", BEES, "Noted.", "My locker is zq4172.", "Kept.")
    state.say("s1", "assistant", "That is zq4172.")
    provider = start("s1")
    provider.sync_turn(BEES, "Noted.")
    provider.sync_turn("My locker is zq4172.", "Kept.")
    memory.forget(memory.recall("zq4172")[0].id)
    assert bring(home, state.path, dry_run=True)["new"] == 2
    memory.drain(60)
    assert bring(home, state.path)["imported"] == 2
    memory.drain(60)
    assert said(home) == ["Said before memflow.", "Fine.", BEES, "Noted.", "Kept."]
    assert not holders(home, "zq4172")


def test_frames_steers_and_steps_come_in_as_they_do_live(no_worker, home, state):
    state.session(
        "s", f.PROCESS, "It ran.", f.GOAL, "On it.", f.TRIGGER + f.SKILL + "plan my week", source="oneshot"
    )
    call = {"id": "c1", "function": {"name": "terminal", "arguments": '{"command": "cal"}'}}
    state.say("s", "assistant", "", tool_calls=json.dumps([call]))
    state.say("s", "tool", "May" + f.steer("keep Fridays free"), tool_call_id="c1")
    state.say("s", "assistant", "Planned.")
    state.session("k", "work the board", "Done.", source="kanban")
    bring(home, state.path)
    assert said(home) == [
        "It ran.",
        "On it.",
        "plan my week",
        "keep Fridays free",
        "terminal: cal -> May",
        "Planned.",
    ]
    assert bring(home, state.path)["imported"] == 0


def test_a_message_that_a_compression_kept_is_not_taken_for_undone(no_worker, home, state):
    state.session("s")
    state.say("s", "user", BEES, active=0, message_uid="u1")
    state.say("s", "user", "A slip.", active=0, message_uid="u2")
    merged = f"[PRIOR CONTEXT]\n{BEES}\n\n[END OF PRIOR CONTEXT]\n\n[CONTEXT COMPACTION] A summary."
    state.say("s", "user", merged, message_uid="u1")
    bring(home, state.path)
    assert said(home) == [BEES]


@pytest.mark.parametrize("absorbed", ['["u2"]', None])
def test_a_message_that_a_compression_joined_to_another_is_not_taken_for_undone(
    no_worker, home, state, absorbed
):
    state.session("s")
    state.say("s", "user", "Hello?", active=0, message_uid="u1")
    state.say("s", "user", BEES, active=0, message_uid="u2")
    state.say("s", "user", f"Hello?\n\n{BEES}", message_uid="u1", absorbed_message_uids=absorbed)
    assert "undone" not in bring(home, state.path)["skipped"]
    assert BEES in said(home)


@pytest.mark.parametrize(
    ("whole", "masked"),
    [
        ("ghp_ab" + "c1" * 15 + "6789", "ghp_ab...6789"),
        ("ntn_ab" + "c1" * 15 + "6789", "ntn_ab...6789"),
        ("DB_PASSWORD=hunter22", "DB_PASSWORD=***"),
        ("postgres://me:hunter22@db", "postgres://me:***@db"),
        ("+3725551234", "+372****1234"),
    ],
)
def test_what_hermes_masked_for_the_hooks_is_known_in_its_files(
    no_worker, home, memory, state, start, whole, masked
):
    state.session("s1", f"For the locker use {whole} now", "Kept.")
    provider = start("s1")
    provider.sync_turn(f"For the locker use {masked} now", "Kept.")
    (notes := home.parent / "memories").mkdir()
    (notes / "MEMORY.md").write_text(f"Deploys use {whole} here")
    provider.on_memory_write("add", "memory", f"Deploys use {masked} here")
    provider.on_session_end([])
    memory.forget(memory.recall("locker")[0].id)
    assert bring(home, home.parent)["imported"] == 0
    assert len(memory.list("fact", history=True)) == 1


def test_the_turn_that_runs_the_import_is_left_to_the_provider(no_worker, home, state):
    state.clock = time.time() - 200
    state.session("s", "Import my history, please.")
    state.say("s", "assistant", "", tool_calls='[{"function": {"name": "terminal"}}]')
    assert bring(home, state.path)["skipped"] == {"turn that is under way": 2}


def test_gateway_users_and_groups_keep_their_scopes(no_worker, home, state):
    ann = {"source": "telegram", "user_id": "1"}
    state.session("dm", "Private.", chat_id="1", chat_type="dm", **ann)
    state.session("branch", "Private.", source="telegram", parent_session_id="dm")
    state.chat("branch", "Branched.")
    state.session("group", "Public.", session_key="agent:main:telegram:group:-5:1", **ann)
    thread = {"chat_id": "-6", "chat_type": "group", "thread_id": "9", **ann}
    state.session("thread", "[Ann] Mine.", "To Ann.", "[Bo] His.", "To Bo.", **thread)
    state.session("api", "Anyone's.", source="api_server")
    bring(home, state.path)
    assert said(home) == []
    assert said(home, "telegram:1") == ["Private.", "Branched.", "Public.", "[Ann] Mine.", "To Ann."]
    assert said(home, "telegram:~Bo") == ["[Bo] His.", "To Bo."]
    with closing(Reader(Home(home))) as reader, reader.view(Scope("telegram:1", chat="telegram:-5")) as view:
        assert contents(view.pending) == ["Public."]


def test_a_session_gets_the_workspace_of_its_own_folder(no_worker, home, state, tmp_path):
    state.session("s", BEES, cwd=str(tmp_path / "repo" / "src"), git_repo_root=str(tmp_path / "repo"))
    bring(home, state.path, workspace_from="git")
    assert (said(home), said(home, workspace=str((tmp_path / "repo").resolve()))) == ([], [BEES])


def test_the_source_is_left_as_it_was_and_a_damaged_one_is_refused(no_worker, home, state):
    state.session("s", BEES)
    state.db.close()
    before = state.path.read_bytes()
    assert bring(home, state.path)["imported"] == 1
    assert [(path, path.read_bytes()) for path in home.parent.glob("state.*")] == [(state.path, before)]
    state.path.write_bytes(before[:5000])
    with pytest.raises(InputError, match="damaged or cut short"):
        bring(home, state.path)


def test_the_notes_of_its_own_hermes_are_mirrored_and_others_are_copied(home, memory, start, tmp_path):
    (notes := home.parent / "memories").mkdir()
    (notes / "USER.md").write_text("Likes tea\n§\nLives in Tartu\n§\nLocker zq4172", "utf-8")
    (elsewhere := tmp_path / "USER.md").write_bytes("Rides a Brompton\r\n§\r\nLikes tea".encode("utf-16"))
    assert [bring(home, path)["imported"] for path in (home.parent, elsewhere)] == [3, 1]
    memory.forget(memory.recall("zq4172")[0].id)
    assert [bring(home, path)["imported"] for path in (home.parent, elsewhere)] == [0, 0]

    (notes / "USER.md").write_text("Likes tea\n§\nLocker zq4172", "utf-8")
    start().on_session_end([])
    memory.drain(60)
    assert sorted(contents(memory.list())) == ["Likes tea", "Rides a Brompton"]


def test_an_export_of_sessions_is_read_as_state_db_is(no_worker, home, state, write):
    state.session("a", BEES, "Noted.")
    state.session("b", BEES, "Noted.", "And hens.", parent_session_id="a")
    state.say(
        "b", "assistant", "", tool_calls='[{"id": "1", "function": {"name": "look", "arguments": "coop"}}]'
    )
    state.say("b", "tool", "4 hens", tool_call_id="1")
    state.say("b", "assistant", "Four of them.")
    state.session("c", "Tick.", source="cron")
    state.session("d", '\0json:[{"type": "text", "text": "Mine."}]', source="telegram", user_id="7")
    state.db.row_factory = lambda cursor, row: dict(sqlite3.Row(cursor, row))
    sessions = state.db.execute("SELECT * FROM sessions ORDER BY started_at DESC").fetchall()
    for one in sessions:
        one["messages"] = state.db.execute("SELECT * FROM messages WHERE session_id = :id", one).fetchall()
        for message in one["messages"]:
            message["tool_calls"] = json.loads(message["tool_calls"] or "null")
    sessions[0]["messages"][0]["content"] = [{"type": "text", "text": "Mine."}]
    path = write("sessions.jsonl", sessions)
    assert bring(home, path, dry_run=True) == bring(home, state.path, dry_run=True)
    bring(home, path)
    assert said(home) == [BEES, "Noted.", "And hens.", "look: coop -> 4 hens", "Four of them."]
    assert said(home, "telegram:7") == ["Mine."]
    assert [bring(home, source)["imported"] for source in (path, state.path)] == [0, 0]


def test_older_session_files_come_in_once_and_keep_their_users(no_worker, home, state, write):
    def lines(*texts):
        return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]

    def snapshot(id, *texts):
        session = {"session_id": id, "platform": "cli", "session_start": "2023-02-01T10:00:00"}
        return write(f"profile/sessions/session_{id}.json", [session | {"messages": lines(*texts)}])

    state.session("new", BEES, "Noted.")
    snapshot("new", BEES, "Noted.")
    old = snapshot("old", "yes", "Sure?", "yes", "Done.")
    log = [{"role": "session_meta", "platform": "telegram"}, *lines("Mine.", "Yours.")]
    write("profile/sessions/chat.jsonl", [line | {"timestamp": "2023-02-02T10:00:00"} for line in log])
    snapshot("chat", "Mine.", "Yours.")
    index = {
        "agent:main:telegram:dm:7": {"session_id": "chat", "origin": {"platform": "telegram", "user_id": "7"}}
    }
    write("profile/sessions/sessions.json", [index])
    result = bring(home, home.parent)
    assert said(home) == ["yes", "Sure?", "yes", "Done.", BEES, "Noted."]
    assert said(home, "telegram:7") == ["Mine.", "Yours."]
    assert "have no time" in result["notes"][0]
    assert [bring(home, source)["imported"] for source in (old, old.parent, home.parent)] == [0, 0, 0]


@pytest.mark.slow
def test_real_hermes_history_and_backup(request, home, embedder, llm, cli, memory, tmp_path):
    venv = real.environment(request.config.cache.mkdir("hermes"))
    hermes = real.Hermes(venv, home.parent, embedder.url)
    embedder.on_chat = lambda request: completion("Noted.") if request.get("tools") else None
    embedder.knows("I moved to Tartu", "The user lives in Tartu.")
    hermes.chat(BEES)
    cli("install", "--hermes-home", home.parent)
    hermes.chat("I moved to Tartu last spring.")
    assert cli("import", home.parent, "--json")["imported"] == 2
    memory.drain(120)
    assert said(home) == [BEES, "Noted.", "I moved to Tartu last spring.", "Noted."]

    hermes("backup", "-o", tmp_path / "hermes.zip")  # with the worker running
    real.Hermes(venv, tmp_path / "new", embedder.url)("import", "--force", tmp_path / "hermes.zip")
    restored = tmp_path / "new" / "memflow"
    for manifest in (restored / "memories.lance" / "_versions").glob("*.manifest"):
        manifest.write_bytes(b"")  # Hermes copies these files one by one, while they change
    status = run(restored, "drain", "--timeout", 120, "--json")
    assert (status["state"], status["turns"], status["facts"]) == ("ok", 4, 1)
    with Memflow(restored) as healed:
        best = healed.recall("hives barn", mode="vector", explain=True)[0]
    assert best.content == BEES and best.explain["meaning"] > 0
