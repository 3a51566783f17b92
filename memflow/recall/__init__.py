"""Ranking. Standard library only: the worker and Hermes' process run the same code."""
