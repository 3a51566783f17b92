"""Measure sync. It needs PostgreSQL's programs, starts a server of its own, and takes a few minutes."""

from __future__ import annotations

import argparse
import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import figures
from benchmarks.sync.measures import MEASURES
from memflow.home.paths import Home
from memflow.ipc import launch
from tests.support import hermes
from tests.support import postgres as real
from tests.support.server import Server
from tests.sync.machines import Site


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sync", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES), help="some of them")
    names = parser.parse_args().only
    if not real.find("initdb"):
        parser.error(real.HOW["initdb"])
    print(figures.markdown([]).replace("Ratio |", "Ratio | Load |") + " --: |")
    with closing(real.Postgres(durable=True)) as postgres, TemporaryDirectory() as cache:
        venv = hermes.environment(Path(cache))
        for name in names:
            with TemporaryDirectory() as folder, closing(Server()) as server:
                site = Site(postgres, Path(folder), server.llm, venv)
                try:
                    for figure in MEASURES[name](site, server):
                        row = figures.markdown([figure]).splitlines()[-1]
                        print(f"{row} {os.getloadavg()[0]:.1f} |", flush=True)
                finally:
                    site.close()
                    for machine in site.machines:
                        launch.stop(Home(machine.home))


if __name__ == "__main__":
    main()
