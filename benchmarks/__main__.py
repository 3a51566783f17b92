"""`just bench`: recall quality on each data set given, then speed on the first one's text."""

import sys

from benchmarks.recall.__main__ import main as recall
from benchmarks.speed.__main__ import main as speed

datasets = sys.argv[1:]
sys.exit((datasets and recall(datasets)) or speed(["--text", datasets[0]] if datasets else []))
