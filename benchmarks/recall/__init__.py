"""Recall on LongMemEval and LoCoMo: `python -m benchmarks.recall PATH`."""
