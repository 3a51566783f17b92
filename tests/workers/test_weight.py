import subprocess
import sys

import psutil
import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory map")
def test_the_worker_searches_vectors_without_pyarrows_cloud_storage(memory, embedder):
    memory.remember("The shed is green")
    worker = psutil.Process(memory.drain(60)["worker_pid"])
    assert memory.recall("shed", mode="vector")
    loaded = " ".join(mapped.path for mapped in worker.memory_maps())
    assert "_lancedb" in loaded and "_s3fs" not in loaded


def test_only_lances_rest_client_puts_off_its_validators(home):
    program = """
import sys, pydantic
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.native import load_native
home = Home(sys.argv[1])
home.create()
load_native(home, Settings(embedding_provider="openai"), careful=False)
from lance_namespace import ListTablesRequest
print(ListTablesRequest.__pydantic_complete__, pydantic.create_model("Later", n=int).__pydantic_complete__)
print(ListTablesRequest(limit=3).limit)
"""
    done = subprocess.run([sys.executable, "-c", program, home], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["False", "True", "3"]
