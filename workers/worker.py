"""The names that vector_search.py still imports."""

from workers.embed import Embedding as Worker
from workers.loop import log

__all__ = ["Worker", "log"]
