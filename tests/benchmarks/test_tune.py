"""The tuner, on invented data."""

import numpy as np
import pytest

from benchmarks.lives.life import Life
from benchmarks.tune import examples, queries
from benchmarks.tune.__main__ import tune
from benchmarks.tune.fitting import Example, Problem
from memflow.recall import weights


def test_the_fit_finds_which_signal_tells_with_a_trusted_embedder_and_without():
    chance, made = np.random.default_rng(0), []
    for trust in (0.0, 1.0) * 200:
        values = chance.uniform(size=(6, 2))
        is_needed = np.arange(6) == np.argmax(values[:, int(trust)] + chance.normal(0, 0.1, 6))
        made.append(Example(values, ~is_needed, is_needed * 1.0, np.zeros(6), trust))
    fitted = Problem(made, [("FACT", "words"), ("FACT", "meaning")]).fit(np.ones(len(made), bool))
    trusted, without = fitted.reshape(2, 2)
    assert min(trusted[1], without[0]) > 4 > 2 > max(trusted[0], without[1])


def test_the_pointwise_loss_gives_each_row_its_probability():
    is_junk, ones = np.arange(400) % 4 > 0, np.ones(400)
    problem = Problem([Example(ones[:, None], is_junk, 0 * ones, ones, 1.0)], [("FACT", "fact")])
    log_odds, _ = problem.fit(np.array([True]))
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(1 / 4, abs=0.01)


def test_a_fit_on_new_stores_rewrites_only_the_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.tune.stores.read", lambda path: {})
    monkeypatch.setattr("benchmarks.tune.stores._PARAPHRASES", ())
    monkeypatch.setattr("benchmarks.tune.stores._FACTS", (2,))
    monkeypatch.setattr("benchmarks.tune.stores._SESSIONS", (2,))
    at, lists = "2025-01-01T09:00:00Z", {"kind": "rule", "also_relevant": [], "stale": []}
    said = {"peanut": "I cannot eat peanuts", "aisle": "I like aisle seats", "oven": "My oven runs hot"}
    fact = {"supersedes": [], "cues": ["planning"]}
    life = Life(
        timezone="UTC",
        now=at,
        history=[{"session_id": key, "role": "user", "content": said[key], "timestamp": at} for key in said],
        facts=[fact | {"session_id": key, "content": said[key], "quote": said[key]} for key in said],
        summaries=[],
        probes=[{"id": key, "message": f"What about the {key}?", "expected": [key], **lists} for key in said],
    )
    asked = queries.of_new_stores(tmp_path, {"tiny": life})
    source, report = tune([labelled for query in asked for labelled in examples.labelled(query)])
    exec(source, fitted := {})
    assert fitted["FACT"].keys() == weights.FACT.keys() and fitted["FACT"] != weights.FACT
    assert fitted["FACT"]["words"][1] > 0 and "| A few facts | True | 1.000 |" in report
