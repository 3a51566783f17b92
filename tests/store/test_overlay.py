from contextlib import closing

import pytest

from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Turn
from memflow.records.scope import Scope
from memflow.store.outbox.write import Outbox
from tests.support.tools import contents


@pytest.mark.slow
def test_the_start_of_a_long_import_is_recalled_before_the_worker_has_read_it(home, memory, configure):
    configure(worker_autostart=False)
    said = ["My zebra is called Quill.", *(f"Note {n} is on the weather. " * 60 for n in range(6_000))]
    with closing(Outbox(Home(home))) as outbox:
        outbox.append([events.make(Scope("owner"), Turn([events.message("user", text)])) for text in said])
    assert contents(memory.recall("zebra"))[:1] == said[:1]
