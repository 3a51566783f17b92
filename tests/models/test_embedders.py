"""An embedder is used as its makers meant, and can be changed with one command."""

import json
import shutil

import numpy as np
import pytest

from memflow.errors import MemflowError
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.download import model_files
from memflow.models.load import embedder_identity, load_embedder
from tests.support.hub import tiny_model
from tests.support.tools import contents, lance_table

CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}


@pytest.fixture
def folder(tmp_path):
    """The default model, as a folder that says nothing of pooling or prefixes."""
    (tmp_path / "model" / "1_Pooling").mkdir(parents=True)
    for file in model_files(Home(tmp_path), Settings().embedder_name):
        shutil.copyfile(file, tmp_path / "model" / file.name)
    return tmp_path / "model"


def test_the_identities_of_released_embedders_stay():
    assert embedder_identity(Settings()) == "local:Xenova/all-MiniLM-L6-v2"
    assert embedder_identity(Settings(embedding_provider="openai")) == "openai:text-embedding-3-small:"


def test_pooling_and_prefixes_come_from_the_files_unless_they_are_set(folder, home):
    def use(text, **given):
        settings = Settings(embedding_model=str(folder), **given)
        return embedder_identity(settings), load_embedder(Home(home), settings).embed_query(text, 1)

    plain, set_by_hand = use("a kayak"), use("find: a kayak", embedding_pooling="cls")
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(CLS))
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "find: "}}))
    by_files, overridden = (
        use("a kayak"),
        use("a kayak", embedding_pooling="mean", embedding_query_prefix="none"),
    )
    assert np.allclose(by_files[1], set_by_hand[1]) and not np.allclose(by_files[1], plain[1], atol=0.01)
    assert np.allclose(overridden[1], plain[1]) and overridden[0] == plain[0] != by_files[0]

    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_max_tokens": True}))
    with pytest.raises(MemflowError, match="embedding_pooling"):
        use("a kayak")


def test_a_missing_data_file_is_named(folder, home):
    (folder / "model_quantized.onnx").write_bytes(b"location: model_quantized.onnx_data")
    with pytest.raises(MemflowError, match=r"lacks model_quantized\.onnx_data"):
        model_files(Home(home), str(folder))


def test_an_endpoint_model_gets_its_prefixes_and_a_new_prefix_embeds_again(memory, embedder, configure):
    configure(embedding_model="nomic-embed-text:latest")
    memory.remember("Owns a kayak")
    memory.drain(60)
    memory.recall("boat")
    configure(embedding_passage_prefix="passage:")
    memory.drain(60)
    sent = {text for request in embedder.embeds for text in request["input"]}
    assert {"search_document: Owns a kayak", "search_query: boat", "passage: Owns a kayak"} <= sent


@pytest.mark.slow
def test_doctor_suggests_the_command_and_the_command_changes_the_embedder(
    cli, memory, home, folder, configure
):
    def suggested():
        return any("memflow embedder multilingual" in note for note in cli("doctor", "--json")["notes"])

    configure(embedding_provider="local", extraction=False)
    for text in ("Мою собаку зовут Жужа", "我住在成都", "Mi hermana vive en Lima", "The user owns a kayak"):
        memory.remember(text)
    memory.drain(120)
    assert suggested()
    before = lance_table(home).to_arrow()["vector"].to_pylist()

    assert "Nothing was changed" in cli("embedder", home / "absent", code=1).stderr
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(CLS))
    assert cli("embedder", folder, "--json")["embedder"] == str(folder)
    after = lance_table(home).to_arrow()["vector"].to_pylist()
    assert len(after) == len(before) and not any(vector in before for vector in after)
    assert contents(memory.recall("a small boat", mode="vector"))[0] == "The user owns a kayak"


def test_a_folder_of_safetensors_embeds_any_text_and_names_what_it_lacks(tmp_path):
    for name, data in tiny_model(["Мою собаку зовут Жужа"]).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    settings = Settings(embedding_model=str(tmp_path))
    vectors = load_embedder(Home(tmp_path), settings).embed(["собаку", "Жужа", "", "🙂", "зовут " * 999])
    assert np.allclose((vectors * vectors).sum(axis=1), 1) and not np.allclose(vectors[0], vectors[1])
    (tmp_path / "config.json").unlink()
    with pytest.raises(MemflowError, match=r"needs config\.json"):
        load_embedder(Home(tmp_path), settings)
