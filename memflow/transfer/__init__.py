"""Import, export, backup and restore. The `memflow` command is their only public face."""

from collections.abc import Callable
from contextlib import AbstractContextManager

Advance = Callable[[float, float], object]  # is told how much is done, and the total
Progress = Callable[[str], AbstractContextManager[Advance]]  # opens a progress bar with this label
