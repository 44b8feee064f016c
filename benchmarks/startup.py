"""From starting Python to the first trained weights: import, compile and one epoch."""

import functools
import subprocess
import sys

from benchmarks.peers import Case
from benchmarks.timing import best_times, report
from benchmarks.training import NETWORKS


def first_result(contender: str, case: Case) -> None:
    script = f"from benchmarks.peers import *; CONTENDERS[{contender!r}]({case!r})()"
    subprocess.run([sys.executable, "-c", script], check=True)


def run() -> None:
    for shape, activation, output, *_ in NETWORKS:
        for online in (False, True):
            case = Case(shape, activation, output, rows=1000, online=online, epochs=1)
            starts = {n: functools.partial(first_result, n, case) for n in ("tinygrad221", "JAX")}
            times = best_times(starts, rounds=3)
            kind = "online" if online else "full batch"
            report(f"{case.name}, {kind}", times.pop("tinygrad221"), times, target=2)
