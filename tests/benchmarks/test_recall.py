"""The benchmark harness, on tiny invented data in each official format."""

import gzip
import json
from xml.etree import ElementTree

import pytest

from benchmarks.lives.__main__ import main as lives
from benchmarks.recall import datasets, hermes, metrics, prefetch, stores
from benchmarks.recall.__main__ import main
from benchmarks.recall.metrics import Result, Search
from benchmarks.recall.systems import DEFAULT
from tests.support import hermes as real
from tests.support.server import completion, text_of

LONGMEMEVAL = {
    "question_id": "kiln",
    "question_type": "single-session-user",
    "question": "Which glaze cracked in my kiln?",
    "question_date": "2023/05/30 (Tue) 10:00",
    "answer": "celadon",
    "haystack_session_ids": ["answer_1", "filler"],
    "haystack_dates": ["2023/05/21 (Sun) 09:00", "2023/05/20 (Sat) 09:00"],
    "haystack_sessions": [
        [
            {"role": "user", "content": "The celadon glaze cracked in the kiln.", "has_answer": True},
            {"role": "assistant", "content": "Let it cool more slowly."},
        ],
        [{"role": "user", "content": "Plan a walk to the lighthouse."}, {"role": "assistant", "content": ""}],
    ],
}
LOCOMO = {
    "sample_id": "friends",
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "Ann", "dia_id": "D1:1", "text": "I adopted a ferret.", "blip_caption": "a cage"},
            {"speaker": "Raj", "dia_id": "D1:2", "text": "I took up the oboe."},
        ],
    },
    "observation": {"session_1_observation": {"Raj": [["Raj plays an instrument.", "D1:2"]]}},
    "qa": [
        {"question": "What did Ann adopt?", "answer": "a ferret", "evidence": ["D1:01"], "category": 4},
        {"question": "Which instrument is Raj's?", "answer": "oboe", "evidence": ["D1:2"], "category": 1},
        {"question": "What did Raj adopt?", "evidence": ["D1:1"], "category": 5},
        {"question": "Who sings?", "answer": "nobody", "evidence": ["D9:9"], "category": 4},
    ],
}


@pytest.fixture
def longmemeval(tmp_path):
    path = tmp_path / "longmemeval.json.gz"
    path.write_bytes(
        gzip.compress(json.dumps([LONGMEMEVAL, LONGMEMEVAL | {"question_id": "x_abs"}]).encode())
    )
    return path


@pytest.fixture
def locomo(tmp_path):
    (path := tmp_path / "locomo.json").write_text(json.dumps([LOCOMO]))
    return path


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    """Runs the harness by keyword alone, and gives what it printed."""
    monkeypatch.setenv("MEMFLOW_EMBEDDING_PROVIDER", "none")
    monkeypatch.setenv("MEMFLOW_PREFETCH_TIMEOUT_MS", "30000")
    monkeypatch.setattr(hermes, "find_python", lambda: None)  # not the developer's own Hermes

    def bench(*arguments, code=0):
        assert main([*map(str, arguments), "--stores", str(tmp_path / "stores")]) == code
        printed = capsys.readouterr()
        return printed.err if code else json.loads(printed.out) if "--json" in arguments else printed.out

    return bench


def test_longmemeval_is_read_in_time_order_and_its_session_ids_are_hidden(longmemeval):
    (case,) = datasets.read_cases(longmemeval)
    assert [message.ref for message in case.messages] == ["s0:0", "s1:0", "s1:1"]
    assert {message.session for message in case.messages} == {"s0", "s1"}
    assert case.questions[0].evidence == {"s1:0"}


def test_locomo_keeps_the_questions_that_have_evidence(locomo):
    (case,) = datasets.read_cases(locomo)
    assert case.messages[0].content == "I adopted a ferret. a cage"
    assert [question.evidence for question in case.questions] == [{"D1:1"}, {"D1:2"}]


def test_the_measures(longmemeval):
    (case,) = datasets.read_cases(longmemeval)
    question = datasets.Question("", "type", case.questions[0].now, "", frozenset({"s0:0", "s1:0"}))
    refs = ["s1:1", "s1:0", "a", "b", "c", "s0:0"]
    score = metrics.score(case, question, Search([Result([ref], "word") for ref in refs], 0.0))
    assert (score.recall_5, score.recall_10, score.reciprocal_rank) == (0.5, 1.0, 0.5)
    assert not score.all_sessions_5


def test_both_formats_are_measured_and_charted(bench, longmemeval, locomo, tmp_path):
    results = bench(longmemeval, locomo, "--json", "--chart", chart := tmp_path / "chart.svg")
    assert results["LongMemEval"]["systems"][DEFAULT]["single-session-user"]["MRR"] == 1
    by_type = results["LoCoMo"]["systems"][DEFAULT]
    assert {type: found["recall@10"] for type, found in by_type.items()} == {
        "all": 0.5,
        "single-hop": 1,
        "multi-hop": 0,  # no keyword links "instrument" to "oboe"
    }
    assert results["LoCoMo"]["prefetch"]["keywords alone"] == {
        prefetch.EVIDENCE: 0.5,
        prefetch.ANSWERED: 0.5,
        prefetch.EMPTY: pytest.approx(1, abs=0.05),
    }
    assert DEFAULT in ElementTree.parse(chart).getroot().itertext()


def test_observations_are_facts_that_lead_to_their_messages(bench, locomo):
    (results,) = bench(locomo, "--json", "--observations").values()
    assert results["systems"][DEFAULT]["multi-hop"]["recall@10"] == 1


def test_transcripts_with_questions_are_read(tmp_path):
    at = "2025-01-01T09:00:00Z"
    said = {"ref": "0", "session_id": "s", "role": "user", "content": "No spice for me.", "timestamp": at}
    asked = {"question": "Dinner ideas?", "type": "explicit", "now": at, "evidence": ["0"]}
    (path := tmp_path / "set.json").write_text(
        json.dumps([{"id": "prefeval-0", "messages": [said], "questions": [asked]}])
    )
    (case,) = datasets.read_cases(path)
    assert (case.dataset, case.questions[0].evidence) == ("PrefEval", {case.messages[0].ref})


def test_a_life_is_lived_and_scored(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MEMFLOW_EMBEDDING_PROVIDER", "none")
    at, lists = "2025-01-01T09:00:00Z", {"also_relevant": [], "stale": []}
    fact = {"content": "The user cannot eat peanuts.", "quote": "I cannot eat peanuts", "supersedes": []}
    life = {
        "timezone": "Europe/Tallinn",
        "now": "2025-02-01T09:00:00Z",
        "history": [{"session_id": "s", "role": "user", "content": "I cannot eat peanuts.", "timestamp": at}],
        "facts": [fact | {"cues": ["ordering Thai food"]}],
        "summaries": [{"session_id": "s", "summary": "The user spoke of their diet.", "open": []}],
        "probes": [
            {"id": "a", "kind": "rule", "message": "Order me Thai", "expected": ["peanut"], **lists},
            {"id": "b", "kind": "rule", "message": "Book a flight", "expected": ["aisle"], **lists},
            {"id": "c", "kind": "none", "message": "Tell a joke", "expected": [], **lists},
        ],
    }
    (path := tmp_path / "tiny.json").write_text(json.dumps(life))
    assert lives([str(path), "--stores", str(tmp_path / "stores")]) == 0
    assert "| tiny | keywords alone | 1/2 (50%) | 0/1 (0%) | 1/1 (100%) |" in capsys.readouterr().out


def test_a_store_is_kept_between_runs(bench, longmemeval, tmp_path):
    bench(longmemeval)
    (store,) = (tmp_path / "stores" / "longmemeval").iterdir()
    filled = (store / "filled").stat().st_mtime_ns
    assert f"| {DEFAULT} | 1 | 1.000 |" in bench(longmemeval)
    assert stores.is_drained(store) and (store / "filled").stat().st_mtime_ns == filled


def test_hermes_own_search_needs_the_words_ored(bench, longmemeval, request):
    python = real.scripts(real.environment(request.config.cache.mkdir("hermes"))) / "python"
    systems = bench(longmemeval, "--json", "--hermes-python", python)["LongMemEval"]["systems"]
    assert [systems[name]["all"]["recall@5"] for name in (hermes.WHOLE, hermes.ORED)] == [0, 1]


@pytest.fixture
def endpoint(server, monkeypatch):
    monkeypatch.setenv("MEMFLOW_LLM_MODEL", "scripted")
    monkeypatch.setenv("MEMFLOW_LLM_BASE_URL", server.url)
    return server


def test_with_an_endpoint_facts_are_extracted_and_answers_judged(bench, locomo, endpoint):
    def reply(request):
        if request["model"] == "reader":
            return completion("A ferret." if "Ann keeps a ferret" in text_of(request) else "No idea.")
        if request["model"] == "judge":
            return completion("No doubt: yes." if "Response: A ferret." in text_of(request) else "No.")
        return None

    endpoint.knows("I adopted a ferret", "Ann keeps a ferret that she adopted.")
    endpoint.on_chat = reply
    results = bench(locomo, "--json", "--answer-model", "reader", "--judge-model", "judge")
    by_type = results["LoCoMo"]["systems"][DEFAULT]
    assert (by_type["single-hop"]["accuracy"], by_type["multi-hop"]["accuracy"]) == (1, 0)
    assert by_type["single-hop"]["recall@5"] == 1  # a fact counts for the message it quotes


def test_a_judge_with_no_verdict_stops_the_run(bench, longmemeval, endpoint):
    endpoint.on_chat = lambda request: completion("Perhaps.") if request["model"] == "judge" else None
    assert "neither yes nor no" in bench(longmemeval, "--judge-model", "judge", code=2)


def test_bad_input_is_named(bench, locomo, tmp_path):
    (other := tmp_path / "other.json").write_text('[{"role": "user"}]')
    assert "is not LongMemEval" in bench(other, code=2)
    assert "Cannot read" in bench(tmp_path / "absent.json", code=2)
    assert "need MEMFLOW_LLM_MODEL" in bench(locomo, "--judge-model", "judge", code=2)
    assert "Check --hermes-python" in bench(locomo, "--hermes-python", tmp_path / "absent", code=2)
