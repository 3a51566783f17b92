import pytest

from tests.support import hermes as real
from tests.support.server import completion, text_of
from tests.support.tools import contents, until


def extractions(server, words):
    return [one for one in server.chats if not one.get("tools") and words in text_of(one)]


@pytest.mark.slow
def test_what_hermes_hears_in_one_home_reaches_the_model_in_another(request, site, server):
    venv = real.environment(request.config.cache.mkdir("hermes"))
    server.on_chat = lambda request: completion("Noted.") if request.get("tools") else None
    server.knows("My locker code is zq4172", "The user's locker code is zq4172.", category="entity")
    server.knows("I keep bees", "The user keeps bees.")
    laptop, tower = site.machine("laptop"), site.machine("tower")
    hermes = {one: real.Hermes(venv, one.home.parent, server.url) for one in site.machines}
    for one in site.machines:
        one.cli("install", "--hermes-home", one.home.parent)
        one.cli("sync", "join")

    hermes[laptop].chat("My locker code is zq4172.")
    site.settle()
    assert len(extractions(server, "My locker code is")) == 1

    site.postgres.stop()
    hermes[tower].chat("I keep bees. What is my locker code?")
    assert "zq4172" in text_of([one for one in server.chats if one.get("tools")][-1])
    laptop.memory.remember("The user rides a tandem.")
    assert contents(laptop.memory.recall("tandem")) == ["The user rides a tandem."]
    assert "PostgreSQL cannot be reached" in " ".join(until(lambda: tower.memory.status()["problems"]))
    assert not extractions(server, "I keep bees")

    site.postgres.start()
    until(lambda: "The user keeps bees." in laptop.facts())  # by itself
    site.agree()
    assert len(tower.facts()) == 3 and len(extractions(server, "I keep bees")) == 1

    (secret,) = [row for row in tower.memory.list("fact") if "zq4172" in row.content]
    tower.memory.forget(secret.id)
    site.agree()
    assert not site.holders("zq4172") and not site.leaks()


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.slow
def test_a_machine_with_no_hermes_extracts_for_all_and_a_forget_travels(request, site, server, pooled):
    if pooled:
        site.url = request.getfixturevalue("pooler")().url(site.database)
    server.knows("My locker code is zq4172", "The user's locker code is zq4172.")
    laptop, tower = (
        site.machine("laptop", llm=False).join(),
        site.machine("tower", extraction_idle_s=600).join(),
    )
    tower.drain()
    laptop.say("My locker code is zq4172. I like tea.", user="telegram:quentin")
    laptop.say("My locker code is zq4172. I like tea.")
    laptop.drain()  # which waits for the tower's work
    assert laptop.facts() == laptop.facts("telegram:quentin") == ["The user's locker code is zq4172."]
    assert len(extractions(server, "My locker code is")) == 2
    dump = site.postgres.dump(site.database)
    for word in ("zq4172", "quentin", "owner", "default"):
        assert (
            word.encode() not in dump.replace(b"default_", b"") and word.encode().hex().encode() not in dump
        )

    laptop.memory.forget(laptop.memory.list("fact")[0].id)
    laptop.cli("--user", "telegram:quentin", "forget", "--all", "--yes")
    site.settle()
    late = site.machine("late", worker_autostart=False).join()
    assert not site.holders("zq4172") and "I like tea" in site.bodies()
    late.configure(worker_autostart=True)
    site.agree()
    assert [one["lag"] for one in late.cli("sync", "status", "--json")["machines"]] == [0, 0, 0]
