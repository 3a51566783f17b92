"""`python -m benchmarks.forgetting`: which restatements a forget finds, or with `--speed` what a preview costs."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.forgetting import restatements, speed
from benchmarks.speed.figures import markdown
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home

_FIRST_PAGE = 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cases", type=Path, default=restatements.CASES)
parser.add_argument(
    "--among", type=Path, nargs="*", default=[], metavar="LIFE", help="Store these chats too."
)
parser.add_argument("--llm-url", help="The judge's endpoint. With none, the mentions are only listed.")
parser.add_argument("--llm-model", default="judge")
parser.add_argument("--speed", type=Path, metavar="DATA", help="A LongMemEval or LoCoMo file.")
options = parser.parse_args()

if options.speed:
    print(markdown(speed.measure(options.speed, Path(".bench/forgetting"))))
    raise SystemExit

judge = {
    "llm_base_url": options.llm_url,
    "llm_model": options.llm_model,
    "llm_timeout_s": 3_600,
    "llm_concurrency": 32,
}
with tempfile.TemporaryDirectory() as folder:
    config.save(
        Home(folder), {"sleep_after_hours": 10**9} | (judge if options.llm_url else {"extraction": False})
    )
    with Memflow(folder) as memory:
        try:
            outcomes = restatements.measure(memory, options.cases, options.among)
        finally:
            memory.stop()
for outcome in outcomes:
    if (outcome.gone if options.llm_url else bool(outcome.rank)) != outcome.restates and (
        options.llm_url or outcome.restates
    ):
        print("missed" if outcome.restates else "taken", outcome.sentence, sep="\t")
print("| | Sentences | Listed | On the first page | Gone |\n|---|--:|--:|--:|--:|")
for name, restates in (("Restatements", True), ("Near misses", False)):
    some = [outcome for outcome in outcomes if outcome.restates == restates]
    ranks = [outcome.rank for outcome in some if outcome.rank]
    counts = len(some), len(ranks), sum(rank <= _FIRST_PAGE for rank in ranks), sum(one.gone for one in some)
    print(f"| {name} | {' | '.join(map(str, counts))} |")
