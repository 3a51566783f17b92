"""Vectors in memory: the shortlist loses little, and a cosine is judged against the store's own."""

import numpy as np
import pytest

from memflow.records.rows import Memory
from memflow.records.scope import Scope
from memflow.store.vectors.block import Block
from memflow.store.vectors.calibration import Calibration
from memflow.store.vectors.passages import Filter, passages_of, vectors_of


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype("float32")


@pytest.fixture(scope="module")
def vectors():
    """In clusters, and all to one side of the origin, as real ones are."""
    chance = np.random.default_rng(0)
    return unit(1 + chance.normal(size=(200, 200)).repeat(30, axis=0) + chance.normal(size=(6_000, 200)))


@pytest.fixture
def block(vectors):
    block = Block(200)
    for first in range(0, len(vectors), 500):
        block.extend(
            [(str(n), 0, 4, n, "text") for n in range(first, first + 500)], vectors[first : first + 500]
        )
    return block


def nearest(block, vector, only=Filter()):  # noqa: B008
    return {int(hit.id) for hit in block.search(vector, 10, only)}


def test_the_shortlist_holds_nearly_all_of_the_exact_ten(block, vectors):
    queries = unit(vectors[::100] + vectors[1::100])
    found = [len(nearest(block, query) & set(np.argsort(vectors @ query)[-10:])) for query in queries]
    assert np.mean(found) > 9.5


def test_a_period_and_a_delete_hold_beyond_the_shortlist(block, vectors):
    within = nearest(block, vectors[0], Filter(since=3_000, until=5_000))
    assert len(within) == 10 and all(3_000 <= n <= 5_000 for n in within)
    rest = block.without({"0", "7"})
    assert 0 in nearest(block, vectors[0]) and not {0, 7} & nearest(rest, vectors[0])
    similar = rest.similarities(vectors[9], vectors[9], ["7", "9"])
    assert {id: found.cosine for id, found in similar.items()} == {"9": pytest.approx(1, abs=0.001)}


def test_a_cues_own_vector_is_recovered_from_its_blend():
    row = Memory(1, "f1", "fact", 1, "", 0.0, 1, "Cannot eat peanuts", "hash", cues='["takeaway", "flying"]')
    block, embedded = Block(16), unit(np.random.default_rng(1).normal(size=(3, 16)))
    block.extend([passage.entry for passage in passages_of(row, Scope())], vectors_of(row, embedded))
    _, cues, facts = block.cued("LATIN", 10)
    assert np.allclose(cues, embedded[1:], atol=0.02) and np.allclose(facts, embedded[0], atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_an_embedder_is_trusted_in_the_language_whose_cues_it_finds_near_their_facts(seed):
    chance = np.random.default_rng(seed)
    known, unknown = chance.normal(size=(2, 1, 256))
    subjects, noise = chance.normal(size=(2, 200, 256))
    facts = unit(subjects + np.vstack([known.repeat(100, 0), unknown.repeat(100, 0)]) / 2)
    cues = unit(noise + np.vstack([known / 2 + subjects[:100], unknown.repeat(100, 0) / 2]))
    calibration = Calibration([facts], cues, cues, facts)
    trusts = [calibration.scale(unit(language[0]), None).trust for language in (known, unknown)]
    assert trusts[0] == 1 and trusts[1] < 0.1
