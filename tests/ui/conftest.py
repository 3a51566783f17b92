import pytest

from tests.ui.site import Site


@pytest.fixture
def serve(home):
    """Starts `memflow ui`. Arguments go before the command, as `--user` does."""
    started = []

    def serve(*options):
        started.append(Site(home, *options))
        return started[-1]

    yield serve
    for site in started:
        assert "Traceback" not in site.stop()


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def moved(memory, llm):
    """The fact that the user lives in Tartu, which replaced Riga. Both were extracted."""
    llm.knows("I live in Riga", "The user lives in Riga.", category="entity")
    llm.knows("I moved to Tartu", "The user lives in Tartu.", category="entity", replaces=["Riga"])
    memory.add_turn("I live in Riga.", "A fine city.", "s1", at="2024-03-01T12:00:00Z")
    memory.drain()
    # The emoji is one character in Python and two in JavaScript.
    memory.add_turn("🎉 I moved to Tartu, so find me a gym.", "Enjoy it.", "s2", at="2024-03-09T23:30:00Z")
    memory.drain()
    (fact,) = memory.list("fact")
    return fact
