import numpy as np
import pytest

from memflow.home.paths import Home
from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store.vectors import tables as vector_store
from memflow.store.vectors.passages import Filter, passages_of, scope_key
from tests.support.server import error
from tests.support.tools import contents, lance_table, until


def passage(id, text, scope=Scope()):  # noqa: B008
    return passages_of(Memory(1, id, "fact", 1, "", 0.0, 1, text, "hash"), scope)[0]


def unit_vectors(count, dimensions=16):
    vectors = np.random.default_rng(1).normal(size=(count, dimensions)).astype("float32")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_the_table_holds_facts_and_turns_with_their_metadata(memory, home, embedder):
    fact = memory.remember("Prefers uv", "preference", tags=["tools"])["id"]
    (turn,) = memory.add_turn("The shed is green", "", "s1")
    memory.drain(60)
    rows = {row["id"]: row for row in lance_table(home).to_arrow().to_pylist()}
    assert [rows[fact][key] for key in ("kind", "category", "tags")] == ["fact", "preference", ["tools"]]
    assert [rows[turn][key] for key in ("session_id", "user", "workspace")] == ["s1", "owner", "hermes"]
    assert rows[turn]["hash"] and len(rows[turn]["vector"]) == embedder.dimensions
    assert all(request.keys() == {"model", "input", "authorization"} for request in embedder.embeds)


def test_the_end_of_a_long_message_is_found_through_a_strict_embedder(memory, embedder):
    embedder.on_embed = lambda request: error(400) if max(map(len, request["input"])) > 512 else None
    long, _ = memory.add_turn("".join(chr(0x4E00 + n % 7) for n in range(30_000)) + " quokka", "Noted.")
    status = memory.drain(60)
    assert (status["state"], status["dead"]) == ("ok", 0) and len(embedder.embeds) < 20
    found = memory.recall("quokka", mode="fts")[0]
    assert found.id == long and "quokka" in found.content and len(found.content) < 2_000
    assert any("quokka" in text for request in embedder.embeds for text in request["input"])


def test_a_new_embedding_model_gets_a_new_table_while_recall_answers(memory, home, embedder, configure):
    memory.add_turn("The shed is green", "The kiln is cold")
    memory.drain(60)
    for model, dimensions in (("same-size", 64), ("smaller", 32), ("smaller", 48)):
        embedder.dimensions = dimensions
        configure(embedding_model=model)
        assert memory.recall("shed")[0].content == "The shed is green"
        assert memory.drain(60)["state"] == "ok"
        stored = {row["content"]: row["vector"] for row in lance_table(home).to_arrow().to_pylist()}
        expected = np.array(embedder.vector("The shed is green", model))
        assert len(stored) == 2 and np.allclose(
            stored["The shed is green"], expected / np.linalg.norm(expected)
        )


@pytest.mark.slow
def test_single_writes_leave_few_files_once_idle(memory, home, embedder):
    for n in range(60):
        memory.add_turn(f"Turn number {n}")
        memory.recall("turn")  # waits for its vector, so that each write is a fragment
    until(lambda: sum(path.is_file() for path in (home / "memories.lance").rglob("*")) < 12)
    assert lance_table(home).count_rows() == 60


def test_rounds_of_add_delete_and_compact_keep_one_row_for_each_id(tmp_path):
    store, vectors = vector_store.Vectors(Home(tmp_path), "test"), unit_vectors(41)
    store.add([passage("fixed", "stays")], vectors[40:])
    for n in range(40):
        store.delete(["changing"])
        store.add([passage("changing", f"value {n}")], vectors[n : n + 1])
        store.compact(erase=n % 2 == 0)
        hits = store.search(vectors[n], [scope_key(Scope())], 5, Filter())
        assert [hit.id for hit in hits] == ["changing", "fixed"] and hits[0].cosine > 0.999
    assert sorted(lance_table(tmp_path).to_arrow()["content"].to_pylist()) == ["stays", "value 39"]


def test_a_large_table_gets_an_index_that_keeps_scopes_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_store, "_BLOCK_BYTES", 0)  # so that LanceDB answers
    store, vectors = vector_store.Vectors(Home(tmp_path), "test"), unit_vectors(12_000)
    guest = Scope("guest")
    store.add([passage(str(n), "text", guest if n % 400 == 0 else Scope()) for n in range(12_000)], vectors)
    store.compact()
    assert any(index.index_type == "IvfSq" for index in lance_table(tmp_path).list_indices())
    assert store.search(vectors[7], [scope_key(Scope())], 1, Filter())[0].id == "7"
    found = store.search(vectors[7], [scope_key(guest)], 50, Filter())
    assert sorted(int(hit.id) for hit in found) == list(range(0, 12_000, 400))


def test_the_local_model_finds_other_words(memory, configure):
    configure(embedding_provider="local")
    memory.add_turn("My dog can't eat chicken.", "The train leaves at noon.")
    memory.drain(300)
    assert contents(memory.recall("pet food allergy", 1, mode="vector")) == ["My dog can't eat chicken."]
