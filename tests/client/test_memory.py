import inspect
from datetime import UTC, datetime

import anyio
import pytest

import memflow
from memflow import AsyncMemflow, InputError, Memflow, MemflowError
from tests.support.tools import contents


def methods(cls):
    return {name for name, _ in inspect.getmembers(cls, callable) if not name.startswith("_")}


def test_the_async_client_has_the_same_methods():
    assert methods(AsyncMemflow) == methods(Memflow)
    assert all(inspect.iscoroutinefunction(getattr(AsyncMemflow, name)) for name in methods(Memflow))


async def test_the_async_client_serves_concurrent_tasks(home):
    async with AsyncMemflow(home) as memory:
        async with anyio.create_task_group() as group:
            for n in range(10):
                group.start_soon(memory.add_turn, f"Shelf {n} holds jars")
        assert (await memory.drain(60))["turns"] == 10
        assert len(await memory.recall("jars", limit=20)) == 10


def test_every_public_name_loads_and_every_error_has_one_base():
    found = [getattr(memflow, name) for name in memflow.__all__]
    assert all(issubclass(one, MemflowError) for one in found if issubclass(one, Exception))


def test_writes_are_recalled_with_no_worker(memory, configure):
    configure(worker_autostart=False)
    memory.add_turn("I moved to Tartu.", "Noted.", session_id="s1", at=datetime(2024, 5, 1, tzinfo=UTC))
    first = memory.remember("Prefers uv to pip", category="preference")
    assert memory.remember("prefers UV to pip.") == {"id": first["id"], "status": "exists"}
    assert contents(memory.recall("uv")) == ["Prefers uv to pip"]
    (row,) = memory.recall("Tartu", 1)
    assert (row.kind, row.role, row.session_id, row.created_at[:10]) == ("turn", "user", "s1", "2024-05-01")
    assert memory.status()["worker_pid"] is None


def test_reading_creates_nothing(tmp_path):
    with Memflow(tmp_path / "new") as memory:
        assert (memory.recall("anything"), memory.list(), memory.status()["turns"]) == ([], [], 0)
    assert not (tmp_path / "new").exists()


def test_a_bad_option_names_itself_and_the_choices(memory):
    with pytest.raises(InputError, match=r"mode.*hybrid, vector, fts"):
        memory.recall("x", mode="fuzzy")
    with pytest.raises(InputError, match=r"'colour'.*category"):
        memory.recall("x", colour="red")
