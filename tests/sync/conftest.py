import os
from contextlib import ExitStack, closing
from importlib.util import find_spec

import pytest

from tests.support import hermes
from tests.support import postgres as real
from tests.sync.machines import Site


def require(program):
    missing = None if real.find(program) else real.HOW[program]
    if not find_spec("psycopg"):
        missing = "Sync needs the postgres extra: `pip install -e '.[postgres]'`."
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)


@pytest.fixture(scope="session")
def postgres():
    require("initdb")
    with closing(real.Postgres()) as server:
        yield server


@pytest.fixture
def pooler(postgres):
    """Starts a PgBouncer. Stopping one takes the machine behind it offline."""
    require("pgbouncer")
    postgres.start()
    with ExitStack() as started:
        yield lambda: started.enter_context(closing(real.PgBouncer(postgres)))


@pytest.fixture
def site(request, postgres, tmp_path, server):
    postgres.start()
    with closing(
        Site(postgres, tmp_path, server.llm, hermes.environment(request.config.cache.mkdir("hermes")))
    ) as site:
        yield site


@pytest.fixture
def pair(site, pooler):
    return site.machine("laptop").behind(pooler).join(), site.machine("tower").join()
