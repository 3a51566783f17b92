"""Runs as a script on Hermes' interpreter: one measure of one provider. JSON in, JSON out; times in ms."""

import json
import os
import sqlite3
import sys
import time
from functools import partial
from importlib import import_module

import psutil
from plugins.memory import load_memory_provider

HOME = os.environ["HERMES_HOME"]


def timed(call, *args, **kwargs):
    started = time.perf_counter()
    result = call(*args, **kwargs)
    return (time.perf_counter() - started) * 1000, result


def load(name):
    provider = load_memory_provider(name)
    provider.get_tool_schemas()
    provider.initialize("bench", hermes_home=HOME, platform="cli", agent_context="primary")
    provider.system_prompt_block()
    return provider


def use_the_same_model():
    """Mnemosyne embeds through fastembed, which must be told of the model that memflow uses."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from mnemosyne.core import embeddings

    if not hasattr(sqlite3.Connection, "enable_load_extension"):
        print("This Python cannot load sqlite-vec, which slows Mnemosyne. See --python.", file=sys.stderr)
    name = os.environ["MNEMOSYNE_EMBEDDING_MODEL"]
    TextEmbedding.add_custom_model(
        name, PoolingType.MEAN, True, ModelSource(hf=name), 384, model_file="onnx/model_quantized.onnx"
    )
    if embeddings.embed_query("Is the embedder working?") is None:
        sys.exit("Mnemosyne has no working embedder, so the comparison would not be fair.")


def start(provider, turns):
    """Memory is read after some use, so that whatever is imported late counts too."""
    for user, assistant in turns:
        provider.on_turn_start(1, user)
        provider.prefetch(user)
        provider.sync_turn(user, assistant)
        provider.queue_prefetch(user)
    recall(provider, [turns[0][0]])


def sync(provider, turns, pause):
    """Each turn also goes into a bare table, fsynced, so that both meet the same load."""
    bare = sqlite3.connect(os.path.join(HOME, "bare.db"), isolation_level=None)
    bare.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS t (body)"
    )
    times = {"bare": [], "sync": [], "bare_cpu": [], "sync_cpu": []}
    for number, (user, assistant) in enumerate(turns):
        if provider.name == "memflow":
            provider.on_turn_start(number, user)
        for name, call in (
            ("bare", partial(bare.execute, "INSERT INTO t VALUES (?)", (user + assistant,))),
            ("sync", partial(provider.sync_turn, user, assistant, session_id="bench")),
        ):
            time.sleep(pause)
            cpu = time.thread_time()
            times[name].append(timed(call)[0])
            times[f"{name}_cpu"].append((time.thread_time() - cpu) * 1000)
    return times


def recall(provider, questions):
    name = f"{provider.name}_recall"
    calls = [timed(provider.handle_tool_call, name, {"query": text, "limit": 10}) for text in questions]
    if not any(json.loads(result)["results"] for _, result in calls):
        sys.exit(f"{name} found nothing.")
    return [ms for ms, _ in calls]


def prefetch(provider, questions, pause):
    """Each in a new session, since a chat is never told the same thing twice."""
    results = []
    for number, text in enumerate(questions):
        provider.on_session_switch(f"{os.getpid()}-{number}")
        time.sleep(pause)
        results.append(timed(start_turn, provider, text))
    return results


def start_turn(provider, text):
    provider.on_turn_start(1, text)
    return provider.prefetch(text)


def first(provider, question):
    """The message is there as soon as the provider is."""
    waited, _ = timed(provider.on_turn_start, 1, question)
    return [waited, *timed(provider.prefetch, question)]


def new_chat(provider, questions):
    """The first turn as in `first`, and then the whole reply path of each later one."""
    opening = first(provider, questions[0])[:2]
    time.sleep(1)
    return [*opening, [ms for ms, _ in prefetch(provider, questions[1:], 0.15)]]


def main():
    job = json.load(sys.stdin)
    import_module("agent.memory_manager")  # Hermes has loaded it before any provider
    before = psutil.Process().memory_info().rss
    load_ms, provider = timed(load, job["provider"])
    if job["provider"] == "mnemosyne":
        use_the_same_model()
    measures = {measure.__name__: measure for measure in (start, sync, recall, prefetch, first, new_chat)}
    result = measures[job["measure"]](provider, **job["arguments"])
    added = (psutil.Process().memory_info().rss - before) / 1e6
    print(json.dumps(result or {"ms": load_ms, "mb": added}), flush=True)
    os._exit(0)  # a provider's own threads are not what is measured


main()
