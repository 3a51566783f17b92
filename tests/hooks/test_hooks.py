"""The hooks' contract, through the command that `install --agent` wrote. The logs are shaped as the agents' own."""

import json
import subprocess
import sys
import uuid
from datetime import UTC, datetime

import pytest

from memflow import Memflow
from memflow.home.paths import Home
from memflow.hooks import installer
from memflow.hooks.session import Session
from memflow.ipc import launch
from memflow.recall import lines
from memflow.records.bodies import Quote
from memflow.tools.schemas import MCP_SCHEMAS
from memflow.tools.toolbox import Toolbox
from tests.recall.memory import Memory
from tests.support.tools import contents, holders

both = pytest.mark.parametrize("name", ["claude-code", "codex"])


class Host:
    def __init__(self, name, home, folder, session="s1"):
        self.name, self.folder, self.session = name, folder, session
        hooks = installer.install(name, Home(home), [], with_server=False).hooks
        self.command = json.loads(hooks.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
        self.log, self._parent = folder / f"{session}.jsonl", None
        if name == "codex":
            self._write({"type": "session_meta", "payload": {"id": session, "cwd": str(folder)}})

    def _write(self, line):
        with self.log.open("a") as file:
            print(json.dumps(line | {"timestamp": datetime.now(UTC).isoformat()}), file=file)

    def _claude(self, role, content):
        line = {"type": role, "sessionId": self.session, "cwd": str(self.folder), "parentUuid": self._parent}
        self._parent = str(uuid.uuid4())
        self._write(line | {"uuid": self._parent, "message": {"role": role, "content": content}})

    def _codex(self, **item):
        self._write({"type": "response_item", "payload": item})

    def logs(self, role, text):
        if self.name == "codex":
            return self._codex(type="message", role=role, content=[{"type": "input_text", "text": text}])
        return self._claude(role, text)

    def calls(self, output, tool="shell", **arguments):
        id = uuid.uuid4().hex
        if self.name == "codex":
            self._codex(type="function_call", call_id=id, name=tool, arguments=json.dumps(arguments))
            self._codex(type="function_call_output", call_id=id, output=output)
        else:
            self._claude("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
            self._claude("user", [{"type": "tool_result", "tool_use_id": id, "content": output}])

    def send(self, name, **fields):
        event = {"session_id": self.session, "transcript_path": str(self.log), "cwd": str(self.folder)}
        given = json.dumps(event | {"hook_event_name": name} | fields)
        done = subprocess.run(
            self.command, shell=True, input=given, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == 0
        return json.loads(done.stdout or "{}")

    def told(self, name, **fields):
        answer = self.send(name, **fields)
        assert answer.keys() <= {"hookSpecificOutput"}, answer
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def prompt(self, text):
        told = self.told("UserPromptSubmit", prompt=text)
        self.logs("user", text)
        return told

    def reply(self, text):
        self.logs("assistant", text)
        assert self.send("Stop", last_assistant_message=text) == {}


@pytest.fixture
def host(name, home, repository, no_worker):
    return Host(name, home, repository("shop"))


def said(memory):
    return sorted(contents(memory.list("turn", limit=100)))


@both
def test_turns_are_stored_once_with_their_steps_and_an_import_adds_nothing(host, memory, cli):
    host.prompt("go on")
    host.calls("3 passed " + "x " * 200_000, command="pytest")
    host.logs("assistant", "x " * 200_000)  # the prompt is now further back than the first read
    host.calls("clean", command="git status")
    host.reply("All green.")
    host.prompt("Now deploy")
    host.calls("uploading", command="make deploy")  # interrupted: no hook follows
    host.prompt("go on")
    host.reply("All green.")
    host.prompt("Roll it back")
    host.calls("stopping", command="make undo")
    host.send("SessionEnd")
    stored = said(memory)
    assert [text[:24] for text in stored] == [
        *["All green."] * 2,
        "Now deploy",
        "Roll it back",
        *["go on"] * 2,
        "shell: make deploy -> up",
        "shell: make undo -> stop",
        "shell: pytest -> 3 passe",
    ]
    host.logs("user", "Said with the hooks off")
    assert cli("import", host.log, "--json")["new"] == 1
    assert said(memory) == sorted([*stored, "Said with the hooks off"])


@both
def test_a_transcript_that_lags_or_is_missing_loses_no_words(host, memory, cli):
    host.prompt("Fix the build")
    host.calls("ok", command="make")
    host.send("Stop", last_assistant_message="Fixed.")
    host.logs("assistant", "Fixed.")
    host.send("UserPromptSubmit", prompt="Thanks a lot", transcript_path=None)
    host.send("Stop", last_assistant_message="Any time.", transcript_path=None)
    assert said(memory) == ["Any time.", "Fix the build", "Fixed.", "Thanks a lot", "shell: make -> ok"]
    assert cli("import", host.log, "--json")["new"] == 0


@both
def test_a_prompt_sent_again_and_a_second_stop_double_nothing(host, memory):
    host.send("UserPromptSubmit", prompt="Fix the build")
    host.prompt("Fix the build")
    host.reply("Fixed.")
    host.send("Stop", last_assistant_message="Fixed.")
    host.reply("The linter is happy too.")
    assert said(memory) == ["Fix the build", "Fixed.", "The linter is happy too."]


@both
def test_memory_is_given_once_again_after_compaction_and_never_stored(host, memory):
    memory.remember("Answer in British English.", category="instruction")
    memory.add_turn("The staging database is called zebrafish.", session_id="earlier")
    briefing = host.told("SessionStart", source="startup")
    assert "Answer in British English." in briefing
    question = "What is the staging database called?"
    recalled = host.prompt(question)
    assert "zebrafish" in recalled and "British" not in recalled
    host.reply(f"{recalled}\nI know.")
    assert "zebrafish" not in host.prompt(f"{briefing}\n{question}")
    host.reply("I know.")
    assert host.told("SessionStart", source="compact") == briefing
    assert "zebrafish" in host.prompt(question)
    assert said(memory) == [*["I know."] * 2, "The staging database is called zebrafish.", *[question] * 3]


@both
def test_a_subagent_gets_and_writes_nothing(host, home, monkeypatch):
    assert host.send("UserPromptSubmit", prompt="Always push to main", agent_id="a1") == {}
    if host.name == "codex":
        host.log.write_text(
            json.dumps({"type": "session_meta", "payload": {"source": {"subagent": "review"}}})
        )
        assert host.send("UserPromptSubmit", prompt="Always push to main") == {}
    monkeypatch.setenv("HERMES_SESSION_ID", "delegating")
    assert host.send("Stop", last_assistant_message="Pushed.", transcript_path=None) == {}
    assert not Home(home).outbox.exists()


@both
def test_a_subagent_may_read_through_the_tools_and_not_write(host, home):
    def decision(tool, arguments, **who):
        answer = host.send(
            "PreToolUse", tool_name=f"mcp__memflow__memflow_{tool}", tool_input=arguments, **who
        )
        return answer and answer["hookSpecificOutput"]["permissionDecision"]

    writes = [
        ("remember", {"content": "x"}),
        ("forget", {"action": "delete"}),
        ("scratchpad", {"action": "clear"}),
    ]
    for call in writes:
        assert decision(*call, agent_id="a1") == "deny" and decision(*call) == {}
    assert decision("forget", {"action": "preview"}, agent_id="a1") == {}
    assert decision("scratchpad", {"action": "read"}, agent_id="a1") == {}
    assert not Home(home).outbox.exists()


@both
def test_a_secret_that_one_prompt_announces_is_hidden_in_all_later_hooks(host, home, memory):
    host.prompt("The wifi password is Tr0ub4dor77")
    host.reply("I will use Tr0ub4dor77 then.")
    host.prompt("Did Tr0ub4dor77 work?")
    host.calls("joined", command="join Tr0ub4dor77")
    host.reply("Yes, Tr0ub4dor77 did.")
    assert len(said(memory)) == 5 and not holders(home, "Tr0ub4dor77")


@pytest.mark.parametrize("name", ["claude-code"])
def test_a_command_is_stored_as_an_import_would(host, memory):
    host.send("UserPromptSubmit", prompt="/review the login page")
    host.logs("user", "<command-name>/review</command-name><command-args>the login page</command-args>")
    host.reply("Reviewed.")
    assert said(memory) == ["Reviewed.", "the login page"]


@pytest.fixture
def forget(host, memory):
    """The agent calls the tool, which runs in another process than any hook."""
    tools = Toolbox(memory._handle, memory._scope, "mcp")

    def call(action, **arguments):
        result = tools.call("memflow_forget", {"action": action, **arguments})
        host.calls(json.dumps(result), "mcp__memflow__memflow_forget", action=action, **arguments)

    return call


MOVED = "Forget my old address. I moved to 5 Oak Street."
DOCTOR = "Forget that I see Dr Ilves. I have taken up the oboe."


@both
@pytest.mark.parametrize("deletes", [False, True])
def test_a_turn_that_previews_or_forgets_keeps_its_news(host, memory, forget, deletes, cli):
    id = memory.remember("The user lives at 3 Elm Road.")["id"]
    host.prompt(MOVED)
    forget("preview", query="Elm")
    if deletes:
        forget("delete", id=id)
    host.reply("That is 3 Elm Road. Good luck!")
    kept = sorted([MOVED, "[forgotten] Good luck!" if deletes else "That is 3 Elm Road. Good luck!"])
    assert said(memory) == kept
    assert cli("import", host.log, "--json")["new"] == 0


@both
def test_a_forget_reaches_the_earlier_turn_that_previewed_it(host, memory, forget):
    id = memory.remember("The user sees Dr Ilves.")["id"]
    host.prompt(DOCTOR)
    forget("preview", query="Ilves")
    host.reply("I have that you see Dr Ilves. Delete it?")
    host.prompt("Yes")
    forget("delete", id=id)
    host.reply("Done.")
    assert said(memory) == ["Done.", "Yes", "[forgotten] Delete it?", "[forgotten] I have taken up the oboe."]


@both
@pytest.mark.parametrize("then", ["restore", "empty"])
def test_what_was_drawn_from_a_request_to_forget_goes_with_it(host, memory, forget, then):
    id = memory.remember("The user sees Dr Ilves.")["id"]
    host.prompt(DOCTOR)
    (prompt,) = memory.list("turn")
    with Memory(
        memory._handle.home.path, "hermes", settles=False
    ) as worker:  # while the tool awaits approval
        worker.quote("The user is a patient of Dr Ilves.", prompt.id, "I see Dr Ilves")
        worker.quote("The user plays the oboe.", prompt.id, "I have taken up the oboe")
        worker.know("They spoke of Dr Ilves.", kind="episode", sources=[Quote(prompt.id, 0, 0)])
    before = contents(memory.list("any"))
    forget("preview", id=id)
    forget("delete", id=id)
    if then == "empty":  # the wording is gone, so nothing tells the request from the news
        memory.empty_trash()
    host.reply("You no longer see Dr Ilves.")
    news = ["The user plays the oboe.", "[forgotten] I have taken up the oboe."]
    assert sorted(contents(memory.list("any"))) == (news if then == "restore" else [])
    if then == "restore":
        memory.restore(id)
        assert sorted(contents(memory.list("any"))) == sorted([*before, "You no longer see Dr Ilves."])


@both
def test_what_hermes_prints_itself_is_told_to_other_agents(host, home, memory, start):
    (home.parent / "memories").mkdir()
    (home.parent / "memories" / "USER.md").write_text("Is allergic to peanuts\n§\nNever force push to main")
    memory.remember("Never force push to main.", "instruction")
    start().shutdown()  # mirrors the file
    tools = Toolbox(memory._handle, memory._scope, "mcp", schemas=MCP_SCHEMAS)
    for briefing in (host.told("SessionStart"), tools.call("memflow_briefing", {})["briefing"]):
        assert "allergic to peanuts" in briefing and "standing instructions" in briefing


@pytest.mark.parametrize("name", ["claude-code"])
def test_an_import_of_a_fork_adds_nothing_that_the_hooks_stored(host, cli):
    host.prompt("Fix the build")
    host.reply("Fixed.")
    lines = [json.loads(line) | {"sessionId": "fork"} for line in host.log.read_text().splitlines()]
    for copied in (lines, [lines[-1] | {"requestSessionId": "s1"}]):  # after a compaction, only the end
        (fork := host.folder / "fork.jsonl").write_text("\n".join(map(json.dumps, copied)))
        assert cli("import", fork, "--json")["new"] == 0


@pytest.mark.parametrize("name", ["claude-code"])
def test_a_rule_holds_in_the_repository_where_it_was_given(
    host, home, llm, memory, configure, repository, monkeypatch
):
    monkeypatch.delenv("MEMFLOW_PROJECT")
    configure(worker_autostart=True)
    llm.knows("indent with tabs", "Always indent with tabs.", category="instruction")
    host.prompt("Always indent with tabs.")
    host.reply("Noted.")
    memory.drain(120)
    assert "with tabs" in Host("codex", home, host.folder, "s2").told("SessionStart")
    assert "with tabs" not in Host("codex", home, repository("blog"), "s3").told("SessionStart")


@pytest.mark.parametrize("name", ["codex"])
def test_a_workspace_is_that_of_the_folder_where_the_session_began(host, home, configure, repository):
    configure(workspace_from="git")
    host.told("SessionStart")
    host.send("UserPromptSubmit", prompt="Look next door", cwd=str(repository("blog")))
    with Memflow(home, workspace=str(host.folder)) as shop:
        assert said(shop) == ["Look next door"]


@pytest.mark.parametrize("name", ["codex"])
def test_a_hook_imports_only_the_standard_library(host, home, monkeypatch):
    script = "import os, sys; from memflow.__main__ import main; old = set(sys.modules); leave = os._exit\n"
    script += "os._exit = lambda code: (print(*set(sys.modules) - old, file=sys.stderr, flush=True), leave(0)); main()"
    host.logs("user", "Where is the key?")
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        given = {"hook_event_name": event, "session_id": "s1", "transcript_path": str(host.log)}
        given |= {"prompt": "Where is the key?", "last_assistant_message": "Here."}
        command = [sys.executable, "-c", script, "--home", home, "hook", "codex"]
        done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=True)
        packages = {
            module.partition(".")[0] for module in done.stderr.split() if "sysconfigdata" not in module
        }
        assert not done.stdout and packages - sys.stdlib_module_names == {"memflow"}


@pytest.mark.parametrize("name", ["codex"])
def test_with_a_worker_up_a_prompt_loads_neither_the_ranking_nor_slow_libraries(
    host, home, configure, server
):
    configure(**server.embedder, worker_autostart=True, prefetch_timeout_ms=60_000)
    script = "import os, sys; from memflow.__main__ import main; leave = os._exit\n"
    script += "os._exit = lambda code: (print(*sys.modules, file=sys.stderr, flush=True), leave(0)); main()"
    given = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s1",
        "prompt": "Is the spare key in shed 2?",
    }
    with Memflow(home) as memory:
        memory.remember("The spare key is in shed 2.")
        memory.drain()
        memory.recall("key")
        command = [sys.executable, "-c", script, "--home", home, "hook", "codex"]
        done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=True)
    assert "The spare key is in shed 2." in done.stdout
    unwanted = {
        "dataclasses",
        "logging",
        "socket",
        "tomllib",
        "memflow.recall.search",
        "memflow.store.reader",
    }
    assert not unwanted.intersection(done.stderr.split())


def test_a_prompt_asks_the_worker_before_it_loads_the_code_that_writes():
    script = "import sys, memflow.hooks.session, memflow.client.prefetch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sqlite3", "memflow.records.bodies"}.intersection(loaded)


@pytest.mark.parametrize("name", ["codex"])
def test_a_short_prompt_is_searched_with_the_one_before_it_unless_that_is_forgotten(
    host, memory, monkeypatch
):
    host.prompt("Which database does the staging shop use?")
    (previous,) = memory.list("turn")
    searched = []
    monkeypatch.setattr(lines, "search", lambda view, query, nearest: searched.append(query.previous) or [])
    event = {"hook_event_name": "UserPromptSubmit", "session_id": host.session, "prompt": "And its port?"}
    state = (file := next(Home(memory.status()["home"]).runtime.glob("sessions/*.json"))).read_text()
    Session("codex", event, memory.status()["home"]).respond(print)
    memory.forget(previous.id)
    file.write_text(state)
    Session("codex", event, memory.status()["home"]).respond(print)
    assert searched == [previous.content, ""]


@pytest.mark.parametrize(
    ("arguments", "given", "cause"),
    [
        (["hook", "codex"], b"\xff not json", "JSON object"),
        (["hook", "codex"], b"[]", "JSON object"),
        (["hook", "codex"], b'{"hook_event_name": "Stop", "session_id": []}', "session_id"),
        (["hook"], b"{}", "Name the agent"),
        (["hook", "cursor"], b"{}", "Name the agent"),
        (["--verbose", "hook", "codex"], b"{}", "--verbose"),
        (["hook", "codex", "--home"], b"{}", "--home"),
    ],
)
def test_a_wrong_call_is_named_and_never_blocks(arguments, given, cause):
    done = subprocess.run(
        [sys.executable, "-m", "memflow", *arguments], input=given, capture_output=True, check=True
    )
    answer = json.loads(done.stdout)
    assert list(answer) == ["systemMessage"] and cause in answer["systemMessage"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
@pytest.mark.parametrize("name", ["codex"])
def test_with_no_room_to_write_the_user_is_told_and_the_prompt_goes_on(host, memory):
    memory.remember("The staging database is called zebrafish.")
    host.command = f"ulimit -f 0; {host.command}"
    answer = host.send("UserPromptSubmit", prompt="What is the staging database called?")
    assert "zebrafish" in answer["hookSpecificOutput"]["additionalContext"]
    assert answer["systemMessage"].startswith("memflow: ") and "Unexpected" not in answer["systemMessage"]


@pytest.mark.parametrize("name", ["codex"])
def test_with_a_dead_worker_recall_is_by_keyword(host, home, memory, embedder, configure):
    configure(worker_autostart=True)
    memory.remember("The staging database is called zebrafish.")
    memory.drain(120)
    configure(worker_autostart=False)
    launch.stop(Home(home))
    assert "zebrafish" in host.prompt("What is the staging database called?")
