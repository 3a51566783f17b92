"""A real worker that rests after one second, for long. Usage: python -m tests.sync.hurried HOME"""

import sys

from memflow.home.paths import Home
from workers import pace
from workers.process import run

if __name__ == "__main__":
    rest_for = pace.rest_for
    pace.BUSY_S, pace.RELIED_ON_S = 1.0, 1.5
    pace.rest_for = lambda idle_s, **how: rest_for(idle_s + 1000, **how)
    run(Home(sys.argv[1]), foreground=True)
