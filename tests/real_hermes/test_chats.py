import json
import os

import pytest

from memflow import Memflow
from memflow.hermes.model import Hermes, record_hermes
from memflow.home import config
from memflow.home.paths import Home
from tests.real_hermes.conftest import turns_sent
from tests.support import hermes as real
from tests.support.server import completion, error, text_of, tool_call
from tests.support.tools import contents, holders, run, until


def test_what_one_chat_said_reaches_the_model_in_the_next(hermes, server, configure, memory):
    configure(embedding_provider="local")
    server.knows("I moved to Tartu", "The user lives in Tartu.", category="entity")
    server.knows(
        "no morning flights", "Never book morning flights.", category="instruction", cues=["planning a trip"]
    )
    hermes.chat("I moved to Tartu last spring. And no morning flights, ever.")
    assert "Hermes' own login" in memory.drain(120)["llm"]
    assert set(contents(memory.list("fact"))) == {"The user lives in Tartu.", "Never book morning flights."}

    message = "Plan my trip to Oslo"
    briefing, fetched = memory.briefing(), memory.prefetch(message)
    assert "lives in Tartu" in briefing and "Never book morning flights." in fetched
    hermes.chat(message)
    first = turns_sent(server)[-1]
    assert briefing in first["messages"][0]["content"] and fetched in first["messages"][-1]["content"]
    assert "memflow_recall" in first["messages"][0]["content"]
    assert sum(one["function"]["name"].startswith("memflow_") for one in first["tools"]) == 6
    memory.drain(120)
    assert not any("memory-context" in text for text in contents(memory.list("turn")))


def test_the_agent_forgets_into_the_trash_and_the_news_of_that_turn_is_kept(
    hermes, server, configure, memory, home
):
    configure(extraction=False)
    secret = memory.remember("The locker code is zq4172")["id"]
    steps = [
        tool_call("memflow_forget", action="preview", query="locker code"),
        tool_call("memflow_forget", action="delete", id=secret),
        completion("I have forgotten zq4172."),
    ]
    server.script.extend(steps)
    hermes.chat("Forget that my locker code is zq4172. My surgery is on 12 March.")
    assert f"trash restore {secret}" in turns_sent(server)[-1]["messages"][-1]["content"]
    assert [row.content for row in memory.list()] == ["[forgotten] My surgery is on 12 March."]
    assert secret in json.dumps(run(home, "trash", "--json"))
    run(home, "trash", "empty", "--yes")
    memory.drain(60)
    assert not holders(home, "zq4172")


@pytest.mark.slow
def test_a_tool_call_is_a_step_and_an_undone_turn_is_taken_back(hermes, server, configure, memory, home):
    configure(extraction=False)
    path = home.parent / "config.yaml"
    path.write_text(path.read_text().replace("[memory]", "[memory, file]"))
    (note := home.parent / "note.txt").write_text("the gate is on the left")
    server.script.append(tool_call("read_file", path=str(note)))
    hermes.chat("Read my note.")
    reply, step, asked = memory.list("turn")
    assert (reply.role, step.role, asked.role) == ("assistant", "tool", "user")
    assert step.content.startswith("read_file: ") and "the gate is on the left" in step.content
    assert run(home, "import", home.parent, "--json")["imported"] == 0
    hermes.python(f"""
from hermes_state import SessionDB
db = SessionDB()
db.rewind_to_message({asked.session_id!r}, db.list_recent_user_messages({asked.session_id!r})[0]["id"])
""")
    until(lambda: not memory.list("turn"))


def test_hermes_own_commands_know_memflow(hermes, home):
    assert "# A comment that must survive." in (home.parent / "config.yaml").read_text()
    status = hermes("memory", "status")
    assert "memflow" in status and "scripted" in status
    assert "not found" not in hermes("memory", "setup", "memflow")
    assert json.loads(hermes("memflow", "status", "--json"))["home"] == str(home)
    hermes("memflow", "read", "f0", code=2)


@pytest.mark.slow
def test_a_profile_has_its_own_memory(hermes, home, memory):
    work = home.parent / "profiles" / "work"
    hermes.prepare(work)
    config.save(Home(work / "memflow"), {"embedding_provider": "none", "extraction": False})
    run(home, "install", "--hermes-home", home.parent, "--profile", "work")
    hermes("-p", "work", "chat", "-Q", "-q", "The release train leaves on Thursdays.")
    with Memflow(work / "memflow") as at_work:
        assert "The release train leaves on Thursdays." in contents(at_work.list())
    assert memory.list() == []


def test_hermes_imports_nothing_heavy_and_loads_the_panel(hermes):
    loaded = hermes.python("""
import json, os, sys
from plugins.memory import load_memory_provider
from plugins.memory.config_schema import get_provider_config_schema
import agent.memory_provider
before = set(sys.modules)
provider = load_memory_provider("memflow")
provider.initialize("s", hermes_home=os.environ["HERMES_HOME"], platform="cli")
provider.system_prompt_block(), provider.on_turn_start(1, "hi"), provider.prefetch("the blue shed")
provider.sync_turn("The shed is blue.", "Noted."), provider.on_pre_compress([])
assert "results" in provider.handle_tool_call("memflow_recall", {"query": "shed"})
added = {name.split(".")[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names)
print(json.dumps([sorted(added), [field.key for field in get_provider_config_schema("memflow").fields]]))
""")
    packages, fields = json.loads(loaded)
    assert set(packages) <= {"memflow", "hermes_provider", "_hermes_user_memory"}
    assert set(fields) <= set(config.FIELDS) and "llm_model" in fields


@pytest.mark.slow
def test_doctor_does_not_pass_on_a_key_that_the_worker_lacks(hermes, server, home, cli):
    path = home.parent / "config.yaml"
    path.write_text(
        path.read_text().replace("provider: custom,", 'provider: custom, api_key: "${CHAT_KEY}",')
    )
    record_hermes(Home(home), Hermes(str(real.scripts(hermes.venv) / "python")))
    server.on_chat = lambda request: None if request["authorization"] == "Bearer right" else error(401)
    problems = cli("doctor", "--json", code=1, env=os.environ | {"CHAT_KEY": "right"})["problems"]
    assert "401" in problems[0] and ".env" in problems[0]
    (home.parent / ".env").write_text("CHAT_KEY=right\n")
    assert cli("doctor", "--json")["problems"] == []


@pytest.mark.slow
def test_extraction_honours_auxiliary_memflow_and_waits_when_that_breaks(hermes, server, home, memory, cli):
    hermes.python("""
import os, agent.memory_provider
from plugins.memory import load_memory_provider
load_memory_provider("memflow").initialize("s", hermes_home=os.environ["HERMES_HOME"])
""")
    path = home.parent / "config.yaml"
    route = {"provider": "custom", "model": "small", "base_url": server.url, "api_key": "${SMALL_KEY}"}
    own = f"auxiliary: {{memflow: {json.dumps(route)}, "
    path.write_text(path.read_text().replace("auxiliary: {", own))
    (home.parent / ".env").write_text("SMALL_KEY=from-dotenv\n")
    server.on_chat = lambda request: error(401)
    server.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees.", "Noted.")
    found = cli("doctor", "--json", code=1)
    assert any("Hermes' model answered 401" in problem for problem in found["problems"])
    assert (found["facts"], found["dead"]) == (0, 0)

    server.on_chat = lambda request: None
    assert memory.drain(120)["facts"] == 1
    sent = next(request for request in reversed(server.chats) if "bees" in text_of(request))
    assert (sent["model"], sent["authorization"]) == ("small", "Bearer from-dotenv")
