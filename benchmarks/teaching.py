"""`solve`, `compare` and `prove`: as whole commands, and at a usual size and ten times it."""

import functools
import random

from benchmarks.timing import time_alone
from benchmarks.workloads import command, network
from tinygrad221 import compare, solve


def run() -> None:
    random.seed(0)
    for name in ("solve", "compare", "prove"):
        time_alone(f"{name} command, 2-2-1", functools.partial(command, name), rounds=5)
    trained = functools.partial(network, learning_rate=0.1)
    problems = {
        **{f"{4 * width + 1:,} parameters": trained([2, width, 1]) for width in (50, 500, 5000)},
        **{f"2-2-2, {steps:,} steps": trained([2, 2, 2], steps=steps) for steps in (1000, 10_000)},
        **{f"2-16-16-1, {rows} rows": trained([2, 16, 16, 1], rows) for rows in (10, 100)},
    }
    for name, problem in problems.items():
        time_alone(f"solve and print, {name}", lambda problem=problem: str(solve(problem)))
    for name in ("201 parameters", "2,001 parameters"):
        time_alone(f"compare, {name}", functools.partial(compare, problems[name]), rounds=1)
