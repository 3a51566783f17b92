"""Embedders, LLMs and the reranker. Only the worker and `doctor` import these."""
