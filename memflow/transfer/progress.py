"""How long work shows how far it is: a labelled block that is told what is done of what total."""

from collections.abc import Callable
from contextlib import AbstractContextManager

Advance = Callable[[float, float | None], None]
Progress = Callable[[str], AbstractContextManager[Advance]]
